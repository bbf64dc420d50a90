"""The one cache of slow values. Each is worked out off the window's thread, and never given for another key."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

from jawplan.progress import Progress
from jawplan_app.state.jobs import Jobs, in_words


@dataclass
class _Entry:
    key: tuple
    value: Any = None
    last: Any = None
    """The newest value, whatever its key."""
    problem: str = ""


class KeyedCache:
    """One value for each name, which is also its job's lane."""

    def __init__(self, jobs: Jobs, changed: Callable[[], None], tell: Callable[[str], None]) -> None:
        self._jobs = jobs
        self._changed = changed
        self._tell = tell
        self._entries: dict[str, _Entry] = {}
        self._told: set[str] = set()

    def get[Value](
        self,
        name: str,
        key: tuple,
        work: Callable[[Progress], Value],
        background: bool = True,
        rescue: Callable[[Exception], bool] | None = None,
    ) -> Value | None:
        """The first call with a key starts the work, once any drag has ended, and gives nothing.

        A failure is told once, unless `rescue` deals with it and says so.
        """
        entry = self._entries.get(name)
        if entry is not None and entry.key == key:
            return entry.value
        if not self._jobs.dragging:
            entry = self._entries[name] = _Entry(key, last=self.last(name))
            self._jobs.start(name, work, partial(self._keep, entry), partial(self._fail, entry, rescue), background)
        return None

    def peek(self, name: str, key: tuple) -> Any:
        """As `get`, but it starts nothing."""
        entry = self._entries.get(name)
        return entry.value if entry is not None and entry.key == key else None

    def put[Value](self, name: str, key: tuple, value: Value) -> Value:
        self._entries[name] = _Entry(key, value, value)
        return value

    def last(self, name: str) -> Any:
        return self._entries[name].last if name in self._entries else None

    def is_working(self, *names: str) -> bool:
        return not self._jobs.active.keys().isdisjoint(names)

    def problem(self, name: str) -> str:
        return self._entries[name].problem if name in self._entries else ""

    def retry(self) -> None:
        """What was cancelled or failed starts again when it is next asked for."""
        for name, entry in self._entries.items():
            if entry.value is None and name not in self._jobs.active:
                entry.key = ()

    def abandon(self, name: str, key: tuple) -> None:
        """Stops work for any other key."""
        if name in self._jobs.active and self._entries[name].key != key:
            self.forget(name)

    def forget(self, *names: str) -> None:
        self._jobs.cancel(*names)
        for name in names:
            self._entries.pop(name, None)

    def clear(self) -> None:
        self.forget(*self._entries)
        self._told.clear()

    def _keep(self, entry: _Entry, value: Any) -> None:
        entry.value = entry.last = value
        self._changed()

    def _fail(self, entry: _Entry, rescue: Callable[[Exception], bool] | None, error: Exception) -> None:
        if rescue is not None and rescue(error):
            return
        entry.last, entry.problem = None, in_words(error)
        if entry.problem not in self._told:
            self._told.add(entry.problem)
            self._tell(entry.problem)
        self._changed()
