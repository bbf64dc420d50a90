"""Points that stand for a surface, whatever its mesh density."""

from dataclasses import dataclass

import numpy as np

from jawplan.geometry.queries import queries_of
from jawplan.geometry.surface import Surface
from jawplan.geometry.transforms import transform_points, unit


@dataclass(frozen=True, eq=False)
class Samples:
    points: np.ndarray
    normals: np.ndarray

    def __len__(self) -> int:
        return len(self.points)

    def __getitem__(self, chosen: np.ndarray | slice) -> Samples:
        return Samples(self.points[chosen], self.normals[chosen])

    def transformed(self, matrix: np.ndarray) -> Samples:
        return Samples(transform_points(matrix, self.points), unit(self.normals @ matrix[:3, :3].T))

    def merged(self, spacing: float) -> Samples:
        """One sample for each cell of this size and each side of a wall in it."""
        cells = np.floor(self.points / spacing).astype(np.int64)
        cells -= cells.min(axis=0, initial=0)
        _, first, cell = np.unique((cells[:, 0] << 40) + (cells[:, 1] << 20) + cells[:, 2], True, True)
        far_side = np.sum(self.normals * self.normals[first][cell], axis=1) < -0.2
        _, group, counts = np.unique(2 * cell + far_side, return_inverse=True, return_counts=True)
        sums = np.stack([np.bincount(group, column) for column in np.c_[self.points, self.normals].T], axis=1)
        return Samples(sums[:, :3] / counts[:, None], unit(sums[:, 3:]))


NO_SAMPLES = Samples(np.empty((0, 3)), np.empty((0, 3)))


def scatter(surface: Surface, spacing: float, limit: int = 400_000) -> Samples:
    """One point for each `spacing`² of area, in random order; the same ones every time and in every pose."""
    if len(surface.faces) == 0:
        return NO_SAMPLES
    rng = np.random.default_rng(0)
    running_area = np.cumsum(surface.face_areas)
    count = int(np.clip(running_area[-1] / spacing**2, 1, limit))
    faces = np.searchsorted(running_area, rng.permutation(np.arange(count) + 0.5) / count * running_area[-1])
    weights = rng.dirichlet(np.ones(3), count)
    points = np.einsum("nc,ncd->nd", weights, surface.vertices[surface.faces[faces]])
    return Samples(points, unit(surface.face_vectors[faces]))


def outer_samples(surface: Surface, spacing: float, limit: int = 150_000) -> Samples:
    """Points on the parts that can be seen from outside."""
    samples = scatter(surface, spacing, limit)
    return samples[queries_of(surface).openness(samples.points, samples.normals) > 0.2] if len(samples) else samples
