"""The mandibular canal, which carries the inferior alveolar nerve from the ramus to the lip."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from jawplan.geometry.solids import capped
from jawplan.geometry.surface import Surface
from jawplan.geometry.transforms import transform_points, unit
from jawplan.head.provenance import Provenance

RADIUS_MM = 1.3
SIDES_OF_TUBE = 12


@dataclass(frozen=True, eq=False)
class Canal:
    path: np.ndarray
    """(n, 3) from the mandibular foramen to the mental one."""
    margins: np.ndarray
    """How far off each point may be, in mm; 0 where the canal was seen."""
    provenance: Provenance

    @cached_property
    def surface(self) -> Surface:
        return _tube(self.path, np.full(len(self.path), RADIUS_MM))

    @cached_property
    def with_margin(self) -> Surface:
        return _tube(self.path, RADIUS_MM + self.margins)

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
