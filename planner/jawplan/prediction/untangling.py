"""Keeping the thinnest triangles from turning over."""

import numpy as np

from jawplan.geometry.surface import Surface
from jawplan.prediction.tissue import Tissue

THINNEST = 1200
FOLD_MM = 7.5
"""Skin bunches up this near the corners of the mouth, and in the nostrils."""
ROUNDS = 30


class Untangler:
    """The least bend in the displacement flips a triangle that is nearly a line or a point, as in a scan's creases.

    Only those, the lips' rims, the folds and their neighbours are watched, so that a drag stays quick.
    """

    def __init__(self, tissue: Tissue, points: np.ndarray, movable: np.ndarray) -> None:
        """`points` are the movable vertices, in the tissue's frame."""
        face, rims, marks = tissue.anatomy.face, tissue.anatomy.lip_edges, tissue.marks
        number = np.full(len(face.vertices), -1)
        number[movable] = np.arange(len(movable))
        mesh = Surface(points, number[face.faces[np.all(number[face.faces] >= 0, axis=1)]])
        longest = np.linalg.norm(np.subtract(*points[mesh.edges.T]), axis=1).reshape(-1, 3).max(axis=1)
        creased = (
            np.einsum("fcd,fd->fc", mesh.normals[mesh.faces], mesh.face_vectors).min(axis=1) < 0.6 * mesh.face_areas
        )
        risky = np.zeros(len(points), bool)
        risky[mesh.faces[np.argsort(mesh.face_areas / np.maximum(longest, 1e-9) - creased)[:THINNEST]]] = True
        risky[number[rims]] = True
        nostrils = (marks[ala] + (marks["ANS"] - marks[ala]) / 3 for ala in ("Al_L", "Al_R"))
        for fold in (marks["Ch_L"], marks["Ch_R"], *nostrils):
            risky |= np.linalg.norm(points - fold, axis=1) < FOLD_MM
        watched = risky[mesh.faces].any(axis=1)
        self._corners = np.ascontiguousarray(mesh.faces[watched].T, np.intp)
        self._sides = (points[self._corners[1:]] - points[self._corners[0]]).astype(np.float32)
        self._facing = mesh.face_vectors[watched].astype(np.float32)
        self._least = 0.04 * np.sum(self._facing**2, axis=1)

    def apply(self, displacement: np.ndarray) -> None:
        for _ in range(ROUNDS):
            moves = displacement.take(self._corners, axis=0)
            normals = np.cross(*(self._sides + (moves[1:] - moves[0])))
            flipped = np.einsum("fd,fd->f", normals, self._facing) < self._least
            if not flipped.any():
                return
            # A triangle whose corners move alike can't be flipped.
            for corners in self._corners[:, flipped].T:
                displacement[corners] = displacement[corners].mean(axis=0)
