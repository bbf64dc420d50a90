"""Laying an optical scan on the edges that a CT shows, closely enough to judge it by what remains."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np
from scipy.spatial import cKDTree
from scipy.spatial.transform import Rotation

from jawplan.geometry.queries import SurfaceQueries
from jawplan.geometry.samples import Samples
from jawplan.geometry.surface import Surface
from jawplan.geometry.transforms import about, unit

ROUNDS = 14
FEWEST_POINTS = 50
ROUNDING_MM = 1.0
"""The scale at which a CT's blur rounds off cusps and fills fissures."""


class Edges(Protocol):
    @property
    def reach(self) -> float:
        """How far from a point its edge is looked for, in mm."""

    def offsets(self, samples: Samples) -> np.ndarray:
        """Millimetres along each normal to the edge: infinite if there is none, NaN where the CT can't show it."""


@dataclass(frozen=True, eq=False)
class SurfaceEdges:
    """For a label map or a mesh, whose surface is all that is known."""

    queries: SurfaceQueries
    reach: float
    is_open: bool = False
    """What lies beyond its rim was not measured."""

    def offsets(self, samples: Samples) -> np.ndarray:
        surface, found = self.queries.surface, self.queries.closest(samples.points)
        towards = found.of(surface.vertices) - samples.points
        along = np.sum(towards * samples.normals, axis=1)
        alike = np.sum(unit(found.of(surface.normals)) * samples.normals, axis=1) > 0.3
        offsets = np.where(alike & (np.linalg.norm(towards, axis=1) < self.reach), along, np.inf)
        if self.is_open:
            offsets[found.of(surface.cache.get("rim", (), lambda: _on_rim(surface))) > 0.5] = np.nan
        return offsets


@dataclass(frozen=True, eq=False)
class EdgeFit:
    matrix: np.ndarray
    """From the scan to the CT."""
    offsets: np.ndarray
    """What remains at each sample, as in `Edges.offsets`."""
    swell: float
    """How much fatter the CT is all round, in mm."""

    @property
    def scale(self) -> float:
        return float(np.cbrt(abs(np.linalg.det(self.matrix[:3, :3]))))

    @property
    def visible(self) -> np.ndarray:
        return ~np.isnan(self.offsets)

    @property
    def residual(self) -> float:
        """The median distance left, in mm."""
        return float(np.median(np.abs(self.offsets[self.visible]))) if self.visible.any() else np.inf


def rounding_of(samples: Samples, dense: np.ndarray) -> np.ndarray:
    """How far blurring would move the surface outwards at each sample. `dense` are points all over that surface."""
    distances, near = cKDTree(dense).query(samples.points, min(60, len(dense)))
    weights = np.exp(-0.5 * (distances / ROUNDING_MM) ** 2)
    heights = np.einsum("nkd,nd->nk", dense[near] - samples.points[:, None], samples.normals)
    return np.sum(weights * heights, axis=1) / weights.sum(axis=1)


def fit_to_edges(
    samples: Samples, rounding: np.ndarray, edges: Edges, start: np.ndarray, scaled: bool = False
) -> EdgeFit:
    """Rigidly, or with a scale too. The CT may be fatter all round and blurred, which would otherwise be a shift."""
    matrix, blur = start, np.zeros(2)
    effects = np.c_[np.ones(len(samples)), rounding]
    for tolerance in np.geomspace(edges.reach / 2, edges.reach / 8, ROUNDS):
        moved = samples.transformed(matrix)
        offsets = edges.offsets(moved)
        found = np.isfinite(offsets)
        if found.sum() < FEWEST_POINTS:
            break
        centre = moved.points[found].mean(axis=0)
        arms, normals = moved.points[found] - centre, moved.normals[found]
        growth = np.sum(arms * normals, axis=1) * scaled
        rows = np.c_[np.cross(arms, normals), normals, growth, effects[found]]
        weights = 1 / (1 + ((offsets[found] - effects[found] @ blur) / tolerance) ** 2)
        step = np.linalg.lstsq(rows * weights[:, None], offsets[found] * weights)[0]
        motion = about(centre, Rotation.from_rotvec(step[:3]).as_matrix() * (1 + step[6]))
        motion[:3, 3] += step[3:6]
        matrix, blur = motion @ matrix, step[7:]
    return EdgeFit(matrix, edges.offsets(samples.transformed(matrix)) - effects @ blur, float(blur[0]))


def deviation_at(surface: Surface, samples: Samples, offsets: np.ndarray, reach: float, within: float) -> np.ndarray:
    """How far each vertex stands outside the edge, from the nearest sample `within` so many mm."""
    _, nearest = cKDTree(samples.points).query(surface.vertices, distance_upper_bound=within)
    return -np.r_[offsets.clip(-reach, reach), np.nan][nearest].astype(np.float32)


def _on_rim(surface: Surface) -> np.ndarray:
    on_rim = np.zeros(len(surface.vertices))
    on_rim[surface.boundary_edges] = 1
    return on_rim
