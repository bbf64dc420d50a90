"""The main window: it lays out the parts and connects them."""

from pathlib import Path
from typing import TYPE_CHECKING

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QCloseEvent, QDragEnterEvent, QDropEvent
from PySide6.QtWidgets import QHBoxLayout, QMainWindow, QMessageBox, QProgressBar, QStackedWidget, QWidget

from jawplan.prediction import DISCLAIMER
from jawplan_app.state.workspace import BLOCKING, Workspace
from jawplan_app.window.findings import FindingsList
from jawplan_app.window.menus import Menus
from jawplan_app.window.opening import Opening
from jawplan_app.window.panels.controls import button, label
from jawplan_app.window.recent import RecentCases
from jawplan_app.window.recovery import abandoned_work, discard_copy
from jawplan_app.window.saving import Saving
from jawplan_app.window.sidebar import Sidebar
from jawplan_app.window.welcome import Welcome

if TYPE_CHECKING:
    from jawplan_app.window.workbench import Workbench

CANCELLABLE = (BLOCKING, "predict", "complete", "export splints", "export guides")


class Window(QMainWindow):
    _woken = Signal()

    def __init__(self) -> None:
        super().__init__()
        self.workspace = workspace = Workspace(self._woken.emit)
        self._woken.connect(self._deliver, Qt.ConnectionType.QueuedConnection)
        self.saving = Saving(self, workspace)
        self.opening = Opening(self, workspace, self.saving)
        self.recent = RecentCases(workspace)
        self.findings = FindingsList(workspace)
        self.sidebar = Sidebar(workspace, self.findings.count)
        self._pages = QStackedWidget()
        self._pages.addWidget(Welcome(self.opening, self.recent))
        self.workbench: Workbench | None = None
        centre = QWidget()
        layout = QHBoxLayout(centre)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.setSpacing(0)
        layout.addWidget(self.sidebar)
        layout.addWidget(self._pages, 1)
        self.setCentralWidget(centre)
        self.setAcceptDrops(True)
        self.resize(1272, 660)
        self.setMinimumWidth(1240)

        self.menus = Menus(self, workspace, self.opening, self.saving, self.recent)
        self._activity, self._bar = label(), QProgressBar(textVisible=False)
        self._bar.setFixedSize(140, 8)
        self.cancel = button("Cancel", lambda: workspace.jobs.cancel(*CANCELLABLE))
        self._activity.setWordWrap(False)
        caution = label(DISCLAIMER, "hint")
        caution.setWordWrap(False)
        caution.setMinimumWidth(1)
        self.statusBar().setFixedHeight(32)
        self.statusBar().addWidget(caution, 1)
        for widget in (self._activity, self._bar, self.cancel):
            self.statusBar().addPermanentWidget(widget)

        workspace.opened.connect(self._start_afresh)
        workspace.changed.connect(self._refresh)
        workspace.jobs.changed.connect(self._show_progress)
        workspace.problem.connect(self._show_problem)
        workspace.notice.connect(lambda text: self.statusBar().showMessage(text, 8000))
        self._show_progress()

    def offer_recovery(self, asked_for: Path | None = None, any_patient: bool = True) -> bool:
        """Whether work that a crash left behind is being opened. With a case asked for, only its own is offered."""
        answers = QMessageBox.StandardButton
        for work in abandoned_work():
            if not (any_patient or work.is_of(asked_for)):
                self.workspace.notice.emit("Unsaved work on another case is kept: start jawplan alone to open it.")
                continue
            question = f"jawplan stopped with unsaved work on {work.description}. Open that work now?"
            choices = answers.Open | answers.Discard | answers.Ignore
            choice = QMessageBox.question(self, "jawplan", question, choices, answers.Open)
            if choice == answers.Open:
                self.opening.recover(work.copy)
                return True
            if choice == answers.Discard:
                discard_copy(work.copy)
        return False

    def _deliver(self) -> None:
        self.workspace.jobs.deliver()

    def _start_afresh(self) -> None:
        if self.workbench is not None:
            self.statusBar().clearMessage()
            self.workbench.start_afresh()
            return
        # VTK is loaded only now, so that the window appears at once.
        from jawplan_app.window.workbench import Workbench

        workbench = Workbench(self.workspace, self.opening, self.findings)
        workbench.start_afresh()
        self.workbench = workbench
        self._pages.setCurrentIndex(self._pages.addWidget(workbench))

    def _refresh(self) -> None:
        workspace = self.workspace
        if self.workbench is not None:
            self.workbench.refresh()
            name = workspace.case.title or (workspace.path.name if workspace.path else "New case")
            self.setWindowTitle(f"{name}{' •' * workspace.is_unsaved} – jawplan")
        self.sidebar.refresh()
        self.findings.refresh()
        self.menus.refresh()
        for bar in (self.menuBar(), self.statusBar()):
            bar.setVisible(not workspace.display.presenting)

    def _show_progress(self) -> None:
        job = next((job for job in self.workspace.jobs.active.values() if not job.background), None)
        self._activity.setText(job.activity if job else "")
        self._bar.setValue(round(100 * job.fraction) if job else 0)
        self._bar.setVisible(job is not None)
        self.cancel.setVisible(job is not None and job.lane in CANCELLABLE)
        if self.sidebar.isEnabled() != self.workspace.can_edit:
            self._refresh()

    def _show_problem(self, text: str) -> None:
        box = QMessageBox(QMessageBox.Icon.Warning, "jawplan", text, parent=self)
        box.setTextFormat(Qt.TextFormat.PlainText)
        box.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        box.open()

    def dragEnterEvent(self, event: QDragEnterEvent) -> None:
        if any(url.isLocalFile() for url in event.mimeData().urls()):
            event.acceptProposedAction()

    def dropEvent(self, event: QDropEvent) -> None:
        self.opening.open_paths([Path(url.toLocalFile()) for url in event.mimeData().urls() if url.isLocalFile()])

    def closeEvent(self, event: QCloseEvent) -> None:
        self.workspace.jobs.finish_writing()
        if not self.saving.may_discard():
            event.ignore()
            return
        self.hide()
        self.workspace.jobs.close()
        self.saving.close()
        if self.workbench is not None:
            self.workbench.view.canvas.close()
