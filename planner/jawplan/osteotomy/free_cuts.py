"""Cuts of the surgeon's own: flat, stepped, or drawn on the bone."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import count, pairwise

import numpy as np
from numpy.typing import ArrayLike

from jawplan.errors import PlanError
from jawplan.geometry.queries import SurfaceQueries, queries_of
from jawplan.geometry.surface import Surface
from jawplan.geometry.transforms import unit
from jawplan.head.anatomy import Anatomy
from jawplan.head.landmarks import SIDES, on_mandible, stem_of
from jawplan.osteotomy.cuts import TITLES, Blade, Cut
from jawplan.osteotomy.sheets import chain_shape, opposite

USUAL_SIZE_MM, SIZES_MM = 50.0, (2.0, 500.0)
BEYOND_BONE_MM, SHORTEST_STROKE_MM, MOST_CLICKS = 4.0, 1.0, 24
STAND_OFF_MM, FURTHEST_ENTRY_MM, RUN_ON_MM = 15.0, 40.0, 30
REGIONS = {
    "Co": "condylar process",
    "MaF": "part of ramus",
    "Go": "angle",
    "L6": "mandibular body",
    "MeF": "lower border",
    "Gn": "symphysis",
    "L1": "front of mandible",
    "A": "premaxilla",
    "U6": "back of maxilla",
    "Or": "cheekbone",
    "N": "nasal bones",
}


def check_name(name: str, taken: Sequence[str]) -> None:
    if not name.strip() or name.casefold() in {other.casefold() for other in (*TITLES, *taken)}:
        raise PlanError(f'The name "{name}" is taken; give the new segment another.')


def name_near(anatomy: Anatomy, bone: str, point: np.ndarray, taken: Sequence[str]) -> str:
    """For a piece of the "cranium" or the "mandible" there, such as "Left angle"."""
    marks = {
        n: at for n, at in anatomy.landmarks.items() if stem_of(n) in REGIONS and on_mandible(n) == (bone == "mandible")
    }
    nearest = min(marks, key=lambda name: np.linalg.norm(marks[name] - point))
    side = next((f"{word} " for word, ending in SIDES.items() if nearest.endswith(ending)), "")
    name = (side + REGIONS[stem_of(nearest)]).capitalize()
    return next(each for n in count(1) if (each := f"{name} {n}" if n > 1 else name) not in taken)


def _direction(vector: ArrayLike) -> np.ndarray:
    if np.shape(vector) != (3,) or not 0 < np.linalg.norm(np.asarray(vector)) < np.inf:
        raise PlanError("A free cut needs a direction; give a normal that is not zero.")
    return unit(vector)


def flat_cut(anatomy: Anatomy, name: str, source: str, origin: ArrayLike, normal: ArrayLike) -> Cut:
    axes = anatomy.head_frame[:3, :3].T
    across = axes[np.abs(axes @ _direction(normal)).argmin()]
    return Cut("plane", name, source, (Blade.at("plane", origin, normal, across, (USUAL_SIZE_MM / 2,) * 2),))


def stepped_cut(name: str, source: str, origin: ArrayLike, normal: ArrayLike, towards: ArrayLike, step: float) -> Cut:
    normal = _direction(normal)
    depth = _direction(np.cross(normal, _direction(towards)))
    if not 0.5 <= abs(step) <= 50:
        raise PlanError(f"A step can't be {step:g} mm; give 0.5 to 50.")
    tread = np.cross(depth, normal) * 25
    corners = origin + np.array(
        [tread + step / 2 * normal, step / 2 * normal, -step / 2 * normal, -tread - step / 2 * normal]
    )
    return _chain("stepped", name, source, corners, depth, (-30, 30), ("first tread", "step", "second tread"))


def drawn_cut(name: str, source: str, bone: Surface, points: ArrayLike, direction: ArrayLike) -> Cut:
    """Along `direction`, through the `bone` that lies first under the line."""
    corners, depth = np.array(points, float), _direction(direction)
    if (
        corners.ndim != 2
        or corners.shape[1] != 3
        or not 2 <= len(corners) <= MOST_CLICKS
        or not np.isfinite(corners).all()
    ):
        raise PlanError(f"A drawn cut needs 2 to {MOST_CLICKS} points on the bone.")
    queries = queries_of(bone)
    corners[[0, -1]] = _at_border(queries, corners[:2], depth), _at_border(queries, corners[:-3:-1], depth)
    start = np.concatenate([np.linspace(*ends, 30) for ends in pairwise(corners)]) - STAND_OFF_MM * depth
    entries = queries.ray_lengths(start, depth)
    if not (met := entries < FURTHEST_ENTRY_MM).any():
        raise PlanError("This line does not lie on that piece; click on its surface.")
    inside = start[met] + (entries[met, None] + 0.05) * depth
    levels = (inside - corners[0]) @ depth
    far = levels + np.nan_to_num(queries.ray_lengths(inside, depth), posinf=0)
    span = levels.min() - BEYOND_BONE_MM, far.max() + BEYOND_BONE_MM
    names = [f"stroke {number}" for number in range(1, len(corners))]
    return replace(_chain("drawn", name, source, corners, depth, span, names), goes_through=False)


def _at_border(bone: SurfaceQueries, stroke: np.ndarray, depth: np.ndarray) -> np.ndarray:
    """The first of two points, run on to where the bone ends: a click can't be beyond it."""
    onwards = unit(np.cross(depth, np.cross(stroke[0] - stroke[1], depth)))
    ahead = stroke[0] + np.outer(np.arange(RUN_ON_MM), onwards)
    on_bone = bone.ray_lengths(ahead - STAND_OFF_MM * depth, depth) < FURTHEST_ENTRY_MM
    return ahead[on_bone.argmin()]


def _chain(
    kind: str, name: str, source: str, corners: np.ndarray, depth: np.ndarray, span: tuple, names: Sequence[str]
) -> Cut:
    corners = corners + np.outer((span[0] + span[1]) / 2 - (corners - corners[0]) @ depth, depth)
    strokes = np.diff(corners, axis=0)
    if (lengths := np.linalg.norm(strokes, axis=1)).min() < SHORTEST_STROKE_MM / 2:
        raise PlanError("Two points of this line lie on each other; click further apart.")
    sizes = np.c_[
        lengths / 2 + BEYOND_BONE_MM * 2 * (len(strokes) == 1), np.full(len(strokes), (span[1] - span[0]) / 2)
    ]
    blades = tuple(
        Blade.at(title, start + stroke / 2, np.cross(depth, stroke), stroke, size)
        for title, start, stroke, size in zip(names, corners, strokes, sizes, strict=False)
    )
    first = unit(strokes[0])
    return Cut(kind, name, source, blades, shape=("all", chain_shape(corners @ np.c_[first, np.cross(depth, first)])))


def flipped(cut: Cut) -> Cut:
    return replace(cut, blades=tuple(blade.flipped() for blade in cut.blades), shape=opposite(cut.freed_side))


def resized(cut: Cut, blade: Blade, size: tuple[float, float]) -> Cut:
    """To a length and a depth in mm. The saw then goes no further."""
    if not all(SIZES_MM[0] <= each <= SIZES_MM[1] for each in size):
        raise PlanError(f"A blade's length and depth must lie between {SIZES_MM[0]:g} and {SIZES_MM[1]:g} mm.")
    blades = (replace(each, size=(size[0] / 2 if each is blade else each.size[0], size[1] / 2)) for each in cut.blades)
    return replace(cut, blades=tuple(blades), goes_through=False)
