"""Opening the window from a command, and showing progress without one."""

import os
import sys
from pathlib import Path

from jawplan.errors import FileError, JawplanError


def has_display() -> bool:
    return sys.platform != "linux" or any(os.environ.get(name) for name in ("DISPLAY", "WAYLAND_DISPLAY"))


def open_window(path: Path | None = None, demo: bool = False) -> int:
    if path is not None and not path.exists():
        raise FileError(path, "is neither a file nor a command", "check its name, or see jawplan --help")
    if not has_display():
        raise JawplanError("There is no display to open the window on; use jawplan import and jawplan predict instead.")
    from jawplan_app.window.launch import run_window

    return run_window(path, demo)


class ProgressLines:
    """A `Progress` that prints each new activity."""

    def __init__(self) -> None:
        self._activity = ""

    def __call__(self, fraction: float, activity: str) -> None:
        if activity != self._activity:
            self._activity = activity
            print(f"{fraction:4.0%}  {activity}", flush=True)
