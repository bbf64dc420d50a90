"""Each segment's movement, and where it takes the landmarks, the measures and the cuts."""

from dataclasses import replace

import numpy as np
from PySide6.QtWidgets import QCheckBox, QComboBox, QTabWidget

from jawplan.head.movement import SHIFTS, TURNS
from jawplan.measuring.rulers import ruler_rows
from jawplan.measuring.sites import whole_movements
from jawplan.osteotomy.cuts import title_of
from jawplan.osteotomy.widening import MOST_MM, can_widen, widening, with_widening
from jawplan.reports.tables import TextTable, about_norms, gap_table, landmark_table, measurement_table
from jawplan_app.state.display import Tool
from jawplan_app.state.workspace import Workspace
from jawplan_app.window.panels.controls import Choice, MovementFields, NumberField, Panel, Table, button, label, row

PIVOT_CHOICES = ("U1", "A", "ANS", "PNS", "U3_R", "U3_L", "U6_R", "U6_L", "L1", "B", "Pog", "Me", "Co_R", "Co_L")
KEYS = "Arrow keys nudge 0.1 mm, Page Up and Down 0.1°; Shift makes it 1."


class MovePanel(Panel):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self.segment, self.pivot = Choice(), QComboBox()
        self.segment.setPlaceholderText("Click a segment")
        self.segment.activated.connect(lambda index: workspace.show(segment=list(workspace.plan.parents)[index]))
        self.pivot.addItems([*(f"about {name}" for name in PIVOT_CHOICES), "pick a point…"])
        self.pivot.setPlaceholderText("about a point")
        self.pivot.activated.connect(self._set_pivot)
        self.movement = MovementFields(SHIFTS + TURNS)
        self.movement.edited.connect(self._set)
        self.movement.refused.connect(workspace.notice.emit)
        self._reset = button("Reset", lambda: workspace.edit_plan(lambda plan: plan.move(self._chosen)))
        self.follow = QCheckBox("Rami swing to fit the mandible")
        self.follow.clicked.connect(lambda on: workspace.edit_plan(lambda plan: plan.with_rami_following(on)))
        self._rides = label(role="hint")
        self.trim, self.graft, self.volumes = (
            QCheckBox("Remove overlap"),
            QCheckBox("Graft its gap"),
            label(role="hint"),
        )
        self.trim.clicked.connect(lambda on: workspace.edit_plan(lambda plan: plan.with_overlap_trimmed(on)))
        self.graft.clicked.connect(lambda on: workspace.edit_plan(lambda plan: plan.with_graft(self._grafted, on)))
        self.widening = NumberField(MOST_MM)
        self.widening.edited.connect(lambda amount: workspace.edit_plan(lambda plan: with_widening(plan, amount)))
        self.widening.refused.connect(workspace.notice.emit)
        self._widen = row(label("Widen the upper arch by, mm"), self.widening)
        self.column.setSpacing(4)
        self.add("Segment", row(self.segment, self.pivot, self._reset), self.movement, self._widen, self.follow)
        self.add(row(self.trim, self.graft), self.volumes)
        self.landmarks, self.measurements, self.gaps, self.tabs = Table(), Table(), Table(), QTabWidget()
        for table, title in ((self.landmarks, "Landmarks"), (self.measurements, "Measures"), (self.gaps, "Gaps")):
            self.tabs.addTab(table, title)
        self.tabs.setCornerWidget(button("Copy", lambda: self._table.copy()))
        self.tabs.currentChanged.connect(lambda _: self.refresh())
        self.add(self._rides, self.tabs)

    @property
    def _chosen(self) -> str:
        return self.workspace.display.segment or "mandible"

    @property
    def _grafted(self) -> str:
        return next(iter(self.workspace.plan.layout.upper_jaw), "") if self._chosen == "jaws" else self._chosen

    @property
    def _table(self) -> Table:
        return (self.landmarks, self.measurements, self.gaps)[self.tabs.currentIndex()]

    def refresh(self) -> None:
        plan, chosen = self.workspace.plan, self.workspace.display.segment
        self.segment.offer([title_of(name) for name in plan.parents], title_of(chosen or ""))
        pivot, movement = plan.pivot_name(chosen or ""), plan.movement(chosen or "")
        self.pivot.setCurrentIndex(PIVOT_CHOICES.index(pivot) if pivot in PIVOT_CHOICES else -1)
        self.pivot.setEnabled(chosen is not None and chosen not in plan.layout.rami)
        self._reset.setEnabled(bool(movement))
        self.movement.show_movement(movement)
        self.movement.setEnabled(chosen is not None)
        self._widen.setVisible(can_widen(plan))
        self.widening.show_value(widening(plan) if can_widen(plan) else 0)
        self.trim.setChecked(plan.trims_overlap)
        self.graft.setChecked(self._grafted in plan.grafts)
        self.graft.setEnabled(self._grafted in plan.layout.sources)
        self.volumes.setText(self.workspace.derived.volumes() or self.volumes.text() * self.workspace.jobs.dragging)
        self.volumes.setVisible(bool(self.volumes.text()))
        self.follow.setVisible(bool(plan.layout.rami))
        self.follow.setChecked(plan.rami_follow)
        parent = plan.parents.get(chosen or "", "cranium")
        rides = (
            ""
            if np.allclose(plan.matrices[parent], np.eye(4))
            else f"On top of: {title_of(parent)}. From the skull: {whole_movements(plan)[str(chosen)]}. "
        )
        self._rides.setText("The bite is locked, so both jaws move as one. " * plan.bite_locked + rides + KEYS)
        sawn = self.workspace.derived.is_sawn
        self._table.show_table(self._words() if sawn else TextTable(self._table.headings, []))

    def _words(self) -> TextTable:
        case, face = self.workspace.case, self.workspace.derived.face
        if self._table is self.landmarks:
            return landmark_table(case.plan, face)
        if self._table is self.gaps:
            return gap_table(case.plan, self.workspace.derived.interfaces() or ())
        self.measurements.setToolTip(about_norms(case))
        headings, rows = measurement_table(case, [("Planned", case.plan, face)])
        return TextTable(headings, [*([*cells, ""] for cells in ruler_rows(case.rulers, case.plan, face)), *rows])

    def _set(self, word: str, value: float) -> None:
        self.workspace.edit_plan(
            lambda plan: plan.move(self._chosen, replace(plan.movement(self._chosen), **{word: value}))
        )

    def _set_pivot(self, index: int) -> None:
        if index == len(PIVOT_CHOICES):
            self.workspace.show(tool=Tool.PIVOT)
        else:
            self.workspace.edit_plan(lambda plan: plan.with_pivot(self._chosen, PIVOT_CHOICES[index]))
