"""One surface of a head as the network reads it: found, aligned and cropped with no look at the other surface."""

from dataclasses import dataclass
from functools import cache, cached_property

import numpy as np
from scipy.spatial import cKDTree

from jawplan.errors import JawplanError
from jawplan.geometry.queries import SurfaceQueries
from jawplan.geometry.samples import Samples, outer_samples, scatter
from jawplan.geometry.surface import Surface
from jawplan.geometry.transforms import transform_points, unit
from jawplan.head.anatomy import Anatomy
from jawplan.head_model.fit import fit_head
from jawplan.head_model.model import Head, HeadModel
from jawplan.head_model.projection import project
from jawplan_models.procrustes import procrustes
from jawplan_models.sampling import farthest_points, poisson_subsets
from jawplan_models.translation import POINTS, Cloud, Kind, spread_from

CHANNEL = {"face": "skin", "bone": "bone"}
CANDIDATES = 20_480
"""The paper's M: each subset is thinned from this many random points."""
MISSING_MM = {"face": 4.0, "bone": 7.0}
STRAY_MM = {"face": np.inf, "bone": 7.0}
MARGINS_MM = (12.0, 10.0, 8.0)
"""Above the brow, below the chin and behind the ear canals."""


def measured_surface(anatomy: Anatomy, kind: Kind) -> Surface:
    if kind == "face":
        surface = anatomy.measured_skin
    else:
        surface = Surface.joined(
            getattr(anatomy, bone) for bone in ("cranium", "mandible") if bone not in anatomy.estimated
        )
    if len(surface.faces) == 0:
        raise JawplanError(f"This case has no measured {kind} to estimate from; open one that has.")
    return surface


def model_surface(head: Head, kind: Kind) -> Surface:
    return head.skin if kind == "face" else Surface.joined(b for name, b in head.bones.items() if name != "spine")


@cache
def facial_points(model: HeadModel, kind: Kind) -> np.ndarray:
    """Indices of evenly spread points of the model, in front of the ears and above the neck."""
    own = model.channel(CHANNEL[kind])
    face = own[(model.shape.mean[own, 1] < 0) & (model.shape.mean[own, 2] > model.landmarks["Me'"][2] - 2)]
    return face[farthest_points(model.shape.mean[face], 400)]


def outside(queries: SurfaceQueries, samples: Samples, centre: np.ndarray) -> Samples:
    """The samples that look out from the middle of the head, and not into sinuses, mouth or braincase."""
    outward = unit(samples.points - centre)
    facing = np.sum(outward * samples.normals, axis=1) > -0.25
    samples, rays = samples[facing], (outward + samples.normals)[facing]
    return samples[np.isinf(queries.ray_lengths(samples.points + 0.3 * samples.normals, rays))]


@dataclass(frozen=True, eq=False)
class Side:
    kind: Kind
    surface: Surface
    head: Head
    """The model fitted to `surface` alone. Its other surface is the model's own guess."""

    @staticmethod
    def of(surface: Surface, kind: Kind, model: HeadModel) -> Side:
        head = fit_head(model, {CHANNEL[kind]: outer_samples(surface, 2.4, 40_000)}).head
        if kind == "face":
            head = head.with_skin(project(head.skin, SurfaceQueries(surface), ((10.0, 12.0),))[0].vertices)
        return Side(kind, surface, head)

    @cached_property
    def frame(self) -> np.ndarray:
        """Rigid, from the mean head's frame to the scan's."""
        model = self.head.model
        even = facial_points(model, self.kind)
        return procrustes(model.shape.mean[even], self.head.points[even], scale=False)

    @cached_property
    def marks(self) -> dict[str, np.ndarray]:
        to_frame = np.linalg.inv(self.frame)
        return {name: transform_points(to_frame, point) for name, point in self.head.landmarks.items()}

    def in_region(self, aligned: np.ndarray) -> np.ndarray:
        marks, (above, below, behind) = self.marks, MARGINS_MM
        _, y, z = aligned.T
        back = (marks["Po_L"][1] + marks["Po_R"][1]) / 2 + behind
        return (z < marks["G"][2] + above) & (z > marks["Me'"][2] - below) & (y < back)

    def region_samples(self, surface: Surface, count: int) -> Samples:
        """About `count` random points on the outside of any surface in the scan's frame, aligned and cropped."""
        surface = surface.transformed(np.linalg.inv(self.frame))
        queries = SurfaceQueries(surface)
        region = surface.only(self.in_region(surface.vertices)[surface.faces[:, 0]])
        trial = scatter(region, 4.0)
        shown = 16.0 * len(outside(queries, trial, self.marks["PNS"]))
        return outside(queries, scatter(region, np.sqrt(max(shown, 16) / count), 2_000_000), self.marks["PNS"])

    def subsets(self, count: int) -> Cloud:
        """(count, POINTS, 3) arrays by the two-step sampling. Where the data has a gap, the fitted model fills it."""
        dense = self.region_samples(self.surface, count * CANDIDATES)
        model = self.region_samples(model_surface(self.head, self.kind), count * CANDIDATES // 8)
        # Through an orbit or a cut-off vault, bone shows that is no part of the face.
        dense = dense[
            np.isfinite(cKDTree(model.points).query(dense.points, distance_upper_bound=STRAY_MM[self.kind])[0])
        ]
        gaps = cKDTree(dense.points[:30_000]).query(model.points)[0] > MISSING_MM[self.kind]
        points, normals = (np.r_[getattr(dense, n), getattr(model[gaps], n)] for n in ("points", "normals"))
        if len(points) < count * POINTS:
            raise JawplanError(f"This case shows too little {self.kind} between brow and chin to estimate from.")
        chosen = poisson_subsets(points, count, POINTS, np.random.default_rng(0))
        own = self.head.model.channel(CHANNEL[self.kind])
        fitted = transform_points(np.linalg.inv(self.frame), self.head.points[own])
        places = points[chosen] + spread_from(fitted, self.head.model.shape.mean[own] - fitted, points[chosen])
        return Cloud(points[chosen], normals[chosen], places)
