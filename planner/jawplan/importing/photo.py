"""Laying a textured scan of the face on the skin."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from jawplan.case.case import Case
from jawplan.errors import AnatomyError, FileError
from jawplan.files.textured import read_textured
from jawplan.geometry.queries import SurfaceQueries
from jawplan.geometry.registration import register
from jawplan.geometry.samples import scatter
from jawplan.head.surface_scans import Photo
from jawplan.head_model.fit import fit_face
from jawplan_models.procrustes import procrustes

FACE_MM = 75.0
"""From under the nose."""
WORST_RESIDUAL_MM, WORST_ON_ESTIMATE_MM = 1.5, 5.0


def with_photo(case: Case, path: Path | str) -> Case:
    """The case with a textured scan of the face laid on its skin. The photograph then follows each prediction.

    Args:
        case: the patient.
        path: an OBJ with its texture, or a PLY with vertex colours, in any pose and unit.

    Example:
        >>> jawplan.with_photo(jawplan.demo_case(), "face.ply").anatomy.photo.residual < 0.5  # mm
        True
    """
    anatomy, (surface, colours) = case.anatomy, read_textured(path)
    try:
        fitted = fit_face(surface).skin
    except AnatomyError as error:
        raise FileError(path, error.cause, error.remedy) from None
    front = np.linalg.norm(anatomy.envelope.vertices - anatomy.landmarks["Sn"], axis=1) < FACE_MM
    start = procrustes(anatomy.envelope.vertices[front], fitted.vertices[front], scale=False)
    guessed = "face" in anatomy.estimated
    samples = scatter(anatomy.skin if guessed else anatomy.measured_skin, 2)
    samples = samples[np.linalg.norm(samples.points - anatomy.landmarks["Sn"], axis=1) < FACE_MM]
    matrix, residual = register(samples, SurfaceQueries(surface), start)
    if not residual < (WORST_ON_ESTIMATE_MM if guessed else WORST_RESIDUAL_MM):
        raise FileError(path, f"misses this patient's face by {residual:.1f} mm", "check that it is theirs, at rest")
    parted, edges = anatomy.lips.part(surface.transformed(np.linalg.inv(matrix)))
    photo = Photo(parted, np.r_[colours, colours[edges.ravel()]], residual)
    return case.with_anatomy(replace(anatomy, photo=photo))
