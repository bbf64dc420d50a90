"""Where the lips meet, and parting a face mesh there."""

from collections.abc import Mapping

import numpy as np
from scipy.ndimage import median_filter

from jawplan.geometry.queries import SurfaceQueries
from jawplan.geometry.surface import Surface
from jawplan.geometry.transforms import smoothstep, transform_points
from jawplan.head.orientation import frankfort_frame

SHEET_LANDMARKS = ("Sto", "Ch_L", "Ch_R", "N", "Po_L", "Po_R", "Or_L", "Or_R", "Ex_L", "Ex_R")
HALF_GAP_MM = 0.01
"""Any wider, and teeth glint between closed lips."""
DEPTH_MM = 30.0
STATIONS = np.linspace(-1, 1, 17)
LIFTS_MM = np.linspace(-1.5, 1.5, 31)
NO_LIFT = np.zeros(len(STATIONS))


class Lips:
    """The sheet between the lips, through stomion and both corners of the mouth."""

    def __init__(self, landmarks: Mapping[str, np.ndarray], lift: np.ndarray = NO_LIFT) -> None:
        self.lift = lift
        """Millimetres by which the sheet is raised at each of `STATIONS`."""
        frame = frankfort_frame(landmarks)
        frame[:3, 3] = landmarks["Sto"]
        self.up = frame[:3, 2]
        self._to_local = np.linalg.inv(frame)
        self._right, self._left = transform_points(self._to_local, [landmarks["Ch_R"], landmarks["Ch_L"]])

    @staticmethod
    def in_crease(landmarks: Mapping[str, np.ndarray], skin: Surface) -> Lips:
        """A lip may be a level shelf, and a sheet only a hair too low would leave a flap of it on the other lip."""
        lips, near = Lips(landmarks), np.sum((skin.vertices - landmarks["Sto"]) ** 2, axis=1) < 45**2
        mouth = skin.only(near[skin.faces[:, 0]]).transformed(lips._to_local)
        if len(mouth.faces) == 0:
            return lips
        corners = np.array([lips._left if station > 0 else lips._right for station in STATIONS])
        x, z = np.abs(STATIONS) * corners[:, 0], np.abs(STATIONS) ** 3 * corners[:, 2]
        origins = np.stack(np.broadcast_arrays(x[:, None], -40.0, z[:, None] + LIFTS_MM), axis=-1)
        depth = SurfaceQueries(mouth).ray_lengths(origins, np.array([0, 1.0, 0])).clip(max=40 + DEPTH_MM)
        lift = LIFTS_MM[np.argmax(depth - 0.3 * LIFTS_MM**2, axis=1)] * (np.abs(STATIONS) < 1)
        return Lips(landmarks, median_filter(lift, 3))

    def across(self, points: np.ndarray) -> np.ndarray:
        """-1 at the right corner, 0 at stomion, 1 at the left corner."""
        x = transform_points(self._to_local, points)[..., 0]
        return x / np.maximum(np.where(x > 0, self._left[0], -self._right[0]), 5)

    def height(self, points: np.ndarray) -> np.ndarray:
        """Millimetres above the sheet, which runs on level beyond the corners."""
        across = np.clip(self.across(points), -1, 1)
        drop = np.where(across > 0, self._left[2], self._right[2]) * np.abs(across) ** 3
        drop = drop + np.interp(across, STATIONS, self.lift)
        return transform_points(self._to_local, points)[..., 2] - drop

    def between_corners(self, points: np.ndarray) -> np.ndarray:
        return (np.abs(self.across(points)) < 1) & (transform_points(self._to_local, points)[..., 1] < DEPTH_MM)

    def freedom(self, points: np.ndarray) -> np.ndarray:
        """How far a point is free of the other lip: 1 mid-lip, -1 on the lower one, 0 at the corners and far off."""
        height = self.height(points)
        opening = smoothstep(np.abs(self.across(points)), 1.0, 0.35) * self.between_corners(points)
        return np.where(height > 0, 1, -1) * opening * smoothstep(np.abs(height), 22, 0)

    def apart(self, points: np.ndarray) -> np.ndarray:
        """(n, 4) coordinates in which the two lips are far from each other."""
        return np.c_[points, 11 * self.freedom(points)]

    def part(self, face: Surface) -> tuple[Surface, np.ndarray]:
        """The face slit between the lips, and the (k, 2) edges on which its 2k added vertices lie.

        Every original vertex keeps its place and number. Each edge gets an upper and then a lower new vertex.
        """
        height = self.height(face.vertices)
        edges = face.edges
        start, end = height[edges[:, 0]], height[edges[:, 1]]
        crossing = np.flatnonzero((start > 0) != (end > 0))
        share = (start[crossing] / (start - end)[crossing])[:, None]
        meeting = face.vertices[edges[crossing, 0]] * (1 - share) + face.vertices[edges[crossing, 1]] * share
        crossing = crossing[self.between_corners(meeting)]
        falling = start[crossing] > 0
        cut, number = np.unique(
            np.where(falling[:, None], edges[crossing], edges[crossing, ::-1]), axis=0, return_inverse=True
        )

        above, below = height[cut[:, 0]], height[cut[:, 1]]
        levels = np.c_[np.minimum(HALF_GAP_MM, above / 2), np.maximum(-HALF_GAP_MM, below / 2)]
        shares = ((above[:, None] - levels) / (above - below)[:, None])[..., None]
        added = face.vertices[cut[:, :1]] * (1 - shares) + face.vertices[cut[:, 1:]] * shares
        # The sheet bends along an edge, and a vertex left on its wrong side would go with the other lip.
        added += (levels - self.height(added))[..., None] * self.up

        on_edge = {}
        for edge, upper, falls in zip(crossing, len(face.vertices) + 2 * number.ravel(), falling, strict=True):
            on_edge[edge] = [upper, upper + 1] if falls else [upper + 1, upper]
        is_above = np.r_[height > 0, np.tile([True, False], len(cut))]
        slit, triangles = np.unique(crossing // 3), []
        for index in slit:
            ring = [v for side in range(3) for v in (face.faces[index, side], *on_edge.get(3 * index + side, ()))]
            if len(ring) == 5:
                # At a corner of the mouth the slit ends inside the triangle.
                apex = face.faces[index, next((side + 2) % 3 for side in range(3) if 3 * index + side in on_edge)]
                polygons = [np.roll(ring, -ring.index(apex)).tolist()]
            else:
                polygons = [[v for v in ring if is_above[v] == side] for side in (True, False)]
            triangles += [(p[0], p[k], p[k + 1]) for p in polygons for k in range(1, len(p) - 1)]
        faces = np.r_[np.delete(face.faces, slit, axis=0), np.reshape(triangles, (-1, 3))]
        return Surface(np.r_[face.vertices, added.reshape(-1, 3)], faces), cut
