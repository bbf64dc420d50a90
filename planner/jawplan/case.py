"""A patient and the plans made for them. Every change gives a new case, so undo is a list of cases."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from pathlib import Path

from jawplan.anatomy import Anatomy
from jawplan.errors import PlanError
from jawplan.files.mesh import LPS_MILLIMETRES, MeshConvention
from jawplan.geometry.volume import Volume
from jawplan.plan import Plan


@dataclass(frozen=True, eq=False)
class Case:
    plans: tuple[Plan, ...]
    current: int = 0
    label: str = ""
    """Only ever what the surgeon types: nothing is taken from a scan's header."""
    notes: tuple[str, ...] = ()
    """What the surgeon should know about the data."""
    convention: MeshConvention = LPS_MILLIMETRES
    """The frame and unit that the data came in, and that exports go back in."""
    scan: Volume | None = field(default=None, repr=False)
    bone_level: float | None = None
    """The threshold in HU, if the surgeon has changed it."""

    @property
    def plan(self) -> Plan:
        return self.plans[self.current]

    @property
    def anatomy(self) -> Anatomy:
        return self.plan.anatomy

    def with_plan(self, plan: Plan) -> Case:
        """`plan` in the current one's place."""
        if not plan.anatomy.same_tissue(self.anatomy):
            raise PlanError("This plan was made on other anatomy; make it again from this case's own plan.")
        plan = plan if plan.anatomy is self.anatomy else replace(plan, anatomy=self.anatomy)
        return replace(self, plans=(*self.plans[: self.current], plan, *self.plans[self.current + 1 :]))

    def with_anatomy(self, anatomy: Anatomy) -> Case:
        """Every plan keeps its cuts and its movements in words."""
        return replace(self, plans=tuple(replace(plan, anatomy=anatomy) for plan in self.plans))

    def with_copy_of_plan(self) -> Case:
        """One more plan, which becomes the current one."""
        taken = {plan.name for plan in self.plans}
        name = next(f"Plan {n}" for n in range(2, len(taken) + 3) if f"Plan {n}" not in taken)
        return replace(self, plans=(*self.plans, replace(self.plan, name=name)), current=len(self.plans))

    def without_current_plan(self) -> Case:
        if len(self.plans) == 1:
            raise PlanError("This is the case's only plan; add another before you remove it.")
        return replace(
            self, plans=self.plans[: self.current] + self.plans[self.current + 1 :], current=max(self.current - 1, 0)
        )

    def save(self, path: Path | str) -> None:
        from jawplan.files.case_file import save_case

        save_case(self, path)
