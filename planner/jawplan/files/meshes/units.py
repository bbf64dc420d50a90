"""Recognises a mesh's unit from the size that its part of a head should have."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from jawplan.geometry.surface import Surface

MM_PER_UNIT = (1.0, 10.0, 25.4, 1000.0)


class Size(NamedTuple):
    """Bounds on `radius`, in millimetres."""

    least: float
    usual: float
    most: float

    def excess(self, radius: float) -> float:
        """The factor by which a radius is out of bounds; 1 within them."""
        return max(self.least / radius, radius / self.most, 1.0)


SIZES = {
    "skull": Size(22, 70, 170),  # a maxilla alone; a cranium; with the spine and collarbones
    "mandible": Size(22, 44, 70),
    "face": Size(42, 90, 230),  # a small mask; a head; down to the chest
    "dental arch": Size(14, 26, 48),  # a child's crowns; a cast; both casts on their bases
    "bite scan": Size(6, 22, 48),  # one cheek side; both casts
    "head": Size(15, 65, 230),  # any part of one
}
TOLERATED_EXCESS = 2.0


def radius(surface: Surface) -> float:
    """Half of the area lies within this distance of its centre, whatever the pose, resolution or loose bits."""
    sample = Surface(surface.vertices, surface.faces[:: 1 + len(surface.faces) // 100_000])
    centres, areas = sample.face_centres, sample.face_areas + np.finfo(float).tiny
    corners = sample.vertices[sample.faces[:, 0]]
    distances = np.linalg.norm(corners - np.average(centres, axis=0, weights=areas), axis=1)
    return max(float(np.quantile(distances, 0.5, weights=areas, method="inverted_cdf")), 1e-12)


def shared_unit(radii: Sequence[float], sizes: Sequence[Size], tolerated_excess: float = 1.0) -> float | None:
    """The millimetres per unit that suit all the meshes best, if any does."""

    def misfit(scale: float) -> tuple[float, float]:
        pairs = [(scale * measured, size) for measured, size in zip(radii, sizes, strict=True)]
        excess = max(size.excess(mm) for mm, size in pairs)
        # Between units that are both possible, millimetres are by far the commonest.
        return excess, 0.0 if scale == 1 else sum(np.log(mm / size.usual) ** 2 for mm, size in pairs)

    best = min(MM_PER_UNIT, key=misfit)
    return best if misfit(best)[0] <= tolerated_excess else None
