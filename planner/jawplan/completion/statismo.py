"""Shape models in the layout that Statismo and Scalismo share: as HDF5, or as Scalismo's HDF5/JSON. In millimetres."""

import json
import time
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from jawplan.completion.skin_model import SkinModel
from jawplan.files.atomic import replacing
from jawplan.files.refusals import Unusable, reading
from jawplan_models.shape_model import ShapeModel


def read_statismo(path: Path) -> SkinModel:
    with reading(path, "a Statismo shape model"):
        if path.suffix.lower() == ".json":
            document = json.loads(path.read_text(encoding="utf-8-sig"))
            return _model(_json_group(document, document["root"]))
        with h5py.File(path, "r") as file:
            return _model(file)


def _json_group(document: dict[str, Any], key: str) -> dict[str, Any]:
    return {
        link["title"]: _json_group(document, link["id"])
        if link["collection"] == "groups"
        else document[link["collection"]][link["id"]].get("value")
        for link in document["groups"][key].get("links", ())
        if "id" in link
    }


def _model(file: Mapping[str, Any]) -> SkinModel:
    # Files that hold shape and colour keep each in a group of its own.
    root = file["shape"] if "model" not in file else file
    mean, basis, variance = (np.asarray(root["model"][name], float) for name in ("mean", "pcaBasis", "pcaVariance"))
    faces = np.asarray(root["representer"]["cells"], int).T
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
        file["representer/cells"] = model.faces.T.astype(np.uint32)
        file["representer"].attrs.update(
            datasetType=np.bytes_("POLYGON_MESH"),
            name=np.bytes_("itkStandardMeshRepresenter"),
            version=np.bytes_("1.0"),
        )
        # Statismo refuses a file without this group, and takes one zero for no scores.
        file["modelinfo/build-time"] = np.bytes_(time.asctime())
        file["modelinfo/scores"] = np.zeros((1, 1), np.float32)
