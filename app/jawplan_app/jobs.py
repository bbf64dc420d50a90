"""Long work, off the window's thread. In each lane a new job cancels the one before, whose result is dropped."""

import logging
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any

from PySide6.QtCore import QCoreApplication, QObject, Qt, Signal

from jawplan.errors import JawplanError
from jawplan.progress import Cancelled, Progress


@dataclass(eq=False)
class Job:
    lane: str
    done: Callable[[Any], None]
    failed: Callable[[str], None]
    background: bool
    """It shows no progress, and waits while the surgeon drags."""
    fraction: float = 0.0
    activity: str = ""
    cancelled: bool = False


def in_words(error: Exception) -> str:
    if isinstance(error, JawplanError):
        return str(error)
    if isinstance(error, MemoryError):
        return "There is not enough free memory for this; close other programs and try again."
    logging.getLogger("jawplan").error("Unexpected error", exc_info=error)
    return f"This failed unexpectedly ({type(error).__name__}); your case is as it was."


class Jobs(QObject):
    changed = Signal()
    _ended = Signal(object, object, object)
    _advanced = Signal()

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self.dragging = False
        self.active: dict[str, Job] = {}
        self._lanes: dict[str, ThreadPoolExecutor] = {}
        self._ended.connect(self._finish, Qt.ConnectionType.QueuedConnection)
        self._advanced.connect(self.changed, Qt.ConnectionType.QueuedConnection)

    def start(
        self,
        lane: str,
        work: Callable[[Progress], Any],
        done: Callable[[Any], None],
        failed: Callable[[str], None],
        background: bool = False,
    ) -> None:
        self.cancel(lane)
        job = self.active[lane] = Job(lane, done, failed, background)
        if lane not in self._lanes:
            self._lanes[lane] = ThreadPoolExecutor(1, f"jawplan-{lane}")
        self._lanes[lane].submit(self._run, job, work)
        self.changed.emit()

    def cancel(self, *lanes: str) -> None:
        for lane in lanes:
            if job := self.active.pop(lane, None):
                job.cancelled = True
                self.changed.emit()

    def drain(self, lane: str) -> None:
        """Waits for the lane's work, and takes in its result."""
        if lane in self._lanes:
            self._lanes[lane].submit(int).result()
            QCoreApplication.sendPostedEvents(self)

    def close(self) -> None:
        """Returns once every thread has ended."""
        self.cancel(*self.active)
        for lane in self._lanes.values():
            lane.shutdown()
        self._lanes.clear()

    def _run(self, job: Job, work: Callable[[Progress], Any]) -> None:
        def progress(fraction: float, activity: str) -> None:
            while job.background and self.dragging and not job.cancelled:
                time.sleep(0.05)
            if job.cancelled:
                raise Cancelled
            if not job.background and (activity != job.activity or fraction - job.fraction > 0.02):
                job.fraction, job.activity = fraction, activity
                self._advanced.emit()

        try:
            progress(0.0, "")
            self._ended.emit(job, work(progress), None)
        except Cancelled:
            pass
        except Exception as error:
            self._ended.emit(job, None, in_words(error))

    def _finish(self, job: Job, result: Any, problem: str | None) -> None:
        if self.active.get(job.lane) is job:
            del self.active[job.lane]
            if problem is None:
                job.done(result)
            else:
                job.failed(problem)
            self.changed.emit()
