"""The one check, whose list the window, the commands, the export and the report all show."""

from dataclasses import replace

from jawplan.case.case import Case
from jawplan.checks import cuts, data, movements
from jawplan.checks.finding import Finding
from jawplan.errors import PlanError
from jawplan.osteotomy.plan import Plan

CHECKS = (
    data.unconfirmed_scans,
    movements.teeth_through_teeth,
    movements.condyles,
    cuts.saw_injuries,
    movements.too_far,
    cuts.lost_contact,
    data.open_mouth,
    data.coarse_scan,
    cuts.unseen_harm,
    data.estimated_references,
    movements.wide_splints,
)


def check(case: Case) -> list[Finding]:
    """Every finding about the case's data and its current plan, stops first.

    Each has a `name`, a `level` ("stop" or "caution"), a `message`, a `remedy` and a `place` in the scan's mm. A stop
    blocks splints until the plan is changed or the stop is accepted by `with_accepted`.

    Args:
        case: the patient.

    Example:
        >>> case = jawplan.demo_case()
        >>> case = case.with_plan(case.plan.move("chin", up=-8))
        >>> [finding.name for finding in jawplan.check(case) if finding.stands]
        ['no_bone_contact_chin']
    """
    return [*plan_findings(case.plan), *data.notes_on_data(case.plan, case.notes)]


def plan_findings(plan: Plan) -> list[Finding]:
    key = plan.anatomy, plan.identity, plan.splint_settings
    found = plan.anatomy.cache.get("findings", key, lambda: [finding for each in CHECKS for finding in each(plan)])
    findings = [replace(finding, accepted=plan.accepted.get(finding.name) == finding.cause) for finding in found]
    return sorted(findings, key=lambda finding: finding.level != "stop")


def with_accepted(case: Case, name: str, accepted: bool = True) -> Case:
    """The case with one stop of its current plan accepted by the surgeon. That lapses when the stop's cause changes.

    Args:
        case: the patient.
        name: the finding's, as `check` gives it. A caution needs no accepting.
        accepted: False takes an acceptance back.

    Example:
        >>> case = jawplan.demo_case()
        >>> case = case.with_plan(case.plan.move("chin", up=-8))  # mm
        >>> jawplan.check(jawplan.with_accepted(case, "no_bone_contact_chin"))[0].status
        'Accepted stop'
    """
    findings = {finding.name: finding for finding in check(case)}
    if name not in findings:
        stops = ", ".join(finding.name for finding in findings.values() if finding.level == "stop") or "none"
        raise PlanError(f'This plan has no finding called "{name}"; its stops are: {stops}.')
    kept = {other: cause for other, cause in case.plan.accepted.items() if other != name}
    if accepted and findings[name].level == "stop":
        kept[name] = findings[name].cause
    return case.with_plan(replace(case.plan, accepted=kept))
