"""Sawing closed bone into closed pieces. No bone is lost: the saw has no width."""

from functools import partial
from itertools import combinations
from typing import NamedTuple

import numpy as np
from scipy.spatial import cKDTree

from jawplan.errors import CutError
from jawplan.geometry.solids import to_solid, to_surface
from jawplan.geometry.surface import Surface
from jawplan.geometry.transforms import unit
from jawplan.head.anatomy import Anatomy
from jawplan.head.dentition import present
from jawplan.head.teeth import BONES, cusps
from jawplan.osteotomy.cropping import Crop
from jawplan.osteotomy.cuts import Cut, Join, LoadedSegment, Osteotomy, title_of
from jawplan.osteotomy.sheets import Parts, bounding_blades, freed_space, height_in, reaches, separated

SMALLEST_PIECE_MM3 = 20.0
SLIVER_MM, ON_TOOTH_MM, ON_SHEET_MM = 5.0, 5.0, 1e-5
LOADED_CLEARANCE_MM = 0.25
CRUMB_SHARE = 0.02


class Sawn(NamedTuple):
    pieces: dict[str, Surface]
    removed: dict[str, Surface]


def sawn(anatomy: Anatomy, cuts: tuple[Osteotomy, ...]) -> Sawn:
    """A cut is made again only if it, or the bone that reaches it, has changed."""
    pieces = {"cranium": anatomy.cranium, "mandible": anatomy.mandible}
    removed: dict[str, Surface] = {}
    jaws = {bone: jaw for jaw, bone in BONES.items()}
    for cut in cuts:
        source, segment = title_of(cut.source), title_of(cut.segment)
        if not pieces.keys() >= {cut.source, cut.into if isinstance(cut, Join) else cut.source}:
            raise CutError(f"{source} is already in pieces; remove {segment} first.", cut.segment)
        bone = pieces[cut.source]
        jaws[cut.segment] = jaws[cut.rest] = jaws[cut.source]
        if isinstance(cut, Join):
            both = pieces[cut.into], pieces.pop(cut.source)
            pieces[cut.into] = anatomy.cache.get("joined", both, partial(_reunited, *both))
            continue
        if isinstance(cut, LoadedSegment) and cut.segment == cut.source:
            # Bone that no other segment has taken is never dropped.
            pieces[cut.segment] = cut.surface if bone.volume < (1 + CRUMB_SHARE) * cut.surface.volume else bone
        else:
            halves = anatomy.cache.get(
                "divided", (bone, cut), partial(_divided, anatomy, jaws[cut.source], bone, cut), keep=16
            )
            (removed if cut.removes else pieces)[cut.segment], pieces[cut.source] = halves
        if len(pieces[cut.source].faces) == 0:
            raise CutError(f"{segment} is all that was left of {source}; remove one of them.", cut.segment)
        if cut.rest:
            pieces[cut.rest] = pieces.pop(cut.source)
    return Sawn(pieces, removed)


def _divided(anatomy: Anatomy, jaw: str, bone: Surface, cut: Cut | LoadedSegment) -> tuple[Surface, Surface]:
    """The freed segment, and what is left of `bone`."""
    if isinstance(cut, LoadedSegment):
        return cut.surface, bone_without(bone, cut.surface)
    crop = _cropped(bone, cut)
    sides = [to_surface(side) for side in to_solid(crop.closed if crop else bone).split(freed_space(cut))]
    misses = CutError(f"The cut for {title_of(cut.segment)} misses the bone; move it onto the bone.", cut.segment)
    if len(sides[0].faces) == 0:
        raise misses
    if len(sides[1].faces) == 0 or (crop is None and sides[1].volume < SMALLEST_PIECE_MM3):
        problem = f"The cut for {title_of(cut.segment)} takes all of {title_of(cut.source)}"
        raise CutError(f"{problem}; move it into the bone.", cut.segment)
    teeth = [tooth.tip for tooth in present(anatomy.dentition, jaw)] or cusps(anatomy.landmarks, jaw)
    freed = _freed_faces(cut, Surface.joined(sides), len(sides[0].faces), np.array(teeth))
    masks = np.split(freed, [len(sides[0].faces)])
    piece, left = (
        _reunited(*(side.only(mask == wanted) for side, mask in zip(sides, masks, strict=True))) for wanted in (1, 0)
    )
    if len(piece.faces) == 0 or piece.volume < SMALLEST_PIECE_MM3:
        raise misses
    return piece, crop.restored(left) if crop else left


def _freed_faces(cut: Cut, both: Surface, on_freed_side: int, teeth: np.ndarray) -> np.ndarray:
    """`both` has so many faces from the freed side, and then those from the other."""
    of_face, of_vertex = both.face_components, np.zeros(len(both.vertices), int)
    of_vertex[both.faces] = of_face[:, None]
    count, heights = of_face.max() + 1, height_in(cut, both.vertices)
    side = np.isin(np.arange(count), of_face[:on_freed_side])
    seam = np.flatnonzero(np.abs(heights) < ON_SHEET_MM)
    pairs = seam[cKDTree(both.vertices[seam]).query_pairs(ON_SHEET_MM, output_type="ndarray")]
    pairs = pairs[side[of_vertex[pairs[:, 0]]] & ~side[of_vertex[pairs[:, 1]]]]
    some = np.r_[np.unique(of_vertex, return_index=True)[1], 0 : len(of_vertex) : 5]
    gaps, nearest = cKDTree(both.vertices[some], balanced_tree=False).query(teeth)
    parts = Parts(
        side,
        np.bincount(of_face, both.face_areas),
        np.isin(np.arange(count), of_vertex[some[nearest[gaps < ON_TOOTH_MM]]]),
        ~np.isin(np.arange(count), of_vertex[np.abs(heights) > SLIVER_MM]),
        of_vertex[pairs],
        reaches(cut, both.vertices[pairs[:, 0]], 0.3),
    )
    fates = separated(cut, parts)
    loose, settled = np.flatnonzero(fates < 0), some[fates[of_vertex[some]] >= 0]
    if len(loose) and len(settled):
        # A cavity or a loose tooth goes with the bone round it.
        beside = cKDTree(both.vertices[settled], balanced_tree=False).query(both.vertices[some[loose]])[1]
        fates[loose] = fates[of_vertex[settled[beside]]]
    return fates[of_face] > 0


def _reunited(first: Surface, second: Surface) -> Surface:
    if len(first.faces) and len(second.faces):
        return to_surface(to_solid(first) + to_solid(second))
    return first if len(first.faces) else second


def _cropped(bone: Surface, cut: Cut) -> Crop | None:
    """A cut in the upper jaw touches little of a skull, and up and back leads out of it."""
    if cut.source != "cranium" or not cut.limits:
        return None
    spaces = [space for blade in bounding_blades(cut) for space in blade.half_spaces]
    normals = np.array([normal for _, normal in spaces])
    flat = [-np.cross(across, np.cross(normals.sum(axis=0), across)) for across in normals]
    ways = unit([*flat, *(way * np.cross(*pair) for pair in combinations(normals, 2) for way in (1, -1))])
    away = next((way for way in ways if way.any() and (normals @ way).max() < 1e-9), None)
    crop = None if away is None else Crop.of(bone, spaces, away)
    return crop if crop and 0 < crop.near.mean() < 0.7 else None


def bone_without(bone: Surface, piece: Surface) -> Surface:
    # Another program's surface never coincides exactly with ours, and would leave a film behind.
    swollen = piece.with_vertices(piece.vertices + LOADED_CLEARANCE_MM * piece.normals)
    rest = to_surface(to_solid(bone) - to_solid(swollen) - to_solid(piece))
    return rest.without_crumbs(0.01) if len(rest.faces) else rest
