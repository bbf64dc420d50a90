"""Setting the final bite, and turning the mandible about its joints."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from jawplan.dental.arches import planned_teeth, teeth_by_segment, teeth_of
from jawplan.dental.bite_scans import scanned_bite
from jawplan.dental.contacts import HAIR_MM, Occlusion
from jawplan.errors import FileError, PlanError
from jawplan.geometry.queries import SurfaceQueries
from jawplan.geometry.registration import checked_pairs
from jawplan.geometry.transforms import about, affine, rotation, transform_points, unit
from jawplan.head.anatomy import Anatomy
from jawplan.head.teeth import BONES, occlusal_frame
from jawplan.osteotomy.plan import Plan
from jawplan_models.procrustes import procrustes

OVERJETS_MM = (2.5, 4.0, 5.5)
HINGE_RANGE_DEGREES = (-15.0, 25.0)


def occlusion_of(plan: Plan) -> tuple[Occlusion, np.ndarray]:
    """The teeth as planned, and the frame that they are in."""
    frame = occlusal_frame(plan.planned_landmarks(), "upper")
    return Occlusion(*(planned_teeth(plan, jaw).transformed(np.linalg.inv(frame)) for jaw in BONES)), frame


def settle_bite(plan: Plan) -> Plan:
    """The teeth brought together from about where they are, until they rest on each other without penetrating."""
    rows, frame = occlusion_of(plan)
    if not np.isfinite(rows.rise(np.eye(4))):
        raise PlanError("The teeth are not over each other; bring the jaws roughly together first.")
    return plan.with_bite_changed(frame @ rows.settled() @ np.linalg.inv(frame))


def bite_from_pairs(plan: Plan, upper: ArrayLike, lower: ArrayLike) -> Plan:
    """Three or more points on the upper teeth, each brought to its partner on the lower, both as before surgery."""
    upper, lower = checked_pairs(upper, lower)
    upper, lower = _as_planned(plan, "upper", upper), _as_planned(plan, "lower", lower)
    motion = procrustes(lower, upper, scale=False)
    if np.trace(motion[:3, :3]) < 1 + 2 * np.cos(np.radians(35)):
        raise PlanError("These pairs would turn the jaw over or round; check that left goes with left.")
    return settle_bite(plan.with_bite_changed(motion))


def proposed_bite(plan: Plan) -> Plan:
    """Where the teeth close best, from the bite before surgery and from the midlines together at several overjets."""
    marks = plan.planned_landmarks()
    upper, lower = (occlusal_frame(marks, jaw) for jaw in BONES)
    upper[:3, 3], lower[:3, 3] = marks["U1"], marks["L1"]
    motions = [upper @ affine(np.eye(3), (0, overjet, 0)) @ np.linalg.inv(lower) for overjet in OVERJETS_MM]
    above, below = (plan.layout.upper_jaw or ("cranium",))[0], plan.layout.lower_jaw[0]
    motions.append(plan.matrices[above] @ np.linalg.inv(plan.matrices[below]))
    tries = []
    for motion in motions:
        rough = plan.with_bite_changed(motion)
        rows, frame = occlusion_of(rough)
        pose = rows.settled()
        tries.append((rows.closeness(pose), rough.with_bite_changed(frame @ pose @ np.linalg.inv(frame))))
    return max(tries, key=lambda found: found[0])[1]


def bite_from_scan(plan: Plan, path: Path | str, *more: Path | str) -> Plan:
    """From meshes, in any pose, of the teeth in the wanted bite: both casts whole, or one cheek side in each file."""
    if len(plan.anatomy.arches) < 2:
        raise PlanError("A scan of the bite is matched to the scans of the arches; load the upper and lower first.")
    if plan.bite_locked:
        raise PlanError("The bite is locked; unlock it to set another.")
    found = scanned_bite(plan, [path, *more])
    upper, lower = (list(teeth_by_segment(plan, jaw)) for jaw in BONES)
    # The scan is set on the upper teeth where the plan has them, and everything else follows from it.
    points = {name: part.vertices[::20] for name, part in teeth_by_segment(plan, "upper").items()}
    scanned, planned = (
        np.concatenate([transform_points(at[name], points[name]) for name in upper]) for at in (found, plan.matrices)
    )
    from_scan = procrustes(scanned, planned, scale=False)
    motion = from_scan @ found[lower[0]] @ np.linalg.inv(plan.matrices[lower[0]])
    if np.trace(motion[:3, :3]) < 1 + 2 * np.cos(np.radians(35)):
        raise FileError(path, "does not show the two arches in a bite", "scan both casts in their bite")
    for name in upper if len(upper) > 1 else ():
        plan = plan.placed(name, from_scan @ found[name])
    for name in lower[1:]:
        plan = plan.placed(name, plan.matrices[lower[0]] @ found[name])
    plan = plan.with_bite_changed(motion)
    # The surgeon has settled these casts by hand, so they are only parted where the scans' noise makes them overlap.
    rows, frame = occlusion_of(plan)
    parted = rows.touching(np.eye(4)) if rows.rise(np.eye(4)) < 0 else np.eye(4)
    return plan.with_bite_changed(frame @ parted @ np.linalg.inv(frame))


def hinge(anatomy: Anatomy, degrees: float) -> np.ndarray:
    """4 x 4 about the axis through both condyles; a positive angle opens the mouth."""
    left, right = anatomy.landmarks["Co_L"], anatomy.landmarks["Co_R"]
    return about(left, rotation(unit(left - right), degrees))


def autorotate(plan: Plan, degrees: float | None = None) -> Plan:
    """The whole mandible closed about its condyles by `degrees`, or with none until the teeth just touch.

    The rami turn with it and stop following. A locked bite takes the maxilla along.
    """
    if plan.bite_locked and (degrees is None or "jaws" not in plan.parents):
        raise PlanError("The bite is locked, so the mandible can't turn on its own; unlock it first.")
    if degrees is None:
        degrees = -opening_for(plan.anatomy, *occlusion_of(plan), HAIR_MM, HINGE_RANGE_DEGREES[0])
    if degrees == 0:
        return plan
    turn = hinge(plan.anatomy, -degrees)
    jaws = ["jaws"] if plan.bite_locked else list(plan.layout.lower_jaw)
    seated = [name for name, role in plan.roles.items() if role.condyles and not role.bears_teeth]
    turned = replace(plan.with_rami_following(plan.rami_follow and not seated), notes=())
    return turned.at_matrices({name: turn @ plan.matrices[name] for name in jaws + seated})


def opening_for(anatomy: Anatomy, rows: Occlusion, frame: np.ndarray, room: float, least: float = 0.0) -> float:
    """The least opening from `least` degrees on that leaves `room` mm between the teeth."""

    def has_room(degrees: float) -> bool:
        pose = np.linalg.inv(frame) @ hinge(anatomy, degrees) @ frame
        return rows.are_apart(pose, room) if room > HAIR_MM else rows.rise(pose) >= room

    if least == 0 and has_room(0):
        return 0.0
    if not has_room(HINGE_RANGE_DEGREES[1]) or has_room(least):
        raise PlanError("No turn about the condyles brings these teeth together; check the plan and landmarks Co.")
    return _threshold(has_room, least, HINGE_RANGE_DEGREES[1])


def _threshold(holds: Callable[[float], bool], low: float, high: float) -> float:
    while high - low > 0.01:
        middle = (low + high) / 2
        low, high = (low, middle) if holds(middle) else (middle, high)
    return high


def _as_planned(plan: Plan, jaw: str, points: np.ndarray) -> np.ndarray:
    parts = teeth_by_segment(plan, jaw)
    nearest = np.argmin([SurfaceQueries(part).distance(points) for part in parts.values()], axis=0)
    if SurfaceQueries(teeth_of(plan.anatomy, jaw)).distance(points).max() > 10:
        raise PlanError(f"A point lies far from the {jaw} teeth; give each where it is before surgery.")
    names = list(parts)
    return np.array([transform_points(plan.matrices[names[at]], p) for at, p in zip(nearest, points, strict=True)])
