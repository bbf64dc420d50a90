"""Undo and redo over immutable values."""

from collections.abc import Callable

MOST_STEPS = 500


class History[State]:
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

    @property
    def so_far(self) -> list[State]:
        """From the oldest state to the present one."""
        return [*self._past, self.present]

    def rewrite(self, change: Callable[[State], State], alike: Callable[[State, State], bool]) -> None:
        """Changes every state. A step that then changes nothing is dropped."""
        states = [*self._past, self.present, *reversed(self._future)]
        kept: list[State] = []
        for index, state in enumerate(map(change, states)):
            if not (kept and alike(state, kept[-1])):
                kept.append(state)
            if index == len(self._past):
                present = len(kept) - 1
        self._past, self.present, self._future = kept[:present], kept[present], kept[:present:-1]
