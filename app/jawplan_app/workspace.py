"""The open case, its history and its prediction. The widgets only display this."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from PySide6.QtCore import QObject, Signal

from jawplan.errors import JawplanError
from jawplan.history import History
from jawplan.progress import Progress
from jawplan_app.display import USUAL_LOOK, USUAL_SKIN, Display, Skin, Step, Tool
from jawplan_app.forecast import Forecast
from jawplan_app.jobs import Jobs
from jawplan_app.studies import Studies

if TYPE_CHECKING:
    from jawplan.case import Case
    from jawplan.geometry.surface import Surface
    from jawplan.plan import Plan

BLOCKING = "case"
"""The lane of work that ends in a new case. Nothing can be edited meanwhile."""


class Workspace(QObject):
    changed = Signal()
    opened = Signal()
    problem = Signal(str)
    notice = Signal(str)

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self.jobs = Jobs(self)
        self.display = Display()
        self.forecast = Forecast(self.jobs, self._forecast_changed, self._forecast_failed)
        self.studies = Studies(self)
        self._partly: tuple = ()
        self.history: History[Case] | None = None
        self.path: Path | None = None
        self.saved: Case | None = None
        self._preview: Case | None = None

    @property
    def is_open(self) -> bool:
        return self.history is not None

    @property
    def case(self) -> Case:
        assert self.history is not None
        return self._preview or self.history.present

    @property
    def plan(self) -> Plan:
        return self.case.plan

    @property
    def shown_plan(self) -> Plan:
        """As far as the slider has it."""
        return self.plan if self.display.share == 1 else self.plan.partly(self.display.share)

    @property
    def shown_face(self) -> Surface:
        face, share = self.forecast.face, self.display.share
        if face is None or not self.display.step.shows_plan:
            return self.case.anatomy.face
        if self._partly[:2] != (face, share):
            self._partly = face, share, face if share == 1 else face.partly(share)
        return self._partly[2]

    @property
    def is_unsaved(self) -> bool:
        return self.history is not None and self.history.present is not self.saved

    @property
    def can_edit(self) -> bool:
        return self.is_open and BLOCKING not in self.jobs.active

    def open(self, case: Case, path: Path | None = None, saved: bool = True) -> None:
        self.history, self.path, self.saved = History(case), path, case if saved else None
        self._preview, self.jobs.dragging = None, False
        step = Step.MOVE if case.plan.cuts else Step.PATIENT
        self.display = Display(step, USUAL_SKIN[step], segment="maxilla" if "maxilla" in case.plan.parents else None)
        self.forecast.reset()
        self.studies.forget()
        self._settle()
        self.opened.emit()

    def show(self, **changes: Any) -> None:
        if "skin" in changes and changes["skin"] is not self.display.skin:
            changes = {"exhibit": None, **USUAL_LOOK.get(changes["skin"], {}), **changes}
            if changes["skin"] is Skin.DEVIATION and self.forecast.face is not None:
                from jawplan.colours import fitting_scale

                changes["scale_mm"] = max(changes["scale_mm"], fitting_scale(self.forecast.face.deviation))
        if "tool" in changes:
            changes["picked"] = None
        self.display = replace(self.display, **changes)
        if "segment" in changes:
            self._keep_choices_valid()
        self.changed.emit()

    def toggle_tool(self, tool: Tool) -> None:
        self.show(tool=None if self.display.tool is tool else tool)

    def go_to(self, step: Step) -> None:
        if step in (Step.BITE, Step.FACE):
            self.display = replace(self.display, segment=None)
        self.show(step=step, skin=USUAL_SKIN[step], brush=None, turning_head=False, tool=None, exhibit=None, share=1.0)

    def edit(self, change: Callable[[Case], Case]) -> None:
        """One step of history."""
        if self.history is None or not self.can_edit or self._preview is not None:
            return
        try:
            self.history.record(change(self.case))
        except JawplanError as error:
            self.problem.emit(str(error))
        self._settle()

    def edit_plan(self, change: Callable[[Plan], Plan]) -> None:
        self.edit(lambda case: case.with_plan(change(case.plan)))

    def edit_slowly(self, change: Callable[[Case, Progress], Case]) -> None:
        if self.can_edit:
            case = self.case
            self.jobs.start(
                BLOCKING,
                lambda progress: change(case, progress),
                lambda new: self.edit(lambda _: new),
                self.problem.emit,
            )

    def drag_to(self, case: Case) -> None:
        self._preview, self.jobs.dragging = case, True
        self.display = replace(self.display, share=1.0)
        self.forecast.follow(case.plan)
        self.changed.emit()

    def end_drag(self, keep: bool = True) -> None:
        dragged, self._preview, self.jobs.dragging = self._preview, None, False
        if dragged is not None and keep:
            self.edit(lambda _: dragged)
        elif dragged is not None:
            self._settle()

    def undo(self) -> None:
        self._travel(History.undo)

    def redo(self) -> None:
        self._travel(History.redo)

    def use_engine(self, engine: str | None) -> None:
        self.forecast.engine = engine
        self._settle()

    def use_weights(self, use: str, path: Path) -> None:
        """`use` is the `Predictor`'s name for them."""
        self.forecast.weights[use] = path
        self.forecast.reset()
        if self.is_open:
            self._settle()

    def _travel(self, direction: Callable[[History], None]) -> None:
        if self.history is not None and self.can_edit and self._preview is None:
            direction(self.history)
            self._settle()

    def _settle(self) -> None:
        # After any change the whole of it is shown, and nothing made from the case as it was.
        self.display = replace(self.display, share=1.0, exhibit=None)
        self._keep_choices_valid()
        self.forecast.request(self.plan)
        self.changed.emit()

    def _keep_choices_valid(self) -> None:
        plan, display = self.plan, self.display
        segment = "jaws" if plan.is_locked(display.segment or "") else display.segment
        blades = {(cut.segment, blade.name) for cut in plan.cuts for blade in getattr(cut, "blades", ())}
        self.display = replace(
            display,
            segment=segment if segment in plan.parents else None,
            blade=display.blade if display.blade in blades else None,
        )

    def _forecast_changed(self) -> None:
        self.forecast.follow(self.plan)
        self.changed.emit()

    def _forecast_failed(self, problem: str, cuts_at_fault: bool) -> None:
        if cuts_at_fault and self.history is not None and self.history.can_undo:
            self._preview = None
            self.history.retract()
            self._settle()
        self.changed.emit()
        self.problem.emit(problem)
