"""A predicted face."""

from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np

from jawplan.geometry.queries import Locator
from jawplan.geometry.surface import Surface

DISCLAIMER = (
    "The prediction has not been compared with real surgical outcomes, and jawplan is not a certified medical device."
)


@dataclass(frozen=True, eq=False)
class PredictedFace(Surface):
    """It has the vertices of `before`, moved."""

    before: Surface
    landmarks: dict[str, np.ndarray]
    """Those of the skin, which move only with the mesh."""
    engine: str
    movable: np.ndarray
    """The vertices that surgery can move."""
    outward: np.ndarray
    """Their displacement along the present skin's normal: `deviation` to first order, and ready at once."""

    @cached_property
    def deviation(self) -> np.ndarray:
        """Signed distance in mm from each vertex to the present face: positive where the face comes out."""
        moved = self.movable[np.any(self.vertices[self.movable] != self.before.vertices[self.movable], axis=1)]
        deviation = np.zeros(len(self.vertices))
        if len(moved):
            deviation[moved] = _locator(self.before).height(self.vertices[moved])
        return deviation


_locator = lru_cache(maxsize=1)(Locator)
