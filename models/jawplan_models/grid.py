"""A graded rectilinear grid and the trilinear shape functions of its cells."""

from dataclasses import dataclass
from itertools import product

import numpy as np

# Cells, nodes, corners and Gauss points are all numbered with z running fastest.
CORNERS = np.array(list(product((0, 1), repeat=3)))
GAUSS_POINTS = 0.5 + (CORNERS - 0.5) / np.sqrt(3)


def shape_functions(local: np.ndarray) -> np.ndarray:
    """The weight (n, 8) of each corner at points (n, 3) of the unit cube."""
    x, y, z = (np.stack([1 - along, along], axis=1) for along in local.T)
    return (x[:, :, None, None] * y[:, None, :, None] * z[:, None, None, :]).reshape(-1, 8)


def shape_gradients(local: np.ndarray) -> np.ndarray:
    """The derivatives (n, 8, 3) of `shape_functions`, which are linear along each axis."""
    return np.stack([shape_functions(local + step) - shape_functions(local) for step in np.eye(3)], axis=2)


@dataclass(frozen=True, eq=False)
class Grid:
    """The cells between increasing line coordinates along x, y and z."""

    x: np.ndarray
    y: np.ndarray
    z: np.ndarray

    def __post_init__(self) -> None:
        for name, line in zip("xyz", self.lines, strict=True):
            if line.ndim != 1 or len(line) < 2 or not (np.diff(line) > 0).all():
                raise ValueError(f"A grid needs two or more increasing coordinates along {name}, but got {line}.")

    @property
    def lines(self) -> list[np.ndarray]:
        return [np.asarray(line, dtype=float) for line in (self.x, self.y, self.z)]

    @property
    def shape(self) -> tuple[int, ...]:
        """The number of cells along each axis."""
        return tuple(len(line) - 1 for line in self.lines)

    @property
    def node_shape(self) -> tuple[int, ...]:
        return tuple(len(line) for line in self.lines)

    @property
    def cell_origins(self) -> np.ndarray:
        """The lowest corner of each cell, (cells, 3)."""
        return _combinations([line[:-1] for line in self.lines])

    @property
    def cell_sizes(self) -> np.ndarray:
        """(cells, 3)"""
        return _combinations([np.diff(line) for line in self.lines])

    def node_points(self) -> np.ndarray:
        """(nodes, 3)"""
        return _combinations(self.lines)

    def gauss_points(self) -> np.ndarray:
        """(cells, 8, 3)"""
        return self.cell_origins[:, None] + self.cell_sizes[:, None] * GAUSS_POINTS

    def corner_nodes(self, cells: np.ndarray) -> np.ndarray:
        """The node numbers (n, 8) of the given cells."""
        lowest = np.ravel_multi_index(np.unravel_index(cells, self.shape), self.node_shape)
        return np.add.outer(lowest, np.ravel_multi_index(tuple(CORNERS.T), self.node_shape))

    def cells_at(self, points: np.ndarray) -> np.ndarray:
        """The number (n,) of the cell around each point, or -1 outside the grid."""
        pairs = list(zip(self.lines, points.T, strict=True))
        inside = np.all([(line[0] <= along) & (along <= line[-1]) for line, along in pairs], axis=0)
        indices = [np.searchsorted(line[1:-1], along, side="right") for line, along in pairs]
        return np.where(inside, np.ravel_multi_index(indices, self.shape), -1)


def _combinations(lines: list[np.ndarray]) -> np.ndarray:
    return np.stack(np.meshgrid(*lines, indexing="ij"), axis=-1).reshape(-1, 3)
