"""What goes into the mouth is made only for a plan with no stop standing."""

from dataclasses import replace

from jawplan.checks.check import plan_findings
from jawplan.dental.splints import Splint, shaped_splint
from jawplan.dental.stages import Stage, check_splint, stages_of
from jawplan.errors import PlanError
from jawplan.osteotomy.plan import Plan
from jawplan.osteotomy.splint_settings import SplintSettings
from jawplan.progress import Progress, portion, silent


def refuse_if_stopped(plan: Plan) -> None:
    if stops := [finding for finding in plan_findings(plan) if finding.stands]:
        reasons = " ".join(f"{finding.message} [{finding.name}]" for finding in stops)
        raise PlanError(f"No splint is made while a stop stands; change the plan, or accept each by name. {reasons}")


def make_splint(
    plan: Plan, stage: Stage = "final", settings: SplintSettings | None = None, progress: Progress = silent
) -> Splint:
    """A closed, printable splint in mm and the scan's frame, with the plan's code and its stage in raised letters.

    It needs scans of both arches, and is refused while `jawplan.check` has a stop that is not accepted.

    Args:
        plan: the splint holds the teeth where this has them, and is refused with any other.
        stage: "final", or the intermediate one for "maxilla_first" or "mandible_first".
        settings: thickness, depth and clearance in mm, and wire holes; by default the plan's own.
        progress: called with the fraction done and the activity.

    Example:
        >>> splint = jawplan.make_splint(jawplan.demo_case().plan)
        >>> splint.is_closed, splint.opening_mm
        (True, 0.0)
    """
    check_splint(plan, stage)
    progress(0.0, "Checking the plan")
    refuse_if_stopped(plan)
    settings = settings or plan.splint_settings
    if stage != "final":
        settings = replace(settings, first="maxilla" if stage == "maxilla_first" else "mandible")
    return shaped_splint(plan, stage, settings, progress)


def make_splints(plan: Plan, progress: Progress = silent) -> list[Splint]:
    """Each that the operation needs, in its order."""
    stages = stages_of(plan)
    return [
        make_splint(plan, stage, progress=portion(progress, done / len(stages), (done + 1) / len(stages)))
        for done, stage in enumerate(stages)
    ]
