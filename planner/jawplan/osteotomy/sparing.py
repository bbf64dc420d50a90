"""What a default cut keeps clear of, and the bone that it can't do without."""

from collections.abc import Iterable

import numpy as np
from scipy.optimize import least_squares

from jawplan.errors import PlanError
from jawplan.geometry.queries import queries_of
from jawplan.geometry.transforms import affine
from jawplan.head.anatomy import Anatomy
from jawplan.head.dentition import present
from jawplan.head.landmarks import describe, on_mandible
from jawplan.osteotomy.cuts import Blade

ROOT_MARGIN_MM, MOST_SLIDE_MM = 2.5, 6.0
BETWEEN_ROOTS_MM, NEAR_BLADE_MM = 1.0, 8.0
FURTHEST_BONE_MM = 8.0
NO_POINTS = np.empty((0, 3))


def root_points(anatomy: Anatomy, jaw: str) -> np.ndarray:
    """Measured or not. A wisdom tooth in the way is taken out, so no cut bends round it."""
    if not anatomy.dentition:
        return anatomy.roots.vertices
    teeth = (tooth for tooth in present(anatomy.dentition, jaw) if tooth.number % 10 < 8)
    return np.concatenate([NO_POINTS, *(tooth.root_points for tooth in teeth)])


def canal_points(anatomy: Anatomy, with_margins: bool) -> np.ndarray:
    tubes = (canal.with_margin if with_margins else canal.surface for canal in anatomy.canals.values())
    return np.concatenate([anatomy.canal.vertices, *(tube.vertices for tube in tubes)])


def clear_of(blade: Blade, points: np.ndarray, way: int) -> Blade:
    """Slid along its normal, as `way` says, until the points are left behind with a margin."""
    needed = np.max(way * (points - blade.origin) @ blade.normal + ROOT_MARGIN_MM, initial=0)
    return blade.transformed(affine(np.eye(3), way * min(needed, MOST_SLIDE_MM) * np.array(blade.normal)))


def between_roots(blade: Blade, anatomy: Anatomy, freed: Iterable[int], left: Iterable[int]) -> Blade:
    """Slid and turned as little as passes between the roots of the `freed` teeth and of those `left` behind."""
    teeth = {tooth.number: tooth for tooth in present(anatomy.dentition)}
    ahead, behind = (
        np.concatenate([NO_POINTS, *(teeth[number].root_points for number in side if number in teeth)])
        for side in (freed, left)
    )

    def misses(move: np.ndarray) -> np.ndarray:
        tried = blade.moved(*move)
        heights = np.r_[ahead - tried.origin, tried.origin - behind] @ tried.normal
        return np.r_[np.maximum(BETWEEN_ROOTS_MM - heights, 0) ** 2, move * (0.1, 0.03, 0.03)]

    return blade.moved(*least_squares(misses, np.zeros(3)).x)


def check_bone_at(anatomy: Anatomy, landmarks: Iterable[str], cut: str, remedy: str) -> None:
    for name in landmarks:
        bone = anatomy.mandible if on_mandible(name) else anatomy.cranium
        if name in anatomy.estimated and queries_of(bone).distance(anatomy.landmarks[name][None])[0] > FURTHEST_BONE_MM:
            raise PlanError(f"{cut} needs bone at the {describe(name)}, and the data has none there; {remedy}.")


def parts_near(anatomy: Anatomy, blade: Blade) -> set[str]:
    """Which of "roots" and "nerves" come within `NEAR_BLADE_MM` of it."""
    reach = np.array([*blade.size, 0]) + NEAR_BLADE_MM
    parts = {"roots": anatomy.whole_teeth, "nerves": anatomy.nerves}
    offsets = {name: (part.vertices[::4] - blade.origin) @ blade.axes for name, part in parts.items()}
    return {name for name in parts if np.all(np.abs(offsets[name]) < reach, axis=1).any()}
