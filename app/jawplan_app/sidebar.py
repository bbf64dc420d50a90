"""The steps down the left, in the order of the work, and the case's plans."""

from dataclasses import replace
from functools import partial

from PySide6.QtWidgets import QComboBox, QFrame, QVBoxLayout

from jawplan_app.display import Step
from jawplan_app.panels.controls import button, label, row
from jawplan_app.workspace import Workspace


class Sidebar(QFrame):
    def __init__(self, workspace: Workspace) -> None:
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
        self._advice = {step: label(step.value, "advice") for step in Step}
        for step in Step:
            self.steps[step].setProperty("role", "step")
            layout.addWidget(self.steps[step])
            layout.addWidget(self._advice[step])
        layout.addStretch()

        self.plans = QComboBox()
        self.plans.activated.connect(self._switch_plan)
        self.copy_plan = button("Copy", lambda: workspace.edit(lambda case: case.with_copy_of_plan()))
        self._remove = button("Remove", lambda: workspace.edit(lambda case: case.without_current_plan()))
        self.undo, self.redo = button("Undo", workspace.undo), button("Redo", workspace.redo)
        for widget in (
            label("Plan", "heading"),
            self.plans,
            row(self.copy_plan, self._remove),
            label(),
            row(self.undo, self.redo),
        ):
            layout.addWidget(widget)
        self._names: list[str] = []

    def refresh(self) -> None:
        workspace = self._workspace
        self.setEnabled(workspace.can_edit)
        for step in Step:
            self.steps[step].setChecked(step is workspace.display.step)
            self._advice[step].setVisible(step is workspace.display.step)
        if workspace.history is not None:
            self.undo.setEnabled(workspace.history.can_undo)
            self.redo.setEnabled(workspace.history.can_redo)
            if (names := [plan.name for plan in workspace.case.plans]) != self._names:
                self._names = names
                self.plans.clear()
                self.plans.addItems(names)
            self.plans.setCurrentIndex(workspace.case.current)
            self._remove.setEnabled(len(names) > 1)

    def _switch_plan(self, index: int) -> None:
        if index != self._workspace.case.current:
            self._workspace.edit(lambda case: replace(case, current=index))
