"""NIfTI-1 and NIfTI-2, through NiBabel."""

import gzip
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import IO, cast

import numpy as np
from nibabel.arrayproxy import ArrayProxy
from nibabel.nifti1 import Nifti1Header
from nibabel.nifti2 import Nifti2Header

from jawplan.files.volumes.layout import Layout, check_length, no_orientation, not_one_volume

MM_PER_UNIT = {"meter": 1000.0, "micron": 0.001}
SCANNER_FRAME = 1
SHEARED_COSINE = 1e-3


def read_layout(path: Path) -> Layout:
    with _opened(path) as file:
        start = file.read(Nifti2Header.sizeof_hdr)
    kind = next(kind for kind in (Nifti1Header, Nifti2Header) if kind.may_contain_header(start))
    # NiBabel's own checks would mend a missing voxel size to 1 mm.
    header = kind(start[: kind.sizeof_hdr], check=False)
    if header.get_data_dtype().kind not in "iuf":
        raise not_one_volume()
    header.set_data_offset(max(header.get_data_offset(), kind.single_vox_offset))
    scale = MM_PER_UNIT.get(header.get_xyzt_units()[0], 1.0)
    lps_from_index = np.diag([-1, -1, 1]) @ _ras_from_index(header)[:3] * scale
    return Layout(header.get_data_shape(), lps_from_index, partial(_slices, path, header))


def _opened(path: Path) -> IO[bytes]:
    """By content, since browsers unpack a download and keep its name."""
    with path.open("rb") as file:
        is_packed = file.read(2) == b"\x1f\x8b"
    return cast(IO[bytes], gzip.open(path)) if is_packed else path.open("rb")


def _ras_from_index(header: Nifti1Header) -> np.ndarray:
    """As 3D Slicer chooses, so that its label maps and meshes line up. Only the sform can hold a gantry tilt."""
    if header["sform_code"] > 0:
        sform = header.get_sform()
        axes = sform[:3, :3] / np.linalg.norm(sform[:3, :3], axis=0)
        is_sheared = np.abs(axes.T @ axes - np.eye(3)).max() > SHEARED_COSINE
        if header["sform_code"] == SCANNER_FRAME or header["qform_code"] <= 0 or is_sheared:
            return sform
    if header["qform_code"] <= 0:
        raise no_orientation()
    pixdim = header["pixdim"]
    header["pixdim"] = [-1 if pixdim[0] < 0 else 1, *np.abs(pixdim[1:])]
    return header.get_qform()


def _slices(path: Path, header: Nifti1Header) -> Iterator[np.ndarray]:
    size = header.get_data_shape()
    with _opened(path) as file:
        check_length(path, size, header.get_data_dtype(), isinstance(file, gzip.GzipFile))
        voxels = ArrayProxy(file, header, mmap=False).reshape(size[:3])
        for index in range(size[2]):
            yield voxels[:, :, index].T
        # Reaching the end is what checks a gzip's checksum. A whole slice to spare means that the size is wrong.
        length = size[0] * size[1] * header.get_data_dtype().itemsize
        if len(file.read(length)) == length:
            raise ValueError("more voxels than the header announces")
