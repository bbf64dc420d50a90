"""The 3D view, and the current step's numbers to its right."""

from PySide6.QtWidgets import QFrame, QHBoxLayout, QScrollArea, QStackedWidget, QVBoxLayout, QWidget

from jawplan_app.aids import Aids
from jawplan_app.display import Step
from jawplan_app.opening import Opening
from jawplan_app.panels.audit import AuditPanel
from jawplan_app.panels.bite import BitePanel
from jawplan_app.panels.controls import Panel
from jawplan_app.panels.cut import CutPanel
from jawplan_app.panels.export import ExportPanel
from jawplan_app.panels.face import FacePanel
from jawplan_app.panels.move import MovePanel
from jawplan_app.panels.orient import OrientPanel
from jawplan_app.panels.patient import PatientPanel
from jawplan_app.slice_strip import SliceStrip
from jawplan_app.toolbar import Toolbar
from jawplan_app.viewport.view import View
from jawplan_app.workspace import Workspace


class Workbench(QWidget):
    def __init__(self, workspace: Workspace, opening: Opening) -> None:
        super().__init__()
        self._workspace = workspace
        self.view = View(workspace)
        self.toolbar = Toolbar(workspace, self.view.look_from)
        self.aids, self.slices = Aids(workspace), SliceStrip(workspace)
        self.panels: dict[Step, Panel] = {
            Step.PATIENT: PatientPanel(workspace, opening),
            Step.ORIENT: OrientPanel(workspace),
            Step.CUT: CutPanel(workspace),
            Step.BITE: BitePanel(workspace),
            Step.MOVE: MovePanel(workspace),
            Step.FACE: FacePanel(workspace),
            Step.EXPORT: ExportPanel(workspace),
            Step.AUDIT: AuditPanel(workspace),
        }
        self._stack = QStackedWidget()
        self._stack.setObjectName("side")
        self._stack.setFixedWidth(372)
        for panel in self.panels.values():
            scroller = QScrollArea(widgetResizable=True)
            scroller.setFrameShape(QFrame.Shape.NoFrame)
            scroller.setWidget(panel)
            self._stack.addWidget(scroller)
        middle, layout = QVBoxLayout(), QHBoxLayout(self)
        middle.addWidget(self.toolbar)
        middle.addWidget(self.view, 1)
        middle.addWidget(self.slices)
        middle.addWidget(self.aids)
        layout.addLayout(middle, 1)
        layout.addWidget(self._stack)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.setSpacing(0)

    def refresh(self) -> None:
        step = self._workspace.display.step
        for part in (self.toolbar, self.aids, self.slices):
            part.refresh()
        self.panels[step].refresh()
        self._stack.setCurrentIndex(list(Step).index(step))
        self._stack.setEnabled(self._workspace.can_edit)
