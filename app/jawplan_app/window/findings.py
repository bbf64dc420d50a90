"""The check's count, always in view, and its list: a click shows the place, and a stop can be accepted."""

from typing import TYPE_CHECKING

from PySide6.QtCore import Qt
from PySide6.QtGui import QColor
from PySide6.QtWidgets import QListWidget, QMessageBox, QVBoxLayout, QWidget

import jawplan
from jawplan_app.state.workspace import Workspace
from jawplan_app.window.panels.controls import button, label

if TYPE_CHECKING:
    from jawplan.checks.finding import Finding

COLOURS = {"Stop": "#ff8f85", "Accepted stop": "#c9b3f5", "Caution": "#ffd479"}


class FindingsList(QWidget):
    """It lies over the step's numbers. `count` is the button that opens it, for the sidebar."""

    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace = workspace
        self._shown: list[Finding] = []
        self.count = button("Findings", self.refresh, checkable=True)
        self.list = QListWidget()
        self.list.setWordWrap(True)
        self.list.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.list.itemClicked.connect(lambda item: workspace.show_finding(self._shown[self.list.row(item)]))
        self.accept = button("Accept this stop…", self._toggle_acceptance)
        layout = QVBoxLayout(self)
        layout.setContentsMargins(14, 4, 14, 6)
        for widget in (label("Findings: click one to see its place", "heading"), self.list, self.accept):
            layout.addWidget(widget)
        self.setFixedHeight(230)
        self.hide()

    def refresh(self) -> None:
        workspace = self._workspace
        self.setVisible(self.count.isChecked())
        if not workspace.is_open:
            return
        from jawplan.checks.finding import counted

        findings, chosen = workspace.findings, workspace.chosen_finding
        unchecked = "Check failed" if workspace.cache.problem("findings") else "Checking…"
        self.count.setText(unchecked if findings is None else counted(findings).replace(", ", "\n"))
        stopped = any(finding.stands for finding in findings or ())
        if self.count.property("stopped") != stopped:
            self.count.setProperty("stopped", stopped)
            self.count.style().polish(self.count)
        if findings is not self._shown:
            self._fill(findings or [])
        self.list.setCurrentRow(self._shown.index(chosen) if chosen else -1)
        self.accept.setEnabled(chosen is not None and chosen.level == "stop" and workspace.can_edit)
        self.accept.setText("Take the acceptance back" if chosen and chosen.accepted else "Accept this stop…")

    def _fill(self, findings: list[Finding]) -> None:
        self._shown = findings
        self.list.clear()
        for row, finding in enumerate(findings):
            self.list.addItem(f"{finding.status}: {finding.text}")
            self.list.item(row).setForeground(QColor(COLOURS[finding.status]))

    def _toggle_acceptance(self) -> None:
        if (finding := self._workspace.chosen_finding) is None:
            return
        answers = QMessageBox.StandardButton
        question = f"Accept {finding.name}? The report will say so, and splints can then be made.\n\n{finding.message}"
        if (
            finding.accepted
            or QMessageBox.question(self, "jawplan", question, answers.Yes | answers.No, answers.No) == answers.Yes
        ):
            self._workspace.edit(lambda case: jawplan.with_accepted(case, finding.name, not finding.accepted))
