"""What every mesh format is parsed into."""

from typing import NamedTuple

import numpy as np

from jawplan.files.refusals import check_triangles

TEXT_BLOCK_BYTES = 1 << 24


class Contents(NamedTuple):
    """`vertices` (n, 3) and `faces` (m, 3) as the file has them, and the comments in which it may name its frame."""

    vertices: np.ndarray
    faces: np.ndarray
    header: bytes


def fans(corners: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """(m, 3) triangles from polygons, given as all their `corners` in a row and the `counts` that each takes."""
    counts = counts.astype(np.int64)
    if counts.sum() != len(corners) or (counts < 1).any():
        raise ValueError("the polygons' sizes disagree with their corners")
    triangles = np.maximum(counts - 2, 0)
    check_triangles(triangles.sum())
    if (counts == 3).all():
        return corners.reshape(-1, 3)
    first = np.repeat(np.cumsum(counts) - counts, triangles)
    step = np.arange(len(first)) - np.repeat(np.cumsum(triangles) - triangles, triangles)
    return corners[np.stack([first, first + step + 1, first + step + 2], axis=1)]


def strips(corners: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """As `fans`, from triangle strips. VTK's own triangulation would follow a corrupt corner out of its memory."""
    first, second, third = fans(np.arange(len(corners)), counts).T
    triangles = corners[np.stack([second - 1, second, third], axis=1)]
    return np.where(((second - first) % 2 == 1)[:, None], triangles, triangles[:, ::-1])


def numbers(text: bytes, dtype: type = np.float64) -> np.ndarray:
    """All the numbers between white space; anything else in the text is a `ValueError`."""
    blocks: list[np.ndarray] = [np.empty(0, dtype)]
    start = 0
    while start < len(text):
        end = text.find(b"\n", start + TEXT_BLOCK_BYTES) + 1 or len(text)
        blocks.append(np.array(text[start:end].split(), dtype))
        start = end
    return np.concatenate(blocks)
