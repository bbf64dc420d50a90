"""Linear elasticity of tissue that moving rigid segments pull on, by the finite cell method.

The tissue is given by its stiffness at the Gauss points of a grid, so no mesh has to follow its surface.
"""

from dataclasses import dataclass, replace

import numpy as np
import torch
from scipy import sparse

from jawplan_models.cholesky import Checkpoint, solve_on_lattice
from jawplan_models.finite_cells import Elements, PointTest, Slit
from jawplan_models.grid import GAUSS_POINTS, Grid, shape_gradients

__all__ = ["Field", "Grid", "Slit", "Springs", "solve"]

# The empty Gauss points of a filled cell get this share of its stiffest one, so that no corner can flap freely.
VOID_STIFFNESS = 1e-3
# Tissue that could slide away for ever is tied to what it slides on, this softly compared with its own stiffness.
DRIFT_STIFFNESS = 1e-2
ELEMENTS_PER_BATCH = 2048


@dataclass(frozen=True, eq=False)
class Springs:
    """Springs that each pull the tissue at a point towards the motion of a segment.

    `points` is (n, 3). `stiffness` (n, 3, 3) includes the area: a multiple of the identity bonds, and one of the
    normal's outer product with itself lets the tissue slide. `segment` is (n,), with -1 for a spring held still.
    With `offsets` (n, 3), the first segment's shift along x pulls each spring by its own offset instead.
    """

    points: np.ndarray
    stiffness: np.ndarray
    segment: np.ndarray
    segment_count: int
    offsets: np.ndarray | None = None

    def __post_init__(self) -> None:
        count = len(self.points)
        shapes = (self.points.shape, self.stiffness.shape, self.segment.shape)
        if shapes != ((count, 3), (count, 3, 3), (count,)):
            raise ValueError(f"Springs need points (n, 3), stiffness (n, 3, 3) and segment (n,), but got {shapes}.")
        if not (np.isfinite(self.points).all() and np.isfinite(self.stiffness).all()):
            raise ValueError("Springs need finite points and stiffness, but some are NaN or infinite.")
        if self.segment_count < 1 or ((self.segment < -1) | (self.segment >= self.segment_count)).any():
            raise ValueError(f"Springs name segments {np.unique(self.segment)}, but there are {self.segment_count}.")

    def select(self, kept: np.ndarray) -> "Springs":
        offsets = None if self.offsets is None else self.offsets[kept]
        return Springs(self.points[kept], self.stiffness[kept], self.segment[kept], self.segment_count, offsets)


@dataclass(frozen=True, eq=False)
class Field:
    """The tissue's displacement for each entry of each segment's 3 x 4 matrix `transform - identity`."""

    elements: Elements
    corners: np.ndarray  # (elements, 8) rows of `values`, or -1 at a fixed node
    values: np.ndarray  # (nodes, 3, segments, 12)

    def at(self, points: np.ndarray) -> np.ndarray:
        """The response (n, 3, segments, 12) in float32 at points (n, 3), in or near the filled cells."""
        points = np.asarray(points, dtype=float)
        elements = self.elements.nearest(points)
        weights = self.elements.corner_weights(elements, points).astype(np.float32)
        interpolation = _corner_matrix(self.corners[elements], weights, len(self.values))
        return (interpolation @ self.values.reshape(len(self.values), -1)).reshape(len(points), *self.values.shape[1:])


def solve(
    grid: Grid,
    stiffness: np.ndarray,
    poisson: float,
    springs: Springs,
    fixed: PointTest | None = None,
    slit: Slit | None = None,
    device: torch.device | None = None,
    checkpoint: Checkpoint | None = None,
    tolerance: float = 1e-3,
) -> Field:
    """The tissue's response to every motion of every segment.

    `stiffness` (cells, 8) is Young's modulus times the filled fraction at `grid.gauss_points()`. `fixed` picks the
    nodes that cannot move. Springs outside the filled cells are ignored, and so are islands that nothing holds.
    `checkpoint` is called often with the fraction done, and may block to pause or raise to cancel. `tolerance` is
    the rounding error allowed at the worst node, as a share of the typical displacement.
    """
    _check_material(grid, stiffness, poisson)
    report = checkpoint or (lambda _: None)
    is_fixed = np.zeros(np.prod(grid.node_shape), dtype=bool)
    if fixed is not None:
        is_fixed = np.asarray(fixed(grid.node_points()), dtype=bool)
    elements = _without_islands(Elements.of(grid, stiffness, slit), springs, is_fixed)
    report(0.02)

    free = ~is_fixed[elements.corner_keys // 2]
    if not free.any():
        raise ValueError("No tissue can move: every filled cell is fixed, or is held by no spring and no fixed node.")
    corners = np.full(free.shape, -1)
    node_keys, corners[free] = np.unique(elements.corner_keys[free], return_inverse=True)

    hosts = elements.containing(springs.points)
    by_host = np.argsort(hosts, kind="stable")[np.count_nonzero(hosts < 0) :]
    hosts = hosts[by_host]
    springs = _without_drift(springs.select(by_host), hosts, elements, anchored=~free.all(axis=1))
    weights = elements.corner_weights(hosts, springs.points)

    matrix = _assemble(elements, corners, poisson, springs, hosts, weights, lambda done: report(0.05 + 0.2 * done))
    # Far from the origin, rotations and translations load the tissue almost alike, which float32 cannot resolve.
    centre = (elements.origins + elements.sizes / 2).mean(axis=0)
    loads = _loads(springs, _corner_matrix(corners[hosts], weights, len(node_keys)), centre)
    lattice = np.stack(np.unravel_index(node_keys // 2, grid.node_shape), axis=1)
    solution = solve_on_lattice(matrix, lattice, loads, tolerance, device, lambda done: report(0.25 + 0.75 * done))

    uncentre = np.eye(4)
    uncentre[3, :3] = centre
    values = (solution.reshape(-1, 4) @ uncentre).astype(np.float32)
    report(1.0)
    return Field(elements, corners, values.reshape(-1, 3, springs.segment_count, 12))


def _check_material(grid: Grid, stiffness: np.ndarray, poisson: float) -> None:
    if stiffness.shape != (np.prod(grid.shape), 8):
        raise ValueError(f"This grid needs a stiffness of shape ({np.prod(grid.shape)}, 8), but got {stiffness.shape}.")
    if not (np.isfinite(stiffness).all() and stiffness.min() >= 0 and stiffness.max() > 0):
        raise ValueError(
            f"Stiffness must be finite, never negative and somewhere positive, "
            f"but runs from {stiffness.min()} to {stiffness.max()}."
        )
    if not -1 < poisson < 0.5:
        raise ValueError(f"Poisson's ratio must lie between -1 and 0.5, but is {poisson}.")


def _without_islands(elements: Elements, springs: Springs, is_fixed: np.ndarray) -> Elements:
    held = is_fixed[elements.corner_keys // 2].any(axis=1)
    hosts = elements.containing(springs.points[springs.stiffness.any(axis=(1, 2))])
    held[hosts[hosts >= 0]] = True
    return elements.select(np.isin(elements.pieces, elements.pieces[held]))


def _without_drift(springs: Springs, hosts: np.ndarray, elements: Elements, anchored: np.ndarray) -> Springs:
    """Adds a soft bond to the springs of each piece that they leave free in some rigid motion."""
    stiffness = springs.stiffness.astype(float)
    pieces = elements.pieces[hosts]
    for piece in np.setdiff1d(pieces, elements.pieces[anchored]):
        own = np.flatnonzero(pieces == piece)
        arms = springs.points[own] - springs.points[own].mean(axis=0)
        turns = np.cross(arms[:, None] / max(np.abs(arms).max(), elements.sizes[hosts[own]].min()), np.eye(3))
        motions = np.concatenate([np.broadcast_to(np.eye(3), turns.shape), turns], axis=1)
        resistance = np.linalg.eigvalsh(np.tensordot(motions @ stiffness[own], motions, ([0, 2], [0, 2])))
        if resistance[0] < 1e-6 * resistance[-1]:
            tissue = elements.stiffness[hosts[own]].mean(axis=1) * elements.sizes[hosts[own]].mean(axis=1)
            stiffness[own] += DRIFT_STIFFNESS * tissue[:, None, None] * np.eye(3)
    return replace(springs, stiffness=stiffness)


def _corner_matrix(corners: np.ndarray, weights: np.ndarray, nodes: int) -> sparse.csr_array:
    """Interpolation (points, nodes) from each point's corners (points, 8), of which the fixed ones add nothing."""
    entries = (weights * (corners >= 0)).ravel(), corners.clip(0).ravel(), 8 * np.arange(len(corners) + 1)
    return sparse.csr_array(entries, shape=(len(corners), nodes))


def _loads(springs: Springs, interpolation: sparse.csr_array, centre: np.ndarray) -> np.ndarray:
    """Nodal forces (unknowns, segments * 12) for unit entries of the segments' motions about `centre`."""
    homogeneous = np.column_stack([springs.points - centre, np.ones(len(springs.points))])
    loads = np.zeros((interpolation.shape[1], 3, springs.segment_count, 12))
    for segment in range(springs.segment_count):
        own = np.flatnonzero(springs.segment == segment)
        forces = springs.stiffness[own, :, :, None] * homogeneous[own, None, None, :]
        loads[:, :, segment] = (interpolation[own].T @ forces.reshape(-1, 36)).reshape(-1, 3, 12)
    if springs.offsets is not None:
        loads[:, :, 0, 3] = interpolation.T @ np.einsum("nab,nb->na", springs.stiffness, springs.offsets)
    return loads.reshape(-1, springs.segment_count * 12)


def _assemble(
    elements: Elements,
    corners: np.ndarray,
    poisson: float,
    springs: Springs,
    hosts: np.ndarray,
    weights: np.ndarray,
    checkpoint: Checkpoint,
) -> sparse.bsr_array:
    """The stiffness of tissue and springs between the free nodes. The springs come sorted by their `hosts`."""
    nodes = int(corners.max()) + 1
    free = (corners[:, :, None] >= 0) & (corners[:, None, :] >= 0)
    incidence = _corner_matrix(corners, np.ones(corners.shape), nodes)
    pattern = (incidence.T @ incidence).tocsr().sorted_indices()
    pattern.data = np.arange(pattern.nnz)
    rows, columns = np.broadcast_arrays(corners[:, :, None], corners[:, None, :])
    # Pairs with a fixed node are summed into one spare block.
    slots = np.full(free.shape, pattern.nnz)
    slots[free] = pattern[rows[free], columns[free]]

    blocks = torch.zeros(pattern.nnz + 1, 9, dtype=torch.float64)
    for start in range(0, len(elements), ELEMENTS_PER_BATCH):
        batch = slice(start, start + ELEMENTS_PER_BATCH)
        local = _element_matrices(elements.stiffness[batch], elements.sizes[batch], poisson)
        own = slice(*np.searchsorted(hosts, [batch.start, batch.stop]))
        local += _spring_matrices(springs.stiffness[own], weights[own], hosts[own] - start, len(local))
        by_pair = torch.from_numpy(local).permute(0, 3, 4, 1, 2).reshape(-1, 9)
        blocks.scatter_add_(0, torch.from_numpy(slots[batch]).view(-1, 1).expand(-1, 9), by_pair)
        checkpoint(start / len(elements))
    entries = blocks[:-1].view(-1, 3, 3).numpy(), pattern.indices, pattern.indptr
    return sparse.bsr_array(entries, shape=(3 * nodes, 3 * nodes))


def _element_matrices(stiffness: np.ndarray, sizes: np.ndarray, poisson: float) -> np.ndarray:
    """(elements, 3, 3, 8, 8), by pair of directions and then pair of corners.

    Shear is integrated at all eight Gauss points. Change of volume is resisted only on the cell's average, because
    nearly incompressible cells would otherwise lock (Hughes 1980).
    """
    stiffness = np.maximum(stiffness, VOID_STIFFNESS * stiffness.max(axis=1, keepdims=True))
    weights = stiffness * sizes.prod(axis=1, keepdims=True) / 8
    shear, bulk = 1 / (2 * (1 + poisson)), 1 / (3 * (1 - 2 * poisson))
    gradients = shape_gradients(GAUSS_POINTS)

    delta = np.eye(3)
    deviatoric = np.einsum("ij,pq->ijpq", delta, delta) + np.einsum("iq,jp->ijpq", delta, delta)
    deviatoric -= 2 / 3 * np.einsum("ip,jq->ijpq", delta, delta)
    unit_cube = np.einsum("gap,gbq->gpqab", gradients, gradients).reshape(8, -1)
    stretched = shear * deviatoric.reshape(9, 9) / (sizes[:, :, None] * sizes[:, None, :]).reshape(-1, 1, 9)
    matrices = (stretched @ (weights @ unit_cube).reshape(-1, 9, 64)).reshape(-1, 3, 3, 8, 8)

    divergence = (weights @ gradients.transpose(0, 2, 1).reshape(8, 24)).reshape(-1, 3, 8) / sizes[:, :, None]
    divergence *= np.sqrt(bulk / weights.sum(axis=1))[:, None, None]
    matrices += np.einsum("eia,ejb->eijab", divergence, divergence)
    return matrices


def _spring_matrices(stiffness: np.ndarray, weights: np.ndarray, hosts: np.ndarray, elements: int) -> np.ndarray:
    """The springs summed into their host elements, laid out as `_element_matrices`."""
    entries = stiffness.ravel(), (9 * hosts[:, None] + np.arange(9)).ravel(), 9 * np.arange(len(hosts) + 1)
    summing = sparse.csc_array(entries, shape=(9 * elements, len(hosts)))
    return (summing @ (weights[:, :, None] * weights[:, None, :]).reshape(-1, 64)).reshape(-1, 3, 3, 8, 8)
