"""How long work reports to its caller."""

from collections.abc import Callable

Progress = Callable[[float, str], None]
"""Called with the fraction done and the current activity. It cancels the work by raising `Cancelled`."""


class Cancelled(BaseException):
    """Not an `Exception`, so that code which turns failures into messages lets it through."""


def silent(fraction: float, activity: str) -> None:
    """The default `Progress`."""


def portion(progress: Progress, start: float, end: float) -> Progress:
    """The `Progress` of a step that takes the whole from `start` to `end`."""
    return lambda fraction, activity: progress(start + (end - start) * fraction, activity)
