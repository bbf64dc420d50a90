"""Laying another scan of the patient's face, from before or after, on the case's own."""

from pathlib import Path

import numpy as np

from jawplan.errors import AnatomyError, FileError
from jawplan.files.mesh import read_meshes
from jawplan.geometry.queries import SurfaceQueries
from jawplan.geometry.registration import register
from jawplan.geometry.samples import scatter
from jawplan.geometry.surface import Surface
from jawplan.geometry.transforms import transform_points
from jawplan.head.anatomy import Anatomy
from jawplan.head_model.fit import fit_face
from jawplan_models.procrustes import procrustes

LARGEST_RESIDUAL_MM = 1.5


def read_other_face(path: Path | str, anatomy: Anatomy) -> Surface:
    """In the case's frame, from any pose."""
    try:
        return _laid_on(read_meshes({"face": path})[0]["face"], anatomy)
    except AnatomyError as error:
        raise FileError(path, error.cause, error.remedy) from None


def _laid_on(after: Surface, anatomy: Anatomy) -> Surface:
    """Registered on the forehead and round the eyes, which surgery leaves alone."""
    fitted = fit_face(after)
    to_head = np.linalg.inv(anatomy.head_frame)
    brow = transform_points(to_head, anatomy.landmarks["G"])

    def unoperated(points: np.ndarray) -> np.ndarray:
        _, y, z = transform_points(to_head, points).T
        return (z > 14) & (z < brow[2] + 35) & (y < brow[1] + 75)

    upper = unoperated(anatomy.envelope.vertices)
    start = procrustes(anatomy.envelope.vertices[upper], fitted.skin.vertices[upper], scale=False)
    samples = scatter(anatomy.measured_skin, 2)
    matrix, residual = register(samples[unoperated(samples.points)], SurfaceQueries(after), start)
    if not residual < LARGEST_RESIDUAL_MM:
        raise AnatomyError(
            f"misses its case's forehead by {residual:.1f} mm", "check that it is the same patient, brow included"
        )
    return after.transformed(np.linalg.inv(matrix))
