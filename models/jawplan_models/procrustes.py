"""Procrustes alignment of corresponding points (Schaufelberger et al., Eq. 1)."""

import numpy as np


def procrustes(
    source: np.ndarray, target: np.ndarray, weights: np.ndarray | None = None, scale: bool = True
) -> np.ndarray:
    """The 4 x 4 similarity (or rigid transform) that best takes `source` (..., n, 3) to `target`. Never a mirror."""
    source, target = np.broadcast_arrays(source, target)
    share = np.ones(source.shape[:-1]) if weights is None else weights + 1e-12
    share = (share / share.sum(axis=-1, keepdims=True))[..., None]
    source_centre, target_centre = (np.sum(share * points, axis=-2, keepdims=True) for points in (source, target))
    centred = source - source_centre
    u, singular, vt = np.linalg.svd((share * (target - target_centre)).swapaxes(-1, -2) @ centred)
    handedness = np.sign(np.linalg.det(u @ vt))
    u[..., 2] *= handedness[..., None]
    singular[..., 2] *= handedness
    linear = u @ vt
    if scale:
        linear *= (singular.sum(axis=-1) / np.sum(share * centred**2, axis=(-1, -2)))[..., None, None]
    matrix = np.zeros((*linear.shape[:-2], 4, 4))
    matrix[..., :3, :3] = linear
    matrix[..., :3, 3] = (target_centre - source_centre @ linear.swapaxes(-1, -2))[..., 0, :]
    matrix[..., 3, 3] = 1
    return matrix
