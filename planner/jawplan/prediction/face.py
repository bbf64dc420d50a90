"""A predicted face."""

from dataclasses import dataclass, field, replace

import numpy as np

from jawplan.geometry.surface import Surface
from jawplan.osteotomy.plan import Plan


@dataclass(frozen=True, eq=False)
class PredictedFace(Surface):
    """It has the vertices of `before`, moved."""

    before: Surface
    landmarks: dict[str, np.ndarray]
    """Those of the skin, which move only with the mesh."""
    engine: str
    deviation: np.ndarray
    """Millimetres that each vertex has moved along the present skin's normal: positive where the face comes out."""
    plan: Plan = field(repr=False)
    """The one that it was predicted from."""
    warnings: tuple[str, ...] = ()
    """Why another engine or device than usual made it."""

    def check_plan(self, plan: Plan) -> None:
        plan.check_made("This face", self.plan, "predict it again")

    def partly(self, share: float) -> PredictedFace:
        """That share of the way from the present face. Its landmarks stay those of the whole plan."""
        vertices = self.before.vertices + share * (self.vertices - self.before.vertices)
        return replace(self, vertices=vertices, deviation=share * self.deviation)
