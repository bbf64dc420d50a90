"""What every volume header is parsed into."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import numpy as np

from jawplan.files.refusals import Unusable

FROM_DICOM = "export it again from the original scan, or open the DICOM"


@dataclass(frozen=True, eq=False)
class Layout:
    size: tuple[int, ...]
    """The fastest axis first."""
    dtype: np.dtype
    lps_from_index: np.ndarray
    """(3, 4), in millimetres: a step along each axis, and the first voxel's centre."""
    file: Path
    start: int
    """Where in `file` the voxels, or the compressed stream that holds them, begin. Negative if they end it."""
    compression: Literal["gzip", "zlib"] | None
    skip: int = 0
    """Bytes before the voxels in a compressed stream."""
    slope: float = 1.0
    intercept: float = 0.0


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
