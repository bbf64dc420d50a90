"""What goes into the mouth is made only for a plan with no stop standing."""

from dataclasses import replace

from jawplan.checks.check import plan_findings
from jawplan.checks.data import COARSEST_VOXEL_MM
from jawplan.dental.splints import Splint, shaped_splint
from jawplan.dental.stages import Stage, check_splint, stages_of
from jawplan.errors import PlanError
from jawplan.guides.bone_guides import guided_cuts, guides_for
from jawplan.guides.guide import Guide
from jawplan.guides.model import planned_model
from jawplan.osteotomy.plan import Plan
from jawplan.osteotomy.splint_settings import SplintSettings
from jawplan.progress import Progress, portion, silent


def refuse_if_stopped(plan: Plan, made: str = "splint") -> None:
    if stops := [finding for finding in plan_findings(plan) if finding.stands]:
        reasons = " ".join(f"{finding.message} [{finding.name}]" for finding in stops)
        raise PlanError(f"No {made} is made while a stop stands; change the plan, or accept each by name. {reasons}")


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


def make_guides(plan: Plan, progress: Progress = silent) -> list[Guide]:
    """Cutting and positioning guides for a Le Fort I and a genioplasty, and the planned jaws as one model.

    Each is closed, in mm and the scan's frame, with the plan's code in raised letters. They are refused while
    `jawplan.check` has a stop that is not accepted. None has ever been printed.

    Args:
        plan: the operation.
        progress: called with the fraction done and the activity.

    Example:
        >>> [guide.name for guide in jawplan.make_guides(jawplan.demo_case().plan.cut("chin").move("chin", forward=4))]
        ['chin_cutting', 'chin_positioning', 'model']
    """
    if not plan.cuts:
        raise PlanError("This plan has no cuts to guide; make one first.")
    progress(0.0, "Checking the plan")
    refuse_if_stopped(plan, "guide")
    cuts = guided_cuts(plan)
    guides: list[Guide] = []
    if unseen := plan.anatomy.estimated & {plan.bone_of(cut.segment) for cut in cuts}:
        raise PlanError(f"The {min(unseen)} is estimated, so no guide would seat on it; open a scan that shows it.")
    if cuts and (plan.anatomy.voxel_mm or 0) > COARSEST_VOXEL_MM:
        raise PlanError(
            f"This scan is too coarse for a guide to seat; use one with voxels of {COARSEST_VOXEL_MM:g} mm or less."
        )
    for done, cut in enumerate(cuts):
        progress(0.1 + 0.35 * done, "Shaping the guides")
        guides += guides_for(plan, cut)
    progress(0.8, "Joining the model")
    return [*guides, planned_model(plan)]
