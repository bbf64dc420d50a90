"""A cutting guide, and a positioning guide that screws into the same holes, for a Le Fort I or a genioplasty."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
from scipy import ndimage
from scipy.spatial import cKDTree
from scipy.spatial.distance import pdist, squareform

from jawplan.errors import PlanError
from jawplan.geometry.queries import SurfaceQueries
from jawplan.geometry.relief import Relief, facing_frame
from jawplan.geometry.surface import Surface
from jawplan.geometry.transforms import transform_points, unit
from jawplan.geometry.volume import largest_part
from jawplan.guides.guide import Guide, Hole
from jawplan.guides.plate import HOLE_RADIUS_MM, LEAST_GRIP, STEP_MM, Plate
from jawplan.head.teeth import arch_line
from jawplan.osteotomy.cuts import Cut, title_of
from jawplan.osteotomy.plan import Plan
from jawplan.osteotomy.sheets import height_in

DRILL_DEPTH_MM, FROM_HARM_MM, FROM_CUT_MM, FROM_EDGE_MM, APART_MM = 4.0, 1.0, 2.5, 2.2, 4.0
GUM_MM, UNDER_ORBIT_MM = 11.0, 12.0


@dataclass(frozen=True)
class Site:
    name: str
    title: str
    mark: str
    jaw: str
    landmark: str
    half_width: float
    band: tuple[float, float]
    """How far the guide reaches onto the bone that stays, and onto the freed bone."""


SITES = {
    "maxilla": Site("lefort1", "Le Fort I", "MAX", "upper", "A", 33.0, (11.0, 15.0)),
    "chin": Site("chin", "Genioplasty", "CHIN", "lower", "Pog", 21.0, (13.0, 10.0)),
}


def guided_cuts(plan: Plan) -> list[Cut]:
    return [cut for cut in plan.cuts if isinstance(cut, Cut) and cut.segment in SITES and not cut.is_free]


def guides_for(plan: Plan, cut: Cut) -> Iterator[Guide]:
    site, anatomy, bone = SITES[cut.segment], plan.anatomy, plan.bone_of(cut.segment)
    _, back, up = anatomy.head_frame[:3, :3].T
    frame = facing_frame(anatomy.landmarks[site.landmark], -back, up)
    plate = Plate(Relief(frame, (site.half_width + 6, 30.0), STEP_MM), getattr(anatomy, bone))
    sheets = [replace(each, limits=()) for each in plan.cuts if isinstance(each, Cut) and each.kind == cut.kind]
    footprint = _footprint(plan, site, plate, sheets)
    if not footprint[:, np.abs(plate.relief.places[0, :, 0]) < 2].any() or plate.grip(footprint) < LEAST_GRIP:
        raise PlanError(f"This bone gives the {site.title} guide no single seat; check its threshold and the cut.")
    label = f"{plan.code} CUT"
    bar = plate.label_place(footprint, label, on_top=site.jaw == "lower")
    holes = _holes(plan, site, plate, footprint & (bar < -1.5), sheets)
    body = plate.solid(
        footprint, holes, label, bar, lambda at: np.min([np.abs(height_in(s, at)) for s in sheets], axis=0)
    )
    yield Guide(body.vertices, body.faces, f"{site.name}_cutting", f"{site.title}, cutting", label, -back, holes, plan)

    frame = plan.matrices[cut.source] @ frame
    pieces = (piece for name, piece in plan.planned_pieces().items() if plan.bone_of(name) == bone)
    held = Plate(Relief(frame, (site.half_width + 14, 40.0), STEP_MM), Surface.joined(pieces))
    footprint, label = _carried(plan, bone, plate.points[footprint], held), f"{plan.code} FIX"
    holes = tuple(hole.transformed(plan.matrices[hole.segment]) for hole in holes)
    body = held.solid(footprint, holes, label, held.label_place(footprint, label, on_top=site.jaw == "lower"))
    title = f"{site.title}, positioning"
    yield Guide(body.vertices, body.faces, f"{site.name}_positioning", title, label, frame[:3, 2], holes, plan)


def _footprint(plan: Plan, site: Site, plate: Plate, sheets: list[Cut]) -> np.ndarray:
    """A band along the cut, clear of the gums and of where the nerves leave the bone."""
    anatomy, points = plan.anatomy, plate.points.reshape(-1, 3)
    heights = np.array([height_in(sheet, points) for sheet in sheets])
    inside = (heights.max(axis=0) > -site.band[0]) & (heights.min(axis=0) < site.band[1])
    inside &= cKDTree(arch_line(anatomy.landmarks, site.jaw)).query(points, distance_upper_bound=GUM_MM + 1)[0] > GUM_MM
    exits, margin = (("Or_L", "Or_R"), UNDER_ORBIT_MM) if site.jaw == "upper" else (("MeF_L", "MeF_R"), 5.0)
    inside &= cKDTree([anatomy.landmarks[name] for name in exits]).query(points)[0] > margin
    inside = (
        inside.reshape(plate.seat.shape) & plate.open_ground & (np.abs(plate.relief.places[..., 0]) < site.half_width)
    )
    return _rounded(inside, 1.5, 1.25)


def _rounded(mask: np.ndarray, closing_mm: float, opening_mm: float) -> np.ndarray:
    def grown(own: np.ndarray, by: float) -> np.ndarray:
        return ndimage.distance_transform_edt(~own, STEP_MM) <= by

    return largest_part(grown(~grown(~grown(mask, closing_mm), closing_mm + opening_mm), opening_mm))


def _carried(plan: Plan, bone: str, points: np.ndarray, held: Plate) -> np.ndarray:
    """The same bone where the plan puts it, and the gap between."""
    owners, mask = plan.layout.owners(bone, points), np.zeros(held.seat.shape, bool)
    for name in set(owners):
        local = transform_points(np.linalg.inv(held.relief.frame) @ plan.matrices[name], points[owners == name])
        cells = np.rint((local[:, :2] - held.relief.places[0, 0]) / STEP_MM).astype(int)
        mask[tuple(cells.clip(1, np.array(mask.shape[::-1]) - 2).T[::-1])] = True
    mask = ndimage.binary_closing(np.pad(mask, 60), np.ones((57, 3)))[60:-60, 60:-60] | mask
    return _rounded(mask, 3.0, 1.0)


def _holes(plan: Plan, site: Site, plate: Plate, ground: np.ndarray, sheets: list[Cut]) -> tuple[Hole, ...]:
    """Two on each side of each piece, far apart, in bone that stays and clear of roots and nerves."""
    anatomy, relief = plan.anatomy, plate.relief
    usable = ground & (relief.depth_in(ground) > FROM_EDGE_MM) & (plate.normals[..., 2] > 0.5)
    usable &= ndimage.maximum_filter(plate.seat - plate.heights, 7) < 0.6
    usable &= np.all(np.indices(ground.shape) % 2 == 0, axis=0)
    points, sides = relief.points(plate.heights)[usable], np.sign(relief.places[usable][:, 0])
    axes = unit(plate.normals[usable] + (0, 0, 1)) @ relief.frame[:3, :3].T
    bone = "cranium" if site.jaw == "upper" else "mandible"
    owners, bores = plan.layout.owners(bone, points), points - np.linspace(0, DRILL_DEPTH_MM, 5)[:, None, None] * axes
    safe = np.abs(relief.places[usable][:, 0]) > APART_MM / 2
    for harm in (anatomy.whole_teeth, anatomy.canal, *(canal.with_margin for canal in anatomy.canals.values())):
        if len(harm.faces):
            heights = SurfaceQueries(harm).height(bores.reshape(-1, 3)).reshape(bores.shape[:2])
            safe &= heights.min(axis=0) > HOLE_RADIUS_MM + FROM_HARM_MM
    for cut in (
        cut for cut in plan.cuts if isinstance(cut, Cut) and plan.bone_of(cut.source) == bone and not cut.is_free
    ):
        heights = height_in(cut, points)
        safe &= (np.abs(heights) > FROM_CUT_MM) & ~((heights > 0) & cut.removes & (owners == cut.source))
    holes = []
    for name in sorted(set(owners)):
        own = owners == name
        if name != sheets[0].source:
            # What is trimmed off before the piece goes into place can't hold a screw.
            planned = transform_points(np.linalg.inv(plan.matrices[sheets[0].source]) @ plan.matrices[name], points)
            own &= np.max([height_in(sheet, planned) for sheet in sheets], axis=0) > FROM_CUT_MM - 0.5
        found = [
            index for side in (1, -1) for index in _far_apart(points, np.flatnonzero(own & safe & (sides == side)))
        ]
        if len(found) < 2:
            problem = f"{title_of(name)} has no room for two screws clear of roots, nerves and cuts"
            raise PlanError(f"{problem}; move the {site.title} cut, or do without its guides.")
        holes += [Hole(name, points[index], axes[index]) for index in found]
    if len({hole.segment for hole in holes}) < 2:
        raise PlanError(f"The {site.title} guide has bone to screw into on one side of the cut only; move the cut.")
    return tuple(holes)


def _far_apart(points: np.ndarray, among: np.ndarray) -> list[int]:
    among = among[:: 1 + len(among) // 400]
    if len(among) < 2 or (gaps := squareform(pdist(points[among]))).max() < APART_MM:
        return among[:1].tolist()
    return among[list(np.unravel_index(gaps.argmax(), gaps.shape))].tolist()
