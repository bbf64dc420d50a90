"""Undo and redo over immutable values."""

from typing import Generic, TypeVar

State = TypeVar("State")
MOST_STEPS = 500


class History(Generic[State]):
    def __init__(self, start: State) -> None:
        self._past: list[State] = []
        self._future: list[State] = []
        self.present = start

    @property
    def can_undo(self) -> bool:
        return bool(self._past)

    @property
    def can_redo(self) -> bool:
        return bool(self._future)

    def record(self, state: State) -> None:
        self._past, self._future = [*self._past, self.present][-MOST_STEPS:], []
        self.present = state

    def undo(self) -> None:
        if self._past:
            self._future.append(self.present)
            self.present = self._past.pop()

    def redo(self) -> None:
        if self._future:
            self._past.append(self.present)
            self.present = self._future.pop()

    def retract(self) -> None:
        """Undoes a step that turned out impossible, so that it can't be redone."""
        self.undo()
        self._future = []
