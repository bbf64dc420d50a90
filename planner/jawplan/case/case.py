"""A patient and the plans made for them. Every change gives a new case, so undo is a list of cases."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from itertools import count
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from jawplan.case.records import Audit, Details, Ruler
from jawplan.errors import PlanError
from jawplan.files.mesh import LPS_MILLIMETRES, MeshConvention
from jawplan.geometry.volume import Volume
from jawplan.head.anatomy import Anatomy
from jawplan.head.mouth import landmark_from_scan, with_mouth
from jawplan.head.movement import Movement
from jawplan.head.norms import NORM_SETS
from jawplan.osteotomy.plan import Plan


@dataclass(frozen=True, eq=False)
class Case:
    """One patient with their plans. Each method returns a new case, or this very one if nothing changes.

    Make one with `import_scan`, `import_meshes`, `load` or `demo_case`. `plan` is the current one of `plans`.

    Example:
        >>> case = jawplan.demo_case()
        >>> case = case.with_new_plan(case.plan.cut("chin").move("chin", forward=5))
        >>> [plan.name for plan in case.plans]
        ['Plan 1', 'Plan 2']
    """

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
    rulers: tuple[Ruler, ...] = ()
    audit: Audit | None = field(default=None, repr=False)
    dental_scan: Volume | None = field(default=None, repr=False)
    """The part of the scan round the jaws, in HU, at its own resolution and with metal still brighter than enamel."""
    details: Details = field(default=Details(), repr=False)
    series_key: str = ""
    """A hash that knows its DICOM series again, so that no other scan's details can be copied in."""
    norm_set: str = "Peterson"
    """Which of `jawplan.head.norms.NORM_SETS` stands beside the measures."""

    @property
    def title(self) -> str:
        return self.details.name or self.label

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
        plan = plan.on(self.anatomy)
        if plan == self.plan:
            return self
        return replace(self, plans=(*self.plans[: self.current], plan, *self.plans[self.current + 1 :]))

    def with_anatomy(self, anatomy: Anatomy) -> Case:
        """Every plan keeps its cuts and the planned position of its bone. Its numbers change to suit."""
        return self if anatomy is self.anatomy else replace(self, plans=tuple(plan.on(anatomy) for plan in self.plans))

    def with_landmarks(self, placed: Mapping[str, ArrayLike], snap: bool = False) -> Case:
        """Landmarks corrected to these points, in mm. With `snap`, as when dragged, they keep to their own bone."""
        return self.with_anatomy(self.anatomy.with_landmarks(placed, snap))

    def with_head_turn(self, turn: Movement) -> Case:
        """The head in its natural position: turned by this from its Frankfort and midsagittal planes."""
        return self.with_anatomy(self.anatomy.with_head_turn(turn))

    def with_mouth_closed(self, closed: bool = True) -> Case:
        """A mouth that was scanned open is closed on import; False gives it as scanned. Cuts go with the mandible."""
        anatomy = with_mouth(self.anatomy, closed)
        if anatomy is self.anatomy:
            return self
        turn = anatomy.closing @ np.linalg.inv(self.anatomy.closing)
        rulers = tuple(ruler.after_closing(anatomy, turn) for ruler in self.rulers)
        return replace(self, plans=tuple(plan.on_turned_mandible(anatomy, turn) for plan in self.plans), rulers=rulers)

    def with_norm_set(self, name: str) -> Case:
        known = {each.casefold(): each for each in NORM_SETS}
        if (chosen := known.get(name.strip().casefold())) is None:
            raise PlanError(f'There are no norms called "{name}"; choose from {"; ".join(NORM_SETS)}.')
        return self if chosen == self.norm_set else replace(self, norm_set=chosen)

    def with_landmark_on_scan(self, name: str, point: np.ndarray) -> Case:
        """Placed where it is seen in the scan, which may have the mouth open."""
        return self.with_landmarks({name: landmark_from_scan(self.anatomy, name, point)})

    def with_canal_through(self, point: ArrayLike) -> Case:
        """The nearer nerve canal, corrected to pass through a point in mm. Earlier corrections stay."""
        return self.with_anatomy(self.anatomy.with_canal_through(np.asarray(point, float)))

    def with_copy_of_plan(self) -> Case:
        return self.with_new_plan(self.plan)

    def with_new_plan(self, plan: Plan, stem: str = "Plan") -> Case:
        """One more plan, which becomes the current one."""
        taken = {other.name for other in self.plans}
        name = next(f"{stem} {n}" for n in count(len(taken) + 1 if stem == "Plan" else 1) if f"{stem} {n}" not in taken)
        return replace(self, plans=(*self.plans, self.plan), current=len(self.plans)).with_plan(
            replace(plan, name=name)
        )

    def with_plan_named(self, name: str) -> Case:
        name = " ".join(name.split())
        if not name or any(plan.name == name for index, plan in enumerate(self.plans) if index != self.current):
            raise PlanError("Each plan needs a name of its own; type another.")
        return self.with_plan(replace(self.plan, name=name))

    def at_plan(self, name: str) -> Case:
        """With that plan as the current one."""
        names = [plan.name for plan in self.plans]
        if name not in names:
            raise PlanError(f'There is no plan called "{name}"; choose from {", ".join(names)}.')
        return self if name == self.plan.name else replace(self, current=names.index(name))

    def without_current_plan(self) -> Case:
        if len(self.plans) == 1:
            raise PlanError("This is the case's only plan; add another before you remove it.")
        return replace(
            self, plans=self.plans[: self.current] + self.plans[self.current + 1 :], current=max(self.current - 1, 0)
        )

    def save(self, path: Path | str) -> None:
        """As one `.jawplan` file. If that fails, any earlier file there stays as it was."""
        from jawplan.case.case_file import save_case

        save_case(self, path)
