"""The open case, its history and its prediction. The widgets only display this."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from psygnal import Signal

from jawplan.case.history import History
from jawplan.errors import CutError, JawplanError
from jawplan.prediction import EngineName
from jawplan.progress import Progress
from jawplan_app.state.cache import KeyedCache
from jawplan_app.state.derived import Derived
from jawplan_app.state.display import INNER_PARTS, USUAL_LOOK, USUAL_SKIN, Clip, Display, Layout, Skin, Step, Tool
from jawplan_app.state.jobs import Jobs
from jawplan_app.state.loading import collect_garbage

if TYPE_CHECKING:
    from jawplan.case.case import Case
    from jawplan.checks.finding import Finding
    from jawplan.geometry.surface import Surface
    from jawplan.osteotomy.plan import Plan
    from jawplan.prediction.face import PredictedFace

BLOCKING = "case"
"""The lane of work that ends in a new case. Nothing can be edited meanwhile."""


class Workspace:
    changed = Signal()
    opened = Signal()
    problem = Signal(str)
    notice = Signal(str)
    looked_at = Signal(object)
    """A point in the scan's frame that every view should turn to."""
    side_chosen = Signal(str)
    """One of the head's named views."""
    looked_from = Signal(object)
    """The unit vector in the oriented head that the 3D view should look from."""

    def __init__(self, wake: Callable[[], None] = lambda: None) -> None:
        """`wake` is called from any thread, and should have this one call `jobs.deliver`."""
        self.jobs = Jobs(self.problem.emit, wake)
        self.display = Display()
        self.cache = KeyedCache(self.jobs, self._derive, self.problem.emit)
        self.derived = Derived(self.cache, lambda: self.plan, self._take_back)
        self.history: History[Case] | None = None
        self.path: Path | None = None
        self.saved: Case | None = None
        self.scan_path: Path | None = None
        """Of the scan that the case was just made from. It is never saved."""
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
        face = self.derived.face_partly(self.display.share) if self.display.step.shows_plan else None
        return face or self.case.anatomy.face

    @property
    def compared_plan(self) -> Plan | None:
        """The one that the surgeon chose, or else the one before the current plan."""
        case = self.case
        others = [plan for plan in case.plans if plan is not case.plan]
        usual = others[max(case.current - 1, 0)] if others else None
        return next((plan for plan in others if plan.name == self.display.compared), usual)

    @property
    def compared_face(self) -> PredictedFace | None:
        return self.derived.face_of(self.compared_plan)

    @property
    def findings(self) -> list[Finding] | None:
        return self.derived.findings(self.case)

    @property
    def chosen_finding(self) -> Finding | None:
        return next((each for each in self.findings or () if each.name == self.display.finding), None)

    def show_finding(self, finding: Finding) -> None:
        """On the planned bone; or, for a scan in doubt, on the slices."""
        if not self.display.step.shows_plan:
            self.go_to(Step.MOVE)
        in_slices = finding.name.startswith(("unconfirmed", "nerve", "root", "estimated_nerve", "estimated_root"))
        layout = Layout.SLICES if in_slices else Layout.HEAD
        self.show(finding=finding.name, skin=Skin.HIDDEN, result_view=None, segment=None, layout=layout, full_size="")
        self.looked_at.emit(finding.place)

    def choose_cut(self, segment: str) -> None:
        """By its first blade."""
        blades = [
            blade.name for cut in self.plan.cuts if cut.segment == segment for blade in getattr(cut, "blades", ())
        ]
        self.show(blade=(segment, blades[0]) if blades else None)

    def look_at_blade(self, segment: str, blade: str) -> None:
        """From its best side, with whatever would hide it taken away."""
        from jawplan.osteotomy.viewing import best_view

        view = best_view(self.plan, segment, blade)
        clip = Clip(0, view.clear_to, int(np.sign(view.eye[0]))) if view.clear_to is not None else None
        opacities = {part: value for part, value in self.display.opacities.items() if part in INNER_PARTS}
        opacities |= dict.fromkeys(view.in_the_way, 0.0)
        self.show(blade=(segment, blade), clip=clip, opacities=opacities, skin=Skin.HIDDEN)
        self.looked_at.emit(view.focus)
        self.looked_from.emit(view.eye)

    def place_landmark(self, name: str) -> None:
        """Turns the slices to it, so that a click there places it. With no name, that ends."""
        self.show(placing=name, layout=Layout.SLICES if name else self.display.layout, full_size="")
        if name:
            self.looked_at.emit(self.as_scanned.anatomy.landmarks[name])

    @property
    def as_scanned(self) -> Case:
        """With the mouth as it is in the scan, for drawing on that."""
        case = self.case
        return self.cache.peek("as scanned", (case,)) or self.cache.put(
            "as scanned", (case,), case.with_mouth_closed(False)
        )

    @property
    def parts(self) -> dict[str, str]:
        """Everything in the scene, with its title."""
        from jawplan.osteotomy.cuts import title_of

        anatomy = self.case.anatomy
        there = {
            "roots": len(anatomy.whole_teeth.faces),
            "nerves": len(anatomy.nerves.faces),
            "airway": self.case.scan is not None,
            "arches": anatomy.arches,
        }
        inner = {part: title for part, title in INNER_PARTS.items() if there[part]}
        return {"skin": "Face", **{name: title_of(name) for name in self.plan.segments}, **inner}

    def set_opacity(self, part: str, opacity: float) -> None:
        skin = Skin.SOLID if part == "skin" and opacity and self.display.skin is Skin.HIDDEN else self.display.skin
        self.show(opacities={**self.display.opacities, part: opacity}, skin=skin)

    def isolate(self, part: str) -> None:
        skin = Skin.SOLID if part == "skin" else Skin.HIDDEN
        self.show(opacities={each: float(each == part) for each in self.parts if each != "skin"}, skin=skin)

    def present(self, presenting: bool) -> None:
        self.go_to(Step.FACE)
        self.show(presenting=presenting, layout=Layout.HEAD, clip=None, lines=False, gaps=False, mirror=False)

    @property
    def is_unsaved(self) -> bool:
        return self.history is not None and self.history.present is not self.saved

    @property
    def can_edit(self) -> bool:
        return self.is_open and BLOCKING not in self.jobs.active

    def open(self, case: Case, path: Path | None = None, saved: bool = True) -> None:
        """Nothing of the last patient is left afterwards, in the window or in memory."""
        self.jobs.finish_writing()
        self._preview, self.jobs.dragging = None, False
        self.jobs.cancel(BLOCKING)
        self.cache.clear()
        if self.is_open:
            waiting = self.jobs.after_the_rest()
            self.jobs.start("forget", lambda _: waiting(), lambda _: collect_garbage(), background=True)
        self.history, self.path, self.saved = History(case), path, case if saved else None
        self.scan_path = None
        step = Step.MOVE if case.plan.cuts else Step.PATIENT
        self.display = Display(step, USUAL_SKIN[step], segment=next(iter(case.plan.layout.upper_jaw), None))
        self.opened.emit()
        self._settle()

    def show(self, **changes: Any) -> None:
        if "skin" in changes and changes["skin"] is not self.display.skin:
            changes = {"result_view": None, **USUAL_LOOK.get(changes["skin"], {}), **changes}
            if changes["skin"] is Skin.DEVIATION and self.derived.face is not None:
                from jawplan.head.colours import fitting_scale

                changes["scale_mm"] = max(changes["scale_mm"], fitting_scale(self.derived.face.deviation))
        if "tool" in changes:
            changes |= {"picked": None, "stroke": ()}
        self.display = replace(self.display, **changes)
        if "segment" in changes:
            self._keep_choices_valid()
        self.changed.emit()

    def toggle_tool(self, tool: Tool) -> None:
        self.show(tool=None if self.display.tool is tool else tool)

    def go_to(self, step: Step) -> None:
        if step in (Step.BITE, Step.FACE):
            self.display = replace(self.display, segment=None)
        if step is not self.display.step:
            self.display = replace(self.display, placing="", clip=None, opacities={}, scene_list=False)
        self.show(
            step=step, skin=USUAL_SKIN[step], brush=None, turning_head=False, tool=None, result_view=None, share=1.0
        )

    def edit(self, change: Callable[[Case], Case]) -> None:
        """One step of history."""
        if self.history is None or not self.can_edit or self._preview is not None:
            return
        before = self.case
        try:
            after = change(before)
        except JawplanError as error:
            self.problem.emit(str(error))
            after = before
        if after is not before:
            self.history.record(after)
        self._settle()
        if after.plan.was_unlocked_from(before.plan):
            self.problem.emit(after.plan.notes[0])

    def edit_plan(self, change: Callable[[Plan], Plan]) -> None:
        self.edit(lambda case: case.with_plan(change(case.plan)))

    def edit_slowly(self, change: Callable[[Case, Progress], Case]) -> None:
        if self.can_edit:
            case = self.case
            self.jobs.start(BLOCKING, lambda progress: change(case, progress), lambda new: self.edit(lambda _: new))

    def drag_to(self, case: Case) -> None:
        self._preview, self.jobs.dragging = case, True
        self.display = replace(self.display, share=1.0)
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

    def use_engine(self, engine: EngineName | None) -> None:
        self.derived.engine = engine
        self._settle()

    def use_weights(self, use: str, path: Path) -> None:
        """`use` is the `Predictor`'s name for them."""
        self.derived.weights[use] = path
        if self.is_open:
            self._settle()

    def _travel(self, direction: Callable[[History], None]) -> None:
        if self.history is not None and self.can_edit and self._preview is None:
            direction(self.history)
            self._settle()

    def _settle(self) -> None:
        # After any change the whole of it is shown, and nothing made from the case as it was.
        self.display = replace(self.display, share=1.0, result_view=None)
        self._keep_choices_valid()
        self.cache.retry()
        self._derive()

    def _derive(self) -> None:
        self.derived.update()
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

    def _take_back(self, plan: Plan, error: Exception) -> bool:
        from jawplan.case.failed_cuts import take_back_cut

        if self.history is None or not isinstance(error, CutError):
            return False
        self._preview, self.jobs.dragging = None, False
        take_back_cut(self.history, plan, error.segment)
        self._settle()
        self.problem.emit(str(error))
        return True
