"""How far the face could be from the one shown, were this patient's tissue not the population's."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np

from jawplan.osteotomy.plan import Plan
from jawplan.prediction.engines.mechanics import POPULATION, Material
from jawplan.prediction.face import PredictedFace

if TYPE_CHECKING:
    from jawplan.prediction.live_face import LiveFace

RANGES = {
    "poisson": (0.38, 0.49),
    "periosteum_mm": (0.1, 2.5),
    "mucosa_mm": (3.0, 30.0),
    "friction": (0.02, 0.5),
    "cartilage": (2.0, 18.0),
    "muscle": (1.2, 7.0),
}
"""Assumed, not measured on patients."""


def material_at(shares: np.ndarray) -> Material:
    """Each parameter a share of the way through its range, on a logarithmic scale."""
    return replace(
        POPULATION,
        **{
            name: low * (high / low) ** share for (name, (low, high)), share in zip(RANGES.items(), shares, strict=True)
        },
    )


KINDS = tuple(
    map(material_at, np.array([[0, 0, 0, 1, 0, 0], [1, 1, 1, 0, 1, 1], [0, 0, 1, 0, 1, 1], [1, 1, 0, 1, 0, 0]]))
)
"""Corners of the ranges, with each parameter at each end twice."""


@dataclass(frozen=True, eq=False)
class TissueSpread:
    kinds: tuple[LiveFace, ...]

    def around(self, shown: PredictedFace, plan: Plan) -> np.ndarray:
        """Millimetres from each vertex to the furthest of the kinds. It takes in the shown engine's own error."""
        return np.max(
            [np.linalg.norm(kind.predict(plan).vertices - shown.vertices, axis=1) for kind in self.kinds], axis=0
        )
