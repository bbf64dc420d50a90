"""PLY, ASCII and binary of either byte order."""

import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import BinaryIO, NamedTuple

import numpy as np

from jawplan.files.meshes.contents import Contents, fans, numbers
from jawplan.files.refusals import check_triangles
from jawplan.geometry.surface import Surface

TYPES = {"char": "i1", "uchar": "u1", "short": "i2", "ushort": "u2", "int": "i4", "uint": "u4"}
BYTE_ORDERS = {"ascii": None, "binary_little_endian": "<", "binary_big_endian": ">"}


class Property(NamedTuple):
    name: str
    dtype: np.dtype
    length_dtype: np.dtype | None
    """Set for a list."""


@dataclass
class Element:
    name: str
    count: int
    properties: list[Property] = field(default_factory=list)


Columns = dict[str, np.ndarray]
"""Each property's values in a row; a list's lengths are under its name followed by " length"."""


def read(path: Path) -> Contents:
    header, tables = _read_tables(path)
    vertices = np.stack([tables["vertex"][axis] for axis in "xyz"], axis=1)
    if not (polygons := tables.get("face")):
        return Contents(vertices, np.empty((0, 3), np.int32), header)
    return Contents(vertices, _triangles(polygons), header)


def read_texture(path: Path) -> tuple[np.ndarray, np.ndarray, np.ndarray, list[str]] | None:
    """As MeshLab keeps one: each triangle's corners, their places in the picture, its picture, and the pictures."""
    header, tables = _read_tables(path)
    names, polygons = re.findall(r"TextureFile\s+(.*\S)", header.decode(errors="replace")), tables["face"]
    if not names or "texcoord" not in polygons:
        return None
    counts = polygons["texcoord length"].astype(np.int64) // 2
    places = polygons["texcoord"].reshape(-1, 2)[fans(np.arange(counts.sum()), counts).ravel()]
    corners = np.stack([tables["vertex"][axis] for axis in "xyz"], axis=1)[_triangles(polygons).ravel()]
    return corners, places, polygons.get("texnumber", np.zeros(len(counts))).repeat(counts - 2), names


def _triangles(polygons: Columns) -> np.ndarray:
    name = "vertex_indices" if "vertex_indices" in polygons else "vertex_index"
    return fans(polygons[name].astype(np.int64), polygons[f"{name} length"])


def _read_tables(path: Path) -> tuple[bytes, dict[str, Columns]]:
    with path.open("rb") as file:
        header, is_text, elements = _read_header(file)
        check_triangles(sum(element.count for element in elements if element.name == "face"))
        body = file.read()
    if is_text:
        # It becomes a run of doubles, so that one parser serves both encodings. Windows spells NaN its own way.
        body = numbers(body.rstrip(b"\0").replace(b"nan(ind)", b"nan")).tobytes()
    tables, offset = {}, 0
    for element in elements:
        tables[element.name], offset = _read_element(element, body, offset)
    if body[offset:].strip(b"" if is_text else b"\0 \t\r\n"):
        raise ValueError("more data than the header announces")
    return header, tables


def write(path: Path, surface: Surface, header: str, values: dict[str, np.ndarray]) -> None:
    columns = dict(zip("xyz", surface.vertices.T, strict=True))
    for name, array in values.items():
        if array.ndim == 1:
            columns[name] = array
        else:
            names = ("red", "green", "blue") if name == "colour" else [f"{name}_{i}" for i in range(array.shape[1])]
            columns.update(zip(names, array.T, strict=True))
    kinds = {name: {"u": "uchar", "i": "int", "f": "float"}[column.dtype.kind] for name, column in columns.items()}
    vertices = np.empty(len(surface.vertices), [(name, _dtype(kind, "<")) for name, kind in kinds.items()])
    for name, column in columns.items():
        vertices[name] = column
    faces = np.empty(len(surface.faces), [("length", "u1"), ("corners", "<i4", 3)])
    faces["length"], faces["corners"] = 3, surface.faces
    lines = ["ply", "format binary_little_endian 1.0", f"comment {header}", f"element vertex {len(vertices)}"]
    lines += [f"property {kind} {name}" for name, kind in kinds.items()]
    lines += [f"element face {len(faces)}", "property list uchar int vertex_indices", "end_header\n"]
    path.write_bytes("\n".join(lines).encode() + vertices.tobytes() + faces.tobytes())


def _dtype(name: str, byte_order: str | None) -> np.dtype:
    if byte_order is None:
        return np.dtype(np.float64)
    return np.dtype("f4" if name == "float" else TYPES.get(name, name)).newbyteorder(byte_order)


def _read_header(file: BinaryIO) -> tuple[bytes, bool, list[Element]]:
    if file.readline(16).strip().lower() != b"ply":
        raise ValueError("no PLY signature")
    comments, byte_order = b"", None
    elements: list[Element] = []
    for line in file:
        match line.decode("latin-1").split():
            case ["format", encoding, _]:
                byte_order = BYTE_ORDERS[encoding]
            case ["element", name, count] if count.isdigit():
                elements.append(Element(name, int(count)))
            case ["property", "list", length, kind, name]:
                elements[-1].properties.append(Property(name, _dtype(kind, byte_order), _dtype(length, byte_order)))
            case ["property", kind, name]:
                elements[-1].properties.append(Property(name, _dtype(kind, byte_order), None))
            case ["end_header"]:
                return comments, byte_order is None, elements
            case _:
                comments += line
    raise ValueError("the header never ends")


def _read_element(element: Element, body: bytes, offset: int) -> tuple[Columns, int]:
    """Reads runs of records whose lists have the same lengths: for a mesh of triangles, all at once."""
    runs: list[np.ndarray] = []
    remaining = window = element.count if element.properties else 0
    while remaining:
        layout = _record_layout(element, body, offset)
        run = np.frombuffer(body, layout, min(remaining, window, (len(body) - offset) // layout.itemsize), offset)
        alike = np.ones(len(run), bool)
        for name in (f"{entry.name} length" for entry in element.properties if entry.length_dtype):
            alike &= run[name] == run[name][0]
        length = len(run) if alike.all() else int(alike.argmin())
        if length == 0:
            raise ValueError("less data than the header announces")
        runs.append(run[:length])
        offset, remaining, window = offset + length * layout.itemsize, remaining - length, 2 * length
    names = runs[0].dtype.names or () if runs else ()
    return {name: np.concatenate([run[name].ravel() for run in runs]) for name in names}, offset


def _record_layout(element: Element, body: bytes, offset: int) -> np.dtype:
    fields: list[tuple] = []
    for name, dtype, length_dtype in element.properties:
        length = 1
        if length_dtype:
            length = int(np.frombuffer(body, length_dtype, 1, offset)[0])
            if length == 0 and name.startswith("vertex_ind"):
                raise ValueError("a face without corners")
            fields.append((f"{name} length", length_dtype))
            offset += length_dtype.itemsize
        fields.append((name, dtype, (length,) if length_dtype else ()))
        offset += length * dtype.itemsize
    return np.dtype(fields)
