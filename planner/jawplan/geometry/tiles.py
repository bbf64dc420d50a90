"""Points grouped by the cell of a grid, so that a search can pass over whole groups."""

import numpy as np


class Tiles:
    def __init__(self, points: np.ndarray, size: float, rank: np.ndarray | None = None) -> None:
        """Each tile is led by its point of lowest `rank`, or else by the one nearest to its centre."""
        cells = np.floor(points / size)
        if rank is None:
            rank = np.linalg.norm(points / size - cells - 0.5, axis=1)
        keys = (cells - cells.min(axis=0, initial=0)).astype(np.int64) @ (1 << 40, 1 << 20, 1)
        self._order = np.argsort(keys)
        _, self._starts, self._counts = np.unique(keys[self._order], return_index=True, return_counts=True)
        ranks = rank[self._order]
        lowest = np.flatnonzero(ranks == np.minimum.reduceat(ranks, self._starts).repeat(self._counts))
        self.leaders = self._order[lowest[np.searchsorted(lowest, self._starts)]]

    def members(self, tiles: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The points in those tiles, and for each the position of its tile in `tiles`."""
        counts = self._counts[tiles]
        tile = np.arange(len(tiles)).repeat(counts)
        return self._order[np.arange(len(tile)) + (self._starts[tiles] - counts.cumsum() + counts)[tile]], tile
