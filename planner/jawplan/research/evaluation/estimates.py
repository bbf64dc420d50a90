"""Scoring an estimated face or skull against a person's own, from brow to menton and in front of the ear canals."""

import numpy as np
from scipy.spatial import cKDTree

from jawplan.estimation.sides import Side, model_surface
from jawplan.geometry.queries import SurfaceQueries
from jawplan.geometry.surface import Surface
from jawplan.geometry.transforms import transform_points
from jawplan.head.anatomy import Anatomy
from jawplan.head.landmarks import on_skin, stem_of
from jawplan.head_model.model import Head
from jawplan_models.sampling import poisson_disk
from jawplan_models.translation import POINTS

MESH_POINTS = 20_000
ABOVE_THE_JAWS = {"S", "N", "Or", "Po", "G", "N'", "Prn", "Al", "Ex", "En"}


class Truth:
    """One surface of a person. Where the scan did not reach, nothing is scored."""

    def __init__(self, anatomy: Anatomy, side: Side) -> None:
        self._anatomy, self._side, self._to_head = anatomy, side, np.linalg.inv(anatomy.head_frame)
        self._measured = SurfaceQueries(side.surface)
        face = side.kind == "face"
        rebuilt = anatomy.skin.only(anatomy.rebuilt_skin[anatomy.skin.faces].any(axis=1))
        rebuilt = rebuilt if face else anatomy.rebuilt_bone
        self._rebuilt = SurfaceQueries(rebuilt) if len(rebuilt.faces) else None
        self.dense = transform_points(side.frame, side.region_samples(side.surface, MESH_POINTS).points)
        self.sparse = self.thinned(self.dense)
        self.marks = [name for name in anatomy.landmarks if on_skin(name) == face and name not in anatomy.estimated]

    @staticmethod
    def thinned(points: np.ndarray) -> np.ndarray:
        return points[poisson_disk(points[: 5 * POINTS], POINTS)]

    def samples_of(self, head: Head) -> np.ndarray:
        samples = self._side.region_samples(model_surface(head, self._side.kind), MESH_POINTS)
        return transform_points(self._side.frame, samples.points)

    def shape_errors(self, predicted: np.ndarray, real: np.ndarray, mesh: Surface | None = None) -> list[float]:
        """Eq. 8 for the whole region, and below the anterior nasal spine. With a `mesh`, each side's points are
        measured to the other's surface instead of to its points."""
        marks = {name: transform_points(self._to_head, at) for name, at in self._anatomy.landmarks.items()}
        chin = marks["Me'" if self._side.kind == "face" else "Me"]
        errors = []
        surfaces = (None, None) if mesh is None else (self._measured, SurfaceQueries(mesh))
        for points, other, surface in zip((predicted, real), (real, predicted), surfaces, strict=True):
            _, y, z = transform_points(self._to_head, points).T
            scored = (z < marks["G"][2]) & (z > chin[2]) & (y < 0)
            if self._rebuilt is not None and points is predicted:
                scored &= self._measured.distance(points) <= self._rebuilt.distance(points)
            squares = (surface.distance(points[scored]) if surface else cKDTree(other).query(points[scored])[0]) ** 2
            errors.append(np.sqrt([squares.mean(), squares[z[scored] < marks["ANS"][2]].mean()]))
        return np.mean(errors, axis=0).tolist()

    def landmark_errors(self, head: Head) -> list[float]:
        """The mean for the whole region, and for the jaws."""
        gaps = {name: np.linalg.norm(head.landmarks[name] - self._anatomy.landmarks[name]) for name in self.marks}
        jaws = [gap for name, gap in gaps.items() if stem_of(name) not in ABOVE_THE_JAWS]
        return [float(np.mean(list(gaps.values()))), float(np.mean(jaws))]

    def scores(self, head: Head, cloud: np.ndarray | None = None) -> list[float]:
        """Point set; then mesh and landmarks, each whole and jaws. With no `cloud`, one is taken from the mesh."""
        samples = self.samples_of(head)
        points = self.shape_errors(self.thinned(samples) if cloud is None else cloud, self.sparse)[0]
        return [
            points,
            *self.shape_errors(samples, self.dense, model_surface(head, self._side.kind)),
            *self.landmark_errors(head),
        ]
