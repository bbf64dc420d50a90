"""One vertex per position, and only the faces that belong to the surface."""

import numpy as np

from jawplan.files.meshes.winding import neighbouring_edges
from jawplan.geometry.surface import Surface


def welded(vertices: np.ndarray, faces: np.ndarray) -> Surface:
    """Vertices and faces keep their order. Collapsed and repeated faces and unused vertices go."""
    # Adding zero makes -0.0 and 0.0 the same bits.
    first = _first_equal_row((vertices + 0.0).view(f"u{vertices.itemsize}"))
    is_first = first == np.arange(len(first))
    faces = (np.cumsum(is_first, dtype=np.int32) - 1)[first][faces]
    faces = faces[(faces != np.roll(faces, 1, axis=1)).all(axis=1)]
    lowest_first = np.take_along_axis(faces, (faces.argmin(axis=1)[:, None] + np.arange(3)) % 3, axis=1)
    surface = Surface(vertices[is_first], faces[_first_equal_row(lowest_first) == np.arange(len(faces))])
    keep = surface.face_areas > 0
    if not keep.all():
        # A face without area that has a neighbour on every side holds a closed surface together.
        keep |= np.bincount(np.concatenate(neighbouring_edges(surface)) // 3, minlength=len(keep)) == 3
    return surface.only(keep)


def _first_equal_row(rows: np.ndarray) -> np.ndarray:
    """For each row of integers, where it first occurs. Sorting a hash is many times faster than sorting rows."""
    hashes = np.zeros(len(rows), np.uint64)
    for column in rows.T:
        hashes ^= column.astype(np.uint64)
        for _ in range(2):
            hashes ^= hashes >> np.uint64(32)
            hashes *= np.uint64(0x9E3779B97F4A7C15)
    order = np.argsort(hashes)
    starts = np.zeros(len(rows), bool)
    starts[:1] = True
    for column in rows.T:
        in_order = column[order]
        starts[1:] |= in_order[1:] != in_order[:-1]
    first = np.empty(len(rows), np.int64)
    first[order] = np.minimum.reduceat(order, np.flatnonzero(starts))[np.cumsum(starts) - 1]
    return first
