"""Nearest points, rays and sides of a surface."""

from dataclasses import dataclass

import numpy as np

from jawplan.geometry.surface import Surface
from jawplan.geometry.transforms import unit

QUERY_BATCH = 6000


@dataclass(frozen=True, eq=False)
class Spots:
    """Places on a mesh that move with it: the three vertices round each (n, 3), and their weights (n, 3)."""

    corners: np.ndarray
    weights: np.ndarray

    def of(self, values: np.ndarray) -> np.ndarray:
        """Per-vertex values, such as positions, at the spots."""
        return np.einsum("nc,nc...->n...", self.weights, values[self.corners])


class Locator:
    """A search tree over one surface."""

    def __init__(self, surface: Surface) -> None:
        import open3d

        self.surface = surface
        # The tree works in float32, so it is given coordinates near zero.
        self._centre = surface.vertices.mean(axis=0)
        self._tensor = lambda array: open3d.core.Tensor(np.ascontiguousarray(array, np.float32))
        self._scene = open3d.t.geometry.RaycastingScene()
        faces = open3d.core.Tensor(surface.faces.astype(np.uint32))
        self._scene.add_triangles(self._tensor(surface.vertices - self._centre), faces)
        # The tree is built by its first query, and only a ray lets other threads run meanwhile.
        self.ray_lengths(self._centre[None], np.ones(3))

    def _closest(self, points: np.ndarray, *keys: str) -> list[np.ndarray]:
        """In batches, since Open3D holds up every other thread, the window's too, until a query ends."""
        rows = (points - self._centre).reshape(-1, 3)
        batches = np.array_split(rows, 1 + len(rows) // QUERY_BATCH)
        found = [self._scene.compute_closest_points(self._tensor(batch)) for batch in batches]
        return [np.concatenate([part[key].numpy() for part in found]) for key in keys]

    def spots(self, points: np.ndarray) -> Spots:
        """The nearest place on the surface to each point."""
        return self._spots(*self._closest(points, "primitive_ids", "primitive_uvs"))

    def _spots(self, faces: np.ndarray, places: np.ndarray) -> Spots:
        uv = np.nan_to_num(places.astype(float))
        return Spots(self.surface.faces[faces], np.c_[1 - uv.sum(axis=1), uv])

    def _cast(self, origins: np.ndarray, directions: np.ndarray) -> dict:
        rays = np.concatenate(np.broadcast_arrays(origins - self._centre, unit(directions)), axis=-1)
        return self._scene.cast_rays(self._tensor(rays))

    def ray_spots(self, origins: np.ndarray, directions: np.ndarray) -> tuple[np.ndarray, Spots]:
        """The mask of the rays that meet the surface, and where those first do."""
        found = self._cast(origins, directions)
        hit = np.isfinite(found["t_hit"].numpy())
        return hit, self._spots(found["primitive_ids"].numpy()[hit], found["primitive_uvs"].numpy()[hit])

    def nearest(self, points: np.ndarray) -> np.ndarray:
        return self.spots(points).of(self.surface.vertices)

    def distance(self, points: np.ndarray) -> np.ndarray:
        offsets = self._closest(points, "points")[0].reshape(points.shape) - (points - self._centre)
        return np.sqrt(np.einsum("...d,...d->...", offsets, offsets), dtype=np.float32)

    def height(self, points: np.ndarray) -> np.ndarray:
        """Distance, negative behind the surface. It goes by the normals, so the surface may be open."""
        spots = self.spots(points)
        offsets = points - spots.of(self.surface.vertices)
        return np.copysign(np.linalg.norm(offsets, axis=1), np.sum(offsets * spots.of(self.surface.normals), axis=1))

    def ray_lengths(self, origins: np.ndarray, directions: np.ndarray) -> np.ndarray:
        """How far each ray goes before it meets the surface; infinite when it never does."""
        return self._cast(origins, directions)["t_hit"].numpy()

    def depths(self, points: np.ndarray, direction: np.ndarray) -> np.ndarray:
        """How far each point must go in `direction` to come out through the surface; 0 if it is outside."""
        found = self._cast(points, direction)
        return np.where(found["primitive_normals"].numpy() @ direction > 0, found["t_hit"].numpy(), 0)

    def openness(self, points: np.ndarray, normals: np.ndarray) -> np.ndarray:
        """The share of a fan of rays from each surface point that gets away: 0 on inner surfaces."""
        helper = unit(np.cross(normals, points - self._centre + 1e-3))
        turns = np.arange(6)[:, None, None] * np.pi / 3
        fan = normals + 0.8 * (np.cos(turns) * helper + np.sin(turns) * np.cross(normals, helper))
        return np.isinf(self.ray_lengths(points + 0.3 * normals, np.concatenate([fan, normals[None]]))).mean(axis=0)
