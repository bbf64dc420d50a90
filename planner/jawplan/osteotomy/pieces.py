"""Sawing closed bone into closed pieces. No bone is lost: the saw has no width."""

from functools import lru_cache

import numpy as np
from manifold3d import Manifold
from scipy.spatial import cKDTree

from jawplan.errors import PlanError
from jawplan.geometry.solids import to_solid, to_surface
from jawplan.geometry.surface import Surface
from jawplan.geometry.transforms import unit
from jawplan.osteotomy.cuts import Blade, Cut, LoadedSegment, Osteotomy, title_of

SMALLEST_PIECE_MM3 = 20.0
CHIP_SHARE = 0.15
BUTTRESS_SLOPE = 0.55
"""Outside the dental arch a Le Fort I runs downhill, to pass under the cheekbones."""
PTERYGOID_SWEEP = 0.2
LOADED_CLEARANCE_MM = 0.25

HalfSpace = tuple[np.ndarray, np.ndarray]


@lru_cache(maxsize=16)
def divide(bone: Surface, cut: Osteotomy) -> tuple[Surface, Surface]:
    """The freed segment, and what is left of `bone`."""
    if isinstance(cut, LoadedSegment):
        return cut.surface, _without(bone, cut.surface)
    freed, rest = to_solid(bone).split(_region(cut))
    if freed.volume() < SMALLEST_PIECE_MM3:
        raise PlanError(f"The cut for {title_of(cut.segment)} misses the bone; move it onto the bone.")
    if rest.volume() < SMALLEST_PIECE_MM3:
        raise PlanError(
            f"The cut for {title_of(cut.segment)} takes all of {title_of(cut.source)}; move it into the bone."
        )
    if cut.kind == "plane":
        return to_surface(freed), to_surface(rest)
    return _chips_returned(to_surface(freed), to_surface(rest))


def _region(cut: Cut) -> Manifold:
    """The space in which bone belongs to the freed segment."""
    centre = np.array(cut.blades[0].origin)

    def convex(spaces: list[HalfSpace]) -> Manifold:
        solid = Manifold.cube((900, 900, 900), True).translate(centre)
        for origin, normal in spaces:
            solid = solid.trim_by_plane(unit(normal), origin @ unit(normal))
        return solid

    blades, limits = ([_half_space(blade) for blade in group] for group in (cut.blades, cut.limits))
    if cut.kind == "bsso":
        tooth_bearing = convex([(origin, -normal) for origin, normal in blades[1:]])
        return convex([blades[0], *limits]) - tooth_bearing
    if cut.kind == "lefort1":
        level, rear = cut.blades
        blades = [blades[0], *_wings(level, level.size[0], BUTTRESS_SLOPE), *_wings(rear, 0, PTERYGOID_SWEEP)]
    return convex(blades + limits)


def _half_space(blade: Blade) -> HalfSpace:
    return np.array(blade.origin), np.array(blade.normal)


def _wings(blade: Blade, start: float, slope: float) -> list[HalfSpace]:
    origin, normal = _half_space(blade)
    return [(origin + side * start, normal - side * slope) for side in np.outer((1, -1), blade.across)]


def _chips_returned(freed: Surface, rest: Surface) -> tuple[Surface, Surface]:
    """A plane clips bone that a surgeon's saw would not, such as the tip of a cheekbone. Those chips go back."""
    freed, rest = _hand_over(freed, rest)
    rest, freed = _hand_over(rest, freed)
    return freed, rest


def _hand_over(giver: Surface, taker: Surface) -> tuple[Surface, Surface]:
    components, small = _small_parts(giver)
    if not small.any():
        return giver, taker
    loose = giver.only(small)
    low, high = loose.vertices.min(axis=0) - 0.01, loose.vertices.max(axis=0) + 0.01
    body = taker.only(~_small_parts(taker)[1]).vertices
    # A chip shares the vertices of its cut face with the bone it came off. A loose tooth shares none.
    gaps, _ = cKDTree(body[np.all((body > low) & (body < high), axis=1)]).query(
        loose.vertices, distance_upper_bound=1e-6
    )
    chips = np.isin(components, components[small][np.isfinite(gaps)[loose.faces].any(axis=1)])
    if not chips.any():
        return giver, taker
    return giver.only(~chips), to_surface(to_solid(taker) + to_solid(giver.only(chips)))


def _small_parts(surface: Surface) -> tuple[np.ndarray, np.ndarray]:
    components = surface.face_components
    volumes = np.bincount(
        components, np.sum((surface.face_centres - surface.vertices[0]) * surface.face_vectors, axis=1)
    )
    return components, ((volumes >= 0) & (volumes < CHIP_SHARE * volumes.max()))[components]


def _without(bone: Surface, piece: Surface) -> Surface:
    # Another program's surface never coincides exactly with ours, and would leave a film behind.
    swollen = piece.with_vertices(piece.vertices + LOADED_CLEARANCE_MM * piece.normals)
    rest = to_surface(to_solid(bone) - to_solid(swollen) - to_solid(piece))
    return rest.without_crumbs(0.01) if len(rest.faces) else rest
