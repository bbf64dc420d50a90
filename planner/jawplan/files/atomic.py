"""Writing that leaves either the old file or the whole new one."""

import os
import platform
import re
import secrets
import shutil
import time
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil

from jawplan.errors import FileError

SCRAP = ".saving-"
LONGEST_SAVE_SECONDS = 600


@contextmanager
def replacing(path: Path | str) -> Iterator[Path]:
    """A temporary path with the same extension, which becomes `path` if the block ends without an error."""
    target = Path(os.path.realpath(path))
    temporary = target.parent / f"{_own_prefix()}{os.getpid()}-{secrets.token_hex(4)}{target.suffix}"
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        clear_scraps(target.parent)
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


def clear_scraps(folder: Path) -> None:
    """Removes what killed saves left there. Each holds part of a patient."""
    for scrap in folder.glob(f"{SCRAP}*"):
        with suppress(OSError):
            owner = re.match(rf"{re.escape(_own_prefix())}(\d+)-", scrap.name)
            # Another computer may be saving into a shared folder just now.
            is_old = time.time() - scrap.stat().st_mtime > LONGEST_SAVE_SECONDS
            if is_old or (owner and not psutil.pid_exists(int(owner[1]))):
                scrap.unlink()


def _own_prefix() -> str:
    return f"{SCRAP}{zlib.crc32(platform.node().encode()):x}-"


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
