"""Widening the upper arch by one number."""

import numpy as np

from jawplan.errors import PlanError
from jawplan.geometry.transforms import about, affine, rotation, transform_points, unit
from jawplan.osteotomy.plan import Plan

HALVES = {"maxilla_left": 1, "maxilla_right": -1}
MOST_MM = 20.0


def can_widen(plan: Plan) -> bool:
    return HALVES.keys() <= set(plan.segments)


def is_hinged(plan: Plan) -> bool:
    return "sarpe" in plan.operations


def widening(plan: Plan) -> float:
    """In mm: between the central incisors for a SARPE, and else between the first molars."""
    marks, whole = plan.anatomy.landmarks, np.linalg.inv(plan.matrices[plan.parents["maxilla_left"]])
    points = (marks["U1"], marks["U1"]) if is_hinged(plan) else (marks["U6_L"], marks["U6_R"])
    left, right = (
        transform_points(whole @ plan.matrices[half], at) - at for half, at in zip(HALVES, points, strict=True)
    )
    return float((left - right) @ _across(plan))


def with_widening(plan: Plan, millimetres: float) -> Plan:
    """A SARPE opens about a hinge at the back of the palate. Other halves part evenly, and keep their other moves."""
    if not can_widen(plan):
        raise PlanError('Only a maxilla in halves can be widened; make the "lefort1_two_piece" or "sarpe" cut.')
    if plan.bite_locked:
        raise PlanError("The bite is locked; unlock it to widen the arch.")
    if not abs(millimetres) <= MOST_MM or (is_hinged(plan) and millimetres < 0):
        raise PlanError(f"The arch can't be widened by {millimetres:g} mm; give 0 to {MOST_MM:g}.")
    marks, across, more = plan.anatomy.landmarks, _across(plan), millimetres - widening(plan)
    whole, up = plan.matrices[plan.parents["maxilla_left"]], plan.anatomy.head_frame[:3, 2]
    arm = np.linalg.norm(np.cross(marks["U1"] - marks["PNS"], up))
    for half, sign in HALVES.items():
        if is_hinged(plan):
            matrix = whole @ about(marks["PNS"], rotation(up, sign * np.degrees(np.arcsin(millimetres / 2 / arm))))
        else:
            matrix = whole @ affine(np.eye(3), sign * more / 2 * across) @ np.linalg.inv(whole) @ plan.matrices[half]
        plan = plan.placed(half, matrix)
    return plan


def _across(plan: Plan) -> np.ndarray:
    marks = plan.anatomy.landmarks
    if is_hinged(plan):
        return unit(np.cross(plan.anatomy.head_frame[:3, 2], marks["U1"] - marks["PNS"]))
    return unit(marks["U6_L"] - marks["U6_R"])
