"""The 3D view, and the current step's numbers to its right."""

import numpy as np
from PySide6.QtWidgets import QFrame, QHBoxLayout, QScrollArea, QStackedWidget, QVBoxLayout, QWidget

from jawplan_app.state.display import Step
from jawplan_app.state.workspace import Workspace
from jawplan_app.viewport.view import View
from jawplan_app.window.opening import Opening
from jawplan_app.window.panels.audit import AuditPanel
from jawplan_app.window.panels.bite import BitePanel
from jawplan_app.window.panels.controls import Panel
from jawplan_app.window.panels.cut import CutPanel
from jawplan_app.window.panels.export import ExportPanel
from jawplan_app.window.panels.face import FacePanel
from jawplan_app.window.panels.move import MovePanel
from jawplan_app.window.panels.orient import OrientPanel
from jawplan_app.window.panels.patient import PatientPanel
from jawplan_app.window.slices import SliceStrip
from jawplan_app.window.toolbar import Toolbar
from jawplan_app.window.view_options import ViewOptions


class Workbench(QWidget):
    def __init__(self, workspace: Workspace, opening: Opening, findings: QWidget) -> None:
        super().__init__()
        self._workspace = workspace
        self.view = View(workspace)
        self.toolbar = Toolbar(workspace, self.view.look_from)
        self.view_options = ViewOptions(workspace)
        self.slices = SliceStrip(workspace)
        self.panels: dict[Step, Panel] = {}
        self._opening = opening
        self._stack = QStackedWidget()
        self._stack.setObjectName("side")
        self._stack.setFixedWidth(372)
        middle, layout = QVBoxLayout(), QHBoxLayout(self)
        middle.addWidget(self.toolbar)
        middle.addWidget(self.view, 1)
        middle.addWidget(self.slices)
        middle.addWidget(self.view_options)
        layout.addLayout(middle, 1)
        right = QVBoxLayout()
        right.addWidget(findings)
        right.addWidget(self._stack, 1)
        layout.addLayout(right)
        findings.setFixedWidth(self._stack.width())
        workspace.looked_at.connect(self._look_at)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.setSpacing(0)

    def _look_at(self, point: np.ndarray) -> None:
        self.slices.look_at(point)
        self.view.look_at(point)

    def start_afresh(self) -> None:
        """New panels for each patient, so that none can show anything of the last."""
        workspace = self._workspace
        while (old := self._stack.widget(0)) is not None:
            # A half-typed name must not land on the new patient as its field loses the focus.
            for field in old.findChildren(QWidget):
                field.blockSignals(True)
            self._stack.removeWidget(old)
            old.deleteLater()
        self.panels = {
            Step.PATIENT: PatientPanel(workspace, self._opening),
            Step.ORIENT: OrientPanel(workspace),
            Step.CUT: CutPanel(workspace),
            Step.BITE: BitePanel(workspace),
            Step.MOVE: MovePanel(workspace),
            Step.FACE: FacePanel(workspace),
            Step.EXPORT: ExportPanel(workspace),
            Step.AUDIT: AuditPanel(workspace),
        }
        for panel in self.panels.values():
            scroller = QScrollArea(widgetResizable=True)
            scroller.setFrameShape(QFrame.Shape.NoFrame)
            scroller.setWidget(panel)
            self._stack.addWidget(scroller)
        self.slices.start_afresh()
        self.view.start_afresh()

    def refresh(self) -> None:
        step = self._workspace.display.step
        for part in (self.toolbar, self.view_options, self.slices):
            part.refresh()
        self.panels[step].refresh()
        self._stack.setCurrentIndex(list(Step).index(step))
        self._stack.setEnabled(self._workspace.can_edit)
        self.view.refresh()
