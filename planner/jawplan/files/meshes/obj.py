"""Wavefront OBJ: positions and polygons. Textures and materials are passed over."""

import re
from array import array
from pathlib import Path

import numpy as np

from jawplan.files.meshes.contents import Contents, fans
from jawplan.files.refusals import MAX_TRIANGLES, Unusable, check_triangles
from jawplan.geometry.surface import Surface

SPARE_SHARE = 0.02
"""Editing leaves a few vertices that no face uses."""


def read(path: Path) -> Contents:
    coordinates, corners, counts, comments = array("d"), array("q"), array("q"), []
    line = continued = ""
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        for line in file:
            if "\0" in line:
                raise ValueError("binary data in a text format")
            if line.startswith("#"):
                comments.append(line)
                continue
            if line.endswith("\\\n") and (continued or line.startswith(("v ", "f "))):
                continued += line[:-2] + " "
                continue
            keyword, *words = (continued + line).partition("#")[0].split() or [""]
            continued = ""
            if keyword == "v":
                x, y, z = words[:3]
                coordinates.extend((float(x), float(y), float(z)))
            elif keyword == "f":
                if len(words) < 3 and not line.endswith("\n"):
                    raise ValueError("the last face is cut short")
                indices = [int(word.partition("/")[0]) for word in words]
                corners.extend([index - 1 if index >= 0 else len(coordinates) // 3 + index for index in indices])
                counts.append(len(words))
                if len(counts) > MAX_TRIANGLES:
                    check_triangles(len(counts))
            elif keyword and not (keyword.isascii() and keyword.isidentifier()):
                raise ValueError("a line that is no OBJ statement")
    vertices, header = np.array(coordinates).reshape(-1, 3), "".join(comments).encode()
    faces = fans(np.array(corners), np.array(counts))
    # OBJ has no closing line. The signs of a cut are a count in a comment, or unused vertices and half a last line.
    announced = re.search(rb"^# Faces: (\d+)", header, re.MULTILINE)
    stops_midway = not line.endswith("\n") and len(vertices) - len(np.unique(faces)) > SPARE_SHARE * len(vertices)
    if stops_midway or (announced and int(announced[1]) > len(faces)):
        raise Unusable("is cut short: some of its triangles are missing")
    return Contents(vertices, faces, header)


def write(path: Path, surface: Surface, header: str, values: dict[str, np.ndarray]) -> None:
    with path.open("w", encoding="ascii", newline="\n") as file:
        file.write(f"# {header}\n# Faces: {len(surface.faces)}\n")
        np.savetxt(file, surface.vertices, "v %.9g %.9g %.9g")
        np.savetxt(file, surface.faces + 1, "f %d %d %d")
