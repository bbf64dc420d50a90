"""What every volume header is parsed into."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from jawplan.files.refusals import Unusable

BEST_DEFLATE_RATIO = 1032
FROM_DICOM = "export it again from the original scan, or open the DICOM"


@dataclass(frozen=True, eq=False)
class Layout:
    size: tuple[int, ...]
    """The fastest axis first."""
    lps_from_index: np.ndarray
    """(3, 4), in millimetres: a step along each axis, and the first voxel's centre."""
    slices: Callable[[], Iterator[np.ndarray]]
    """Reads the voxels, as (rows, columns) arrays. It is called only once the header has passed."""


def check_length(file: Path, size: tuple[int, ...], dtype: np.dtype, is_compressed: bool) -> None:
    """Refuses at once a file that can't hold the voxels that it announces."""
    if math.prod(size) * dtype.itemsize > file.stat().st_size * (BEST_DEFLATE_RATIO if is_compressed else 1):
        raise Unusable("is cut short: some of its voxels are missing")


def not_one_volume() -> Unusable:
    return Unusable("is not a single 3D volume of grey values or labels", "export the CT or one label map alone")


def no_orientation() -> Unusable:
    return Unusable("does not record its orientation, so left and right can't be told", FROM_DICOM)


def no_spacing() -> Unusable:
    return Unusable("does not record its voxel size, so its scale is unknown", FROM_DICOM)


def detached(header: Path, name: str) -> Path:
    """The file that holds the voxels, for a header that stands alone."""
    file = header.parent / name
    if not file.is_file():
        raise Unusable(f"keeps its voxels in {file.name}, which is missing", "copy the two files together")
    return file
