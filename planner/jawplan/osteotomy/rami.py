"""Swinging a ramus about its condyle to fit the moved mandible."""

import numpy as np
from scipy.spatial.transform import Rotation

from jawplan.errors import PlanError
from jawplan.geometry.transforms import about, transform_points
from jawplan.head.anatomy import Anatomy
from jawplan.head.landmarks import CONDYLES
from jawplan.osteotomy.cuts import Cut, Osteotomy
from jawplan.osteotomy.operations import default_cut

BORDER_WEIGHT = 0.1
"""A step in the lower border is better than a ramus turned far out of its muscles' line."""
STIFFNESS_MM = 6.0
"""Muscles hold the ramus, so a turn costs as much as a misfit at this arm."""


def _split(cut: Cut) -> tuple[np.ndarray, np.ndarray]:
    """Points of the split, and at each the direction in which the two plates should stay together."""
    blade = next(blade for blade in cut.blades if blade.name == "sagittal")
    along, upright, normal = blade.axes.T
    corners = blade.origin + np.array([(-1, -0.8), (-1, 0.2), (1, -0.5), (1, 0.8)]) * blade.size @ (along, upright)
    # The plates slide freely along the jaw, but lie on each other and keep their lower borders level.
    return np.r_[corners, corners[:2]], np.array([normal] * 4 + [BORDER_WEIGHT * upright] * 2)


def sagittal_split(anatomy: Anatomy, cut: Osteotomy | None, condyle: str) -> Cut | None:
    """The split that a ramus is fitted at. One that was freed another way is fitted where a standard split would be."""
    if isinstance(cut, Cut) and cut.kind == "bsso":
        return cut
    try:
        return default_cut(anatomy, ("bsso", ("ramus_left", "ramus_right")[CONDYLES.index(condyle)]))
    except PlanError:
        return None


def swing(cut: Cut | None, condyle: np.ndarray, mandible: np.ndarray) -> np.ndarray:
    """The ramus's 4 x 4, given the mandible's. With no split to fit at, it stays."""
    if cut is None or np.array_equal(mandible, np.eye(4)):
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
