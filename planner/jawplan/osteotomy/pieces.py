"""Sawing closed bone into closed pieces. No bone is lost: the saw has no width."""

from functools import partial

import numpy as np
from manifold3d import Manifold
from scipy.spatial import cKDTree

from jawplan.errors import CutError
from jawplan.geometry.solids import to_solid, to_surface
from jawplan.geometry.surface import Surface
from jawplan.geometry.transforms import unit
from jawplan.head.anatomy import Anatomy
from jawplan.osteotomy.cropping import Crop, HalfSpace
from jawplan.osteotomy.cuts import Blade, Cut, LoadedSegment, Osteotomy, title_of

SMALLEST_PIECE_MM3 = 20.0
CHIP_SHARE = 0.15
TALLEST_CHIP_MM = 5.0
BUTTRESS_SLOPE = 0.55
"""Outside the dental arch a Le Fort I runs downhill, to pass under the cheekbones."""
PTERYGOID_SWEEP = 0.2
LOADED_CLEARANCE_MM = 0.25
CRUMB_SHARE = 0.02


def sawn(anatomy: Anatomy, cuts: tuple[Osteotomy, ...]) -> dict[str, Surface]:
    """Every piece. A cut is made again only if it, or the bone that reaches it, has changed."""
    pieces = {"cranium": anatomy.cranium, "mandible": anatomy.mandible}
    for cut in cuts:
        source, segment = title_of(cut.source), title_of(cut.segment)
        if cut.source not in pieces:
            raise CutError(f"{source} is already in pieces; remove {segment} first.", cut.segment)
        bone = pieces[cut.source]
        if isinstance(cut, LoadedSegment) and cut.segment == cut.source:
            # Bone that no other segment has taken is never dropped.
            pieces[cut.segment] = cut.surface if bone.volume < (1 + CRUMB_SHARE) * cut.surface.volume else bone
        else:
            halves = anatomy.cache.get("divided", (bone, cut), partial(divide, bone, cut), keep=16)
            pieces[cut.segment], pieces[cut.source] = halves
        if len(pieces[cut.source].faces) == 0:
            raise CutError(f"{segment} is all that was left of {source}; remove one of them.", cut.segment)
        if cut.rest:
            pieces[cut.rest] = pieces.pop(cut.source)
    return pieces


def frees(cut: Cut, points: np.ndarray) -> np.ndarray:
    """Which of the points lie on the freed side. Unlike sawing, this takes no time."""

    def within(spaces: list[HalfSpace]) -> np.ndarray:
        return np.all([(points - origin) @ normal >= 0 for origin, normal in spaces], axis=0)

    spaces, notch = _spaces(cut)
    return within(spaces) & ~within(notch) if notch else within(spaces)


def divide(bone: Surface, cut: Osteotomy) -> tuple[Surface, Surface]:
    """The freed segment, and what is left of `bone`."""
    if isinstance(cut, LoadedSegment):
        return cut.surface, bone_without(bone, cut.surface)
    spaces, notch = _spaces(cut)
    crop = _cropped(bone, cut, spaces)
    region = _convex(cut, spaces) - _convex(cut, notch) if notch else _convex(cut, spaces)
    freed, rest = to_solid(crop.closed if crop else bone).split(region)
    if freed.volume() < SMALLEST_PIECE_MM3:
        raise CutError(f"The cut for {title_of(cut.segment)} misses the bone; move it onto the bone.", cut.segment)
    if crop is None and rest.volume() < SMALLEST_PIECE_MM3:
        raise CutError(
            f"The cut for {title_of(cut.segment)} takes all of {title_of(cut.source)}; move it into the bone.",
            cut.segment,
        )
    piece, left = to_surface(freed), to_surface(rest)
    if cut.kind != "plane":
        # A plane clips bone that a surgeon's saw would not, such as the tip of a cheekbone. Those chips go back.
        piece, left = _hand_over(piece, left, crop, rest)
        left, piece = _hand_over(left, piece, crop, staying=_well_above(left, cut))
    return piece, crop.restored(left) if crop else left


def _spaces(cut: Cut) -> tuple[list[HalfSpace], list[HalfSpace]]:
    """Bone is freed where it lies in all of the first, unless it lies in all of the second."""
    blades, limits = ([_half_space(blade) for blade in group] for group in (cut.blades, cut.limits))
    if cut.kind == "bsso":
        return [blades[0], *limits], [(origin, -normal) for origin, normal in blades[1:]]
    if cut.kind == "lefort1":
        level, rear = cut.blades
        blades = [blades[0], *_wings(level, level.size[0], BUTTRESS_SLOPE), *_wings(rear, 0, PTERYGOID_SWEEP)]
    return blades + limits, []


def _convex(cut: Cut, spaces: list[HalfSpace]) -> Manifold:
    solid = Manifold.cube((900, 900, 900), True).translate(cut.blades[0].origin)
    for origin, normal in spaces:
        solid = solid.trim_by_plane(normal, origin @ normal)
    return solid


def _cropped(bone: Surface, cut: Cut, spaces: list[HalfSpace]) -> Crop | None:
    """A Le Fort I touches little of a skull, and up and back leads out of it."""
    if cut.kind != "lefort1":
        return None
    across = np.array(cut.limits[0].normal)
    away = unit(np.cross(across, np.cross(across, np.sum([blade.normal for blade in cut.blades], axis=0))))
    crop = Crop.of(bone, spaces, away)
    return crop if max(normal @ away for _, normal in spaces) < 1e-9 and 0 < crop.near.mean() < 0.7 else None


def _half_space(blade: Blade) -> HalfSpace:
    return np.array(blade.origin), np.array(blade.normal)


def _wings(blade: Blade, start: float, slope: float) -> list[HalfSpace]:
    origin, normal = _half_space(blade)
    return [(origin + side * start, unit(normal - side * slope)) for side in np.outer((1, -1), blade.across)]


def _well_above(bone: Surface, cut: Cut) -> np.ndarray | None:
    """A scan loses thin bone, so the side of the nose may hang on the maxilla alone. A Le Fort I still leaves it."""
    if cut.kind != "lefort1":
        return None
    origin, down = _half_space(cut.blades[0])
    return (origin - bone.face_centres) @ down > TALLEST_CHIP_MM


def _hand_over(
    giver: Surface, taker: Surface, crop: Crop | None, solid: Manifold | None = None, staying: np.ndarray | None = None
) -> tuple[Surface, Surface]:
    """`solid` is the taker, if it is at hand as one. A part with a `staying` face is no chip."""
    components, small = _small_parts(giver, crop)
    if staying is not None:
        small &= ~np.isin(components, components[staying])
    if not small.any():
        return giver, taker
    loose = giver.only(small)
    low, high = loose.vertices.min(axis=0) - 0.01, loose.vertices.max(axis=0) + 0.01
    body = taker.only(~_small_parts(taker, crop)[1]).vertices
    # A chip shares the vertices of its cut face with the bone it came off. A loose tooth shares none.
    gaps, _ = cKDTree(body[np.all((body > low) & (body < high), axis=1)]).query(
        loose.vertices, distance_upper_bound=1e-6
    )
    chips = np.isin(components, components[small][np.isfinite(gaps)[loose.faces].any(axis=1)])
    if not chips.any():
        return giver, taker
    return giver.only(~chips), to_surface((solid or to_solid(taker)) + to_solid(giver.only(chips)))


def _small_parts(surface: Surface, crop: Crop | None) -> tuple[np.ndarray, np.ndarray]:
    components = surface.face_components
    volumes = np.bincount(
        components, np.sum((surface.face_centres - surface.vertices[0]) * surface.face_vectors, axis=1)
    )
    if crop is not None:
        # What has a lid goes on into the rest of the skull.
        volumes[components[crop.is_lid(surface)]] = np.inf
    return components, ((volumes >= 0) & (volumes < CHIP_SHARE * volumes.max()))[components]


def bone_without(bone: Surface, piece: Surface) -> Surface:
    # Another program's surface never coincides exactly with ours, and would leave a film behind.
    swollen = piece.with_vertices(piece.vertices + LOADED_CLEARANCE_MM * piece.normals)
    rest = to_surface(to_solid(bone) - to_solid(swollen) - to_solid(piece))
    return rest.without_crumbs(0.01) if len(rest.faces) else rest
