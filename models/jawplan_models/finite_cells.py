"""Which cells of a grid carry unknowns, how a slit doubles them, and how to interpolate between them."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components
from scipy.spatial import KDTree

from jawplan_models.grid import CORNERS, Grid, shape_functions, shape_gradients

PointTest = Callable[[np.ndarray], np.ndarray]

EXTRAPOLATED_CELLS = 2.0
NEAREST_CANDIDATES = 8


@dataclass(frozen=True)
class Slit:
    """A crack that need not follow the grid, by phantom nodes (Hansbo and Hansbo 2004).

    `side` tells the two sides apart at points (n, 3). The nodes that `covers` accepts get one set of unknowns for each
    side; to open the crack, it must accept every corner of the cells that the crack crosses or touches.
    """

    side: PointTest
    covers: PointTest


@dataclass(frozen=True, eq=False)
class Elements:
    """The filled cells. One that touches a slit's nodes appears once for each side on which it has material."""

    grid: Grid
    slit: Slit | None
    cells: np.ndarray  # (elements,)
    sides: np.ndarray  # (elements, 2): whether it serves the points on each side
    corner_keys: np.ndarray  # (elements, 8): twice the grid's node number, plus one for a phantom
    stiffness: np.ndarray  # (elements, 8)

    @classmethod
    def of(cls, grid: Grid, stiffness: np.ndarray, slit: Slit | None) -> "Elements":
        cells = np.flatnonzero((stiffness > 0).any(axis=1))
        corners, stiffness = grid.corner_nodes(cells), stiffness[cells]
        covered = np.zeros(corners.shape, dtype=bool)
        if slit is not None:
            covered = np.asarray(slit.covers(grid.node_points()), dtype=bool)[corners]
        split = covered.any(axis=1)
        second = np.zeros(corners.shape, dtype=bool)
        if slit is not None and split.any():
            second[split] = slit.side(grid.gauss_points()[cells[split]].reshape(-1, 3)).reshape(-1, 8)
        both = cls(
            grid,
            slit,
            np.tile(cells, 2),
            np.concatenate([np.stack([np.ones_like(split), ~split], 1), np.stack([np.zeros_like(split), split], 1)]),
            np.concatenate([2 * corners, 2 * corners + covered]),
            np.concatenate([stiffness * ~second, stiffness * second]),
        )
        return both.select(both.stiffness.max(axis=1) > 0)

    def __len__(self) -> int:
        return len(self.cells)

    def select(self, kept: np.ndarray) -> "Elements":
        return replace(
            self,
            cells=self.cells[kept],
            sides=self.sides[kept],
            corner_keys=self.corner_keys[kept],
            stiffness=self.stiffness[kept],
        )

    @cached_property
    def origins(self) -> np.ndarray:
        return self.grid.cell_origins[self.cells]

    @cached_property
    def sizes(self) -> np.ndarray:
        return self.grid.cell_sizes[self.cells]

    @cached_property
    def pieces(self) -> np.ndarray:
        """A label (elements,) shared by elements joined through whole faces. An edge or a corner is only a hinge."""
        keys = []
        for axis in range(3):
            for end in (0, 1):
                face = self.corner_keys[:, CORNERS[:, axis] == end]
                keys.append((face[:, 0] * 8 + (face[:, 1:] % 2) @ [1, 2, 4]) * 3 + axis)
        faces = np.unique(np.concatenate(keys), return_inverse=True)[1] + len(self)
        owners = np.tile(np.arange(len(self)), 6)
        graph = sparse.coo_array((np.ones(len(faces)), (owners, faces)), shape=(faces.max() + 1,) * 2)
        return connected_components(graph, directed=False)[1][: len(self)]

    def containing(self, points: np.ndarray) -> np.ndarray:
        """The element (n,) around each point and on its side of the slit, or -1."""
        # The extra last row answers for points outside the grid.
        table = np.full((np.prod(self.grid.shape) + 1, 2), -1)
        elements, sides = np.nonzero(self.sides)
        table[self.cells[elements], sides] = elements
        return table[self.grid.cells_at(points), self._side_of(points)]

    def nearest(self, points: np.ndarray) -> np.ndarray:
        """As `containing`, but a point in no element gets the closest one on its side."""
        found = self.containing(points)
        outside = np.flatnonzero(found < 0)
        if len(outside) == 0:
            return found
        sides = self._side_of(points[outside])
        centres = self.origins + self.sizes / 2
        for side in np.unique(sides):
            serving = np.flatnonzero(self.sides[:, side]) if self.sides[:, side].any() else np.arange(len(self))
            lost = outside[sides == side]
            ranks = np.arange(min(NEAREST_CANDIDATES, len(serving))) + 1
            near = serving[KDTree(centres[serving]).query(points[lost], ranks)[1]]
            gaps = np.maximum(np.abs(points[lost, None] - centres[near]) - self.sizes[near] / 2, 0)
            found[lost] = near[np.arange(len(lost)), (gaps**2).sum(axis=2).argmin(axis=1)]
        return found

    def corner_weights(self, elements: np.ndarray, points: np.ndarray) -> np.ndarray:
        """Trilinear weights (n, 8). Beyond the cell they follow its mean gradient, which keeps rigid motion exact."""
        local = (points - self.origins[elements]) / self.sizes[elements]
        inside = local.clip(0, 1)
        beyond = (local - inside).clip(-EXTRAPOLATED_CELLS, EXTRAPOLATED_CELLS)
        return shape_functions(inside) + beyond @ shape_gradients(np.full((1, 3), 0.5))[0].T

    def _side_of(self, points: np.ndarray) -> np.ndarray:
        if self.slit is None or len(points) == 0:
            return np.zeros(len(points), dtype=int)
        return np.asarray(self.slit.side(points), dtype=bool).astype(int)
