"""Bending a mesh onto observed points while keeping its local shape (Schaufelberger et al., Eq. 6)."""

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import splu


def cotangent_laplacian(vertices: np.ndarray, faces: np.ndarray) -> sparse.csr_array:
    """(p, p), symmetric and free of units; rows sum to zero."""
    at, start, end = faces.ravel(), faces[:, [1, 2, 0]].ravel(), faces[:, [2, 0, 1]].ravel()
    u, v = vertices[start] - vertices[at], vertices[end] - vertices[at]
    cotangents = np.sum(u * v, axis=1) / np.maximum(np.linalg.norm(np.cross(u, v), axis=1), 1e-12)
    # The bound keeps a sliver from outweighing its neighbours.
    halves = sparse.csr_array((np.clip(cotangents, -10, 10) / 2, (start, end)), shape=(len(vertices),) * 2)
    weights = halves + halves.T
    return (sparse.diags_array(weights.sum(axis=1)) - weights).tocsr()


class Refinement:
    """Eq. 6 for one choice of observed vertices, factored once for all coordinates and any observations.

    `stiffness` is the paper's λ. `trust` (p,) is the diagonal of SᵀS: 1 where observed, 0 elsewhere.
    """

    def __init__(self, shape: np.ndarray, faces: np.ndarray, trust: np.ndarray, stiffness: float = 1.0) -> None:
        laplacian = cotangent_laplacian(shape, faces)
        self._shape, self._trust = shape, trust.astype(float)
        # The last term holds a piece of mesh that has no observed vertex.
        system = stiffness**2 * (laplacian @ laplacian) + sparse.diags_array(self._trust + 1e-10)
        self._factor = splu(system.tocsc(), "MMD_AT_PLUS_A", diag_pivot_thresh=0, options={"SymmetricMode": True})

    def towards(self, positions: np.ndarray) -> np.ndarray:
        """The refined vertices, given (p, 3) positions of which only the observed ones count."""
        return self._shape + self._factor.solve(self._trust[:, None] * (positions - self._shape))
