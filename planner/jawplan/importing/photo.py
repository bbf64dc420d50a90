"""Laying a textured scan of the face on the skin."""

from dataclasses import replace
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from jawplan.case.case import Case
from jawplan.errors import AnatomyError, FileError
from jawplan.files.textured import read_textured
from jawplan.geometry.edge_fitting import SurfaceEdges, deviation_at, fit_to_edges
from jawplan.geometry.judging import Comparison, Tolerances
from jawplan.geometry.queries import SurfaceQueries
from jawplan.geometry.registration import from_pairs
from jawplan.geometry.samples import scatter
from jawplan.geometry.surface import Surface
from jawplan.geometry.transforms import transform_points
from jawplan.head.anatomy import Anatomy
from jawplan.head.orientation import frankfort_frame
from jawplan.head.surface_scans import Photo
from jawplan.head_model.fit import fit_face
from jawplan_models.procrustes import procrustes

FACE_MM = 75.0
"""From under the nose."""
TOLERANCES = Tolerances(confirmed=0.7, refused=1.5, swell=1.0, scale=0.02)
REACH_MM = 6.0
WORST_ON_ESTIMATE_MM = 5.0
SAMPLE_MM = 1.5


def with_photo(case: Case, path: Path | str, pairs: tuple[ArrayLike, ArrayLike] | None = None) -> Case:
    """The case with a textured scan of the face laid on its skin. The photograph then follows each prediction.

    Another person's, a mis-scaled or a mirrored one is refused. Where the CT can't tell, `jawplan.check` has a stop.

    Args:
        case: the patient.
        path: an OBJ with its texture, or a PLY with vertex colours, in any pose and unit.
        pairs: three or more points on the scan and their partners on the skin, in mm. They replace the search.

    Example:
        >>> jawplan.with_photo(jawplan.demo_case(), "face.ply").anatomy.photo.residual < 0.5  # mm
        True
    """
    anatomy, (surface, colours) = case.anatomy, read_textured(path)
    has_skin = "face" not in anatomy.estimated
    skin = anatomy.measured_skin if has_skin else anatomy.skin
    edges = SurfaceEdges(SurfaceQueries(skin), REACH_MM, is_open=True)
    start = _by_head_model(anatomy, surface, path) if pairs is None else from_pairs(*pairs)
    samples = scatter(surface, SAMPLE_MM)
    near = np.linalg.norm(transform_points(start, samples.points) - anatomy.landmarks["Sn"], axis=1) < FACE_MM
    samples = samples[near]
    rounding, frame = np.zeros(len(samples)), frankfort_frame(anatomy.landmarks)
    fit = fit_to_edges(samples, rounding, edges, start)
    if has_skin:
        mirror = frame @ np.diag([-1.0, 1, 1, 1]) @ np.linalg.inv(frame) @ fit.matrix
        comparison = Comparison(surface, samples, rounding, edges, fit, fit_to_edges(samples, rounding, edges, mirror))
        if flaw := comparison.flaw(TOLERANCES):
            raise FileError(path, flaw, "export it again from the scanner's own program")
        is_foreign, doubt = comparison.is_foreign(TOLERANCES) and pairs is None, comparison.doubt(TOLERANCES)
    else:
        is_foreign, doubt = False, "the CT shows no skin to compare it with"
    if is_foreign or not fit.residual < WORST_ON_ESTIMATE_MM:
        miss = min(fit.residual, REACH_MM)
        raise FileError(path, f"misses this patient's face by {miss:.1f} mm", "check that it is theirs, at rest")
    parted, slit = anatomy.lips.part(surface.transformed(fit.matrix))
    deviation = deviation_at(parted, samples.transformed(fit.matrix), fit.offsets, REACH_MM, 2 * SAMPLE_MM)
    photo = Photo(parted, np.r_[colours, colours[slit.ravel()]], fit.residual, doubt, deviation)
    return case.with_anatomy(replace(anatomy, photo=photo))


def _by_head_model(anatomy: Anatomy, scan: Surface, path: Path | str) -> np.ndarray:
    """The model's vertices on the scan correspond to its vertices on the CT."""
    try:
        fitted = fit_face(scan).skin
    except AnatomyError as error:
        raise FileError(path, error.cause, error.remedy) from None
    front = np.linalg.norm(anatomy.envelope.vertices - anatomy.landmarks["Sn"], axis=1) < FACE_MM
    return procrustes(fitted.vertices[front], anatomy.envelope.vertices[front], scale=False)
