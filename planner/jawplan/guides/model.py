"""The planned jaws as one printable solid, for bending plates on."""

import numpy as np
from manifold3d import Manifold, OpType
from scipy.spatial import cKDTree

from jawplan.geometry.letters import PIXELS_PER_MM, RAISED_MM, letter_depths
from jawplan.geometry.solids import to_solid, to_surface
from jawplan.geometry.surface import Surface
from jawplan.geometry.transforms import affine, transform_points
from jawplan.geometry.volume import Volume
from jawplan.guides.guide import Guide
from jawplan.osteotomy.joints import joints_of
from jawplan.osteotomy.plan import Plan

STRUT_MM, SMALLEST_MM3, LID_MM = 2.0, 150.0, 6.0
HOLDS = ("Co_L", "Co_R", "U6_L", "U6_R")


def planned_model(plan: Plan) -> Guide:
    """From the orbits down, under a lid that bears the label. Struts cross each cut and hold the mandible."""
    frame, marks = plan.anatomy.head_frame, plan.planned_landmarks()
    to_head = np.linalg.inv(frame)
    local = {name: transform_points(to_head, point) for name, point in marks.items()}
    top, back = (
        max(local[n][2] for n in ("Or_L", "Or_R", "Co_L", "Co_R")) + 5,
        max(local["Co_L"][1], local["Co_R"][1]) + 14,
    )
    box = Manifold.cube((300, 300, 300)).translate((-150, back - 300, top - 300))
    solids = [
        to_solid(piece.transformed(to_head)) ^ box
        for piece in (plan.planned_pieces() | plan.planned_implants()).values()
    ]
    for joint in joints_of(plan):
        points = joint.samples.points
        # The middle of a cut's face is furthest from where a plate will lie.
        inner = np.linalg.norm(points - points.mean(axis=0), axis=1).argmin()
        ends = ((joint.other, points[inner], -1), (joint.segment, joint.facing_points[inner], 1))
        solids.append(
            _strut(
                *(
                    transform_points(to_head @ plan.matrices[n], at + way * joint.samples.normals[inner])
                    for n, at, way in ends
                )
            )
        )
    solids += [_strut(local[name] - (0, 0, 8), np.r_[local[name][:2], top + 2]) for name in HOLDS[:2]]
    solids += [_strut(local[name] + (0, 0, 3), local["L" + name[1:]] - (0, 0, 3)) for name in HOLDS[2:]]
    label, front = f"{plan.code} PLAN", min(local["Or_L"][1], local["Or_R"][1]) - 6
    width = local["Co_L"][0] - local["Co_R"][0] + 16
    solids.append(Manifold.cube((width, back - front, LID_MM)).translate((local["Co_R"][0] - 8, front, top - 0.5)))
    solids.append(
        to_solid(_letters(label).transformed(affine(np.eye(3) * 2, (0, (front + back) / 2, top + LID_MM - 0.9))))
    )
    body = to_surface(_in_one(Manifold.batch_boolean(solids, OpType.Add))).without_crumbs().transformed(frame)
    return Guide(body.vertices, body.faces, "model", "The planned jaws", label, frame[:3, 2], (), plan)


def _strut(start: np.ndarray, end: np.ndarray) -> Manifold:
    return Manifold.batch_hull([Manifold.sphere(STRUT_MM, 16).translate(at) for at in (start, end)])


def _letters(label: str) -> Surface:
    depths = letter_depths(label)[::-2, ::2]
    step, levels = 2 / PIXELS_PER_MM, np.arange(-1, 9)[:, None, None] * 2 / PIXELS_PER_MM
    values = np.minimum(np.minimum(levels, RAISED_MM + 0.2 - levels), depths)
    corner = (*-step * np.array(depths.shape[::-1]) / 2, -step)
    return Volume(values, affine(np.eye(3) * step, corner)).padded(-1).contour(0.01)


def _in_one(solid: Manifold) -> Manifold:
    main, *others = sorted(
        (part for part in solid.decompose() if part.volume() > SMALLEST_MM3), key=lambda part: -part.volume()
    )
    for part in others:
        near, own = (to_surface(each).vertices[::5] for each in (main, part))
        gaps, nearest = cKDTree(near).query(own)
        main += part + _strut(own[gaps.argmin()], near[nearest[gaps.argmin()]])
    return main
