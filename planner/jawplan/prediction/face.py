"""A predicted face."""

from dataclasses import dataclass, replace

import numpy as np

from jawplan.geometry.surface import Surface


@dataclass(frozen=True, eq=False)
class PredictedFace(Surface):
    """It has the vertices of `before`, moved."""

    before: Surface
    landmarks: dict[str, np.ndarray]
    """Those of the skin, which move only with the mesh."""
    engine: str
    deviation: np.ndarray
    """Millimetres that each vertex has moved along the present skin's normal: positive where the face comes out."""

    def partly(self, share: float) -> "PredictedFace":
        """That share of the way from the present face. Its landmarks stay those of the whole plan."""
        vertices = self.before.vertices + share * (self.vertices - self.before.vertices)
        return replace(self, vertices=vertices, deviation=share * self.deviation)
