"""The limits on input, and how a reader's failure becomes one sentence about the file."""

import math
import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from jawplan.errors import FileError, JawplanError, is_out_of_memory

MAX_VOXELS = 1_200_000_000
MAX_TRIANGLES = 20_000_000
MAX_MESH_BYTES = 6 * 10**9
MAX_UNPACKED_BYTES = 8 * 10**9
MAX_FILES = 100_000
MAX_TABLE_BYTES = 20 * 10**6

EXPORT_AGAIN = "copy or export it again"


class Unusable(Exception):
    """Raised inside `reading`, which adds the file's name."""

    def __init__(self, cause: str, remedy: str = EXPORT_AGAIN) -> None:
        super().__init__(cause)
        self.cause, self.remedy = cause, remedy


@contextmanager
def reading(path: Path, kind: str) -> Iterator[None]:
    """Turns every failure into a `FileError`. A library's own message is left out: it may quote a patient's header."""
    try:
        if not path.exists():
            raise Unusable("does not exist", "check its name and that its drive is connected")
        if not path.is_dir() and path.stat().st_size == 0:
            raise Unusable("is empty")
        yield
    except JawplanError:
        raise
    except Unusable as error:
        raise FileError(path, error.cause, error.remedy) from None
    except Exception as error:
        if is_out_of_memory(error):
            raise FileError(path, "does not fit in the free memory", "close other programs and try again") from None
        if isinstance(error, OSError) and error.errno:
            reason = os.strerror(error.errno).lower()
            raise FileError(path, f"could not be read ({reason})", "choose a file that you can open") from None
        raise FileError(path, f"is damaged, cut short or not {kind}", EXPORT_AGAIN) from None


def check_voxels(size: Iterable[int]) -> None:
    if (count := math.prod(int(length) for length in size)) > MAX_VOXELS:
        raise Unusable(
            f"has {count:,} voxels, more than the limit of {MAX_VOXELS:,}",
            "export it with larger voxels or cropped to the head",
        )


def check_triangles(count: int) -> None:
    if count > MAX_TRIANGLES:
        raise Unusable(
            f"has more than the limit of {MAX_TRIANGLES:,} triangles", "simplify it in the program that made it"
        )
