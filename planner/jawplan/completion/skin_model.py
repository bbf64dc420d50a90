"""Shape models of skin alone: the built-in one, a Statismo file, or one built from a user's own meshes."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from jawplan.geometry.surface import Surface
from jawplan.geometry.transforms import transform_points
from jawplan.head_model.model import load_head_model
from jawplan_models.procrustes import procrustes
from jawplan_models.shape_model import ShapeModel


@dataclass(frozen=True, eq=False)
class SkinModel:
    shape: ShapeModel
    faces: np.ndarray

    @property
    def mean(self) -> Surface:
        return Surface(self.shape.mean, self.faces)

    @staticmethod
    def built_in() -> SkinModel:
        model = load_head_model()
        return SkinModel(model.skin_shape, model.skin_faces)

    @staticmethod
    def from_meshes(meshes: Sequence[Surface]) -> SkinModel:
        """Of two or more heads with the same triangles, by generalised Procrustes analysis."""
        shapes = np.stack([mesh.vertices for mesh in meshes])
        mean = shapes[0]
        for _ in range(4):
            aligned = np.stack([transform_points(procrustes(shape, mean), shape) for shape in shapes])
            mean = transform_points(procrustes(aligned.mean(axis=0), shapes[0]), aligned.mean(axis=0))
        return SkinModel(ShapeModel.from_shapes(aligned), meshes[0].faces)
