"""The scan in the oriented head's three planes, and where surfaces cross them."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from jawplan.case.case import Case
from jawplan.geometry.sections import section
from jawplan.geometry.surface import Surface
from jawplan.geometry.transforms import transform_points
from jawplan.geometry.volume import Volume

AIR_HU, NOTHING = -1000, -30_000


class Plane(NamedTuple):
    """`right` and `down` are the picture's directions in the head, as radiologists view it."""

    axis: int
    right: tuple[int, int, int]
    down: tuple[int, int, int]
    sides: str

    @property
    def axes(self) -> np.ndarray:
        return np.array([self.right, self.down], float)


PLANES = {
    "Axial": Plane(2, (1, 0, 0), (0, 1, 0), "RL"),
    "Coronal": Plane(1, (1, 0, 0), (0, 0, -1), "RL"),
    "Sagittal": Plane(0, (0, -1, 0), (0, 0, -1), "PA"),
}


@dataclass(frozen=True)
class Window:
    """The range of HU that is spread from black to white."""

    width: float = 2400.0
    level: float = 650.0

    def grey(self, values: np.ndarray) -> np.ndarray:
        scaled = (values - np.float32(self.level - self.width / 2)) * np.float32(255 / self.width)
        return scaled.clip(0, 255).astype(np.uint8)


WINDOWS = {"Bone": Window(), "Teeth": Window(3400, 1400), "Soft tissue": Window(500, 40), "Air": Window(1500, -350)}


def scans_of(case: Case) -> list[Volume]:
    """The whole head, and then the jaws at the scan's own resolution. None for a case from meshes or labels."""
    return [scan for scan in (case.scan, case.dental_scan) if scan is not None]


def slice_values(case: Case, plane: Plane, centre: np.ndarray, mm: float, shape: tuple[int, int]) -> np.ndarray:
    """In HU, about a point in the oriented head. A pixel is `mm` wide."""
    frame, steps = case.anatomy.head_frame, mm * plane.axes
    corner = transform_points(frame, centre - (np.array(shape[::-1]) - 1) / 2 @ steps)
    values = np.full(shape, AIR_HU, np.float32)
    for scan in scans_of(case):
        finer = scan.sliced(corner, steps @ frame[:3, :3].T, shape, NOTHING)
        np.copyto(values, finer, where=finer > NOTHING)
    return values


def values_at(case: Case, points: np.ndarray) -> np.ndarray:
    """In HU, from the finest scan that holds each point."""
    values = np.full(points.shape[:-1], NOTHING, np.float32)
    for scan in scans_of(case)[::-1]:
        missing = values == NOTHING
        values[missing] = scan.at(points[missing], NOTHING)
    return np.maximum(values, AIR_HU)


def outline(surface: Surface, to_head: np.ndarray, plane: Plane, level: float) -> np.ndarray:
    """(k, 2, 2) line segments, in millimetres right and down from the head's origin."""
    heights = surface.vertices @ to_head[plane.axis, :3] + (to_head[plane.axis, 3] - level)
    return transform_points(to_head, section(surface.vertices, surface.faces, heights)) @ plane.axes.T
