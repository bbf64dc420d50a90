"""STL, binary and ASCII."""

import re
from pathlib import Path
from typing import BinaryIO

import numpy as np

from jawplan.files.meshes.contents import TEXT_BLOCK_BYTES, Contents, numbers
from jawplan.files.refusals import Unusable, check_triangles
from jawplan.geometry.surface import Surface
from jawplan.geometry.transforms import unit

HEADER_BYTES = 80
FACET = np.dtype([("normal", "<f4", 3), ("corners", "<f4", (3, 3)), ("attributes", "<u2")])


def read(path: Path) -> Contents:
    with path.open("rb") as file:
        start = file.read(1024)
        file.seek(0)
        # Binary files may begin with "solid" too, but their triangle count or attributes hold zero bytes.
        is_text = b"\0" not in start and b"solid" in start[:HEADER_BYTES].lower()
        corners, header = _read_text(file) if is_text else _read_binary(file, path.stat().st_size)
    return Contents(corners, np.arange(len(corners), dtype=np.int32).reshape(-1, 3), header)


def write(path: Path, surface: Surface, header: str, values: dict[str, np.ndarray]) -> None:
    facets = np.zeros(len(surface.faces), FACET)
    facets["normal"] = unit(surface.face_vectors)
    facets["corners"] = surface.vertices.astype(np.float32)[surface.faces]
    with path.open("wb") as file:
        file.write(header.encode().ljust(HEADER_BYTES) + len(facets).to_bytes(4, "little"))
        file.write(facets.data)


def _read_binary(file: BinaryIO, size: int) -> tuple[np.ndarray, bytes]:
    header, declared = file.read(HEADER_BYTES), int.from_bytes(file.read(4), "little")
    present = (size - file.tell()) // FACET.itemsize
    check_triangles(present)
    # Programs that write as they go leave the count at zero.
    if declared != present and (declared or (size - file.tell()) % FACET.itemsize):
        raise Unusable(f"is cut short or not an STL file: it announces {declared:,} triangles and holds {present:,}")
    facets = np.fromfile(file, FACET, present)
    if present > 10 and not facets["corners"][-10:].any():
        raise Unusable("ends in blank data, as an interrupted copy does")
    return facets["corners"].reshape(-1, 3), header


def _read_text(file: BinaryIO) -> tuple[np.ndarray, bytes]:
    header, blocks, facets, ending = file.readline(), [], 0, b""
    while block := (file.read(TEXT_BLOCK_BYTES) + file.readline()).lower():
        facets += block.count(b"endfacet")
        check_triangles(facets)
        blocks.append(numbers(b"\n".join(re.findall(rb"\n\s*vertex\s([^\n]*)", b"\n" + block))))
        ending = (ending + block)[-1024:]
    if not re.search(rb"end ?solid[^\n]*[\s\0]*$", ending):
        raise Unusable("is cut short: its closing line is missing")
    return np.concatenate(blocks).reshape(3 * facets, 3), header
