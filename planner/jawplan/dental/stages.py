"""Where the jaws stand when each splint goes in."""

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from jawplan.dental.bite import hinge, occlusion_of, opening_for
from jawplan.errors import PlanError
from jawplan.geometry.transforms import transform_points
from jawplan.osteotomy.plan import Plan
from jawplan.osteotomy.splint_settings import SplintSettings

Stage = Literal["maxilla_first", "mandible_first", "final"]
STAGES: dict[Stage, str] = {
    "maxilla_first": "Intermediate, maxilla first",
    "mandible_first": "Intermediate, mandible first",
    "final": "Final",
}


@dataclass(frozen=True, eq=False)
class Position:
    plan: Plan
    """With every segment as it stands at this stage."""
    opening: float
    """Degrees by which the mandible is hinged open."""
    opening_mm: float
    """How far that takes the lower incisors."""


def on_both_jaws(plan: Plan) -> bool:
    return bool(plan.layout.upper_jaw) and plan.layout.mandible_is_split


def stages_of(plan: Plan) -> list[Stage]:
    """In the order of the operation. One jaw needs only the final splint."""
    intermediate: Stage = "maxilla_first" if plan.splint_settings.first == "maxilla" else "mandible_first"
    return [intermediate, "final"] if on_both_jaws(plan) else ["final"]


def has_dental_scans(plan: Plan) -> bool:
    return len(plan.anatomy.arches) == 2


def position_at(plan: Plan, stage: Stage, settings: SplintSettings | None = None) -> Position:
    settings = settings or plan.splint_settings
    key = plan.anatomy, plan.identity, stage, settings
    return plan.anatomy.cache.get("stages", key, lambda: _position(plan, stage, settings))


def _position(plan: Plan, stage: Stage, settings: SplintSettings) -> Position:
    if stage == "final" and not settings.hinged_final:
        return Position(plan, 0.0, 0.0)
    lower = [name for name, role in plan.roles.items() if role.jaw == "lower"]
    matrices = dict(plan.matrices)
    if stage != "final":
        waiting = lower if stage == "maxilla_first" else [name for name in plan.segments if name not in lower]
        matrices |= dict.fromkeys(waiting, np.eye(4))
        # The chin is moved last.
        matrices |= {"chin": matrices[plan.parents["chin"]]} if "chin" in plan.parents else {}
    closed = replace(plan, rami_follow=False).at_matrices(matrices)
    opening = opening_for(plan.anatomy, *occlusion_of(closed), settings.thickness + 2 * settings.clearance)
    turn, incisor = hinge(plan.anatomy, opening), closed.planned_landmarks()["L1"]
    opened = closed.at_matrices(matrices | {name: turn @ matrices[name] for name in lower})
    return Position(opened, opening, float(np.linalg.norm(transform_points(turn, incisor) - incisor)))


def check_splint(plan: Plan, stage: str = "final") -> None:
    if stage not in STAGES:
        raise PlanError(f'There is no splint called "{stage}"; choose from {", ".join(STAGES)}.')
    if missing := [jaw for jaw in ("upper", "lower") if jaw not in plan.anatomy.arches]:
        raise PlanError(
            "A CT shows teeth too coarsely, and too marred by fillings and brackets, for a splint to seat; "
            f"load a scan of the {' and the '.join(missing)} arch."
        )
    if stage != "final" and not on_both_jaws(plan):
        raise PlanError("Only surgery on both jaws has an intermediate splint; make the final one.")
