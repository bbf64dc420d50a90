"""Which teeth and bone a plan brings near the skin: a quick, generous guess, for `Piercing` to check exactly."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from scipy.spatial import cKDTree

from jawplan.geometry.tiles import Tiles
from jawplan.geometry.transforms import lengths, transform_points
from jawplan.osteotomy.plan import Plan
from jawplan.prediction.contact.resting_face import CELL_MM, RestingFace
from jawplan.prediction.tissue.soft_tissue import SoftTissue

COVER_MM = 1.5
"""Bone that has slid far stays this far under the skin."""
DEEPEST_MM = (20.0, 36.0)
"""On the cranium, and on what moves."""
FINEST_MM, TILE_MM = 0.4, 3.5
MARGIN_MM = 2.0
"""The guess may be out by this much."""
ASIDE_MM = 5.0
"""Bone further than this to the side of any skin is seen between parted lips."""
NEAR_LIP_MM = 22.0


@dataclass(frozen=True, eq=False)
class NearBone:
    """Vertices of bone where the plan has put them, and how far under the skin each has to stay."""

    points: np.ndarray
    cover: np.ndarray
    skin_moves: np.ndarray
    """A guess at the displacement of the skin over each."""


class BuriedBone:
    """The vertices of one set of cuts' pieces that the skin covers, with the sharp corners that the cuts make."""

    def __init__(self, tissue: SoftTissue, skin: RestingFace, plan: Plan) -> None:
        self._skin, self._segments = skin, plan.segments[1:]
        pieces = [transform_points(tissue.from_scan, plan.pieces[name].vertices) for name in plan.segments]
        points, piece = np.concatenate(pieces), np.arange(len(pieces)).repeat(list(map(len, pieces)))
        height, distance = skin.offsets(points)
        near = np.flatnonzero(distance < np.take(DEEPEST_MM, piece > 0))
        near = near[_tiles(points[near], piece[near], FINEST_MM, -height[near]).leaders]
        cover = skin.cover(points[near])
        buried, self._cover = near[np.isfinite(cover)], cover[np.isfinite(cover)]
        self._points, piece = points[buried].astype(np.float32), piece[buried]
        depth = np.minimum(self._cover, np.maximum(-height[buried], distance[buried] - CELL_MM))
        self._tiles = _tiles(self._points, piece, TILE_MM, depth)

        leaders = self._points[self._tiles.leaders]
        over = skin.vertex(leaders)
        # The other lip may slide over a tooth while its own lip stays with it.
        gap, pair = cKDTree(skin.points[skin.rims[:, 0]]).query(leaders, distance_upper_bound=NEAR_LIP_MM)
        twice = np.flatnonzero(np.isfinite(gap))
        across = skin.rims[pair[twice], np.where(tissue.lips.height(skin.points[over[twice]]) > 0, 1, 0)]
        self._tile, self._over = np.r_[np.arange(len(over)), twice], np.r_[over, across]
        leading = self._tiles.leaders[self._tile]
        self._leaders, self._piece = self._points[leading], piece[leading]
        # A tile can't come short of its cover until it has slid this far under the skin.
        self._slack = np.maximum(0.8 * depth[leading] - COVER_MM, 0.2 * depth[leading]).astype(np.float32)
        self._each_piece = [np.flatnonzero(self._piece == index + 1) for index in range(len(self._segments))]

    def near_skin(self, displacement: np.ndarray, motions: Mapping[str, np.ndarray]) -> NearBone:
        """Each tile is taken back by the displacement of the skin over it, and then looked up in the face at rest."""
        moves = np.array([np.zeros((3, 4)), *(motions[name] for name in self._segments)], np.float32)
        carried = np.zeros_like(self._leaders)
        for move, own in zip(moves[1:], self._each_piece, strict=True):
            carried[own] = self._leaders.take(own, axis=0) @ move[:, :3].T + move[:, 3]
        slid = lengths(carried - displacement.take(self._over, axis=0))
        suspects = np.flatnonzero(slid > self._slack)
        moved = self._leaders.take(suspects, axis=0) + carried.take(suspects, axis=0)
        guesses = [displacement.take(self._over[suspects], axis=0)]
        for _ in range(3):
            guesses.append(displacement.take(self._skin.vertex(moved - guesses[-1]), axis=0))
        # Over stretched skin the search swings about the answer.
        guess = (guesses[-1] + guesses[-2]) / 2
        # It may also leave the lip that it began on for the other, and either may be pierced.
        left = np.flatnonzero(lengths(guess - guesses[0]) > MARGIN_MM)
        suspects, moved = np.concatenate([suspects, suspects[left]]), np.concatenate([moved, moved[left]])
        guess = np.concatenate([guess, guesses[0][left]])
        height, distance = self._skin.offsets(moved - guess)
        near = np.flatnonzero((height > -COVER_MM - MARGIN_MM) & (distance**2 - height**2 < ASIDE_MM**2))
        members, tile = self._tiles.members(self._tile[suspects[near]])
        chosen = suspects[near][tile]
        points, move = self._points.take(members, axis=0), moves.take(self._piece[chosen], axis=0)
        points = points + np.einsum("pab,pb->pa", move[:, :, :3], points) + move[:, :, 3]
        cover = np.minimum((self._cover[members] + slid[chosen]) / 2, COVER_MM)
        return NearBone(points, cover, guess.take(near[tile], axis=0))


def _tiles(points: np.ndarray, piece: np.ndarray, size: float, depth: np.ndarray) -> Tiles:
    """None spans two pieces, and each is led by its shallowest point."""
    return Tiles(points + np.outer(piece, (1e3, 0, 0)), size, depth)
