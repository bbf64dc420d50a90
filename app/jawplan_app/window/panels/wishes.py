"""Planning from the face: what is asked of it, within which limits, and what the proposal could not reach."""

from PySide6.QtWidgets import QCheckBox

from jawplan.case.case import Case
from jawplan.progress import Progress
from jawplan.proposing import Limits, propose_plan
from jawplan_app.state.display import Skin, Tool
from jawplan_app.state.workspace import Workspace
from jawplan_app.window.panels.controls import NumberField, Panel, button, label, row

LIMITS = {"jaw_mm": "Jaws", "chin_mm": "Chin", "degrees": "Turn"}


class WishPanel(Panel):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self.column.setContentsMargins(6, 6, 6, 4)
        self.pull = button("Pull the face", self._toggle_pulling, checkable=True)
        self.pull.setToolTip("Drag the skin in the 3D view. The profile above can always be dragged.")
        self._clear = button("Clear", lambda: workspace.show(pins=()))
        self.norms, self.keep_bite = QCheckBox("Norms and symmetry"), QCheckBox("Keep the bite")
        self.keep_bite.setChecked(True)
        self.norms.clicked.connect(self.refresh)
        self.limits = {name: NumberField(25, 0) for name in LIMITS}
        for name, field in self.limits.items():
            field.show_value(getattr(Limits, name))
            field.setFixedWidth(60)
            field.refused.connect(workspace.notice.emit)
        self.propose, self.notes = button("Propose", self._propose, primary=True), label(role="hint")
        self.add(row(self.norms, self.keep_bite), label("At most, in mm and degrees:", "hint"))
        self.add(row(*(widget for name, title in LIMITS.items() for widget in (label(title), self.limits[name]))))
        self.add(row(self.pull, self._clear, self.propose), self.notes)
        self.column.addStretch()

    def refresh(self) -> None:
        workspace, display = self.workspace, self.workspace.display
        self.pull.setChecked(display.tool is Tool.PULL)
        self._clear.setEnabled(bool(display.pins))
        self.keep_bite.setEnabled(not workspace.plan.bite_locked)
        self.propose.setEnabled(workspace.derived.live is not None and bool(display.pins or self.norms.isChecked()))
        self.notes.setText("\n".join(workspace.plan.notes) or "Drag the profile to where it should be, then propose.")

    def _toggle_pulling(self) -> None:
        self.workspace.show(skin=Skin.SOLID, segment=None)
        self.workspace.toggle_tool(Tool.PULL)

    def _propose(self) -> None:
        live, pins = self.workspace.derived.live, self.workspace.display.pins
        norms, keep_bite = self.norms.isChecked(), self.keep_bite.isChecked()
        limits = Limits(**{name: field.value() for name, field in self.limits.items()})

        def work(case: Case, _: Progress) -> Case:
            assert live is not None
            return case.with_new_plan(propose_plan(case.plan, live, pins, None, norms, limits, keep_bite), "Proposal")

        self.workspace.edit_slowly(work)
