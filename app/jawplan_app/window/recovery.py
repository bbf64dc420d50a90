"""Copies of unsaved work, each with a note of whose it is."""

import json
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from PySide6.QtCore import QLockFile, QStandardPaths

from jawplan.files.atomic import clear_scraps, replacing


@dataclass(frozen=True)
class AbandonedWork:
    copy: Path
    title: str = ""
    saved_as: str = ""

    @property
    def description(self) -> str:
        names = ", ".join(filter(None, (self.title, Path(self.saved_as).name))) or "a case with no name"
        return f"{names}, last changed {datetime.fromtimestamp(self.copy.stat().st_mtime):%Y-%m-%d at %H:%M}"

    def is_of(self, case: Path | None) -> bool:
        return case is not None and self.saved_as == str(case.resolve())


def recovery_folder() -> Path:
    return (
        Path(QStandardPaths.writableLocation(QStandardPaths.StandardLocation.GenericDataLocation))
        / "jawplan"
        / "recovery"
    )


def lock_for(path: Path) -> QLockFile:
    lock = QLockFile(str(path.with_suffix(".lock")))
    # Only the death of its window makes a lock stale, never its age.
    lock.setStaleLockTime(0)
    return lock


def note_whose(copy: Path, title: str, saved_as: Path | None) -> None:
    with replacing(copy.with_suffix(".json")) as temporary:
        temporary.write_text(json.dumps({"title": title, "saved_as": str(saved_as.resolve()) if saved_as else ""}))


def discard_copy(copy: Path) -> None:
    for path in (copy, copy.with_suffix(".json")):
        path.unlink(missing_ok=True)


def abandoned_work() -> list[AbandonedWork]:
    """What no running window owns, newest first."""
    clear_scraps(recovery_folder())
    abandoned = []
    for copy in sorted(recovery_folder().glob("[!.]*.jawplan"), key=lambda path: -path.stat().st_mtime):
        if (lock := lock_for(copy)).tryLock(0):
            lock.unlock()
            note = {}
            with suppress(OSError, ValueError):
                note = json.loads(copy.with_suffix(".json").read_bytes())
            abandoned.append(AbandonedWork(copy, **note))
    return abandoned
