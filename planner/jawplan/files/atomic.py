"""Writing that leaves either the old file or the whole new one."""

import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from jawplan.errors import FileError


@contextmanager
def replacing(path: Path | str) -> Iterator[Path]:
    """A temporary path with the same extension, which becomes `path` if the block ends without an error."""
    target = Path(os.path.realpath(path))
    temporary = target.parent / f".saving-{secrets.token_hex(6)}{target.suffix}"
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        yield temporary
        with temporary.open("r+b") as file:
            os.fsync(file.fileno())
        with suppress(OSError):
            shutil.copymode(target, temporary)
        temporary.replace(target)
        _sync_folder(target.parent)
    except OSError as error:
        reason = os.strerror(error.errno).lower() if error.errno else "the disk refused it"
        raise FileError(path, f"could not be saved ({reason})", "free some space or choose another place") from error
    finally:
        with suppress(OSError):
            temporary.unlink()


def _sync_folder(folder: Path) -> None:
    """Makes the rename survive a power cut, on the systems that can open a folder."""
    with suppress(OSError):
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


def refuse_overwriting(output: Path, *inputs: Path) -> None:
    for source in inputs:
        if output.exists() and source.exists() and output.samefile(source):
            raise FileError(output, "is the input, and would be lost", "give the output another name")
