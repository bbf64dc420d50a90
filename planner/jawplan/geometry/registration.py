"""Laying samples of one surface on another rigidly."""

import numpy as np
from numpy.typing import ArrayLike
from scipy.spatial.transform import Rotation

from jawplan.errors import PlanError
from jawplan.geometry.matching import Matcher
from jawplan.geometry.queries import SurfaceQueries
from jawplan.geometry.samples import Samples, scatter
from jawplan.geometry.transforms import about
from jawplan.geometry.voting import PoseVoting, settle
from jawplan_models.procrustes import procrustes
from jawplan_models.sampling import farthest_points

VOTING_PROBES = 450
SWELL_MM = 0.25
"""How far two thresholds or scanners usually set the same surface apart."""


def register(
    samples: Samples,
    target: SurfaceQueries,
    start: np.ndarray,
    tolerances: tuple[float, float] = (5, 0.5),
    rounds: int = 30,
) -> tuple[np.ndarray, float]:
    """The transform from the samples to the target, improved from `start`, and the median distance left, in mm."""
    if len(samples) < 7:
        return start, np.inf
    surface, matrix, swell = target.surface, start, 0.0
    for tolerance in np.geomspace(*tolerances, rounds):
        moved = samples.transformed(matrix)
        located, centre = target.closest(moved.points), moved.points.mean(axis=0)
        offsets, normals = located.of(surface.vertices) - moved.points, located.of(surface.normals)
        distances, heights = np.linalg.norm(offsets, axis=1), np.sum(offsets * normals, axis=1)
        alike = np.sum(normals * moved.normals, axis=1) > 0.4
        weights = alike / (1 + ((distances**2 - heights**2).clip(0) + (heights - swell) ** 2) / tolerance**2)
        # The last unknown lets one surface be a little fatter all round, which would otherwise pass for a shift.
        rows = np.c_[np.cross(moved.points - centre, normals), normals, np.ones(len(normals))] * weights[:, None]
        prior = np.diag([0.0] * 6 + [np.sum(weights**2) * (0.1 * tolerance / SWELL_MM) ** 2])
        step = np.linalg.lstsq(rows.T @ rows + prior, rows.T @ (heights * weights))[0]
        motion, swell = about(centre, Rotation.from_rotvec(step[:3]).as_matrix()), step[6]
        motion[:3, 3] += step[3:6]
        matrix = motion @ matrix
    return matrix, float(np.median(np.where(alike, distances, distances + 1)))


def find_on(samples: Samples, target: SurfaceQueries, spacing: float) -> tuple[np.ndarray, float]:
    """As `register`, from no start at all. `spacing` is about the size of the shape's telling features, in mm."""
    even = samples[farthest_points(samples.points, min(VOTING_PROBES, len(samples)))]
    dense = scatter(target.surface, spacing / 3, 60_000)
    scene, voting = dense.merged(0.8 * spacing), PoseVoting(even, spacing)
    poses = np.concatenate([voting.poses(scene, 1.0, seed)[:60] for seed in range(2)])
    matchers = {"": Matcher(dense, spacing)}
    for keep, rounds, stride, tolerance in ((24, 4, 4, 1.3), (8, 8, 2, 0.8)):
        poses, scores = settle(poses, {"": even[::stride]}, matchers, rounds, tolerance * spacing, growing=False)
        poses = poses[np.argsort(-scores)[:keep]]
    tries = [register(even, target, pose, (spacing, spacing / 6), 15)[0] for pose in poses]
    # The share that lies close tells the poses apart even when the target shows only part of the shape.
    closeness = [np.exp(-target.distance(even.transformed(pose).points) / 0.3).mean() for pose in tries]
    return register(samples[:6000], target, tries[int(np.argmax(closeness))], (spacing / 4, spacing / 20), 15)


def from_pairs(moving: ArrayLike, fixed: ArrayLike) -> np.ndarray:
    """The rigid transform that brings picked points nearest to their partners."""
    return procrustes(*checked_pairs(moving, fixed), scale=False)


def checked_pairs(moving: ArrayLike, fixed: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
    moving, fixed = np.asarray(moving, float), np.asarray(fixed, float)
    if (
        moving.shape != fixed.shape
        or moving.shape[1:] != (3,)
        or len(moving) < 3
        or not np.isfinite([moving, fixed]).all()
    ):
        raise PlanError("This needs three or more pairs of points; pick each on both surfaces, in the same order.")
    if min(np.linalg.svd(points - points.mean(axis=0))[1][1] for points in (moving, fixed)) < 5:
        raise PlanError("These points lie nearly in a line; pick one pair at the front and one on each side.")
    return moving, fixed
