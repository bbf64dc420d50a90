"""Evenly spread subsets of a point cloud."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor

import numpy as np
from scipy.spatial import KDTree

CROWDING_NEIGHBOURS = 8
RIVAL_NEIGHBOURS = 4
# The share of points that may go before the survivors' neighbours are looked up again.
ELIMINATED_PER_STAGE = 0.4
# Ma et al. eliminate from five times the points wanted. Weights and uneven meshes need some more to choose from.
CANDIDATES_PER_POINT = 8


def farthest_points(points: np.ndarray, count: int) -> np.ndarray:
    """Indices (count,) into points (n, d), each as far as possible from those before it.

    The first is the farthest from the centroid, and every prefix is itself a farthest-point sample.
    """
    _check_count(points, count)
    centred = points - np.mean(points, axis=0, dtype=float)
    squares = (centred**2).sum(axis=1)
    # With these, one matrix-vector product gives all squared distances to a point.
    rows = np.column_stack([-2 * centred, np.ones(len(points)), squares])
    columns = np.ascontiguousarray(np.vstack([centred.T, squares, np.ones(len(points))]))
    chosen = np.empty(count, dtype=np.int64)
    gaps = np.full(len(points), np.inf)
    latest = squares.argmax()
    for rank in range(count):
        chosen[rank] = latest
        np.minimum(gaps, rows[latest] @ columns, out=gaps)
        gaps[latest] = -np.inf
        latest = gaps.argmax()
    return chosen


def poisson_disk(points: np.ndarray, count: int, weights: np.ndarray | None = None) -> np.ndarray:
    """Increasing indices (count,) of well-separated points of a surface, by sample elimination (Yuksel 2015).

    `weights` (n,) is the relative number of samples wanted per area. Crowding is measured by an inverse power of
    distance, which needs no estimate of the area.
    """
    _check_count(points, count)
    weights = _checked_weights(points, weights)
    kept = np.arange(len(points))
    while len(kept) > count:
        goal = max(count, int(len(kept) * (1 - ELIMINATED_PER_STAGE)))
        kept = kept[_eliminate(points[kept], weights[kept], goal)]
    return kept


def poisson_subsets(
    points: np.ndarray, subsets: int, size: int, rng: np.random.Generator, weights: np.ndarray | None = None
) -> np.ndarray:
    """Indices (subsets, size) of disjoint Poisson-disk samples, each thinned from its own random share of the points.

    This is the two-step sampling of Ma et al. 2023, section 3.3.
    """
    _check_count(points, subsets * size)
    weights = _checked_weights(points, weights)
    drawn = np.argsort(rng.exponential(size=len(points)) / weights)[: subsets * size * CANDIDATES_PER_POINT]
    shares = np.array_split(rng.permutation(drawn), subsets)
    with ThreadPoolExecutor() as pool:
        return np.stack(list(pool.map(lambda share: share[poisson_disk(points[share], size, weights[share])], shares)))


def compact_groups(points: np.ndarray, size: int) -> Iterator[np.ndarray]:
    """Indices into points (n, d), at most `size` at a time and near each other, by halving."""
    coordinates = np.ascontiguousarray(points.T)
    waiting = [np.arange(len(points))] if len(points) else []
    while waiting:
        rows = waiting.pop()
        if len(rows) <= size:
            yield rows
            continue
        group = coordinates.take(rows, axis=1)
        rows = rows[np.argpartition(group[np.ptp(group, axis=1).argmax()], len(rows) // 2)]
        waiting += [rows[: len(rows) // 2], rows[len(rows) // 2 :]]


def _eliminate(points: np.ndarray, weights: np.ndarray, goal: int) -> np.ndarray:
    """A mask of `goal` survivors. Each round drops the most crowded points that have no more crowded rival nearby."""
    ranks = np.arange(min(CROWDING_NEIGHBOURS + 1, len(points))) + 1
    distances, neighbours = KDTree(points, balanced_tree=False).query(points, ranks)
    own = np.arange(len(points))[:, None]
    squares = distances**2 * weights[:, None]
    pressure = (neighbours != own) / (squares / (squares.mean() or 1) + 1e-9) ** 3
    alive = np.ones(len(points), dtype=bool)
    while (excess := np.count_nonzero(alive) - goal) > 0:
        crowding = np.where(alive, np.einsum("nk,nk->n", pressure, alive[neighbours]), -1)
        worst = np.argsort(-crowding)[: (excess + 1) // 2]
        standing = np.full(len(points), len(points))
        standing[worst] = np.arange(len(worst))
        unrivalled = standing[neighbours[worst, : RIVAL_NEIGHBOURS + 1]].min(axis=1) >= standing[worst]
        alive[worst[unrivalled]] = False
    return alive


def _check_count(points: np.ndarray, count: int) -> None:
    if not 0 < count <= len(points):
        raise ValueError(f"Cannot pick {count} of {len(points)} points: ask for fewer, or supply a denser cloud.")
    if not np.isfinite(points).all():
        raise ValueError("Sampling needs finite points, but some are NaN or infinite.")


def _checked_weights(points: np.ndarray, weights: np.ndarray | None) -> np.ndarray:
    weights = np.ones(len(points)) if weights is None else np.asarray(weights, dtype=float)
    if weights.shape != (len(points),) or not (np.isfinite(weights) & (weights > 0)).all():
        raise ValueError(f"Sampling needs one positive weight for each of {len(points)} points, but got {weights}.")
    return weights
