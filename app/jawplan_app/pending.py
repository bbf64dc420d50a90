"""Slow values that follow the case. Each is worked out off the window's thread, and never given for another key."""

from collections.abc import Callable
from typing import Any, Generic, TypeVar

from jawplan.progress import Progress
from jawplan_app.jobs import Jobs

Value = TypeVar("Value")


class Pending(Generic[Value]):
    def __init__(self, jobs: Jobs, lane: str, changed: Callable[[], None], background: bool = True) -> None:
        self._jobs, self._lane, self._changed, self._background = jobs, lane, changed, background
        self.forget()

    def forget(self) -> None:
        self._jobs.cancel(self._lane)
        self._key: Any = None
        self._value: Value | None = None
        self.last: Value | None = None
        """The newest value, whatever its key."""
        self.problem = ""

    def get(self, key: tuple, work: Callable[[Progress], Value]) -> Value | None:
        """The first call with a key starts the work, once any drag has ended, and gives nothing."""
        if key == self._key:
            return self._value
        if not self._jobs.dragging:
            self._key, self._value, self.problem = key, None, ""
            self._jobs.start(self._lane, work, self._keep, self._fail, self._background)
        return None

    def _keep(self, value: Value) -> None:
        self._value = self.last = value
        self._changed()

    def _fail(self, problem: str) -> None:
        self.last, self.problem = None, problem
        self._changed()
