"""Completion from file to file, and building a model from files."""

import hashlib
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from jawplan.completion.method import complete
from jawplan.completion.skin_model import SkinModel
from jawplan.completion.statismo import write_statismo
from jawplan.errors import AnatomyError, FileError, JawplanError
from jawplan.files.atomic import refuse_overwriting
from jawplan.files.mesh import read_meshes, write_mesh
from jawplan.head.colours import SKIN, marked_as_rebuilt

HEADER_BYTES = 2000


def complete_file(
    source: Path, target: Path, model: SkinModel | None = None, sigma: float = 1.0, stiffness: float = 1.0
) -> None:
    """The result is in the source's frame and unit. PLY and VTP mark the rebuilt vertices and give their spread."""
    refuse_overwriting(target, source)
    meshes, convention = read_meshes({"face": source})
    try:
        whole, rebuilt, spread = complete(meshes["face"], model, sigma, stiffness).whole()
    except AnatomyError as error:
        raise FileError(source, error.cause, error.remedy) from None
    colours = marked_as_rebuilt(np.tile(np.array(SKIN, np.uint8), (len(rebuilt), 1)), rebuilt, 0.6)
    write_mesh(target, whole, convention, {"colour": colours, "estimated": rebuilt, "spread": spread}, _stamp(source))


def is_completion_of(target: Path, source: Path) -> bool:
    if not (target.is_file() and source.is_file()):
        return False
    with target.open("rb") as file:
        return _stamp(source).encode() in file.read(HEADER_BYTES)


def _stamp(source: Path) -> str:
    with source.open("rb") as file:
        return f"FROM={hashlib.file_digest(file, 'sha256').hexdigest()[:12]}"


def build_skin_model(sources: Sequence[Path], target: Path) -> None:
    """Meshes that already share their triangles are used as they are; others are put in correspondence first."""
    if len(sources) < 2:
        raise JawplanError(f"A shape model needs at least two heads, but {len(sources)} was given.")
    refuse_overwriting(target, *sources)
    meshes = [read_meshes({"face": source})[0]["face"] for source in sources]
    if not all(np.array_equal(mesh.faces, meshes[0].faces) for mesh in meshes):
        for index, source in enumerate(sources):
            try:
                meshes[index] = complete(meshes[index]).refined
            except AnatomyError as error:
                raise FileError(source, error.cause, error.remedy) from None
    write_statismo(target, SkinModel.from_meshes(meshes))
