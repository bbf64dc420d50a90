"""A hospital's own results: cases whose plan is the surgery that was done, each with a scan of the face afterwards."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from jawplan.case import Case
from jawplan.errors import AnatomyError, FileError
from jawplan.files.case_file import SUFFIX, load_case
from jawplan.files.mesh import is_mesh, read_meshes
from jawplan.geometry.registration import register
from jawplan.geometry.samples import scatter
from jawplan.geometry.surface import Surface
from jawplan.geometry.transforms import transform_points
from jawplan.head_model.fit import fit_head
from jawplan.head_model.model import Head, load_head_model
from jawplan.preparation.observing import observe
from jawplan_models.procrustes import procrustes

LARGEST_RESIDUAL_MM = 1.5


@dataclass(frozen=True, eq=False)
class Outcome:
    name: str
    case: Case
    after: Surface
    """In the case's frame."""


def read_outcomes(folder: Path) -> Iterator[Outcome]:
    """Each NAME.jawplan with its NAME.after mesh, which may be in any pose."""
    cases = sorted(folder.glob(f"[!.]*{SUFFIX}"))
    if not cases:
        raise FileError(folder, "holds no cases", f"put each NAME{SUFFIX} in it with NAME.after.ply")
    for path in cases:
        meshes = [
            mesh
            for mesh in folder.iterdir()
            if mesh.stem.casefold() == f"{path.stem}.after".casefold() and is_mesh(mesh)
        ]
        if len(meshes) != 1:
            raise FileError(
                path, f"has {len(meshes)} scans of the face after surgery", f"put one {path.stem}.after.ply beside it"
            )
        case = load_case(path)
        if not case.plan.movements:
            raise FileError(path, "has a plan that moves nothing", "save it with the surgery that was done")
        try:
            yield Outcome(path.stem, case, laid_on(read_meshes({"face": meshes[0]})[0]["face"], case))
        except AnatomyError as error:
            raise FileError(meshes[0], error.cause, error.remedy) from None


def laid_on(after: Surface, case: Case) -> Surface:
    """Registered on the forehead and round the eyes, which surgery leaves alone."""
    anatomy = case.anatomy
    fitted: Head = fit_head(load_head_model(), observe({"skin": after}, spacing=2.4)).head
    to_head = np.linalg.inv(anatomy.head_frame)
    brow = transform_points(to_head, anatomy.landmarks["G"])

    def unoperated(points: np.ndarray) -> np.ndarray:
        _, y, z = transform_points(to_head, points).T
        return (z > 14) & (z < brow[2] + 35) & (y < brow[1] + 75)

    upper = unoperated(anatomy.envelope.vertices)
    start = procrustes(anatomy.envelope.vertices[upper], fitted.skin.vertices[upper], scale=False)
    points = scatter(anatomy.skin.only(~anatomy.rebuilt_skin[anatomy.skin.faces].any(axis=1)), 2).points
    matrix, residual = register(points[unoperated(points)], after, start)
    if not residual < LARGEST_RESIDUAL_MM:
        raise AnatomyError(
            f"misses its case's forehead by {residual:.1f} mm", "check that it is the same patient, brow included"
        )
    return after.transformed(np.linalg.inv(matrix))
