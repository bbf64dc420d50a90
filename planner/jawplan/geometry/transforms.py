"""4 x 4 transforms acting on rows of points."""

import math

import numpy as np
from numpy.typing import ArrayLike


def transform_points(matrix: np.ndarray, points: ArrayLike) -> np.ndarray:
    return np.asarray(points) @ matrix[:3, :3].T + matrix[:3, 3]


def affine(linear: ArrayLike, offset: ArrayLike = (0.0, 0.0, 0.0)) -> np.ndarray:
    matrix = np.eye(4)
    matrix[:3, :3] = linear
    matrix[:3, 3] = offset
    return matrix


def about(pivot: np.ndarray, rotation: np.ndarray) -> np.ndarray:
    """The 3 x 3 `rotation`, made to leave `pivot` in place."""
    return affine(rotation, pivot - rotation @ pivot)


def rotation(axis: ArrayLike, degrees: float) -> np.ndarray:
    """3 x 3, right-handed about a unit axis."""
    # In plain numbers, since a drag makes many of these.
    (x, y, z), sin, cos = np.asarray(axis).tolist(), math.sin(math.radians(degrees)), math.cos(math.radians(degrees))
    rest = 1 - cos
    return np.array(
        [
            [cos + x * x * rest, x * y * rest - z * sin, x * z * rest + y * sin],
            [x * y * rest + z * sin, cos + y * y * rest, y * z * rest - x * sin],
            [x * z * rest - y * sin, y * z * rest + x * sin, cos + z * z * rest],
        ]
    )


def lengths(vectors: np.ndarray) -> np.ndarray:
    """Of each row, several times faster than `np.linalg.norm`."""
    return np.sqrt(np.einsum("nd,nd->n", vectors, vectors))


def unit(vectors: ArrayLike) -> np.ndarray:
    """Vectors along the last axis scaled to length one; a zero vector stays zero."""
    array = np.asarray(vectors)
    return array / np.maximum(np.linalg.norm(array, axis=-1, keepdims=True), 1e-12)


def dome(distance: np.ndarray, radius: float) -> np.ndarray:
    """1 at the centre, falling to 0 at `radius` with no crease there."""
    return np.maximum(1 - (distance / radius) ** 2, 0) ** 3


def smoothstep(values: ArrayLike, start: float, end: float) -> np.ndarray:
    """0 at `start`, 1 at `end` (which may be the smaller), flat at and beyond both."""
    t = np.clip((np.asarray(values) - start) / (end - start), 0.0, 1.0)
    return t * t * (3 - 2 * t)


def rounded(matrices: ArrayLike) -> np.ndarray:
    """Rigid transforms to about a micrometre over a head, so that those which differ only by rounding are equal."""
    return np.round(np.asarray(matrices)[..., :3, :] * (100, 100, 100, 1), 3) + 0.0
