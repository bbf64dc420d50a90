"""Searches in the face at rest. They serve a moved face too, once a point is taken back by the skin's displacement."""

import numpy as np
from scipy.ndimage import distance_transform_edt

from jawplan.geometry.queries import SurfacePoints, SurfaceQueries
from jawplan.geometry.transforms import lengths, unit
from jawplan.prediction.tissue.response import Interpolator
from jawplan.prediction.tissue.soft_tissue import SoftTissue

CELL_MM = 2.0
OUTSIDE_MM, INSIDE_MM = 4.0, 20.0
"""A ray that began further out would stop at the wing of a nostril, and miss the wall behind it."""


class RestingFace:
    def __init__(self, tissue: SoftTissue, interpolator: Interpolator) -> None:
        self.points, self._queries = interpolator.points.astype(np.float32), SurfaceQueries(interpolator.mesh)
        self.rims = interpolator.rims
        self._throat = np.mean([tissue.marks[name] for name in ("PNS", "Go_L", "Go_R")], axis=0, dtype=np.float32)
        # In a crease the skin's own normal would push it sideways, and not off the bone.
        self.normals = unit(interpolator.normals + self.outward(interpolator.points)).astype(np.float32)
        self._low = self.points.min(axis=0)
        cells = ((self.points - self._low) / CELL_MM).astype(np.intp)
        vertex = np.full(cells.max(axis=0) + 1, -1, np.int32)
        vertex[tuple(cells.T)] = np.arange(len(cells))
        self._vertex = vertex[tuple(distance_transform_edt(vertex < 0, return_distances=False, return_indices=True))]

    def outward(self, points: np.ndarray) -> np.ndarray:
        return unit(points - self._throat)

    def cover(self, points: np.ndarray) -> np.ndarray:
        """Millimetres outward to the skin; infinite where there is none."""
        return self._queries.ray_lengths(points, self.outward(points))

    def met(self, points: np.ndarray, outward: np.ndarray) -> tuple[np.ndarray, SurfacePoints]:
        """Which rays towards the throat enter the skin near the point that they pass through, and where."""
        return self._queries.entries(points + OUTSIDE_MM * outward, -outward, OUTSIDE_MM + INSIDE_MM)

    def vertex(self, points: np.ndarray) -> np.ndarray:
        """The nearest, to within a cell."""
        cells = ((points - self._low) / CELL_MM).astype(np.intp)
        return self._vertex.take(np.ravel_multi_index(tuple(cells.T), self._vertex.shape, mode="clip"))

    def offsets(self, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """How far each point lies over its nearest vertex, and how far from it."""
        vertices = self.vertex(points)
        offsets = points - self.points.take(vertices, axis=0)
        return np.einsum("pd,pd->p", offsets, self.normals.take(vertices, axis=0)), lengths(offsets)
