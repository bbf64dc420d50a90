"""The space on a cut's freed side, and which parts of a bone its sheet separates."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import reduce
from operator import add, xor
from typing import Any

import numpy as np
from manifold3d import Manifold
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from jawplan.errors import CutError
from jawplan.osteotomy.cuts import Blade, Cut, Shape, title_of

CORNER_SLACK_MM = 6.0
"""Blades of one sheet run on this far to meet, since each can be moved by itself."""


def _combined(shape: Shape, of_blade: Callable[[int], Any], all_of: Callable, any_of: Callable) -> Any:
    if isinstance(shape, int):
        return of_blade(shape)
    return reduce(all_of if shape[0] == "all" else any_of, (_combined(s, of_blade, all_of, any_of) for s in shape[1:]))


def height_in(cut: Cut, points: np.ndarray) -> np.ndarray:
    """Positive on the freed side, and near the sheet the distance from it."""
    height = _combined(cut.freed_side, lambda index: cut.blades[index].height(points), np.minimum, np.maximum)
    return reduce(np.minimum, (limit.height(points) for limit in cut.limits), height)


def freed_space(cut: Cut) -> Manifold:
    def side_of(blade: Blade) -> Manifold:
        solid = Manifold.cube((900, 900, 900), True).translate(cut.blades[0].origin)
        for origin, normal in blade.half_spaces:
            solid = solid.trim_by_plane(normal, origin @ normal)
        return solid

    space = _combined(cut.freed_side, lambda index: side_of(cut.blades[index]), xor, add)
    return reduce(xor, map(side_of, cut.limits), space)


def bounding_blades(cut: Cut) -> list[Blade]:
    """Those on whose freed side all of the freed space lies."""
    shape = cut.freed_side
    own = [shape] if isinstance(shape, int) else [s for s in shape[1:] if isinstance(s, int) and shape[0] == "all"]
    return [*(cut.blades[index] for index in own), *cut.limits]


def reaches(cut: Cut, points: np.ndarray, slack: float) -> np.ndarray:
    """Whether each point lies on a blade, to within `slack` mm."""
    corner = CORNER_SLACK_MM * (len(cut.blades) > 1)
    offsets = ((np.abs((points - blade.origin) @ blade.axes), np.array([*blade.size, 0])) for blade in cut.blades)
    return np.any([np.all(offset <= size + (corner, 0, 0) + slack, axis=1) for offset, size in offsets], axis=0)


def chain_shape(corners: np.ndarray, first: int = 0) -> Shape:
    """For blades along a line through (k, 2) corners, freed on its left (Dobkin et al. 1988)."""
    if len(corners) == 2:
        return first
    steps = np.diff(corners, axis=0) @ (1, 1j)
    steps /= np.abs(steps)
    away = steps[0] - steps[-1] if abs(steps[0] - steps[-1]) > 1e-6 else 1j * steps[0]
    at = 1 + int(np.argmax(((corners[1:-1] @ (1, 1j)) * np.conj(away)).real))
    turns_left = (steps[at] * np.conj(steps[at - 1])).imag > 0
    return "all" if turns_left else "any", chain_shape(corners[: at + 1], first), chain_shape(corners[at:], first + at)


def opposite(shape: Shape) -> Shape:
    return shape if isinstance(shape, int) else ({"all": "any", "any": "all"}[shape[0]], *map(opposite, shape[1:]))


@dataclass(frozen=True, eq=False)
class Parts:
    """A bone in the connected parts that an endless sheet would leave."""

    on_freed_side: np.ndarray
    sizes: np.ndarray
    bears_teeth: np.ndarray
    is_sliver: np.ndarray
    """Whether it lies close along the sheet."""
    contacts: np.ndarray
    """(k, 2): for many points of the sheet, the parts on its freed side and on its other."""
    reached: np.ndarray
    """Whether a blade is at each of those points."""


def linked(count: int, pairs: np.ndarray) -> np.ndarray:
    """A number for each group of things that the pairs connect."""
    return connected_components(coo_array((np.ones(len(pairs)), tuple(pairs.T)), (count, count)), directed=False)[1]


def separated(cut: Cut, parts: Parts) -> np.ndarray:
    """For each part: 1 if it is freed, 0 if it stays, and -1 if it touches nothing that would tell."""
    side, contacts, count = parts.on_freed_side, parts.contacts, len(parts.sizes)
    if cut.is_free:
        groups = linked(count, contacts[~parts.reached & (not cut.goes_through)])
        sawn = contacts[parts.reached & (groups[contacts[:, 0]] != groups[contacts[:, 1]])]
        freed, staying = (np.isin(groups, groups[own]) for own in sawn.T)
        if parts.reached.any() and (not freed.any() or (freed & staying).any()):
            problem = f"The cut for {title_of(cut.segment)} does not go right through the bone"
            raise CutError(f"{problem}; make it longer or deeper.", cut.segment)
    else:
        largest = [np.where(own, parts.sizes, -np.inf).argmax() for own in (side, ~side)]
        freed = side & ((np.arange(count) == largest[0]) | (parts.bears_teeth & parts.bears_teeth[largest[0]]))
        staying = ~side & ((np.arange(count) == largest[1]) | ~parts.is_sliver)
    # What the sheet only clips stays on the bone that it grows from.
    open_ = ~(freed | staying)
    groups = linked(count, contacts[open_[contacts].all(axis=1)])
    on_freed, on_staying = (np.isin(groups, groups[contacts[own[contacts[:, ::-1]]]]) for own in (freed, staying))
    by_contact = np.where(on_freed & on_staying, side, np.where(on_freed, 1, np.where(on_staying, 0, -1)))
    return np.where(open_, by_contact, freed)
