"""The last guard against bone through skin: small bumps over whatever the broad push has left showing."""

import numpy as np

from jawplan.geometry.transforms import dome, lengths
from jawplan.prediction.buried import COVER_MM, NearBone
from jawplan.prediction.response import Carrier
from jawplan.prediction.resting_face import OUTSIDE_MM, RestingFace

STEPS = 4
SETTLED_MM = 0.3
ASTRAY_MM = 1.5
"""A ray that ends further than this from any skin passes between parted lips."""
BUMP_MM = 3.0
MOST_BUMPS = 16


class Piercing:
    def __init__(self, carrier: Carrier, skin: RestingFace) -> None:
        self._skin, self._fade, self._apart = skin, carrier.fade, carrier.apart

    def apply(self, displacement: np.ndarray, bone: NearBone, share: float) -> bool:
        """Covers bone that has less than `share` of its cover, and says whether there was any."""
        depth, vertices = self._depths(displacement, bone)
        # A ray that meets nothing near its bone goes on to the far side of the head.
        showing = np.flatnonzero((depth < share * bone.cover) & (depth > -OUTSIDE_MM))
        self._bump(displacement, vertices[showing], (bone.cover - depth)[showing])
        return len(showing) > 0

    def _depths(self, displacement: np.ndarray, bone: NearBone) -> tuple[np.ndarray, np.ndarray]:
        """Searching the moved skin would take a new tree. So each ray is taken back by the displacement where it last
        met the face at rest, until that settles."""
        outward, rows = self._skin.outward(bone.points), np.arange(len(bone.points))
        depth, vertices = np.full(len(rows), np.inf), np.zeros(len(rows), np.intp)
        for _ in range(STEPS):
            met, spots = self._skin.outermost(bone.points[rows] - bone.skin_moves[rows], outward[rows])
            rows, moves = rows[met], spots.of(displacement)
            offsets = spots.of(self._skin.points) + moves - bone.points[rows]
            along = np.einsum("pd,pd->p", offsets, outward[rows])
            aside = lengths(offsets - along[:, None] * outward[rows])
            depth[rows], bone.skin_moves[rows] = np.where(aside < ASTRAY_MM, along, np.inf), moves
            vertices[rows] = spots.corners[:, 0]
            if not len(rows := rows[(aside > SETTLED_MM) & (along < COVER_MM + 2 * aside)]):
                break
        return depth, vertices

    def _bump(self, displacement: np.ndarray, vertices: np.ndarray, excess: np.ndarray) -> None:
        """The highest first; each bump is wider the higher it is, and covers its neighbours too."""
        apart, normals = self._apart.data, self._skin.normals[vertices]
        for _ in range(MOST_BUMPS):
            if excess.max(initial=0) < 0.02:
                break
            worst = excess.argmax()
            centre, radius = apart[vertices[worst]], 2.5 * (BUMP_MM + excess[worst])
            push = excess[worst] * normals[worst]
            near = np.array(self._apart.query_ball_point(centre, radius))
            on_skin, on_others = (dome(lengths(apart[at] - centre), radius) for at in (near, vertices))
            displacement[near] += (on_skin * self._fade[near])[:, None] * push
            excess = excess - on_others * (normals @ push)
