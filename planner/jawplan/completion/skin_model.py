"""Shape models of skin alone: the built-in one, a Statismo file, or one built from a user's own meshes."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import h5py
import numpy as np

from jawplan.files.atomic import replacing
from jawplan.files.refusals import Unusable, reading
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
    def built_in() -> "SkinModel":
        model = load_head_model()
        return SkinModel(model.skin_shape, model.skin_faces)

    @staticmethod
    def from_meshes(meshes: Sequence[Surface]) -> "SkinModel":
        """Of two or more heads with the same triangles, by generalised Procrustes analysis."""
        shapes = np.stack([mesh.vertices for mesh in meshes])
        mean = shapes[0]
        for _ in range(4):
            aligned = np.stack([transform_points(procrustes(shape, mean), shape) for shape in shapes])
            mean = transform_points(procrustes(aligned.mean(axis=0), shapes[0]), aligned.mean(axis=0))
        return SkinModel(ShapeModel.from_shapes(aligned), meshes[0].faces)


def read_statismo(path: Path) -> SkinModel:
    """The HDF5 layout that Statismo and Scalismo share, in millimetres."""
    with reading(path, "a Statismo shape model"), h5py.File(path, "r") as file:
        # Files that hold shape and colour keep each in a group of its own.
        root = file["shape"] if "model" not in file else file
        mean, basis, variance = (
            np.asarray(root[f"model/{name}"], float) for name in ("mean", "pcaBasis", "pcaVariance")
        )
        faces = np.asarray(root["representer/cells"]).T
        if faces.shape[1] != 3 or faces.max() >= mean.size // 3 or not np.isfinite(basis).all():
            raise Unusable("is not a model of a triangle mesh", "choose a shape model of head surfaces")
        # Format 0.8 stored the basis times the standard deviations, and 0.9 stores it orthonormal.
        modes = (basis / np.maximum(np.linalg.norm(basis, axis=0), 1e-12) * np.sqrt(variance.ravel())).T
        model = SkinModel(ShapeModel(mean.reshape(-1, 3), modes.reshape(len(modes), -1, 3)), faces)
        return model if model.mean.volume > 0 else SkinModel(model.shape, faces[:, ::-1])


def write_statismo(path: Path, model: SkinModel) -> None:
    rows = model.shape.modes.reshape(len(model.shape.modes), -1)
    deviations = np.maximum(np.linalg.norm(rows, axis=1), 1e-12)
    with replacing(path) as temporary, h5py.File(temporary, "w") as file:
        file["version/majorVersion"], file["version/minorVersion"] = np.int32(0), np.int32(9)
        file["model/mean"] = model.shape.mean.ravel().astype(np.float32)
        file["model/pcaBasis"] = (rows.T / deviations).astype(np.float32)
        file["model/pcaVariance"] = (deviations**2).astype(np.float32)
        file["model/noiseVariance"] = np.float32(0)
        file["representer/points"] = model.shape.mean.T.astype(np.float32)
        file["representer/cells"] = model.faces.T.astype(np.int32)
        file["representer"].attrs.update(
            datasetType=np.bytes_("POLYGON_MESH"), name=np.bytes_("itkStandardMeshRepresenter")
        )
