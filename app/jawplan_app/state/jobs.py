"""Long work, off the window's thread. In each lane a new job cancels the one before, whose result is dropped."""

import logging
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait
from dataclasses import dataclass
from functools import partial
from queue import SimpleQueue
from typing import Any

from psygnal import Signal

from jawplan.errors import OUT_OF_MEMORY, JawplanError, is_out_of_memory
from jawplan.progress import Cancelled, Progress

WRITING_LANES = ("save", "export")


@dataclass(eq=False)
class Job:
    lane: str
    done: Callable[[Any], None]
    failed: Callable[[Exception], None]
    background: bool
    """It shows no progress, and waits while the surgeon drags."""
    fraction: float = 0.0
    activity: str = ""
    cancelled: bool = False


def in_words(error: Exception) -> str:
    if isinstance(error, JawplanError):
        return str(error)
    if is_out_of_memory(error):
        return OUT_OF_MEMORY
    logging.getLogger("jawplan").error("Unexpected error", exc_info=error)
    return f"This failed unexpectedly ({type(error).__name__}); your case is as it was."


class Jobs:
    changed = Signal()

    def __init__(self, failed: Callable[[str], None], wake: Callable[[], None]) -> None:
        """`wake` is called from any thread, and should have the owner's thread call `deliver`."""
        self.dragging = False
        self.active: dict[str, Job] = {}
        self._failed = failed
        self._wake = wake
        self._lanes: dict[str, ThreadPoolExecutor] = {}
        self._news: SimpleQueue[Callable[[], None]] = SimpleQueue()

    def start(
        self,
        lane: str,
        work: Callable[[Progress], Any],
        done: Callable[[Any], None],
        failed: Callable[[Exception], None] | None = None,
        background: bool = False,
    ) -> None:
        """A failure is told to the surgeon, unless `failed` takes it."""
        self.cancel(lane)
        job = self.active[lane] = Job(lane, done, failed or self.tell, background)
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
            self.deliver()

    def finish_writing(self) -> None:
        for lane in [lane for lane in self.active if lane.startswith(WRITING_LANES)]:
            self.drain(lane)

    def after_the_rest(self) -> Callable[[], None]:
        """A function that waits until the work that is running now, cancelled or not, has ended."""
        marks = [lane.submit(int) for lane in self._lanes.values()]

        def waiting() -> None:
            wait(marks)

        return waiting

    def deliver(self) -> None:
        """Takes in what the jobs have reported."""
        while not self._news.empty():
            self._news.get()()

    def tell(self, error: Exception) -> None:
        self._failed(in_words(error))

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
                self._post(self.changed.emit)

        try:
            progress(0.0, "")
            self._post(partial(self._finish, job, job.done, work(progress)))
        except Cancelled:
            pass
        except Exception as error:
            self._post(partial(self._finish, job, job.failed, error))

    def _post(self, news: Callable[[], None]) -> None:
        self._news.put(news)
        self._wake()

    def _finish(self, job: Job, take: Callable[[Any], None], outcome: Any) -> None:
        if self.active.get(job.lane) is job:
            del self.active[job.lane]
            take(outcome)
            self.changed.emit()
