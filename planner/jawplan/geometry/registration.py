"""Laying points on a surface rigidly."""

import numpy as np
from scipy.spatial.transform import Rotation

from jawplan.geometry.queries import Locator
from jawplan.geometry.surface import Surface
from jawplan.geometry.transforms import about, transform_points


def register(points: np.ndarray, target: Surface, start: np.ndarray) -> tuple[np.ndarray, float]:
    """The transform from the points to the target, improved from `start`, and the median distance left, in mm."""
    if len(points) < 6:
        return start, np.inf
    locator, matrix = Locator(target), start
    for tolerance in np.geomspace(5, 0.5, 30):
        moved = transform_points(matrix, points)
        spots, centre = locator.spots(moved), moved.mean(axis=0)
        offsets, normals = spots.of(target.vertices) - moved, spots.of(target.normals)
        distances = np.linalg.norm(offsets, axis=1)
        weights = 1 / (1 + (distances / tolerance) ** 2)
        rows = np.c_[np.cross(moved - centre, normals), normals] * weights[:, None]
        step = np.linalg.lstsq(rows, np.sum(offsets * normals, axis=1) * weights)[0]
        motion = about(centre, Rotation.from_rotvec(step[:3]).as_matrix())
        motion[:3, 3] += step[3:]
        matrix = motion @ matrix
    return matrix, float(np.median(distances))
