"""Keeping the thinnest triangles from turning over."""

import numpy as np
from scipy import sparse
from scipy.spatial import cKDTree

from jawplan.geometry.surface import Surface
from jawplan.prediction.tissue import Tissue

THINNEST = 1200
FOLD_MM = 7.5
"""Skin bunches up this near the corners of the mouth, and in the nostrils."""
RIM_MM = 3.0
ROUNDS = 60


class Untangler:
    """The least bend in the displacement flips a triangle that is nearly a line or a point, as in a scan's creases.

    Only those, the lips' rims, the folds, what bone has pushed and their neighbours are watched, so that a drag stays
    quick.
    """

    def __init__(self, tissue: Tissue, points: np.ndarray, movable: np.ndarray) -> None:
        """`points` are the movable vertices, in the tissue's frame."""
        face, rims, marks = tissue.anatomy.face, tissue.anatomy.lip_edges, tissue.marks
        number = np.full(len(face.vertices), -1)
        number[movable] = np.arange(len(movable))
        corners = number[face.faces]
        whole = np.all(corners >= 0, axis=1)
        mesh = Surface(points, corners[whole])
        self._at_border = np.isin(np.arange(len(points)), corners[~whole])
        """These share a triangle with skin that never moves, and are held with it."""
        longest = np.linalg.norm(np.subtract(*points[mesh.edges.T]), axis=1).reshape(-1, 3).max(axis=1)
        creased = (
            np.einsum("fcd,fd->fc", mesh.normals[mesh.faces], mesh.face_vectors).min(axis=1) < 0.6 * mesh.face_areas
        )
        risky = np.zeros(len(points), bool)
        risky[mesh.faces[np.argsort(mesh.face_areas / np.maximum(longest, 1e-9) - creased)[:THINNEST]]] = True
        risky |= np.isfinite(cKDTree(points[number[rims].ravel()]).query(points, distance_upper_bound=RIM_MM)[0])
        nostrils = (marks[ala] + (marks["ANS"] - marks[ala]) / 3 for ala in ("Al_L", "Al_R"))
        for fold in (marks["Ch_L"], marks["Ch_R"], *nostrils):
            risky |= np.linalg.norm(points - fold, axis=1) < FOLD_MM
        self._corners = np.ascontiguousarray(mesh.faces.T, np.intp)
        self._sides = (points[self._corners[1:]] - points[self._corners[0]]).astype(np.float32)
        self._facing = mesh.face_vectors.astype(np.float32)
        self._faces_at = sparse.csr_array(
            (np.ones(mesh.faces.size, bool), (mesh.faces.ravel(), np.arange(mesh.faces.size) // 3))
        )
        self._watched = self._triangles(np.flatnonzero(risky[mesh.faces].any(axis=1)))

    def _triangles(self, faces: np.ndarray) -> tuple[np.ndarray, ...]:
        facing = self._facing[faces]
        return self._corners.take(faces, 1), self._sides.take(faces, 1), facing, 0.04 * np.sum(facing**2, axis=1)

    def _around(self, vertices: np.ndarray) -> tuple[np.ndarray, ...]:
        touched = np.zeros(len(self._facing), bool)
        touched[self._faces_at[vertices].indices] = True
        return self._triangles(np.flatnonzero(touched))

    def apply(self, displacement: np.ndarray, pushed: np.ndarray) -> None:
        """`pushed` are the vertices that bone has pushed, which bends the skin anywhere."""
        displacement[np.flatnonzero(self._at_border)] = 0
        self._mend(displacement, *self._watched)
        if len(pushed):
            self._mend(displacement, *self._around(pushed))

    def _mend(
        self, displacement: np.ndarray, corners: np.ndarray, sides: np.ndarray, facing: np.ndarray, least: np.ndarray
    ) -> None:
        for _ in range(ROUNDS):
            moves = displacement.take(corners, axis=0)
            normals = np.cross(*(sides + (moves[1:] - moves[0])))
            flipped = corners[:, np.einsum("fd,fd->f", normals, facing) < least]
            if not flipped.size:
                return
            # A triangle whose corners move alike can't be flipped, but its neighbours now may be.
            for own in flipped.T:
                displacement[own] = 0 if self._at_border[own].any() else displacement[own].mean(axis=0)
            corners, sides, facing, least = self._around(flipped.ravel())
