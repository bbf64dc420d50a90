"""The files that a path stands for. A zip is read where it is: nothing with a patient's name is unpacked to disk."""

import os
import zipfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from itertools import islice
from pathlib import Path
from typing import IO

from jawplan.files.refusals import MAX_FILES, MAX_UNPACKED_BYTES, Unusable

ONLY_THE_SCAN = "put the one scan in a folder of its own and open that"


@dataclass(frozen=True)
class Source:
    files: dict[str, Callable[[], IO[bytes]]]
    """How to open each file, by its name within the source."""
    chosen: str | None = None
    """The name of the one file that was asked for, if it was not a whole folder or zip."""


def looks_like_dicom(start: bytes) -> bool:
    """From a file's first 132 bytes. Old scanners leave out the preamble and begin with group 2 or 8."""
    return start[128:132] == b"DICM" or (start[:2] in (b"\x02\x00", b"\x08\x00") and start[3:4] == b"\0")


@contextmanager
def opened(path: Path) -> Iterator[Source]:
    if path.is_dir() or path.name.upper() == "DICOMDIR":
        # A DICOMDIR's own list is often stale, or in another letter case than the copied files.
        folder = path if path.is_dir() else path.parent
        yield _on_disk(folder, (Path(parent, name) for parent, _, names in os.walk(folder) for name in names))
        return
    with path.open("rb") as file:
        start = file.read(132)
    if looks_like_dicom(start):
        yield Source(_on_disk(path.parent, path.parent.iterdir()).files, path.name)
    elif start.startswith(b"PK") or path.suffix.lower() == ".zip":
        with zipfile.ZipFile(path) as archive:
            yield _in_zip(archive)
    else:
        raise Unusable("is not a scan", "open a DICOM folder, zip or file, or a NIfTI, NRRD or MHA file")


def _on_disk(folder: Path, paths: Iterator[Path]) -> Source:
    found = sorted(islice(paths, MAX_FILES + 1))
    _check_count(len(found))
    return Source({str(path.relative_to(folder)): partial(_open, path) for path in found if path.is_file()})


def _open(path: Path) -> IO[bytes]:
    return path.open("rb")


def _in_zip(archive: zipfile.ZipFile) -> Source:
    members = sorted((member for member in archive.infolist() if not member.is_dir()), key=lambda m: m.filename)
    _check_count(len(members))
    if (size := sum(member.file_size for member in members)) > MAX_UNPACKED_BYTES:
        raise Unusable(
            f"unpacks to {size / 1e9:,.1f} GB, more than the limit of {MAX_UNPACKED_BYTES / 1e9:g} GB", ONLY_THE_SCAN
        )
    if any(member.flag_bits & 1 for member in members):
        raise Unusable("is protected by a password", "unzip it and open the folder")
    readable = (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED, zipfile.ZIP_BZIP2, zipfile.ZIP_LZMA)
    if any(member.compress_type not in readable for member in members):
        raise Unusable("is packed in a way that can't be read here", "unzip it and open the folder")
    return Source({member.filename: partial(archive.open, member) for member in members})


def _check_count(count: int) -> None:
    if count > MAX_FILES:
        raise Unusable(f"comes with more than the limit of {MAX_FILES:,} files", ONLY_THE_SCAN)
