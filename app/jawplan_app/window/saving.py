"""Saving, and never losing work: a recovery copy follows every change, and closing asks first."""

import uuid
from pathlib import Path

from PySide6.QtCore import QObject, QTimer
from PySide6.QtWidgets import QFileDialog, QMessageBox, QWidget

from jawplan.errors import JawplanError
from jawplan.progress import Progress
from jawplan_app.state.workspace import Workspace
from jawplan_app.window import recovery
from jawplan_app.window.recovery import discard_copy, lock_for, note_whose

CASE_FILES = "jawplan cases (*.jawplan);;All files (*)"
AUTOSAVE_AFTER_MS = 3000
Button = QMessageBox.StandardButton


def version_on_disk(path: Path) -> tuple[int, int] | None:
    try:
        status = path.stat()
    except OSError:
        return None
    return status.st_mtime_ns, status.st_size


class Saving(QObject):
    def __init__(self, window: QWidget, workspace: Workspace) -> None:
        super().__init__(window)
        self._window, self._workspace = window, workspace
        self._copy = recovery.recovery_folder() / f"{uuid.uuid4().hex}.jawplan"
        self._lock = lock_for(self._copy)
        self._copied: object = None
        self.version: tuple[int, int] | None = None
        """Of the case's file, as this window last read or wrote it."""
        self._timer = QTimer(self, singleShot=True, interval=AUTOSAVE_AFTER_MS)
        self._timer.timeout.connect(self._autosave)
        workspace.changed.connect(self._schedule)
        workspace.opened.connect(self._forget)

    def save(self, wait: bool = False) -> bool:
        self._workspace.jobs.drain("save")
        path = self._workspace.path
        if path is None:
            return self.save_as(wait)
        if version_on_disk(path) in (None, self.version):
            return self._write(path, wait)
        question = (
            f"{path.name} has been changed elsewhere since you opened it. Replace those changes with yours? "
            "Choose No to save yours under another name."
        )
        choice = QMessageBox.question(
            self._window, "jawplan", question, Button.Yes | Button.No | Button.Cancel, Button.No
        )
        return self._write(path, wait) if choice == Button.Yes else choice == Button.No and self.save_as(wait)

    def save_as(self, wait: bool = False) -> bool:
        chosen, _ = QFileDialog.getSaveFileName(
            self._window, "Save the case", str(self._workspace.path or "case.jawplan"), CASE_FILES
        )
        path = Path(chosen if chosen.lower().endswith(".jawplan") else f"{chosen}.jawplan")
        if chosen and path != Path(chosen) and path.exists():
            self._workspace.problem.emit(f"{path.name} is already there; choose it by its full name to replace it.")
            return False
        return bool(chosen) and self._write(path, wait)

    def may_discard(self) -> bool:
        if not self._workspace.is_unsaved:
            return True
        choice = QMessageBox.question(
            self._window,
            "jawplan",
            "The open case has unsaved changes. Save them?",
            Button.Save | Button.Discard | Button.Cancel,
            Button.Save,
        )
        return self.save(wait=True) if choice == Button.Save else choice == Button.Discard

    def adopt(self, recovered: Path) -> None:
        """Makes a recovered copy this window's own."""
        self._lock.unlock()
        discard_copy(self._copy)
        self._copy, self._lock = recovered, lock_for(recovered)
        self._lock.tryLock(0)

    def close(self) -> None:
        """Call once the jobs have ended."""
        self._timer.stop()
        discard_copy(self._copy)
        self._lock.unlock()

    def _write(self, path: Path, wait: bool) -> bool:
        workspace = self._workspace
        history = workspace.history
        assert history is not None
        case = history.present

        def work(progress: Progress) -> tuple[int, int] | None:
            progress(0.3, "Saving")
            case.save(path)
            return version_on_disk(path)

        def done(version: tuple[int, int] | None) -> None:
            if workspace.history is history:
                self.version = version
                workspace.path, workspace.saved = path, case
                workspace.changed.emit()
            workspace.notice.emit(f"Saved {path.name}.")

        if not wait:
            workspace.jobs.start("save", work, done)
            return True
        try:
            workspace.jobs.drain("save")
            case.save(path)
        except JawplanError as error:
            workspace.problem.emit(str(error))
            return False
        done(version_on_disk(path))
        return True

    def _forget(self) -> None:
        """The last patient's recovery copy goes at once."""
        self._workspace.jobs.drain("autosave")
        discard_copy(self._copy)
        self._copied = None

    def _schedule(self) -> None:
        if self._wanted() is not self._copied and not self._timer.isActive():
            self._timer.start()

    def _wanted(self) -> object:
        history = self._workspace.history
        return history.present if history is not None and self._workspace.is_unsaved else None

    def _autosave(self) -> None:
        if "autosave" in self._workspace.jobs.active:
            self._timer.start()
            return
        case = self._workspace.history.present if self._workspace.history and self._wanted() else None
        self._copied, copy, lock, saved_as = case, self._copy, self._lock, self._workspace.path

        def work(_: Progress) -> None:
            if case is None:
                discard_copy(copy)
                return
            # The copy holds the patient's face, so only this user may read it.
            copy.parent.mkdir(0o700, parents=True, exist_ok=True)
            lock.isLocked() or lock.tryLock(0)
            note_whose(copy, case.title, saved_as)
            case.save(copy)

        warn = "The recovery copy could not be written; save your work now."
        self._workspace.jobs.start(
            "autosave", work, lambda _: self._schedule(), lambda _: self._workspace.notice.emit(warn), True
        )
