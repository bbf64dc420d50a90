"""How two rows of teeth meet: their distance, and settling one on the other."""

from functools import cached_property

import numpy as np
from scipy.optimize import minimize
from scipy.spatial import cKDTree
from scipy.spatial.transform import Rotation

from jawplan.geometry.queries import SurfaceQueries
from jawplan.geometry.samples import scatter
from jawplan.geometry.surface import Surface
from jawplan.geometry.transforms import affine, transform_points, unit

SAMPLE_MM = 0.3
REACH_MM = 60.0
HAIR_MM = 0.01
"""Left between settled teeth, since they are compared at points only."""
ARM_MM = 25.0
TETHER = np.array([0.08, 0.08, 1.0, 1.0, 1.0, 0.01])
"""Against pitch, roll and yaw at `ARM_MM`, then against a shift left, back and up."""
CLOSING = 1.2
STEPS_MM = np.geomspace(0.6, 0.02, 26)
MOST_CONTACTS = 120


class Occlusion:
    """Upper and lower teeth in a frame on the occlusal plane, z up. Each `pose` moves the lower ones in that frame."""

    def __init__(self, upper: Surface, lower: Surface) -> None:
        self.upper, self.lower = SurfaceQueries(upper), SurfaceQueries(lower)
        self._upper_points, self._lower_points = _facing(upper, -1), _facing(lower, 1)

    def _each_at_the_other(self, pose: np.ndarray) -> list[tuple[SurfaceQueries, np.ndarray, np.ndarray]]:
        """Each row, the other's points in its frame, and the direction in which those close on it."""
        inverse = np.linalg.inv(pose)
        return [
            (self.upper, transform_points(pose, self._lower_points), np.array([0, 0, 1.0])),
            (self.lower, transform_points(inverse, self._upper_points), -inverse[:3, 2]),
        ]

    def rise(self, pose: np.ndarray) -> float:
        """How far the lower teeth can go straight up before they touch: negative if they already penetrate."""
        rises = []
        for row, points, way in self._each_at_the_other(pose):
            depths = row.depths(points, -way)
            rises.append(-depths.max() if depths.any() else row.ray_lengths(points, way).min())
        return float(min(rises))

    def are_apart(self, pose: np.ndarray, room: float) -> bool:
        """By so many mm everywhere, with neither reaching past the other, as into an undercut."""
        past = self._each_at_the_other(pose)
        rise = min(row.ray_lengths(points - REACH_MM * way, way).min() for row, points, way in past) - REACH_MM
        if rise < room:
            return False
        for (row, points, _), tree in zip(past, self._trees, strict=True):
            # Searching the surface from afar is slow, so its samples pick the points that are worth it.
            near = np.isfinite(tree.query(points[::2], distance_upper_bound=room + 2 * SAMPLE_MM)[0])
            if row.distance(points[::2][near]).min(initial=np.inf) < room:
                return False
        return True

    @cached_property
    def _trees(self) -> list[cKDTree]:
        return [cKDTree(points, balanced_tree=False) for points in (self._upper_points, self._lower_points)]

    def deepest_overlap(self) -> tuple[float, np.ndarray]:
        """How far, in mm, a tooth lies within the other row, and where."""
        deepest = 0.0, np.zeros(3)
        for row, points, way in self._each_at_the_other(np.eye(4)):
            inside = points[row.depths(points, -way) > 0]
            depths = -row.height(inside) if len(inside) else np.empty(0)
            if depths.max(initial=0) > deepest[0]:
                deepest = float(depths.max()), inside[depths.argmax()]
        return deepest

    def closeness(self, pose: np.ndarray) -> float:
        """Higher the more of the lower teeth lies within a millimetre or two of the upper."""
        return float(np.exp(-self.upper.distance(transform_points(pose, self._lower_points)) / 1.5).sum())

    def touching(self, pose: np.ndarray) -> np.ndarray:
        """Raised or lowered until the teeth just meet. Leaving one tooth may bring it into another."""
        for _ in range(20):
            rise = self.rise(pose)
            pose = affine(np.eye(3), (0, 0, rise - HAIR_MM if np.isfinite(rise) else 0)) @ pose
            if rise >= 0:
                break
        return pose

    def settled(self) -> np.ndarray:
        """The pose in which the lower teeth, pressed up and only loosely held sideways, come to rest."""
        state = np.r_[np.zeros(5), self.touching(np.eye(4))[2, 3]]
        upper, lower = self._upper_points, self._lower_points
        for number, limit in enumerate(STEPS_MM):
            if number % 5 == 0:
                pose, reach = _pose(state), 0.3 + 3 * limit
                lower = self._lower_points[self.upper.distance(transform_points(pose, self._lower_points)) < reach]
                moved = transform_points(np.linalg.inv(pose), self._upper_points)
                upper = self._upper_points[self.lower.distance(moved) < reach]
            state += _step(state, *self._contacts(_pose(state), upper, lower), limit)
        return self.touching(_pose(state))

    def _contacts(self, pose: np.ndarray, upper: np.ndarray, lower: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The gap at each near contact, and how fast each of the six motions widens it."""
        lower = transform_points(pose, lower)
        gaps, normals = _signed(self.upper, lower)
        other_gaps, other_normals = _signed(self.lower, transform_points(np.linalg.inv(pose), upper))
        points, gaps = np.r_[lower, upper], np.r_[gaps, other_gaps]
        normals, order = np.r_[normals, -other_normals @ pose[:3, :3].T], np.argsort(gaps)
        closest = order[np.sort(np.unique(np.floor(points[order] / 1.2), axis=0, return_index=True)[1])][:MOST_CONTACTS]
        return gaps[closest], np.c_[np.cross(points - pose[:3, 3], normals) / ARM_MM, normals][closest]


def _facing(teeth: Surface, way: int) -> np.ndarray:
    """Vertices and samples that don't look away from the other row."""
    samples = scatter(teeth, SAMPLE_MM)
    points, normals = np.r_[teeth.vertices, samples.points], np.r_[teeth.normals, samples.normals]
    tips = np.percentile(way * points[:, 2], 97)
    return points[(way * normals[:, 2] > -0.1) & (way * points[:, 2] > tips - 9)]


def _signed(queries: SurfaceQueries, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    if len(points) == 0:
        return np.empty(0), points
    located = queries.closest(points)
    offsets, normals = points - located.of(queries.surface.vertices), unit(located.of(queries.surface.normals))
    gaps = np.copysign(np.linalg.norm(offsets, axis=1), np.sum(offsets * normals, axis=1))
    return gaps, np.where(np.abs(gaps)[:, None] > 1e-3, unit(offsets) * np.sign(gaps)[:, None], normals)


def _pose(state: np.ndarray) -> np.ndarray:
    return affine(Rotation.from_rotvec(state[:3] / ARM_MM).as_matrix(), state[3:])


def _step(state: np.ndarray, gaps: np.ndarray, rates: np.ndarray, limit: float) -> np.ndarray:
    pull = TETHER * state - CLOSING * np.eye(6)[5]
    keep_apart = {"type": "ineq", "fun": lambda step: gaps + rates @ step, "jac": lambda _: rates}
    found = minimize(
        lambda step: (pull @ step + (TETHER + 0.2) @ step**2 / 2, pull + (TETHER + 0.2) * step),
        np.zeros(6),
        jac=True,
        method="SLSQP",
        bounds=[(-limit, limit)] * 5 + [(-3, limit)],
        constraints=[keep_apart] * bool(len(gaps)),
    )
    return found.x if found.success else -limit * np.eye(6)[5]
