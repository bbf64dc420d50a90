"""VTK's legacy PolyData, which 3D Slicer saves by default. VTK's own reader crashes on a damaged one."""

import re
from pathlib import Path

import numpy as np

from jawplan.files.meshes.contents import Contents, fans, numbers, strips
from jawplan.geometry.surface import Surface

TYPES = {b"float": ">f4", b"double": ">f8", b"int": ">i4", b"vtktypeint32": ">i4", b"vtktypeint64": ">i8"}
SECTION = re.compile(rb"(POINTS|POLYGONS|TRIANGLE_STRIPS) +(\d+) +(\w+) *\r?\n|\n(?:POINT|CELL)_DATA ")
CELL_ARRAY = re.compile(rb"(?:OFFSETS|CONNECTIVITY) +(\w+) *\r?\n")
END_OF_NUMBERS = re.compile(rb"\n[A-Z]|\Z")


class _Reader:
    def __init__(self, data: bytes, is_text: bool) -> None:
        self._data, self._is_text, self._offset = data, is_text, 0

    def next(self, pattern: re.Pattern[bytes]) -> tuple[bytes, ...]:
        match = pattern.search(self._data, self._offset)
        self._offset = match.end() if match else len(self._data)
        return tuple(filter(None, match.groups())) if match else ()

    def array(self, count: int, kind: bytes) -> np.ndarray:
        dtype, start = np.dtype(TYPES[kind]), self._offset
        if self._is_text:
            self._offset = next(END_OF_NUMBERS.finditer(self._data, start - 1)).start()
            return numbers(self._data[start : self._offset], np.dtype(dtype.name).type).reshape(count)
        self._offset += count * dtype.itemsize
        if self._data[self._offset : self._offset + 1] not in (b"\n", b"\r"):
            raise ValueError("an array does not end where it should")
        return np.frombuffer(self._data, dtype, count, start).astype(dtype.name)

    def cells(self, cells: int, size: int, has_offsets: bool) -> tuple[np.ndarray, np.ndarray]:
        """All their corners in a row, and how many each takes."""
        if has_offsets:
            counts = np.diff(self.array(cells, *self.next(CELL_ARRAY)))
            return self.array(size, *self.next(CELL_ARRAY)), counts
        values, starts = self.array(size, b"int"), np.arange(cells) * 4
        if size != 4 * cells or (values[starts] != 3).any():
            for cell in range(1, cells):
                starts[cell] = starts[cell - 1] + values[starts[cell - 1]] + 1
        return np.delete(values, starts), values[starts]


def read(path: Path) -> Contents:
    signature, header, encoding, body = path.read_bytes().split(b"\n", 3)
    version = int(re.findall(rb"vtk DataFile Version (\d+)", signature)[0])
    reader = _Reader(body, encoding.strip().upper() == b"ASCII")
    vertices, faces = np.empty((0, 3)), [np.empty((0, 3), np.int64)]
    while section := reader.next(SECTION):
        name, count, detail = section
        if name == b"POINTS":
            vertices = reader.array(3 * int(count), detail).reshape(-1, 3)
        elif int(detail):
            split = fans if name == b"POLYGONS" else strips
            faces.append(split(*reader.cells(int(count), int(detail), has_offsets=version >= 5)))
    return Contents(vertices, np.concatenate(faces), header)


def write(path: Path, surface: Surface, header: str, values: dict[str, np.ndarray]) -> None:
    polygons = np.c_[np.full(len(surface.faces), 3), surface.faces].astype(">i4")
    with path.open("wb") as file:
        file.write(f"# vtk DataFile Version 4.2\n{header}\nBINARY\nDATASET POLYDATA\n".encode())
        file.write(f"POINTS {len(surface.vertices)} float\n".encode() + surface.vertices.astype(">f4").tobytes())
        file.write(f"\nPOLYGONS {len(polygons)} {polygons.size}\n".encode() + polygons.tobytes() + b"\n")
