"""The scan in the oriented head's three planes, and where surfaces cross them."""

from typing import NamedTuple

import numpy as np

from jawplan.geometry.surface import Surface
from jawplan.geometry.transforms import transform_points
from jawplan.geometry.volume import Volume
from jawplan.measuring.changes import section


class Plane(NamedTuple):
    """`right` and `down` are the picture's directions in the head, as radiologists view it."""

    axis: int
    right: tuple[int, int, int]
    down: tuple[int, int, int]
    sides: str


PLANES = {
    "Axial": Plane(2, (1, 0, 0), (0, 1, 0), "RL"),
    "Coronal": Plane(1, (1, 0, 0), (0, 0, -1), "RL"),
    "Sagittal": Plane(0, (0, -1, 0), (0, 0, -1), "PA"),
}


def slice_values(
    scan: Volume, head_frame: np.ndarray, plane: Plane, centre: np.ndarray, mm: float, pixels: int
) -> np.ndarray:
    """(pixels, pixels) in HU, `mm` across, about a point in the head."""
    steps = (np.arange(pixels) + 0.5 - pixels / 2) * mm / pixels
    points = centre + steps[None, :, None] * plane.right + steps[:, None, None] * plane.down
    return scan.at(transform_points(head_frame, points), -1000)


def grey_of(values: np.ndarray) -> np.ndarray:
    """A bone window."""
    return np.clip((values + 500) / 8, 0, 255).astype(np.uint8)


def outline(surface: Surface, to_head: np.ndarray, plane: Plane, centre: np.ndarray) -> np.ndarray:
    """(k, 2, 2) line segments, in millimetres right and down from `centre`."""
    heights = surface.vertices @ to_head[plane.axis, :3] + to_head[plane.axis, 3] - centre[plane.axis]
    crossings = transform_points(to_head, section(surface.vertices, surface.faces, heights))
    return (crossings - centre) @ np.array([plane.right, plane.down]).T
