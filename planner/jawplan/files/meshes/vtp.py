"""VTK's XML PolyData: ASCII, inline or appended arrays, plain or compressed with zlib or LZMA."""

import base64
import lzma
import re
import zlib
from dataclasses import dataclass
from pathlib import Path
from xml.etree import ElementTree
from xml.etree.ElementTree import Element, SubElement

import numpy as np

from jawplan.files.meshes.contents import Contents, fans, numbers
from jawplan.files.refusals import MAX_MESH_BYTES, Unusable, check_triangles
from jawplan.geometry.surface import Surface

DECOMPRESSORS = {"vtkZLibDataCompressor": zlib.decompressobj, "vtkLZMADataCompressor": lzma.LZMADecompressor}


@dataclass(frozen=True)
class Document:
    root: Element
    appended: memoryview

    def array(self, element: Element | None) -> np.ndarray:
        if element is None:
            raise ValueError("an array is missing")
        kind = element.attrib["type"]
        dtype = self._dtype("UInt8" if kind == "String" else kind)
        if element.get("format") == "ascii":
            return numbers((element.text or "").encode()).astype(dtype)
        if element.get("format") == "binary":
            return np.frombuffer(self._unpacked(_from_base64((element.text or "").encode())), dtype)
        start = int(element.attrib["offset"])
        offsets = [int(other.attrib["offset"]) for other in self.root.iterfind(".//*[@offset]")]
        stored = self.appended[start : min((offset for offset in offsets if offset > start), default=None)]
        is_raw = self.root.find("AppendedData[@encoding='raw']") is not None
        return np.frombuffer(self._unpacked(bytes(stored) if is_raw else _from_base64(bytes(stored))), dtype)

    def _dtype(self, kind: str) -> np.dtype:
        return np.dtype(kind.lower()).newbyteorder(">" if self.root.get("byte_order") == "BigEndian" else "<")

    def _unpacked(self, stored: bytes) -> bytes:
        word = self._dtype(self.root.get("header_type", "UInt32"))
        first = int(np.frombuffer(stored, word, 1)[0])
        if not (compressor := self.root.get("compressor")):
            return stored[word.itemsize : word.itemsize + first]
        if compressor not in DECOMPRESSORS:
            raise Unusable("uses a compression that can't be read", "save it with zlib compression, or as PLY")
        count, block_size, _, *sizes = np.frombuffer(stored, word, 3 + first).tolist()
        if count * block_size > MAX_MESH_BYTES:
            raise ValueError("an array larger than any mesh within the limit")
        blocks, start = [], (3 + count) * word.itemsize
        for size in sizes:
            decompressor = DECOMPRESSORS[compressor]()  # type: ignore[operator]
            blocks.append(decompressor.decompress(stored[start : start + size], block_size + 1))
            if not decompressor.eof:
                raise ValueError("a block of the wrong length")
            start += size
        return b"".join(blocks)


def read(path: Path) -> Contents:
    document = _parse(path.read_bytes())
    pieces = document.root.findall("PolyData/Piece")
    check_triangles(sum(int(piece.get("NumberOfPolys", 0)) for piece in pieces))
    surface = Surface.joined(_read_piece(document, piece) for piece in pieces)
    # 3D Slicer names the frame in a field called SPACE.
    header = b" ".join(
        f"{name}=".encode() + document.array(element).tobytes().rstrip(b"\0")
        for name in ("SPACE", "UNIT")
        for element in document.root.iterfind(f"PolyData/FieldData/*[@Name='{name}']")
    )
    return Contents(surface.vertices, surface.faces, header)


def write(path: Path, surface: Surface, header: str, values: dict[str, np.ndarray]) -> None:
    root = Element("VTKFile", type="PolyData", version="1.0", byte_order="LittleEndian", header_type="UInt64")
    data = SubElement(root, "PolyData")
    fields = SubElement(data, "FieldData")
    for name, text in re.findall(r"(\w+)=(\S+)", header):
        element = SubElement(fields, "Array", type="String", Name=name, NumberOfTuples="1", format="ascii")
        element.text = " ".join(map(str, text.encode() + b"\0"))
    piece = SubElement(data, "Piece", NumberOfPoints=str(len(surface.vertices)), NumberOfPolys=str(len(surface.faces)))
    point_data = SubElement(piece, "PointData")
    for name, array in values.items():
        _add_array(point_data, name, array)
    _add_array(SubElement(piece, "Points"), "Points", surface.vertices)
    polygons = SubElement(piece, "Polys")
    _add_array(polygons, "connectivity", surface.faces.ravel())
    _add_array(polygons, "offsets", 3 * np.arange(1, len(surface.faces) + 1, dtype=np.int32))
    ElementTree.indent(root)
    ElementTree.ElementTree(root).write(path, encoding="utf-8", xml_declaration=True)


def _parse(data: bytes) -> Document:
    """Appended arrays may be raw bytes, which are not XML, so they are cut out first."""
    if not (opening := re.search(rb"(<AppendedData[^>]*>)\s*_", data)):
        return Document(ElementTree.fromstring(data), memoryview(b""))
    end = data.rindex(b"</AppendedData>")
    return Document(ElementTree.fromstring(data[: opening.end(1)] + data[end:]), memoryview(data)[opening.end() : end])


def _from_base64(text: bytes) -> bytes:
    """An array's sizes and its data may be encoded apart, each with its own padding."""
    return b"".join(base64.b64decode(part, validate=True) for part in re.findall(rb"[^=]+=*", b"".join(text.split())))


def _read_piece(document: Document, piece: Element) -> Surface:
    vertices = document.array(piece.find("Points/DataArray")).reshape(int(piece.attrib["NumberOfPoints"]), 3)
    faces = [np.empty((0, 3), np.int64)]
    for kind in ("Polys", "Strips"):
        if count := int(piece.get(f"NumberOf{kind}", 0)):
            corners = document.array(piece.find(f"{kind}/*[@Name='connectivity']"))
            ends = document.array(piece.find(f"{kind}/*[@Name='offsets']")).reshape(count).astype(np.int64)
            if corners.min() < 0 or corners.max() >= len(vertices):
                raise ValueError("a corner that is no vertex")
            faces.append((fans if kind == "Polys" else _strips)(corners, np.diff(ends, prepend=0)))
    return Surface(vertices, np.concatenate(faces))


def _strips(corners: np.ndarray, counts: np.ndarray) -> np.ndarray:
    first, second, third = fans(np.arange(len(corners)), counts).T
    triangles = corners[np.stack([second - 1, second, third], axis=1)]
    return np.where(((second - first) % 2 == 1)[:, None], triangles, triangles[:, ::-1])


def _add_array(parent: Element, name: str, array: np.ndarray) -> None:
    kind = {"u": "UInt", "i": "Int", "f": "Float"}[array.dtype.kind] + str(8 * array.itemsize)
    components = str(array.shape[1] if array.ndim == 2 else 1)
    element = SubElement(parent, "DataArray", type=kind, Name=name, NumberOfComponents=components, format="binary")
    element.text = base64.b64encode(array.nbytes.to_bytes(8, "little") + array.tobytes()).decode()
