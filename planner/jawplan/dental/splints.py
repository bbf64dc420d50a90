"""Printable splints: a wafer round both rows of crowns, less the space that each row sweeps on its way in."""

from dataclasses import dataclass, field

import numpy as np
from scipy import ndimage

from jawplan.dental.bite import occlusion_of
from jawplan.dental.splint_blank import VOXEL_MM, blank_splint, first_heights
from jawplan.dental.stages import Stage, position_at
from jawplan.errors import OutOfDateError
from jawplan.geometry.queries import SurfaceQueries
from jawplan.geometry.solids import to_solid, to_surface
from jawplan.geometry.surface import Surface
from jawplan.geometry.transforms import affine, transform_points
from jawplan.geometry.volume import Volume
from jawplan.head.teeth import arch_line
from jawplan.osteotomy.plan import Plan
from jawplan.osteotomy.splint_settings import SplintSettings
from jawplan.progress import Progress, silent

COARSE = 4
LABELS = {"maxilla_first": "MAX 1ST", "mandible_first": "MAND 1ST", "final": "FINAL"}
SIMPLIFIED_MM, SLACK_MM = 0.004, 0.015
THINNEST_MM = 0.2
"""A thinner film between the rows can't be printed, and easing it off one row would push it into the other."""
PROBES = np.r_[np.eye(3), (1 - np.eye(3)) / 2]
"""A triangle's corners and the middles of its sides."""


@dataclass(frozen=True, eq=False)
class Splint(Surface):
    """Closed, in the scan's frame, between `upper` and `lower`."""

    stage: Stage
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
    opening_mm: float
    """How far that takes the lower incisors."""
    plan: Plan = field(repr=False)
    """The one that it was made from."""

    @property
    def label(self) -> str:
        """As its raised letters read."""
        return label_of(self.plan, self.stage)

    def check_plan(self, plan: Plan) -> None:
        if plan.code != self.plan.code:
            raise OutOfDateError("This splint", "make it again")


def label_of(plan: Plan, stage: Stage) -> str:
    return f"{plan.code} {LABELS[stage]}"


def shaped_splint(plan: Plan, stage: Stage, settings: SplintSettings, progress: Progress = silent) -> Splint:
    """The geometry alone. `jawplan.make_splint` checks the plan first."""
    progress(0.0, "Placing the teeth")
    position = position_at(plan, stage, settings)
    rows, frame = occlusion_of(position.plan)
    teeth, marks, to_frame = (rows.upper, rows.lower), position.plan.planned_landmarks(), np.linalg.inv(frame)
    upper_line, lower_line = (transform_points(to_frame, arch_line(marks, jaw)) for jaw in ("upper", "lower"))
    progress(0.2, "Shaping the splint")
    blank = blank_splint(
        teeth, (upper_line, lower_line), settings, label_of(plan, stage), _palate(plan, stage, to_frame)
    )
    gaps = []
    for done, (row, way) in enumerate(zip(teeth, (1, -1), strict=True)):
        progress(0.3 + 0.25 * done, "Blocking out undercuts")
        gaps.append(_swept_distance(blank, row, way, settings.clearance) - settings.clearance)
        np.minimum(blank.values, gaps[-1], out=blank.values)
    np.minimum(blank.values, (gaps[0] + gaps[1] - THINNEST_MM) / 2, out=blank.values)
    progress(0.8, "Making the mesh")
    body = blank.holding(blank.values.clip(-0.4, 0.4)).padded(-0.4).contour(0).without_crumbs()
    for row, gap in zip(teeth, gaps, strict=True):
        body = _cleared(body, blank.holding(gap).at(body.vertices) < VOXEL_MM, row, settings.clearance)
    body = to_surface(to_solid(body).simplify(SIMPLIFIED_MM)).without_crumbs().transformed(frame)
    upper, lower = (row.surface.transformed(frame) for row in teeth)
    insertion, front, opening = frame[:3, 2], -frame[:3, 1], (position.opening, position.opening_mm)
    return Splint(body.vertices, body.faces, stage, settings, upper, lower, insertion, front, *opening, plan)


def _palate(plan: Plan, stage: Stage, to_frame: np.ndarray) -> SurfaceQueries | None:
    """Only a maxilla that is in pieces by then needs a strap."""
    names = [name for name, role in plan.roles.items() if role.jaw == "upper" and role.bears_teeth]
    if len(names) < 2 or stage == "mandible_first":
        return None
    return SurfaceQueries(
        Surface.joined(plan.pieces[name].transformed(to_frame @ plan.matrices[name]) for name in names)
    )


def _cleared(body: Surface, is_near: np.ndarray, row: SurfaceQueries, clearance: float) -> Surface:
    """Between voxels the contour cuts the corner of a sharp ridge, so those triangles are eased off it."""
    faces = body.faces[is_near[body.faces].any(axis=1)]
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
    beyond = way * z[:, None, None] - first_heights(row, columns, way)
    near &= beyond < VOXEL_MM
    distance = np.ones(values.shape, np.float32)
    distance[near] = row.distance(blank.points_of(near))
    distance[beyond > 0] = -np.minimum(distance[beyond > 0], VOXEL_MM / 2)
    return np.minimum.accumulate(distance[::way], axis=0)[::way]
