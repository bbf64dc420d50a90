"""Printable splints: a wafer round both rows of crowns, less the space that each row sweeps on its way in."""

from dataclasses import dataclass, field, replace

import numpy as np
from scipy import ndimage
from scipy.spatial import cKDTree

from jawplan.dental.bite import hinge, occlusion_of, opening_for
from jawplan.errors import OutOfDateError, PlanError
from jawplan.geometry.queries import SurfaceQueries
from jawplan.geometry.solids import to_solid, to_surface
from jawplan.geometry.surface import Surface
from jawplan.geometry.transforms import affine, transform_points, unit
from jawplan.geometry.volume import Volume
from jawplan.head.teeth import CROWNS_MM, arch_line
from jawplan.osteotomy.plan import Plan
from jawplan.progress import Progress, portion, silent

STAGES = {
    "maxilla_first": "Intermediate, maxilla first",
    "mandible_first": "Intermediate, mandible first",
    "final": "Final",
}
RANGES = {"thickness": (0.5, 5.0), "depth": (0.5, 5.0), "clearance": (0.05, 0.5), "wire_holes": (0, 10)}
VOXEL_MM, COARSE = 0.15, 4
FLANGE_MM, LINGUAL_WALL_MM = 3.8, 1.8
HOLE_RADIUS_MM = 0.6
SIMPLIFIED_MM, SLACK_MM = 0.004, 0.015
PROBES = np.r_[np.eye(3), (1 - np.eye(3)) / 2]
"""A triangle's corners and the middles of its sides."""


@dataclass(frozen=True)
class SplintSettings:
    thickness: float = 1.0
    """The least between the two rows, in mm. The mandible is hinged open to make room."""
    depth: float = 2.0
    """How far the cusps sink in."""
    clearance: float = 0.1
    wire_holes: int = 6

    def __post_init__(self) -> None:
        for name, (low, high) in RANGES.items():
            if not low <= getattr(self, name) <= high:
                what = name.replace("_", " ")
                raise PlanError(f"A splint's {what} can't be {getattr(self, name):g}; give {low:g} to {high:g}.")


@dataclass(frozen=True, eq=False)
class Splint(Surface):
    """Closed, in the scan's frame, between `upper` and `lower`."""

    stage: str
    settings: SplintSettings
    upper: Surface
    lower: Surface
    """The teeth as they stand at this stage."""
    insertion: np.ndarray
    """The unit vector along which it goes onto the upper teeth, and the lower teeth go into it."""
    front: np.ndarray
    """The unit vector towards the incisors."""
    opening: float
    """Degrees by which the mandible is hinged open."""
    plan: Plan = field(repr=False)
    """The one that it was made from."""

    def check_plan(self, plan: Plan) -> None:
        if plan.code != self.plan.code:
            raise OutOfDateError("This splint", "make it again")


def make_splints(
    plan: Plan, first: str = "maxilla", settings: SplintSettings | None = None, progress: Progress = silent
) -> list[Splint]:
    """The intermediate one, for the jaw that is operated `first`, and the final one. One jaw needs only the final."""
    stages = [f"{first}_first"] * _on_both_jaws(plan) + ["final"]
    return [
        make_splint(plan, stage, settings, portion(progress, index / len(stages), (index + 1) / len(stages)))
        for index, stage in enumerate(stages)
    ]


def _on_both_jaws(plan: Plan) -> bool:
    return bool(plan.layout.upper_jaw) and plan.layout.mandible_is_split


def make_splint(
    plan: Plan, stage: str = "final", settings: SplintSettings | None = None, progress: Progress = silent
) -> Splint:
    """A closed, printable splint, in mm and the scan's frame. The plan's anatomy needs scans of both arches.

    Args:
        plan: the splint holds the teeth where this has them, and is refused with any other.
        stage: "final", or the intermediate one for "maxilla_first" or "mandible_first".
        settings: its thickness, depth and clearance in mm, and its wire holes.
        progress: called with the fraction done and the activity.

    Example:
        >>> jawplan.make_splint(jawplan.demo_case().plan).is_closed
        True
    """
    settings = settings or SplintSettings()
    check_splint(plan, stage)
    progress(0.0, "Making room between the teeth")
    unoperated = replace(plan, movements={})
    above, below = unoperated if stage == "mandible_first" else plan, unoperated if stage == "maxilla_first" else plan
    rows, frame = occlusion_of(below, above)
    opening = opening_for(plan.anatomy, rows, frame, settings.thickness + 2 * settings.clearance)
    to_frame = np.linalg.inv(frame)
    opened = to_frame @ hinge(plan.anatomy, opening)
    teeth = rows.upper, SurfaceQueries(rows.lower.surface.transformed(opened @ frame))
    lines = (
        transform_points(to_frame, arch_line(above.planned_landmarks(), "upper")),
        transform_points(opened, arch_line(below.planned_landmarks(), "lower")),
    )
    progress(0.2, "Shaping the splint")
    blank = _blank(teeth, lines, settings)
    for done, (row, way) in enumerate(zip(teeth, (1, -1), strict=True)):
        progress(0.3 + 0.25 * done, "Blocking out undercuts")
        np.minimum(
            blank.values, _swept_distance(blank, row, way, settings.clearance) - settings.clearance, out=blank.values
        )
    progress(0.8, "Making the mesh")
    body = blank.holding(blank.values.clip(-0.4, 0.4)).padded(-0.4).contour(0).without_crumbs()
    for row in teeth:
        body = _cleared(body, row, settings.clearance)
    body = to_surface(to_solid(body).simplify(SIMPLIFIED_MM)).without_crumbs().transformed(frame)
    upper, lower = (row.surface.transformed(frame) for row in teeth)
    return Splint(body.vertices, body.faces, stage, settings, upper, lower, frame[:3, 2], -frame[:3, 1], opening, plan)


def _cleared(body: Surface, row: SurfaceQueries, clearance: float) -> Surface:
    """Between voxels the contour cuts the corner of a sharp ridge, so those triangles are eased off it."""
    faces = body.faces[(row.distance(body.vertices) < clearance + VOXEL_MM)[body.faces].any(axis=1)]
    vertices = body.vertices.copy()
    for _ in range(6):
        probes = np.einsum("pc,fcd->pfd", PROBES, vertices[faces])
        short = clearance - row.distance(probes).min(axis=0)
        tight = faces[short > SLACK_MM]
        ease = np.zeros(len(vertices))
        np.maximum.at(ease, tight, short[short > SLACK_MM, None] - SLACK_MM / 2)
        vertices -= ease[:, None] * body.normals
        faces = faces[(ease > 0)[faces].any(axis=1)]
        if len(faces) == 0:
            break
    return body.with_vertices(vertices)


def check_splint(plan: Plan, stage: str = "final") -> None:
    if stage not in STAGES:
        raise PlanError(f'There is no splint called "{stage}"; choose from {", ".join(STAGES)}.')
    if missing := [jaw for jaw in ("upper", "lower") if jaw not in plan.anatomy.arches]:
        raise PlanError(
            "A CT shows teeth too coarsely, and too marred by fillings and brackets, for a splint to seat; "
            f"load a scan of the {' and the '.join(missing)} arch."
        )
    if stage != "final" and not _on_both_jaws(plan):
        raise PlanError("Only surgery on both jaws has an intermediate splint; make the final one.")


def _heights(row: SurfaceQueries, columns: np.ndarray, way: int) -> np.ndarray:
    """How far each column's first tooth lies along `way` from the frame's plane; infinite where it has none."""
    origins = np.concatenate([columns, np.full_like(columns[..., :1], -80 * way)], axis=-1)
    return row.ray_lengths(origins, np.array([0, 0, way])) - 80


def _blank(
    teeth: tuple[SurfaceQueries, SurfaceQueries], lines: tuple[np.ndarray, np.ndarray], settings: SplintSettings
) -> Volume:
    """Positive inside the splint before the teeth are taken out of it, and about a distance near its surface."""
    both, step = np.concatenate(lines), 2 * VOXEL_MM
    low, high = both.min(axis=0)[:2] - 16, both.max(axis=0)[:2] + 16
    columns = np.stack(np.meshgrid(*(np.arange(a, b, step) for a, b in zip(low, high, strict=True))), axis=-1)
    covered, levels = np.zeros(columns.shape[:2], bool), []
    for row, line, way in zip(teeth, lines, (1, -1), strict=True):
        heights = _heights(row, columns, way)
        aside, station = cKDTree(line[:, :2]).query(columns)
        crown = (aside < CROWNS_MM - 1) & np.isfinite(heights)
        tips = way * line[:, 2] + 2
        np.minimum.at(tips, station[crown], heights[crown])
        # Level from cusp to cusp, so that the rim does not dip between the teeth.
        tips = ndimage.gaussian_filter1d(ndimage.minimum_filter1d(tips, 9, mode="nearest"), 4, mode="nearest")
        levels.append(ndimage.gaussian_filter(tips[station], 2 / step) + settings.depth)
        covered |= (crown & (heights < levels[-1])) | (aside < 1.5)
    for share in np.linspace(0, 1, 12):
        between = ((1 - share) * lines[0] + share * lines[1])[:, :2]
        covered[tuple(np.rint((between - low) / step).astype(int).T[::-1])] = True
    rounded = ndimage.distance_transform_edt(ndimage.distance_transform_edt(~covered, step) < 6, step) > 6
    outward = ndimage.distance_transform_edt(~(covered | rounded), step)
    centre = both[:, :2].mean(axis=0) + (0, 8)
    middle = (lines[0] + lines[1])[:, :2] / 2
    radius = np.linalg.norm(middle - centre, axis=1)[cKDTree(middle).query(columns)[1]]
    buccal = np.clip((np.linalg.norm(columns - centre, axis=-1) - radius) / 4 + 0.5, 0, 1)
    outline = ndimage.gaussian_filter(LINGUAL_WALL_MM + (FLANGE_MM - LINGUAL_WALL_MM) * buccal - outward, 1 / step)
    holed = outline
    for station in np.linspace(0, len(middle) - 1, 2 * settings.wire_holes + 1)[1::2].astype(int):
        ray = middle[station] + np.outer(np.arange(0, 20, 0.1), unit(middle[station] - centre))
        inside = ndimage.map_coordinates(outline, ((ray - low) / step).T[::-1], order=1, cval=-1)
        hole = ray[np.flatnonzero(inside > min(FLANGE_MM / 2, 0.9 * inside.max()))[-1]]
        holed = np.minimum(holed, np.linalg.norm(columns - hole, axis=-1) - HOLE_RADIUS_MM)
    box = ndimage.find_objects((outline > -0.5).view(np.uint8))[0]
    fine = np.mgrid[box[0].start : box[0].stop : 0.5, box[1].start : box[1].stop : 0.5]
    holed, top, bottom = (
        ndimage.map_coordinates(plane, fine, np.float32, order=1, mode="nearest") for plane in (holed, *levels)
    )
    z = np.arange(-bottom[holed > 0].max() - 0.5, top[holed > 0].max() + 0.5, VOXEL_MM, dtype=np.float32)[:, None, None]
    corner = (*(low + step * np.array([box[1].start, box[0].start])), z.min())
    return Volume(np.minimum(np.minimum(top - z, z + bottom), holed), affine(np.eye(3) * VOXEL_MM, corner))


def _swept_distance(blank: Volume, row: SurfaceQueries, way: int, clearance: float) -> np.ndarray:
    """Distance to the teeth drawn out along `way`: the least distance to them so far along each column."""
    values, corner = blank.values, blank.mm_from_index[:3, 3]
    coarse = Volume(
        np.ones(-(-np.array(values.shape) // COARSE), bool),
        blank.mm_from_index @ affine(np.eye(3) * COARSE, [(COARSE - 1) / 2] * 3),
    )
    near = coarse.values & (ndimage.maximum_filter(values[::COARSE, ::COARSE, ::COARSE].max(axis=0), 3) > -0.3)
    near[near] = row.distance(coarse.points_of(near)) < clearance + VOXEL_MM * (1.2 + 0.87 * (COARSE - 1))
    for axis, length in enumerate(values.shape):
        near = near.repeat(COARSE, axis).take(range(length), axis)
    columns = np.stack(np.meshgrid(*(np.arange(n) * VOXEL_MM for n in values.shape[:0:-1])), axis=-1) + corner[:2]
    z = (corner[2] + np.arange(len(values)) * VOXEL_MM).astype(np.float32)
    beyond = way * z[:, None, None] - _heights(row, columns, way)
    near &= beyond < VOXEL_MM
    distance = np.ones(values.shape, np.float32)
    distance[near] = row.distance(blank.points_of(near))
    distance[beyond > 0] = -np.minimum(distance[beyond > 0], VOXEL_MM / 2)
    return np.minimum.accumulate(distance[::way], axis=0)[::way]
