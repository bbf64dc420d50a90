"""Keeping triangles from turning over."""

import numpy as np
from scipy import sparse
from scipy.spatial import cKDTree
from scipy.spatial.distance import cdist

from jawplan.geometry.tiles import Tiles
from jawplan.geometry.transforms import dome, lengths
from jawplan.prediction.tissue.response import Interpolator
from jawplan.prediction.tissue.soft_tissue import SoftTissue

THINNEST = 1200
FOLD_MM = 7.5
"""Skin bunches up this near the corners of the mouth."""
RIM_MM = 3.0
TILE_MM = 4.0
STEEP = 0.55
"""A well-shaped triangle can flip only where the displacement's gradient reaches 1. Tiles see less than its peak."""
BLURS_MM = (0.0,) * 3 + tuple(np.geomspace(2, 24, 16)) + (0.0,) * 5
"""Each round's. Slivers need no blur; a fold needs one about as wide as the skin that it takes up."""
BLUR_SOURCES = 80


class Untangler:
    """To keep a drag quick, it watches only slivers, the lips' rims and wherever the displacement is steep."""

    def __init__(self, tissue: SoftTissue, interpolator: Interpolator) -> None:
        points, mesh, marks = interpolator.points, interpolator.mesh, tissue.marks
        self._apart, self._inset = interpolator.apart, interpolator.inset
        longest = lengths(np.subtract(*points[mesh.edges.T])).reshape(-1, 3).max(axis=1)
        creased = (
            np.einsum("fcd,fd->fc", mesh.normals[mesh.faces], mesh.face_vectors).min(axis=1) < 0.6 * mesh.face_areas
        )
        risky = interpolator.jumpy.copy()
        risky[mesh.faces[np.argsort(mesh.face_areas / np.maximum(longest, 1e-9) - creased)[:THINNEST]]] = True
        risky |= np.isfinite(cKDTree(points[interpolator.rims.ravel()]).query(points, distance_upper_bound=RIM_MM)[0])
        for corner in ("Ch_L", "Ch_R"):
            risky |= lengths(points - marks[corner]) < FOLD_MM
        self._corners = np.ascontiguousarray(mesh.faces.T, np.intp)
        self._sides = (points[self._corners[1:]] - points[self._corners[0]]).astype(np.float32)
        self._facing = mesh.face_vectors.astype(np.float32)
        self._faces_at = sparse.csr_array(
            (np.ones(mesh.faces.size, bool), (mesh.faces.ravel(), np.arange(mesh.faces.size) // 3))
        )
        watched = risky[mesh.faces].any(axis=1)
        self._watched, self._others = self._triangles(np.flatnonzero(watched)), np.flatnonzero(~watched)

        self._tiles = Tiles(points[self._corners[0, self._others]], TILE_MM)
        self._leaders = self._corners[0, self._others[self._tiles.leaders]]
        self._pairs = (
            cKDTree(self._apart.data[self._leaders]).query_pairs(1.4 * TILE_MM, output_type="ndarray").T.copy()
        )
        self._steep = STEEP * lengths(np.subtract(*points[self._leaders[self._pairs]]))

    def apply(self, displacement: np.ndarray) -> None:
        rise = np.subtract(*displacement.take(self._leaders, axis=0).take(self._pairs, axis=0))
        steep = np.unique(self._pairs[:, lengths(rise) > self._steep])
        groups = self._watched, self._triangles(self._others[self._tiles.members(steep)[0]])
        flipped = np.hstack([_flipped(displacement, *group) for group in groups])
        for radius in BLURS_MM:
            if not flipped.size:
                break
            changed = self._blur(displacement, flipped[0], radius) if radius else self._stiffen(displacement, flipped)
            touched = np.zeros(len(self._facing), bool)
            touched[self._faces_at[changed].indices] = True
            flipped = _flipped(displacement, *self._triangles(np.flatnonzero(touched)))

    def _triangles(self, faces: np.ndarray) -> tuple[np.ndarray, ...]:
        facing = self._facing.take(faces, 0)
        least = 0.04 * np.einsum("fd,fd->f", facing, facing)
        return self._corners.take(faces, 1), self._sides.take(faces, 1), facing, least

    def _stiffen(self, displacement: np.ndarray, corners: np.ndarray) -> np.ndarray:
        """A triangle whose corners move alike can't be flipped, though its neighbours now may be."""
        for own in corners.T:
            displacement[own] = displacement[own].mean(axis=0) * self._inset[own].all()
        return corners.ravel()

    def _blur(self, displacement: np.ndarray, centres: np.ndarray, radius: float) -> np.ndarray:
        """Spreads a fold over the skin round it. Returns the vertices there."""
        apart, changed = self._apart.data, []
        while len(centres):
            centre = apart[centres[0]]
            changed.append(near := np.array(self._apart.query_ball_point(centre, 1.5 * radius)))
            sources = near[:: 1 + len(near) // BLUR_SOURCES]
            weights = dome(cdist(apart[near], apart[sources]), radius)
            total = weights.sum(axis=1, keepdims=True)
            # Towards the still border it has to fall to nothing, as gently as the blur is wide.
            ramp = np.minimum(self._inset[near, None] / radius, 1)
            change = (ramp * (weights @ displacement[sources]) - total * displacement[near]) / (total + 1e-6)
            displacement[near] += dome(lengths(apart[near] - centre), 1.5 * radius)[:, None] * change
            centres = centres[lengths(apart[centres] - centre) > radius / 2]
        return np.concatenate(changed)


def _flipped(
    displacement: np.ndarray, corners: np.ndarray, sides: np.ndarray, facing: np.ndarray, least: np.ndarray
) -> np.ndarray:
    moves = displacement.take(corners, axis=0)
    normals = np.cross(*(sides + (moves[1:] - moves[0])))
    return corners[:, np.einsum("fd,fd->f", normals, facing) < least]
