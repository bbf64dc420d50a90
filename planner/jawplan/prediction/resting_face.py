"""Searches in the face at rest. They serve a moved face too, once a point is taken back by the skin's displacement."""

import numpy as np
from scipy.ndimage import distance_transform_edt

from jawplan.geometry.queries import Locator, Spots
from jawplan.geometry.transforms import lengths, unit
from jawplan.prediction.response import Carrier
from jawplan.prediction.tissue import Tissue

CELL_MM = 2.0
OUTSIDE_MM = 15.0


class RestingFace:
    def __init__(self, tissue: Tissue, carrier: Carrier) -> None:
        self.points, self._locator = carrier.points.astype(np.float32), Locator(carrier.mesh)
        self._throat = np.mean([tissue.marks[name] for name in ("PNS", "Go_L", "Go_R")], axis=0)
        # In a crease the skin's own normal would push it sideways, and not off the bone.
        self.normals = unit(carrier.normals + self.outward(carrier.points)).astype(np.float32)
        self._low = self.points.min(axis=0)
        cells = ((self.points - self._low) / CELL_MM).astype(np.intp)
        vertex = np.full(cells.max(axis=0) + 1, -1, np.int32)
        outer = np.flatnonzero(np.isinf(self.cover(carrier.points + 0.5 * self.normals)))
        vertex[tuple(cells[outer].T)] = outer
        self._vertex = vertex[tuple(distance_transform_edt(vertex < 0, return_distances=False, return_indices=True))]

    def outward(self, points: np.ndarray) -> np.ndarray:
        return unit(points - self._throat)

    def cover(self, points: np.ndarray) -> np.ndarray:
        """Millimetres outward to the skin; infinite where there is none."""
        return self._locator.ray_lengths(points, self.outward(points))

    def outermost(self, points: np.ndarray, outward: np.ndarray) -> tuple[np.ndarray, Spots]:
        """Which rays towards the throat meet the skin, starting just outside each point, and where."""
        return self._locator.ray_spots(points + OUTSIDE_MM * outward, -outward)

    def vertex(self, points: np.ndarray) -> np.ndarray:
        """The nearest on the outside of the face, to within a cell."""
        cells = ((points - self._low) / CELL_MM).astype(np.intp)
        return self._vertex.take(np.ravel_multi_index(tuple(cells.T), self._vertex.shape, mode="clip"))

    def offsets(self, points: np.ndarray, vertices: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """How far each point lies over its vertex, and how far from it."""
        offsets = points - self.points.take(vertices, axis=0)
        return np.einsum("pd,pd->p", offsets, self.normals.take(vertices, axis=0)), lengths(offsets)
