"""MetaImage (.mha, .mhd), whose coordinates are always LPS."""

import io
import zlib
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np

from jawplan.files.volumes.layout import Layout, check_length, detached, no_orientation, no_spacing, not_one_volume

TYPES = {
    "MET_CHAR": "i1",
    "MET_UCHAR": "u1",
    "MET_SHORT": "i2",
    "MET_USHORT": "u2",
    "MET_INT": "i4",
    "MET_UINT": "u4",
    "MET_LONG": "i4",
    "MET_ULONG": "u4",
    "MET_LONG_LONG": "i8",
    "MET_ULONG_LONG": "u8",
    "MET_FLOAT": "f4",
    "MET_DOUBLE": "f8",
}


def read_layout(path: Path) -> Layout:
    fields: dict[str, str] = {}
    with path.open("rb") as file:
        while "ElementDataFile" not in fields:
            if not (line := file.readline().decode(errors="replace")).isspace():
                name, value = line.split("=", 1)
                fields[name.strip()] = value.strip()
        header_length = file.tell()

    def vector(*synonyms: str, default: np.ndarray) -> np.ndarray:
        return next((np.array(fields[name].split(), float) for name in synonyms if name in fields), default)

    def is_true(*synonyms: str) -> bool:
        return any(fields.get(name, "").lower() in ("true", "1") for name in synonyms)

    size = tuple(map(int, fields["DimSize"].split()))
    if len(size) < 3 or int(fields.get("ElementNumberOfChannels", 1)) != 1:
        raise not_one_volume()
    if not (spacing := vector("ElementSpacing", "ElementSize", default=np.empty(0))).size:
        raise no_spacing()
    if not (directions := vector("TransformMatrix", "Rotation", "Orientation", default=np.empty(0))).size:
        raise no_orientation()
    axes = directions.reshape(len(size), -1).T
    origin = vector("Offset", "Origin", "Position", default=np.zeros(3))
    is_local = fields["ElementDataFile"].upper() == "LOCAL"
    order = ">" if is_true("BinaryDataByteOrderMSB", "ElementByteOrderMSB") else "<"
    voxels = path if is_local else detached(path, fields["ElementDataFile"])
    start = int(fields.get("HeaderSize", 0)) or (header_length if is_local else 0)
    dtype = np.dtype(order + TYPES[fields["ElementType"]])
    lps_from_index = np.column_stack([(axes * spacing)[:3, :3], origin[:3]])
    return Layout(size, lps_from_index, partial(_slices, voxels, start, size, dtype, is_true("CompressedData")))


def _slices(path: Path, start: int, size: tuple[int, ...], dtype: np.dtype, compressed: bool) -> Iterator[np.ndarray]:
    """A negative `start` means that the voxels end the file."""
    check_length(path, size, dtype, compressed)
    columns, rows, count = size[:3]
    length = columns * rows * dtype.itemsize
    with path.open("rb") as file:
        file.seek(start if start >= 0 else path.stat().st_size - count * length)
        stream = io.BytesIO(_inflated(file.read(), count * length)) if compressed else file
        for _ in range(count):
            yield np.frombuffer(stream.read(length), dtype).reshape(rows, columns)
        if len(stream.read(length)) == length:
            raise ValueError("more voxels than the header announces")


def _inflated(packed: bytes, length: int) -> bytes:
    inflater = zlib.decompressobj(zlib.MAX_WBITS | 32)
    voxels = inflater.decompress(packed, length + 1)
    if not inflater.eof:
        raise ValueError("the compressed voxels don't end where they should")
    return voxels
