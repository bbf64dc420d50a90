"""The steps down the left, in the order of the work, and the case's plans."""

from dataclasses import replace
from functools import partial

from PySide6.QtWidgets import QFrame, QInputDialog, QVBoxLayout, QWidget

from jawplan_app.state.display import Step
from jawplan_app.state.workspace import Workspace
from jawplan_app.window.panels.controls import Choice, button, label, row


class Sidebar(QFrame):
    def __init__(self, workspace: Workspace, findings: QWidget) -> None:
        super().__init__()
        self._workspace = workspace
        self.setObjectName("side")
        self.setFixedWidth(184)
        layout = QVBoxLayout(self)
        layout.setContentsMargins(10, 12, 10, 10)
        layout.setSpacing(3)
        self.steps = {
            step: button(f"{n}   {step.title}", partial(workspace.go_to, step), checkable=True)
            for n, step in enumerate(Step, 1)
        }
        self._advice = label(role="advice")
        for number, step in enumerate(Step, 1):
            self.steps[step].setToolTip(f"Ctrl+{number}")
            self.steps[step].setProperty("role", "step")
            layout.addWidget(self.steps[step])
        layout.addWidget(self._advice)
        layout.addStretch()

        self.plans = Choice()
        self.plans.activated.connect(self._switch_plan)
        self.copy_plan = button("Copy", lambda: workspace.edit(lambda case: case.with_copy_of_plan()))
        self._remove = button("✕", lambda: workspace.edit(lambda case: case.without_current_plan()))
        self._remove.setToolTip("Remove this plan")
        self.rename = button("Name", self._rename)
        self.undo, self.redo = button("Undo", workspace.undo), button("Redo", workspace.redo)
        for widget in (
            findings,
            label("Plan", "heading"),
            self.plans,
            row(self.copy_plan, self.rename, self._remove),
            row(self.undo, self.redo),
        ):
            layout.addWidget(widget)

    def refresh(self) -> None:
        workspace = self._workspace
        self.setEnabled(workspace.can_edit)
        self.setVisible(not workspace.display.presenting)
        for step in Step:
            self.steps[step].setChecked(step is workspace.display.step)
        self._advice.setText(workspace.display.step.value)
        if workspace.history is not None:
            self.undo.setEnabled(workspace.history.can_undo)
            self.redo.setEnabled(workspace.history.can_redo)
            self.plans.offer(names := [plan.name for plan in workspace.case.plans])
            self.plans.setCurrentIndex(workspace.case.current)
            self._remove.setEnabled(len(names) > 1)

    def _rename(self) -> None:
        name, accepted = QInputDialog.getText(self, "jawplan", "This plan's name:", text=self._workspace.plan.name)
        if accepted:
            self._workspace.edit(lambda case: case.with_plan_named(name))

    def _switch_plan(self, index: int) -> None:
        if index != self._workspace.case.current:
            self._workspace.edit(lambda case: replace(case, current=index))
