"""Findings about where the plan puts the bone."""

from collections.abc import Iterator
from dataclasses import astuple

import numpy as np
from scipy.spatial.transform import Rotation

from jawplan.cache import digest
from jawplan.checks.finding import Finding
from jawplan.dental.bite import occlusion_of
from jawplan.dental.stages import STAGES, has_dental_scans, position_at, stages_of
from jawplan.errors import PlanError
from jawplan.geometry.transforms import rounded, transform_points
from jawplan.head.landmarks import SIDES
from jawplan.head.movement import Movement
from jawplan.osteotomy.cuts import Cut, title_of
from jawplan.osteotomy.plan import MOST_SEATING_MM, Plan

UNSEATED_MM = 1.0
OVERLAP_MM, CT_OVERLAP_MM = 0.25, 0.6
"""Less is within the error of laying dental scans on the CT, or of the CT's own crowns."""
FURTHEST_MM = {"cranium": 15.0, "mandible": 20.0}
FURTHEST_ON_PARENT_MM = 15.0
FURTHEST_DEGREES = 20.0
WIDE_OPEN_MM = 10.0


def condyles(plan: Plan) -> Iterator[Finding]:
    for side, ending in SIDES.items():
        before, after = plan.anatomy.landmarks["Co" + ending], plan.planned_landmarks()["Co" + ending]
        travel, carrier = np.linalg.norm(after - before), plan.landmark_segments["Co" + ending]
        shift = Movement(*astuple(plan.movement(carrier))[:3])
        # A stump has the room that its condyle had.
        stumps = [cut for cut in plan.cuts if isinstance(cut, Cut) and cut.segment == f"condyle_{side}"]
        room = sum(float(cut.blades[0].height(before)) for cut in stumps)
        if carrier in plan.layout.rami and shift and max(map(abs, astuple(shift))) <= MOST_SEATING_MM:
            message = f"The {side} condyle is seated {shift} from where it was scanned."
            yield Finding(f"condyle_seated_{side}", "caution", message, "Check its joint in the slices.", after)
        elif travel > UNSEATED_MM + room:
            yield Finding(
                f"condyle_out_{side}",
                "stop",
                f"The {side} condyle leaves its joint by {travel:.1f} mm.",
                "Split the ramus (BSSO), or only autorotate the mandible.",
                after,
                digest(np.round([before, after], 2) + 0.0),
            )


def too_far(plan: Plan) -> Iterator[Finding]:
    """A jaw is judged from the skull, and a piece of one against that jaw."""
    for name, parent in plan.parents.items():
        if name == "jaws":
            continue
        is_jaw = parent in ("jaws", "cranium")
        matrix = plan.matrices[name] if is_jaw else np.linalg.inv(plan.matrices[parent]) @ plan.matrices[name]
        limit = FURTHEST_MM[plan.bone_of(name)] if is_jaw else FURTHEST_ON_PARENT_MM
        point = plan.reading_point(name)
        travel = np.linalg.norm(transform_points(matrix, point) - point)
        turn = np.degrees(Rotation.from_matrix(matrix[:3, :3]).magnitude())
        if travel > limit or turn > FURTHEST_DEGREES:
            amount = f"moves {travel:.1f} mm" if travel > limit else f"turns {turn:.1f}°"
            yield Finding(
                f"too_far_{name}",
                "stop",
                f"{title_of(name)} {amount}, beyond the {limit:g} mm and {FURTHEST_DEGREES:g}° of one operation.",
                "Move it less, or share the movement with the other jaw.",
                transform_points(plan.matrices[name], point),
                digest(rounded(matrix)),
            )


def teeth_through_teeth(plan: Plan) -> Iterator[Finding]:
    anatomy = plan.anatomy
    carriers = [name for name, role in plan.roles.items() if role.bears_teeth]
    placings = rounded([np.linalg.inv(plan.matrices[carriers[0]]) @ plan.matrices[name] for name in carriers])
    if not anatomy.arches and (placings == rounded(np.eye(4))).all():
        return
    try:
        if anatomy.estimated & {"cranium", "mandible"}:
            raise PlanError("One jaw is estimated; open a scan of both.")
        rows, frame = occlusion_of(plan)
    except PlanError as error:
        incisors = plan.planned_landmarks()["U1"]
        yield Finding("bite_not_checked", "caution", "The bite is not checked.", str(error), incisors)
        return
    depth, place = rows.deepest_overlap()
    if depth > (OVERLAP_MM if has_dental_scans(plan) else CT_OVERLAP_MM):
        scans = (anatomy.arches[jaw].surface.identity for jaw in sorted(anatomy.arches))
        yield Finding(
            "teeth_overlap",
            "stop",
            f"The teeth overlap: one lies {depth:.1f} mm inside another.",
            "Settle the bite, or accept this if you will grind them there.",
            transform_points(frame, place),
            digest(placings, anatomy.cranium.identity, anatomy.mandible.identity, *scans),
        )


def wide_splints(plan: Plan) -> Iterator[Finding]:
    if not (plan.cuts and has_dental_scans(plan)):
        return
    for stage in stages_of(plan):
        try:
            opening = position_at(plan, stage).opening_mm
        except PlanError:
            opening = np.inf
        if opening > WIDE_OPEN_MM:
            amount = f"by {opening:.0f} mm" if np.isfinite(opening) else "further than it can"
            yield Finding(
                f"splint_opens_mouth_{stage}",
                "caution",
                f"The splint ({STAGES[stage].lower()}) opens the mouth {amount}, where the joint is no simple hinge.",
                "Make it thinner." if stage == "final" else "Consider operating on the other jaw first.",
                plan.planned_landmarks()["L1"],
            )
