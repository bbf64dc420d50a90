"""NRRD, with its voxels attached or beside it, raw or gzipped."""

import re
from pathlib import Path

import numpy as np

from jawplan.files.refusals import Unusable
from jawplan.files.volumes.layout import Layout, detached, no_orientation, not_one_volume

TYPE_NAMES = {
    "i1": ("signed char", "int8"),
    "u1": ("uchar", "unsigned char", "uint8"),
    "i2": ("short", "short int", "signed short", "signed short int", "int16"),
    "u2": ("ushort", "unsigned short", "unsigned short int", "uint16"),
    "i4": ("int", "signed int", "int32"),
    "u4": ("uint", "unsigned int", "uint32"),
    "i8": ("longlong", "long long", "long long int", "signed long long", "signed long long int", "int64"),
    "u8": ("ulonglong", "unsigned long long", "unsigned long long int", "uint64"),
    "f4": ("float",),
    "f8": ("double",),
}
TYPES = {name: code for code, names in TYPE_NAMES.items() for name in names}
LPS_SIGNS = {"lps": (1, 1, 1), "ras": (-1, -1, 1), "las": (1, -1, 1)}
MM_PER_UNIT = {"mm": 1.0, "": 1.0, "cm": 10.0, "m": 1000.0, "um": 0.001, "microns": 0.001}


def read_layout(path: Path) -> Layout:
    fields, header_length = _read_fields(path)
    encoding, skip = fields["encoding"].lower(), int(fields.get("byteskip", 0))
    if encoding not in ("raw", "gzip", "gz") or int(fields.get("lineskip", 0)):
        raise Unusable("uses an NRRD encoding that can't be read", "save it raw or with gzip compression")
    # A list of layers or colours is an axis with no direction. With one entry it changes nothing.
    directions = re.findall(r"\([^)]*\)|none", fields.get("spacedirections", ""))
    lps_from_index = _lps_from_index(fields, [each for each in directions if each != "none"])
    axes = list(zip(map(int, fields["sizes"].split()), directions, strict=True))
    if any(length > 1 for length, direction in axes if direction == "none"):
        raise not_one_volume()
    start = 0 if "datafile" in fields else header_length
    order = ">" if fields.get("endian", "").lower() == "big" else "<"
    return Layout(
        size=tuple(length for length, direction in axes if direction != "none"),
        dtype=np.dtype(order + TYPES[fields["type"].lower().removesuffix("_t")]),
        lps_from_index=lps_from_index,
        file=detached(path, fields["datafile"]) if "datafile" in fields else path,
        start=start if encoding != "raw" else -1 if skip < 0 else start + skip,
        compression=None if encoding == "raw" else "gzip",
        skip=0 if encoding == "raw" else skip,
    )


def _read_fields(path: Path) -> tuple[dict[str, str], int]:
    fields = {}
    with path.open("rb") as file:
        if not file.readline(16).startswith(b"NRRD"):
            raise ValueError("no NRRD signature")
        while line := file.readline().decode(errors="replace").strip():
            name, _, value = line.partition(": ")
            fields[name.lower().replace(" ", "")] = value.strip()
        return fields, file.tell()


def _lps_from_index(fields: dict[str, str], directions: list[str]) -> np.ndarray:
    words = fields.get("space", "").lower().removesuffix("-time").split("-")
    space = "".join(word[0] for word in words) if len(words) == 3 else words[0]
    if space not in LPS_SIGNS or not directions:
        raise no_orientation()
    if len(directions) != 3:
        raise not_one_volume()
    columns = [vector.strip("()").split(",") for vector in (*directions, fields.get("spaceorigin", "(0,0,0)"))]
    scales = [MM_PER_UNIT[unit] for unit in re.findall(r'"([^"]*)"', fields.get("spaceunits", ""))] or 1.0
    return (np.array(columns, float) * LPS_SIGNS[space] * scales).T
