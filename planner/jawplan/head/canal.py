"""The mandibular canal, which carries the inferior alveolar nerve from the ramus to the lip."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from jawplan.geometry.solids import capped
from jawplan.geometry.surface import Surface
from jawplan.geometry.transforms import smoothstep, transform_points, unit
from jawplan.head.provenance import Provenance

RADIUS_MM = 1.3
SIDES_OF_TUBE = 12
BEND_MM, SURE_MM = 14.0, 5.0
"""How far along the canal one correction reaches, and how far it leaves no doubt."""


@dataclass(frozen=True, eq=False)
class Canal:
    path: np.ndarray
    """(n, 3) from the mandibular foramen to the mental one."""
    margins: np.ndarray
    """How far off each point may be, in mm; 0 where the canal was seen."""
    provenance: Provenance
    placed: tuple[int, ...] = ()
    """The points of `path` that the surgeon has placed."""

    @cached_property
    def surface(self) -> Surface:
        return _tube(self.path, np.full(len(self.path), RADIUS_MM))

    @cached_property
    def with_margin(self) -> Surface:
        return _tube(self.path, RADIUS_MM + self.margins)

    def through(self, point: np.ndarray) -> Canal:
        """Bent smoothly, as far as the next placed point each way and no further than `BEND_MM`."""
        along = np.r_[0, np.cumsum(np.linalg.norm(np.diff(self.path, axis=0), axis=1))]
        nearest = int(np.linalg.norm(self.path - point, axis=1).argmin())
        others = [along[index] - along[nearest] for index in self.placed if index != nearest]
        start, end = max([-BEND_MM, *(o for o in others if o < 0)]), min([BEND_MM, *(o for o in others if o > 0)])
        offsets = along - along[nearest]
        share = smoothstep(offsets, start, 0) * smoothstep(offsets, end, 0)
        margins = self.margins * smoothstep(np.abs(offsets), SURE_MM, BEND_MM)
        provenance = Provenance.PLACED if self.provenance.is_sure or margins.max() < 0.5 else self.provenance
        path = self.path + np.outer(share, point - self.path[nearest])
        return Canal(path, margins, provenance, tuple(sorted({*self.placed, nearest})))

    def transformed(self, matrix: np.ndarray) -> Canal:
        return replace(self, path=transform_points(matrix, self.path))


def _tube(path: np.ndarray, radii: np.ndarray) -> Surface:
    along = unit(np.gradient(path, axis=0))
    first = unit(np.cross(along, np.linalg.svd(along, full_matrices=False)[2][2]))
    angles = np.linspace(0, 2 * np.pi, SIDES_OF_TUBE, endpoint=False)[:, None]
    rings = np.cos(angles) * first[:, None] + np.sin(angles) * np.cross(along, first)[:, None]
    a = np.arange(len(path) * SIDES_OF_TUBE).reshape(-1, SIDES_OF_TUBE)
    b = np.roll(a, -1, axis=1)
    faces = np.stack([a[:-1], b[:-1], b[1:], a[:-1], b[1:], a[1:]], axis=-1).reshape(-1, 3)
    return capped(Surface((path[:, None] + radii[:, None, None] * rings).reshape(-1, 3), faces))
