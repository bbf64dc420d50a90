"""The last guard against bone through skin: small bumps over whatever the broad push has left showing."""

import numpy as np
from scipy.ndimage import distance_transform_edt
from scipy.spatial import cKDTree

from jawplan.geometry.transforms import dome, unit
from jawplan.prediction.response import Carrier
from jawplan.prediction.tissue import Tissue

CELL_MM = 2.0
COVER_MM = 1.5
"""Bone stays this far under the skin, or as far as it was."""
ASIDE_MM = 3.0
"""Bone further than this to the side of any skin is seen between parted lips."""
BUMP_MM = 3.0
MOST_BUMPS = 16


class Piercing:
    """Each probe is taken back by the displacement of the skin over it, and then looked up in the face at rest."""

    def __init__(self, tissue: Tissue, carrier: Carrier, probes: np.ndarray) -> None:
        self._points, self._fade = carrier.points.astype(np.float32), carrier.fade
        # In a crease the skin's own normal would push it sideways, and not off the bone.
        throat = np.mean([tissue.marks[name] for name in ("PNS", "Go_L", "Go_R")], axis=0)
        self._normals = unit(carrier.normals + unit(carrier.points - throat)).astype(np.float32)
        self._low = self._points.min(axis=0)
        cells = ((self._points - self._low) / CELL_MM).astype(np.intp)
        vertex = np.full(cells.max(axis=0) + 1, -1, np.int32)
        outer = np.flatnonzero(carrier.standoff < CELL_MM)
        vertex[tuple(cells[outer].T)] = outer
        self._vertex = vertex[tuple(distance_transform_edt(vertex < 0, return_distances=False, return_indices=True))]
        self._apart = cKDTree(tissue.lips.apart(carrier.points), balanced_tree=False, compact_nodes=False)
        self._rest = probes.astype(np.float32)
        self._over = self._nearest(self._rest)
        depth = tissue.skin.distance(probes)
        self._limit = -np.minimum(depth, COVER_MM)
        self._slack = self._limit + depth

    def _nearest(self, points: np.ndarray) -> np.ndarray:
        cells = ((points - self._low) / CELL_MM).astype(np.intp)
        return self._vertex.take(np.ravel_multi_index(tuple(cells.T), self._vertex.shape, mode="clip"))

    def apply(self, displacement: np.ndarray, probes: np.ndarray) -> np.ndarray:
        """`probes` are where the plan has put them. Returns the vertices that were pushed."""
        probes = probes.astype(np.float32)
        slid = probes - self._rest - displacement.take(self._over, axis=0)
        beyond = np.sqrt(np.einsum("pd,pd->p", slid, slid)) - self._slack
        suspects = np.flatnonzero(beyond > 0)
        moved, over = probes.take(suspects, axis=0), self._over[suspects]
        for _ in range(4):
            last, over = over, self._nearest(moved - displacement.take(over, axis=0))
        # Where the lips meet, the search swings from one to the other, and either may be pierced.
        swung = np.flatnonzero(last != over)
        suspects, over = np.concatenate([suspects, suspects[swung]]), np.concatenate([over, last[swung]])
        offsets = probes.take(suspects, axis=0) - displacement.take(over, axis=0) - self._points.take(over, axis=0)
        normals = self._normals.take(over, axis=0)
        height = np.einsum("pd,pd->p", offsets, normals)
        beneath = np.einsum("pd,pd->p", offsets, offsets) - height**2 < ASIDE_MM**2
        excess = np.minimum(height - self._limit[suspects], beyond[suspects])
        showing = np.flatnonzero(beneath & (excess > 0))
        return self._bump(displacement, over[showing], excess[showing])

    def _bump(self, displacement: np.ndarray, vertices: np.ndarray, excess: np.ndarray) -> np.ndarray:
        """The highest first; each bump is wider the higher it is, and covers its neighbours too."""
        apart, normals, pushed = self._apart.data, self._normals[vertices], [vertices[:0]]
        for _ in range(MOST_BUMPS):
            if excess.max(initial=0) < 0.02:
                break
            worst = excess.argmax()
            centre, radius = apart[vertices[worst]], 2.5 * (BUMP_MM + excess[worst])
            push = excess[worst] * normals[worst]
            pushed.append(near := np.array(self._apart.query_ball_point(centre, radius)))
            on_skin, on_others = (dome(np.linalg.norm(apart[at] - centre, axis=1), radius) for at in (near, vertices))
            displacement[near] += (on_skin * self._fade[near])[:, None] * push
            excess = excess - on_others * (normals @ push)
        return np.concatenate(pushed)
