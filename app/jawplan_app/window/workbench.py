"""The 3D view, and the current step's numbers to its right."""

from PySide6.QtWidgets import QFrame, QHBoxLayout, QScrollArea, QSizePolicy, QStackedWidget, QVBoxLayout, QWidget

from jawplan_app.state.display import Layout, Step
from jawplan_app.state.workspace import Workspace
from jawplan_app.window.layout_bar import LayoutBar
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
from jawplan_app.window.scene_list import SceneList
from jawplan_app.window.stage import Stage
from jawplan_app.window.toolbar import Toolbar
from jawplan_app.window.view_options import ViewOptions


class Workbench(QWidget):
    def __init__(self, workspace: Workspace, opening: Opening, findings: QWidget) -> None:
        super().__init__()
        self._workspace = workspace
        self.stage = Stage(workspace)
        self.view, self.slices = self.stage.view, self.stage.slices
        self.layout_bar, self.toolbar = LayoutBar(workspace, self.stage), Toolbar(workspace, self.view.look_from)
        self.view_options, self.scene_list = ViewOptions(workspace), SceneList(workspace)
        self.panels: dict[Step, Panel] = {}
        self._opening = opening
        self._stack = QStackedWidget()
        self._stack.setObjectName("side")
        self._stack.setFixedWidth(372)
        middle, layout = QVBoxLayout(), QHBoxLayout(self)
        for part in (self.layout_bar, self.toolbar, self.stage, self.view_options):
            part.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
            middle.addWidget(part, part is self.stage)
        layout.addLayout(middle, 1)
        self._right = QWidget()
        self._right.setFixedWidth(self._stack.width())
        right = QVBoxLayout(self._right)
        right.setContentsMargins(0, 0, 0, 0)
        right.setSpacing(0)
        for widget in (findings, self.scene_list, self._stack):
            right.addWidget(widget, widget is not findings)
        layout.addWidget(self._right)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.setSpacing(0)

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
        self.stage.start_afresh()

    def refresh(self) -> None:
        display = self._workspace.display
        in_3d = display.layout in (Layout.HEAD, Layout.SLICES, Layout.AIRWAY) and not display.full_size
        shown = {
            self.layout_bar: not display.presenting,
            self.toolbar: in_3d,
            self.view_options: in_3d and not display.presenting,
            self.scene_list: display.scene_list,
        }
        for part, visible in shown.items():
            part.setVisible(visible)
            if visible:
                part.refresh()  # type: ignore[attr-defined]
        self._right.setVisible(not display.presenting)
        self._stack.setVisible(not display.scene_list)
        self.panels[display.step].refresh()
        self._stack.setCurrentIndex(list(Step).index(display.step))
        self._stack.setEnabled(self._workspace.can_edit)
        self.stage.refresh()
