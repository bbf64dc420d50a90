"""What the data reaches. Where it ends, the outermost bone is only where it was cut."""

from dataclasses import dataclass

import numpy as np

from jawplan.geometry.queries import queries_of
from jawplan.geometry.surface import NO_SURFACE, Surface
from jawplan.geometry.volume import Volume

EDGE_MM = 2.0


@dataclass(frozen=True, eq=False)
class FieldOfView:
    cut_off: Surface = NO_SURFACE
    """The flat or cylindrical faces that the edge has left on the head."""
    lattice: Volume | None = None

    def holds(self, points: np.ndarray) -> np.ndarray:
        """With a margin."""
        inside = np.ones(len(points), bool)
        if self.lattice is not None:
            indices = self.lattice.indices_of(points)
            room = np.minimum(indices, np.array(self.lattice.values.shape) - 1 - indices) * self.lattice.spacing
            inside &= room.min(axis=1) >= EDGE_MM
        if len(self.cut_off.faces):
            located = queries_of(self.cut_off).closest(points)
            offsets = points - located.of(self.cut_off.vertices)
            distance = np.linalg.norm(offsets, axis=1)
            beyond = np.sum(offsets * located.of(self.cut_off.normals), axis=1) > 0.85 * distance
            inside &= (distance >= EDGE_MM) & ~beyond
        return inside
