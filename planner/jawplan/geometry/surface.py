"""The triangle mesh that every other module passes around."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from jawplan.cache import Cache, digest
from jawplan.geometry.transforms import transform_points, unit

if TYPE_CHECKING:
    import pyvista as pv
    from scipy.sparse import csr_array


@dataclass(frozen=True, eq=False)
class Surface:
    """`vertices` (n, 3) in millimetres and `faces` (m, 3), anticlockwise seen from outside. Never edited in place."""

    vertices: np.ndarray
    faces: np.ndarray

    def __post_init__(self) -> None:
        object.__setattr__(self, "vertices", np.ascontiguousarray(self.vertices, dtype=np.float64))
        object.__setattr__(self, "faces", np.ascontiguousarray(self.faces, dtype=np.int32))

    @staticmethod
    def from_pyvista(mesh: pv.PolyData) -> Surface:
        if mesh.n_cells == 0:
            return Surface.joined([])
        return Surface(mesh.points, (mesh if mesh.is_all_triangles else mesh.triangulate()).regular_faces)

    @staticmethod
    def joined(surfaces: Iterable[Surface]) -> Surface:
        vertices, faces, count = [np.empty((0, 3))], [np.empty((0, 3), np.int32)], 0
        for surface in surfaces:
            vertices.append(surface.vertices)
            faces.append(surface.faces + count)
            count += len(surface.vertices)
        return Surface(np.concatenate(vertices), np.concatenate(faces))

    def to_pyvista(self) -> pv.PolyData:
        import pyvista as pv

        return pv.PolyData.from_regular_faces(self.vertices, self.faces, deep=True)

    @cached_property
    def cache(self) -> Cache:
        return Cache()

    @cached_property
    def identity(self) -> str:
        return digest(self.vertices, self.faces)

    def with_vertices(self, vertices: np.ndarray) -> Surface:
        return Surface(vertices, self.faces)

    def transformed(self, matrix: np.ndarray) -> Surface:
        mirrors = np.linalg.det(matrix[:3, :3]) < 0
        return Surface(transform_points(matrix, self.vertices), self.faces[:, ::-1] if mirrors else self.faces)

    def only(self, chosen_faces: np.ndarray | slice) -> Surface:
        """The faces picked by a mask or index array, with just their vertices, in the same order."""
        faces = self.faces[chosen_faces]
        used = np.zeros(len(self.vertices), bool)
        used[faces] = True
        return Surface(self.vertices[used], (np.cumsum(used) - 1)[faces])

    @cached_property
    def face_vectors(self) -> np.ndarray:
        """Each face's normal, as long as its area."""
        a, b, c = (self.vertices[corner] for corner in self.faces.T)
        return np.cross(b - a, c - a) / 2

    @property
    def face_areas(self) -> np.ndarray:
        return np.linalg.norm(self.face_vectors, axis=1)

    @property
    def face_centres(self) -> np.ndarray:
        a, b, c = (self.vertices[corner] for corner in self.faces.T)
        return (a + b + c) / 3

    @cached_property
    def normals(self) -> np.ndarray:
        """Unit normals at the vertices."""
        corners, count = self.faces.ravel(), len(self.vertices)
        return unit(np.stack([np.bincount(corners, axis.repeat(3), count) for axis in self.face_vectors.T], axis=1))

    @property
    def volume(self) -> float:
        """Enclosed volume in mm³; negative when the surface is inside out."""
        return float(np.sum((self.face_centres - self.vertices.mean(axis=0)) * self.face_vectors) / 3)

    @property
    def edges(self) -> np.ndarray:
        """(3m, 2): rows 3f to 3f + 2 run round face f."""
        return self.faces[:, [0, 1, 1, 2, 2, 0]].reshape(-1, 2)

    @property
    def adjacency(self) -> csr_array:
        """Entry (a, b) counts the faces that run from vertex a to vertex b."""
        from scipy.sparse import csr_array

        edges, count = self.edges, len(self.vertices)
        return csr_array((np.ones(len(edges), np.int32), tuple(edges.T)), shape=(count, count))

    @property
    def boundary_edges(self) -> np.ndarray:
        """(k, 2) edges with no face running the other way, in their own face's direction."""
        adjacency = self.adjacency
        return np.stack(((adjacency - adjacency.T) > 0).nonzero(), axis=1)

    @property
    def is_closed(self) -> bool:
        return len(self.faces) > 0 and len(self.boundary_edges) == 0

    @property
    def face_components(self) -> np.ndarray:
        """The number of the connected piece that each face belongs to."""
        from scipy.sparse.csgraph import connected_components

        return connected_components(self.adjacency, directed=False)[1][self.faces[:, 0]]

    def without_crumbs(self, share: float = 1.0) -> Surface:
        """Only the connected pieces with at least this share of the largest one's area."""
        components = self.face_components
        areas = np.bincount(components, self.face_areas)
        return self.only(areas[components] >= share * areas.max(initial=0))


NO_SURFACE = Surface.joined([])
