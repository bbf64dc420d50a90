"""Nearest points, rays and sides of a surface."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from jawplan.geometry.surface import Surface
from jawplan.geometry.transforms import lengths, unit
from jawplan_models.sampling import compact_groups

TREE_FACES, MOST_TREES = 100_000, 16
POINT_BATCH, RAY_BATCH = 3000, 30_000


@dataclass(frozen=True, eq=False)
class SurfacePoints:
    """Places on a mesh that move with it: the three vertices round each (n, 3), and their weights (n, 3)."""

    corners: np.ndarray
    weights: np.ndarray

    def of(self, values: np.ndarray) -> np.ndarray:
        """Per-vertex values, such as positions, at these points."""
        return np.einsum("nc,nc...->n...", self.weights, values[self.corners])


class _Tree:
    """Open3D's tree over some of a surface's faces, in float32."""

    def __init__(self, corners: np.ndarray, faces: np.ndarray) -> None:
        import open3d

        self.faces, self._tensor = faces, open3d.core.Tensor.from_numpy
        points = corners.reshape(-1, 3)
        self._low, self._high = (np.array([end(axis) for axis in points.T]) for end in (np.min, np.max))
        self._scene = open3d.t.geometry.RaycastingScene()
        triangles = np.arange(len(points), dtype=np.uint32).reshape(-1, 3)
        self._scene.add_triangles(self._tensor(points), self._tensor(triangles))
        # The first query builds the tree.
        self.cast(np.ones((1, 6), np.float32))

    def gaps(self, points: np.ndarray) -> np.ndarray:
        """No face is nearer than this."""
        return lengths(points - points.clip(self._low, self._high))

    def closest(self, points: np.ndarray) -> tuple[np.ndarray, dict]:
        found = self._scene.compute_closest_points(self._tensor(points))
        return lengths(found["points"].numpy() - points), found

    def cast(self, rays: np.ndarray) -> tuple[np.ndarray, dict]:
        found = self._scene.cast_rays(self._tensor(rays))
        return found["t_hit"].numpy(), found


class _Hits:
    """For each query, the nearest place that any tree has found so far."""

    def __init__(self, count: int, limit: float = np.inf) -> None:
        self.lengths = np.full(count, limit, np.float32)
        self.faces, self.places = np.zeros(count, np.intp), np.zeros((count, 2))

    def take(self, tree: _Tree, rows: np.ndarray, reached: np.ndarray, found: dict) -> None:
        nearer = np.flatnonzero(reached < self.lengths[rows])
        rows = rows[nearer]
        self.lengths[rows], self.places[rows] = reached[nearer], found["primitive_uvs"].numpy()[nearer]
        self.faces[rows] = tree.faces[found["primitive_ids"].numpy()[nearer]]


class SurfaceQueries:
    """A search over one surface.

    Open3D holds up every other thread, the window's too, until a call ends. So a large surface gets several small
    trees, and queries go in batches.
    """

    def __init__(self, surface: Surface) -> None:
        self.surface = surface
        # Coordinates near zero lose least in float32.
        self._centre = surface.vertices.mean(axis=0)
        vertices = (surface.vertices - self._centre).astype(np.float32)
        groups = compact_groups(vertices[surface.faces[:, 0]], max(TREE_FACES, len(surface.faces) // MOST_TREES + 1))
        self._trees = [_Tree(vertices.take(surface.faces.take(faces, axis=0), axis=0), faces) for faces in groups]

    def _closest(self, points: np.ndarray, limit: float = np.inf) -> _Hits:
        points = (points - self._centre).reshape(-1, 3).astype(np.float32)
        hits, gaps = _Hits(len(points), limit), np.array([tree.gaps(points) for tree in self._trees])
        likeliest = gaps == gaps.min(axis=0, initial=np.inf)
        for turn in (likeliest, ~likeliest):
            for tree, asked, gap in zip(self._trees, turn, gaps, strict=True):
                for rows in _batches(np.flatnonzero(asked & (gap < hits.lengths)), POINT_BATCH):
                    hits.take(tree, rows, *tree.closest(points[rows]))
        return hits

    def _cast(self, origins: np.ndarray, directions: np.ndarray) -> _Hits:
        ends = np.broadcast_arrays(origins - self._centre, unit(directions))
        rays = np.concatenate(ends, axis=-1, dtype=np.float32).reshape(-1, 6)
        hits = _Hits(len(rays))
        for rows in _batches(np.arange(len(rays)), RAY_BATCH):
            batch = rays[rows]
            for tree in self._trees:
                hits.take(tree, rows, *tree.cast(batch))
        return hits

    def _located(self, hits: _Hits, chosen: np.ndarray | slice = slice(None)) -> SurfacePoints:
        uv = np.nan_to_num(hits.places[chosen])
        return SurfacePoints(self.surface.faces[hits.faces[chosen]], np.c_[1 - uv.sum(axis=1), uv])

    def closest(self, points: np.ndarray) -> SurfacePoints:
        """The nearest place on the surface to each point."""
        return self._located(self._closest(points))

    def ray_hits(self, origins: np.ndarray, directions: np.ndarray) -> tuple[np.ndarray, SurfacePoints]:
        """The mask of the rays that meet the surface, and where those first do."""
        hits = self._cast(origins, directions)
        met = np.isfinite(hits.lengths)
        return met, self._located(hits, met)

    def entries(self, origins: np.ndarray, directions: np.ndarray, reach: float) -> tuple[np.ndarray, SurfacePoints]:
        """Likewise, for the rays that first meet it from outside and within `reach`."""
        hits = self._cast(origins, directions)
        facing = np.einsum("nd,nd->n", self.surface.face_vectors.take(hits.faces, axis=0), directions) < 0
        return (met := facing & (hits.lengths < reach)), self._located(hits, met)

    def nearest(self, points: np.ndarray) -> np.ndarray:
        return self.closest(points).of(self.surface.vertices)

    def distance(self, points: np.ndarray, limit: float = np.inf) -> np.ndarray:
        """At most `limit`, which spares the search for points far off."""
        return self._closest(points, limit).lengths.reshape(points.shape[:-1])

    def rough_height(self, points: np.ndarray, cell: float = 2.0) -> np.ndarray:
        """As `height`, for a crowd of points such as voxels: one search serves each `cell` of so many mm."""
        if len(points) == 0:
            return np.zeros(0)
        cells = np.floor((points - points.min(axis=0)) / cell).astype(np.int64) @ (1 << 40, 1 << 20, 1)
        _, first, own = np.unique(cells, return_index=True, return_inverse=True)
        located = self.closest(points[first])
        feet, normals = located.of(self.surface.vertices), located.of(self.surface.normals)
        offsets = points[first] - feet
        outwards = unit(offsets * np.sign(np.einsum("nd,nd->n", offsets, normals))[:, None] + 0.05 * normals)
        return np.einsum("nd,nd->n", points - feet[own], outwards[own])

    def height(self, points: np.ndarray) -> np.ndarray:
        """Distance, negative behind the surface. It goes by the normals, so the surface may be open."""
        located = self.closest(points)
        offsets = points - located.of(self.surface.vertices)
        return np.copysign(np.linalg.norm(offsets, axis=1), np.sum(offsets * located.of(self.surface.normals), axis=1))

    def ray_lengths(self, origins: np.ndarray, directions: np.ndarray) -> np.ndarray:
        """How far each ray goes before it meets the surface; infinite when it never does."""
        return self._cast(origins, directions).lengths.reshape(np.broadcast(origins, directions).shape[:-1])

    def depths(self, points: np.ndarray, direction: np.ndarray) -> np.ndarray:
        """How far each point must go in `direction` to come out through the surface; 0 if it is outside."""
        hits = self._cast(points, direction)
        leaving = np.isfinite(hits.lengths) & (self.surface.face_vectors[hits.faces] @ direction > 0)
        return np.where(leaving, hits.lengths, 0).reshape(points.shape[:-1])

    def openness(self, points: np.ndarray, normals: np.ndarray) -> np.ndarray:
        """The share of a fan of rays from each surface point that gets away: 0 on inner surfaces."""
        helper = unit(np.cross(normals, points - self._centre + 1e-3))
        turns = np.arange(6)[:, None, None] * np.pi / 3
        fan = normals + 0.8 * (np.cos(turns) * helper + np.sin(turns) * np.cross(normals, helper))
        return np.isinf(self.ray_lengths(points + 0.3 * normals, np.concatenate([fan, normals[None]]))).mean(axis=0)


def queries_of(surface: Surface) -> SurfaceQueries:
    """For a surface that several steps search in turn."""
    # Built on a twin, so that no circle of references keeps a large surface waiting for the garbage collector.
    return surface.cache.get("queries", (), lambda: SurfaceQueries(Surface(surface.vertices, surface.faces)))


def _batches(rows: np.ndarray, size: int) -> Iterator[np.ndarray]:
    return (rows[start : start + size] for start in range(0, len(rows), size))
