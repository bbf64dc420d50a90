"""The last guard against bone through skin: small bumps over whatever the broad push has left showing."""

import numpy as np
from scipy.spatial import cKDTree

from jawplan.geometry.transforms import dome, lengths
from jawplan.prediction.contact.buried import COVER_MM, NearBone
from jawplan.prediction.contact.resting_face import RestingFace
from jawplan.prediction.tissue.response import Interpolator

STEPS = 5
SETTLED_MM = 0.3
ASTRAY_MM = 1.5
"""A ray that ends further than this to the side has not found its skin."""
GRAZING_RADIANS = 0.015
BUMP_MM = 3.0
MOST_BUMPS = 16


class Piercing:
    def __init__(self, interpolator: Interpolator, skin: RestingFace) -> None:
        self._skin, self._fade, self._apart = skin, interpolator.fade, interpolator.apart
        self._rims = skin.rims.ravel()

    def apply(self, displacement: np.ndarray, bone: NearBone, share: float) -> NearBone | None:
        """Covers bone that has less than `share` of its cover. If there was any, returns what to look at again."""
        depth, vertices, skin_moves = self._depths(displacement, bone)
        lost = np.flatnonzero(np.isinf(depth))
        depth[lost], vertices[lost] = self._at_rims(displacement, bone.points[lost])
        showing = np.flatnonzero(depth < share * bone.cover)
        if not len(showing):
            return None
        self._bump(displacement, vertices[showing], (bone.cover - depth)[showing])
        again = np.isinf(depth) | (depth < 2 * COVER_MM)
        return NearBone(bone.points[again], bone.cover[again], skin_moves[again])

    def _depths(self, displacement: np.ndarray, bone: NearBone) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """How far under the moved skin each point lies, under which vertex, and how that skin has moved.

        Searching that skin would take a new tree. So each ray is taken back by the displacement where it last met the
        face at rest, until that settles.
        """
        outward, rows, guess = self._skin.outward(bone.points), np.arange(len(bone.points)), bone.skin_moves.copy()
        depth, vertices = np.full(len(rows), np.inf), np.zeros(len(rows), np.intp)
        for _ in range(STEPS):
            met, located = self._skin.met(bone.points[rows] - guess[rows], outward[rows])
            rows, moves = rows[met], located.of(displacement)
            offsets = located.of(self._skin.points) + moves - bone.points[rows]
            along = np.einsum("pd,pd->p", offsets, outward[rows])
            aside = lengths(offsets - along[:, None] * outward[rows])
            depth[rows], vertices[rows] = np.where(aside < ASTRAY_MM, along, np.inf), located.corners[:, 0]
            # A whole step would overshoot where the skin is stretched to twice its length.
            guess[rows] += np.where(aside < 1, 1, 0.55)[:, None] * (moves - guess[rows])
            if not len(rows := rows[(aside > SETTLED_MM) & (along < COVER_MM + 2 * aside)]):
                break
        return depth, vertices, guess

    def _at_rims(self, displacement: np.ndarray, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The same for rays that graze a lip: they swing from one lip to the other, and never settle."""
        depth, vertices = np.full(len(points), np.inf), np.zeros(len(points), np.intp)
        if len(points) and len(self._rims):
            rims, outward = self._skin.points[self._rims] + displacement[self._rims], self._skin.outward(points)
            angle, nearest = cKDTree(self._skin.outward(rims)).query(outward, distance_upper_bound=GRAZING_RADIANS)
            rows, nearest = np.flatnonzero(np.isfinite(angle)), nearest[np.isfinite(angle)]
            depth[rows] = np.einsum("pd,pd->p", rims[nearest] - points[rows], outward[rows])
            vertices[rows] = self._rims[nearest]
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
