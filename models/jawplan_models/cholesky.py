"""A direct solver for symmetric positive semi-definite systems whose unknowns sit on a 3-D lattice.

Planes of the lattice dissect the unknowns into a tree (George 1973), and each tree node is eliminated as one dense
front (Duff and Reid 1983), so nearly all the work is float32 matrix products. Only a front's upper triangle is kept
up to date.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import torch
from scipy import sparse

from jawplan_models.device import CPU

Checkpoint = Callable[[float], None]

LEAF_NODES = 64
PANEL_ROWS = 192
MAX_REFINEMENTS = 3
# On a unit diagonal, a pivot below this many rounding errors belongs to a motion that nothing resists.
SINGULAR_PIVOT_IN_ROUNDINGS = 100


@dataclass(frozen=True)
class _Front:
    """The nodes `start:stop` of the elimination order, and the later nodes that they are coupled to by then."""

    start: int
    stop: int
    border: np.ndarray
    children: int

    @property
    def work(self) -> float:
        own = self.stop - self.start
        return float((own + LEAF_NODES) * (own + len(self.border)) ** 2)


def solve_on_lattice(
    matrix: sparse.bsr_array,
    lattice: np.ndarray,
    loads: np.ndarray,
    tolerance: float,
    device: torch.device | None = None,
    checkpoint: Checkpoint = lambda _: None,
) -> np.ndarray:
    """Solve `matrix @ x = loads` (unknowns, columns) until no error is much above `tolerance` of its column's RMS.

    `matrix` has one square block for each coupled pair of nodes. `lattice` (nodes, 3) holds the nodes' integer
    coordinates; coupled nodes differ by at most one in each. Motions that nothing resists come out finite.
    """
    factor = LatticeCholesky(matrix, lattice, device or CPU, torch.float32, lambda done: checkpoint(0.7 * done))
    solution = factor.solve(loads, lambda done: checkpoint(0.7 + 0.25 * done))
    for _ in range(MAX_REFINEMENTS):
        if _estimated_error(factor, matrix, loads, solution) < tolerance:
            return solution
        solution += factor.solve(loads - matrix @ solution, lambda _: checkpoint(0.95))
    del factor
    return LatticeCholesky(matrix, lattice, CPU, torch.float64, lambda _: checkpoint(0.95)).solve(loads)


def _estimated_error(factor: "LatticeCholesky", matrix: sparse.bsr_array, loads: np.ndarray, x: np.ndarray) -> float:
    """The relative correction that refinement would make, from one random mix of the columns instead of them all."""
    typical = np.sqrt(np.einsum("ij,ij->j", x, x) / len(x))
    signs = np.random.default_rng(0).choice([-1.0, 1.0], len(typical))
    mix = (signs / np.where(typical > 0, typical, np.inf))[:, None]
    return float(np.abs(factor.solve(loads @ mix - matrix @ (x @ mix))).max() / np.sqrt(len(typical)))


class LatticeCholesky:
    """The Cholesky factor of a matrix as `solve_on_lattice` describes it, scaled to a unit diagonal."""

    def __init__(
        self,
        matrix: sparse.bsr_array,
        lattice: np.ndarray,
        device: torch.device = CPU,
        dtype: torch.dtype = torch.float32,
        checkpoint: Checkpoint = lambda _: None,
    ) -> None:
        self._device, self._dtype, self._block = device, dtype, matrix.blocksize[0]
        groups = _dissect(lattice, np.arange(len(lattice)))
        order = np.concatenate([nodes for nodes, _ in groups])
        # The pattern's values number the blocks, so that reordering it does not move the blocks themselves.
        pattern = sparse.csr_array((np.arange(len(matrix.indices)), matrix.indices, matrix.indptr))[order]
        pattern.indices = np.argsort(order).astype(pattern.indices.dtype)[pattern.indices]
        fronts = _find_borders(groups, pattern)

        diagonal = matrix.diagonal()
        scale = np.where(diagonal > 0, diagonal, 1.0) ** -0.5
        self._order = self._unknowns(order)
        self._scale = torch.as_tensor(scale[:, None], dtype=dtype, device=device)
        node_scale = scale.reshape(-1, self._block)[order]

        self._steps: list[tuple[slice, torch.Tensor, torch.Tensor, torch.Tensor]] = []
        updates: list[tuple[np.ndarray, torch.Tensor]] = []
        place = np.empty(len(order), dtype=np.int64)
        progress = np.cumsum([front.work for front in fronts])
        for front, done in zip(fronts, progress / progress[-1], strict=True):
            nodes = np.concatenate([np.arange(front.start, front.stop), front.border])
            place[nodes] = np.arange(len(nodes))
            dense = self._own_rows(front, place, pattern, matrix.data, node_scale)
            for _ in range(front.children):
                border, update = updates.pop()
                _extend_add(dense, self._unknowns(place[border]), update)
            own = (front.stop - front.start) * self._block
            lower = _cholesky_pinning_free_motions(dense[:own, :own].T)
            # Products with the inverse run several times faster than triangular solves.
            inverse = torch.linalg.solve_triangular(lower, torch.eye(own, dtype=dtype, device=device), upper=False)
            coupling = inverse @ dense[:own, own:]
            updates.append((front.border, _subtract_gram(dense[own:, own:], coupling)))
            rows = slice(front.start * self._block, front.stop * self._block)
            self._steps.append((rows, self._unknowns(front.border), inverse, coupling))
            checkpoint(float(done))

    def solve(self, loads: np.ndarray, checkpoint: Checkpoint = lambda _: None) -> np.ndarray:
        """Forward and back substitution: (unknowns, columns) to the same shape, in float64."""
        x = torch.as_tensor(loads, dtype=self._dtype, device=self._device).index_select(0, self._order)
        x *= self._scale[self._order]
        for rows, border, inverse, coupling in self._steps:
            x[rows] = inverse @ x[rows]
            x.index_copy_(0, border, x.index_select(0, border).addmm_(coupling.T, x[rows], alpha=-1))
            checkpoint(0.5 * rows.stop / len(x))
        for rows, border, inverse, coupling in reversed(self._steps):
            remainder = torch.addmm(x[rows], coupling, x.index_select(0, border), alpha=-1)
            x[rows] = inverse.T @ remainder
            checkpoint(1 - 0.5 * rows.start / len(x))
        return x.index_select(0, self._order.argsort()).mul_(self._scale).cpu().double().numpy()

    def _unknowns(self, nodes: np.ndarray) -> torch.Tensor:
        return torch.as_tensor((nodes[:, None] * self._block + np.arange(self._block)).ravel(), device=self._device)

    def _own_rows(
        self, front: _Front, place: np.ndarray, pattern: sparse.csr_array, blocks: np.ndarray, scale: np.ndarray
    ) -> torch.Tensor:
        """The square front, holding the scaled matrix's entries in the rows that it eliminates and zero below."""
        bounds = pattern.indptr[front.start : front.stop + 1]
        rows = np.repeat(np.arange(front.start, front.stop), np.diff(bounds))
        columns, numbers = pattern.indices[bounds[0] : bounds[-1]], pattern.data[bounds[0] : bounds[-1]]
        later = columns >= front.start
        rows, columns = rows[later], columns[later]
        values = blocks[numbers[later]] * scale[rows, :, None] * scale[columns, None, :]
        size = (front.stop - front.start + len(front.border)) * self._block
        within = np.arange(self._block)
        flat = ((place[rows] * size + place[columns]) * self._block)[:, None, None] + within[:, None] * size + within
        dense = torch.zeros(size * size, dtype=self._dtype, device=self._device)
        dense[torch.as_tensor(flat, device=self._device)] = torch.as_tensor(values, dtype=self._dtype).to(self._device)
        return dense.view(size, size)


def _dissect(lattice: np.ndarray, nodes: np.ndarray) -> list[tuple[np.ndarray, int]]:
    """The tree in post-order: each entry is a separator's or a leaf's nodes and its number of children."""
    if len(nodes) <= LEAF_NODES:
        return [(nodes, 0)]
    best_cost, offsets = np.inf, None
    for coordinate in lattice[nodes].T:
        counts = np.bincount(coordinate)
        below = np.cumsum(counts) - counts
        balance = below * (len(nodes) - below - counts)
        cost = np.where(balance > 0, (counts + 1) / np.maximum(balance, 1), np.inf)
        if cost.min() < best_cost:
            best_cost, offsets = cost.min(), coordinate - cost.argmin()
    if offsets is None:
        return [(nodes, 0)]
    return [*_dissect(lattice, nodes[offsets < 0]), *_dissect(lattice, nodes[offsets > 0]), (nodes[offsets == 0], 2)]


def _find_borders(groups: list[tuple[np.ndarray, int]], pattern: sparse.csr_array) -> list[_Front]:
    fronts: list[_Front] = []
    waiting: list[np.ndarray] = []
    stop = 0
    for nodes, children in groups:
        start, stop = stop, stop + len(nodes)
        neighbours = pattern.indices[pattern.indptr[start] : pattern.indptr[stop]]
        coupled = np.concatenate([neighbours, *(waiting.pop() for _ in range(children))])
        waiting.append(np.unique(coupled[coupled >= stop]).astype(np.int64))
        fronts.append(_Front(start, stop, waiting[-1], children))
    return fronts


def _extend_add(front: torch.Tensor, places: torch.Tensor, update: torch.Tensor) -> None:
    """`front[places, places] += update` in the upper triangle; a flat scatter is far faster than 2-D indexing."""
    row_starts = places[:, None] * len(front)
    for top in range(0, len(places), PANEL_ROWS):
        flat = row_starts[top : top + PANEL_ROWS] + places[top:]
        front.view(-1).scatter_add_(0, flat.view(-1), update[top : top + PANEL_ROWS, top:].flatten())


def _subtract_gram(block: torch.Tensor, columns: torch.Tensor) -> torch.Tensor:
    """`block -= columns.T @ columns` in the upper triangle, by panels, which halves the work."""
    for top in range(0, len(block), PANEL_ROWS):
        block[top : top + PANEL_ROWS, top:].addmm_(columns[:, top : top + PANEL_ROWS].T, columns[:, top:], alpha=-1)
    return block


def _cholesky_pinning_free_motions(block: torch.Tensor) -> torch.Tensor:
    """The lower factor of `block`, after holding still each unknown whose pivot vanishes."""
    smallest = (SINGULAR_PIVOT_IN_ROUNDINGS * torch.finfo(block.dtype).eps) ** 0.5
    for _ in range(2 * len(block) + 1):
        lower, failed_at = torch.linalg.cholesky_ex(block)
        weak = ~(lower.diagonal() > smallest)
        if failed_at:
            weak[int(failed_at) - 1] = True
        if not weak.any():
            return lower
        first = int(weak.nonzero()[0])
        block[first, first] += 1
    raise ValueError("The matrix is not positive semi-definite, or holds values that are not finite.")
