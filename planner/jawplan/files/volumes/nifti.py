"""NIfTI-1 and NIfTI-2, after nifti1.h and nifti2.h."""

import gzip
from pathlib import Path

import numpy as np

from jawplan.files.volumes.layout import Layout, no_orientation, not_one_volume

FIELDS = {
    348: {
        "dim": ("8i2", 40),
        "datatype": ("i2", 70),
        "pixdim": ("8f4", 76),
        "vox_offset": ("f4", 108),
        "scl": ("2f4", 112),
        "xyzt_units": ("u1", 123),
        "qform_code": ("i2", 252),
        "sform_code": ("i2", 254),
        "quatern": ("3f4", 256),
        "qoffset": ("3f4", 268),
        "srow": ("12f4", 280),
    },
    540: {
        "datatype": ("i2", 12),
        "dim": ("8i8", 16),
        "pixdim": ("8f8", 104),
        "vox_offset": ("i8", 168),
        "scl": ("2f8", 176),
        "qform_code": ("i4", 344),
        "sform_code": ("i4", 348),
        "quatern": ("3f8", 352),
        "qoffset": ("3f8", 376),
        "srow": ("12f8", 400),
        "xyzt_units": ("i4", 500),
    },
}
"""Each field's type and offset, by the header's length."""
TYPES = {2: "u1", 4: "i2", 8: "i4", 16: "f4", 64: "f8", 256: "i1", 512: "u2", 768: "u4", 1024: "i8", 1280: "u8"}
MM_PER_UNIT = {1: 1000.0, 3: 0.001}


def read_layout(path: Path) -> Layout:
    with path.open("rb") as file:
        is_packed = file.read(2) == b"\x1f\x8b"
    with gzip.open(path) if is_packed else path.open("rb") as file:
        start = file.read(max(FIELDS))
    order = "<" if int.from_bytes(start[:4], "little") in FIELDS else ">"
    length = int(np.frombuffer(start, f"{order}i4", 1)[0])
    header = np.frombuffer(start, np.dtype(FIELDS[length]).newbyteorder(order), 1)[0]  # type: ignore[call-overload]
    if int(header["datatype"]) not in TYPES:
        raise not_one_volume()
    slope, intercept = header["scl"].tolist()
    is_scaled = np.isfinite([slope, intercept]).all() and slope != 0
    offset = max(int(header["vox_offset"]), length + 4)
    return Layout(
        size=tuple(header["dim"][1 : 1 + header["dim"][0]].tolist()),
        dtype=np.dtype(order + TYPES[int(header["datatype"])]),
        lps_from_index=np.diag([-1, -1, 1]) @ _ras_from_index(header) * MM_PER_UNIT.get(header["xyzt_units"] & 7, 1),
        file=path,
        start=0 if is_packed else offset,
        compression="gzip" if is_packed else None,
        skip=offset if is_packed else 0,
        slope=slope if is_scaled else 1.0,
        intercept=intercept if is_scaled else 0.0,
    )


def _ras_from_index(header: np.void) -> np.ndarray:
    """The sform comes first, because only it can hold a gantry tilt."""
    if header["sform_code"] > 0:
        return header["srow"].reshape(3, 4)
    if header["qform_code"] <= 0:
        raise no_orientation()
    vector = header["quatern"].astype(float)
    remainder = 1 - vector @ vector
    # Single precision leaves a remainder near a half turn, which the square root would magnify.
    real, vector = (np.sqrt(remainder), vector) if remainder > 1e-7 else (0.0, vector / np.linalg.norm(vector))
    cross = np.cross(np.eye(3), vector)
    rotation = np.eye(3) + 2 * real * cross + 2 * cross @ cross
    handedness, *spacing = header["pixdim"][:4]
    return np.column_stack([rotation * np.abs(spacing) * [1, 1, -1 if handedness < 0 else 1], header["qoffset"]])
