"""Taking back a cut that turned out impossible, and nothing that was done since."""

from dataclasses import fields, replace

from jawplan.case.case import Case
from jawplan.case.history import History
from jawplan.osteotomy.plan import Plan


def take_back_cut(history: History[Case], failed: Plan, segment: str) -> None:
    """Undoes the change of cuts that made the cut for `segment` fail, wherever in the history it shows."""
    needed = failed.cuts[: 1 + [cut.segment for cut in failed.cuts].index(segment)]
    bones = failed.anatomy.cranium, failed.anatomy.mandible

    def fails(plan: Plan) -> bool:
        on_same_bone = (plan.anatomy.cranium, plan.anatomy.mandible) == bones
        return on_same_bone and all(cut in plan.cuts for cut in needed)

    plans = [case.plan for case in history.so_far]
    first = next((index for index, plan in enumerate(plans) if fails(plan)), 0)
    before, after = plans[max(first - 1, 0)].cuts, plans[first].cuts
    restored = [cut for cut in before if cut not in after]
    added = {cut.segment for cut in after} - {cut.segment for cut in before}
    if all(cut in before for cut in needed):
        # It is the bone that changed under the cut, or the case was opened so.
        restored, added = [], {segment}

    def mended(case: Case) -> Case:
        if not any(map(fails, case.plans)):
            return case
        plans = (plan.with_cuts(*restored).without_cuts(*added) if fails(plan) else plan for plan in case.plans)
        return replace(case, plans=tuple(plans))

    history.rewrite(mended, _alike)


def _alike(first: Case, second: Case) -> bool:
    return all(getattr(first, field.name) == getattr(second, field.name) for field in fields(Case))
