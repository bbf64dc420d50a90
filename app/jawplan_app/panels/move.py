"""Step 4: each segment's movement, and where it takes the landmarks."""

from dataclasses import replace

from PySide6.QtWidgets import QComboBox, QTabWidget

from jawplan.movement import SHIFTS, TURNS
from jawplan.osteotomy.cuts import title_of
from jawplan.outcome import plan_warnings
from jawplan.plan import PIVOTS, RAMI
from jawplan_app.panels.controls import MovementFields, Panel, button, label, row
from jawplan_app.panels.tables import LandmarkTable, MeasurementTable
from jawplan_app.workspace import Workspace

PIVOT_CHOICES = ("U1", "A", "ANS", "PNS", "U6_R", "U6_L", "L1", "B", "Pog", "Me", "Co_R", "Co_L")


class MovePanel(Panel):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self.segment, self.pivot = QComboBox(), QComboBox()
        self.segment.setPlaceholderText("Click a segment")
        self.segment.activated.connect(lambda index: workspace.show(segment=self._names[index]))
        self.pivot.addItems([f"about {name}" for name in PIVOT_CHOICES])
        self.pivot.setPlaceholderText("about its cut")
        self.pivot.activated.connect(self._set_pivot)
        self.movement = MovementFields(SHIFTS + TURNS)
        self.movement.edited.connect(self._set)
        self.movement.refused.connect(workspace.notice)
        self._reset = button("Reset", lambda: workspace.edit_plan(lambda plan: plan.move(self._chosen)))
        self._rides, self._warnings = label(role="hint"), label(role="warning")
        self.add("Segment", row(self.segment, self.pivot, self._reset), self.movement, self._rides, self._warnings)

        self.landmarks, self.measurements, self.tabs = LandmarkTable(), MeasurementTable(planned=True), QTabWidget()
        self.tabs.addTab(self.landmarks, "Landmarks")
        self.tabs.addTab(self.measurements, "Cephalometry")
        self.tabs.setCornerWidget(button("Copy", lambda: self._table.copy()))
        self.tabs.currentChanged.connect(lambda _: self.refresh())
        self.add(self.tabs)
        self._names: list[str] = []

    @property
    def _chosen(self) -> str:
        return self.workspace.display.segment or "mandible"

    @property
    def _table(self) -> LandmarkTable | MeasurementTable:
        return self.measurements if self.tabs.currentIndex() else self.landmarks

    def refresh(self) -> None:
        plan, chosen = self.workspace.plan, self.workspace.display.segment
        if list(plan.parents) != self._names:
            self._names = list(plan.parents)
            self.segment.clear()
            self.segment.addItems([title_of(name) for name in self._names])
        self.segment.setCurrentIndex(self._names.index(chosen) if chosen else -1)
        pivot = plan.pivots.get(chosen or "", PIVOTS.get(chosen or ""))
        self.pivot.setCurrentIndex(PIVOT_CHOICES.index(pivot) if pivot in PIVOT_CHOICES else -1)
        self.pivot.setEnabled(chosen is not None and chosen not in RAMI)
        self._reset.setEnabled(chosen in plan.movements)
        self.movement.show_movement(plan.movement(chosen or ""))
        for word, field in self.movement.fields.items():
            field.setEnabled(chosen is not None and not (chosen in RAMI and word in SHIFTS))
        parent = plan.parents.get(chosen or "", "cranium")
        rides = "" if parent == "cranium" else f"On top of the movement of: {title_of(parent)}. "
        self._rides.setText(rides + "Arrow keys nudge 0.1 mm, Page Up and Down 0.1°; Shift makes it 1.")
        warnings = plan_warnings(plan) if self.workspace.forecast.is_sawn(plan) else []
        self._warnings.setText("\n".join(warnings))
        self._warnings.setVisible(bool(warnings))
        self._table.refresh(self.workspace)

    def _set(self, word: str, value: float) -> None:
        self.workspace.edit_plan(
            lambda plan: plan.move(self._chosen, replace(plan.movement(self._chosen), **{word: value}))
        )

    def _set_pivot(self, index: int) -> None:
        self.workspace.edit_plan(lambda plan: plan.with_pivot(self._chosen, PIVOT_CHOICES[index]))
