"""A bone as a coarse net, which tells at once what a free cut separates. Sawing takes too long for a drag."""

import numpy as np
from scipy.spatial import cKDTree

from jawplan.errors import CutError
from jawplan.geometry.surface import Surface
from jawplan.osteotomy.cuts import Cut
from jawplan.osteotomy.sheets import Parts, height_in, linked, reaches, separated

CELL_MM = 2.0


class Sketch:
    def __init__(self, bone: Surface) -> None:
        cells = np.floor((bone.vertices - bone.vertices.min(axis=0)) / CELL_MM).astype(np.int64) @ (1 << 40, 1 << 20, 1)
        _, first, node = np.unique(cells, return_index=True, return_inverse=True)
        self.nodes, ends = bone.vertices[first], node[bone.edges]
        self._links = np.stack(
            np.divmod(np.unique(ends[ends[:, 0] < ends[:, 1]] @ (len(first), 1)), len(first)), axis=1
        )

    @staticmethod
    def of(bone: Surface) -> Sketch:
        return bone.cache.get("sketch", (), lambda: Sketch(bone))

    def frees(self, cut: Cut, among: np.ndarray, points: np.ndarray) -> np.ndarray:
        """Which of the points the cut frees from the piece that holds the nodes `among`."""
        heights, links = height_in(cut, self.nodes), self._links[among[self._links].all(axis=1)]
        side, points_side = heights >= 0, height_in(cut, points) >= 0
        crossing = side[links[:, 0]] != side[links[:, 1]]
        part = linked(len(side), links[~crossing])
        across = np.where(side[links[crossing, :1]], links[crossing], links[crossing, ::-1])
        (ahead, behind), (above, below) = self.nodes[across.T], heights[across.T]
        on_sheet = ahead + (behind - ahead) * (above / (above - below))[:, None]
        sizes, none = np.bincount(part), np.zeros(part.max() + 1, bool)
        parts = Parts(np.bincount(part, side) > 0, sizes, none, none, part[across], reaches(cut, on_sheet, CELL_MM))
        try:
            fates = separated(cut, parts)[part]
        except CutError:
            return points_side
        freed = points_side.copy()
        for own in (True, False):
            known, asked = np.flatnonzero(among & (side == own) & (fates >= 0)), points_side == own
            if len(known):
                freed[asked] = fates[known[cKDTree(self.nodes[known]).query(points[asked])[1]]] > 0
        return freed
