"""Swinging a ramus about its condyle to fit the moved mandible."""

from functools import lru_cache

import numpy as np
from scipy.spatial.transform import Rotation

from jawplan.geometry.transforms import about, transform_points
from jawplan.osteotomy.cuts import Cut, Osteotomy

BORDER_WEIGHT = 0.1
"""A step in the lower border is better than a ramus turned far out of its muscles' line."""
STIFFNESS_MM = 6.0
"""Muscles hold the ramus, so a turn costs as much as a misfit at this arm."""


@lru_cache(maxsize=8)
def _split(cut: Cut) -> tuple[np.ndarray, np.ndarray]:
    """Points of the split, and at each the direction in which the two plates should stay together."""
    blade = next(blade for blade in cut.blades if blade.name == "sagittal")
    along, upright, normal = blade.axes.T
    corners = blade.origin + np.array([(-1, -0.8), (-1, 0.2), (1, -0.5), (1, 0.8)]) * blade.size @ (along, upright)
    # The plates slide freely along the jaw, but lie on each other and keep their lower borders level.
    return np.r_[corners, corners[:2]], np.array([normal] * 4 + [BORDER_WEIGHT * upright] * 2)


def swing(cut: Osteotomy, condyle: np.ndarray, mandible: np.ndarray) -> np.ndarray:
    """The ramus's 4 x 4, given the mandible's. A ramus that was cut elsewhere has no known split, and stays."""
    if not isinstance(cut, Cut) or np.array_equal(mandible, np.eye(4)):
        return np.eye(4)
    points, directions = _split(cut)
    goals, directions = transform_points(mandible, points) - condyle, directions @ mandible[:3, :3].T
    turn = np.eye(3)
    for _ in range(2):
        arms = (points - condyle) @ turn.T
        rows = np.cross(arms, directions)
        misses = np.sum((goals - arms) * directions, axis=1)
        step = np.linalg.solve(rows.T @ rows + STIFFNESS_MM**2 * np.eye(3), rows.T @ misses)
        turn = Rotation.from_rotvec(step).as_matrix() @ turn
    return about(condyle, turn)
