"""Gaussian models of corresponding points, and their posteriors (Schaufelberger et al., Eqs. 3 to 5)."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy.spatial.distance import cdist


@dataclass(frozen=True, eq=False)
class ShapeModel:
    """Shapes `mean` (p, 3) + Σ αᵢ `modes`ᵢ (n, p, 3), with α standard normal. The modes are the paper's Q."""

    mean: np.ndarray
    modes: np.ndarray

    def __post_init__(self) -> None:
        object.__setattr__(self, "modes", np.ascontiguousarray(self.modes, np.float32))

    @staticmethod
    def from_shapes(aligned: np.ndarray) -> ShapeModel:
        """The principal components of (k, p, 3) aligned shapes."""
        mean = aligned.mean(axis=0)
        return ShapeModel(mean, (aligned - mean) / np.sqrt(len(aligned) - 1)).principal(len(aligned) - 1)

    @property
    def _rows(self) -> np.ndarray:
        return self.modes.reshape(len(self.modes), self.mean.size)

    @property
    def variance(self) -> np.ndarray:
        """Expected squared distance from the mean at each point, in mm²."""
        return np.einsum("npd,npd->p", self.modes, self.modes)

    def instance(self, coefficients: np.ndarray) -> np.ndarray:
        return self.mean + (coefficients.astype(np.float32) @ self._rows).reshape(-1, 3)

    def draw(self, rng: np.random.Generator) -> np.ndarray:
        return self.instance(rng.standard_normal(len(self.modes)))

    def marginal(self, points: np.ndarray | slice) -> ShapeModel:
        return ShapeModel(self.mean[points], self.modes[:, points])

    def with_modes(self, *more: np.ndarray) -> ShapeModel:
        """The sum of this model and independent others."""
        return ShapeModel(self.mean, np.concatenate([self.modes, *more], dtype=np.float32))

    def principal(self, count: int, weights: np.ndarray | None = None) -> ShapeModel:
        """The `count` orthogonal modes that hold most variance, counted by per-point `weights`."""
        rows = self._rows if weights is None else self._rows * np.sqrt(weights).repeat(3).astype(np.float32)
        _, vectors = np.linalg.eigh((rows @ rows.T).astype(float))
        mixed = vectors[:, ::-1][:, :count].T.astype(np.float32) @ self._rows
        return ShapeModel(self.mean, mixed.reshape(-1, *self.mean.shape))

    def posterior(self, observed: np.ndarray, positions: np.ndarray, sigma: float = 1.0) -> ShapeModel:
        """The model given that the points `observed` lie at `positions`, with noise of `sigma` mm (Eq. 5)."""
        q_g = self.marginal(observed)._rows.astype(float)
        values, vectors = np.linalg.eigh(q_g @ q_g.T)
        values = np.maximum(values, 0) + sigma**2
        coefficients = vectors @ (vectors.T @ (q_g @ (positions - self.mean[observed]).ravel()) / values)
        # The coefficients' covariance is σ² (Q_gᵀ Q_g + σ² I)⁻¹; this is a square root of it.
        root = (vectors * (sigma / np.sqrt(values))).T.astype(np.float32)
        return ShapeModel(self.instance(coefficients), (root @ self._rows).reshape(self.modes.shape))


def smooth_modes(points: np.ndarray, width: float, amplitude: float | np.ndarray, rank: int) -> np.ndarray:
    """(3 rank, p, 3) modes of a Gaussian process that knows no anatomy: bumps `width` mm wide, `amplitude` mm high."""
    height = np.broadcast_to(amplitude, len(points))
    moving = points[height > 0.2 * height.max()]
    centres = moving[np.random.default_rng(0).permutation(len(moving))[: 4 * rank]]
    values, vectors = np.linalg.eigh(np.exp(-cdist(centres, centres, "sqeuclidean") / (2 * width**2)))
    kernel = np.exp(-cdist(points, centres, "sqeuclidean") / (2 * width**2))
    basis = (kernel @ (vectors[:, -rank:] / np.sqrt(np.maximum(values[-rank:], 1e-8)))).T * height
    modes = np.zeros((len(basis), 3, len(points), 3), np.float32)
    for axis in range(3):
        modes[:, axis, :, axis] = basis
    return modes.reshape(-1, len(points), 3)
