"""Where the two rows of teeth run."""

from collections.abc import Mapping

import numpy as np
from scipy.interpolate import CubicSpline
from scipy.spatial import cKDTree

from jawplan.geometry.surface import Surface
from jawplan.geometry.transforms import affine, unit

BONES = {"upper": "cranium", "lower": "mandible"}
TEETH = ("6_R", "3_R", "1", "3_L", "6_L")
LAST_MOLAR_MM = 15.0
"""From the first molar's cusp to the back of the second."""
CROWNS_MM, GUMS_MM = 8.0, 13.0
"""How far they reach from the line of the cusps."""


def cusps(landmarks: Mapping[str, np.ndarray], jaw: str) -> np.ndarray:
    return np.array([landmarks[jaw[0].upper() + tooth] for tooth in TEETH])


def arch_line(landmarks: Mapping[str, np.ndarray], jaw: str) -> np.ndarray:
    """(n, 3) along the middle of the biting surfaces, from the right second molar to the left."""
    line = cusps(landmarks, jaw)
    # The molars' landmarks are on their outer cusps.
    line[[0, -1]] += np.outer((1, -1), 2.5 * unit(line[-1] - line[0]))
    backwards = unit(line[[0, -1]].mean(axis=0) - line[2])
    ends = line[[0, -1]] + LAST_MOLAR_MM * unit(unit(line[[0, -1]] - line[[1, -2]]) + backwards)
    line = np.r_[ends[:1], line, ends[1:]]
    along = np.r_[0, np.cumsum(np.linalg.norm(np.diff(line, axis=0), axis=1) + 1e-6)]
    return CubicSpline(along, line, bc_type="natural")(np.linspace(0, along[-1], 120))


def occlusal_frame(landmarks: Mapping[str, np.ndarray], jaw: str) -> np.ndarray:
    """4 x 4; its columns are the arch's left, back, up and middle."""
    line = cusps(landmarks, jaw)
    left, molars = unit(line[-1] - line[0]), line[[0, -1]].mean(axis=0)
    up = unit(np.cross(left, molars - line[2]))
    return affine(np.stack([left, np.cross(up, left), up], axis=1), 0.7 * molars + 0.3 * line[2])


def near_line(surface: Surface, line: np.ndarray, reach: float) -> Surface:
    near = np.all((surface.vertices > line.min(axis=0) - reach) & (surface.vertices < line.max(axis=0) + reach), axis=1)
    near[near] = cKDTree(line).query(surface.vertices[near])[0] < reach
    return surface.only(near[surface.faces].any(axis=1))
