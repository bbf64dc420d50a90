"""A textured scan of the face: laying it on the skin, and carrying the prediction over to it."""

from dataclasses import replace
from functools import lru_cache
from pathlib import Path

import numpy as np

from jawplan.anatomy import Anatomy
from jawplan.case import Case
from jawplan.colours import skin_colours
from jawplan.errors import AnatomyError, FileError
from jawplan.files.textured import read_textured
from jawplan.geometry.queries import Locator, Spots
from jawplan.geometry.registration import register
from jawplan.geometry.samples import scatter
from jawplan.geometry.surface import Surface
from jawplan.geometry.transforms import smoothstep
from jawplan.head_model.fit import fit_face
from jawplan.records import Photo
from jawplan_models.procrustes import procrustes

FACE_MM = 75.0
"""From under the nose."""
WORST_RESIDUAL_MM, WORST_ON_ESTIMATE_MM = 1.5, 5.0


def with_photo(case: Case, path: Path | str) -> Case:
    """From an OBJ with its texture, or a PLY with vertex colours, in any pose."""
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
    matrix, residual = register(samples, Locator(surface), start)
    if not residual < (WORST_ON_ESTIMATE_MM if guessed else WORST_RESIDUAL_MM):
        raise FileError(path, f"misses this patient's face by {residual:.1f} mm", "check that it is theirs, at rest")
    parted, edges = anatomy.lips.part(surface.transformed(np.linalg.inv(matrix)))
    photo = Photo(parted, np.r_[colours, colours[edges.ravel()]], residual)
    return case.with_anatomy(replace(anatomy, photo=photo))


def portrait(anatomy: Anatomy, face: Surface) -> tuple[Surface, np.ndarray]:
    """What to show a patient of `face`: the photograph moved as it is, or else the face with its own colours."""
    if anatomy.photo is None:
        return face, skin_colours(anatomy)
    surface, (moving, spots, rest, share) = anatomy.photo.surface, _ties(anatomy)
    vertices = surface.vertices.copy()
    vertices[moving] += share * (spots.of(face.vertices) - rest)
    return surface.with_vertices(vertices), anatomy.photo.colours


@lru_cache(maxsize=1)
def _ties(anatomy: Anatomy) -> tuple[np.ndarray, Spots, np.ndarray, np.ndarray]:
    assert anatomy.photo is not None
    points, lips = anatomy.photo.surface.vertices, anatomy.lips
    moving = np.flatnonzero((points - anatomy.landmarks["N'"]) @ lips.up < 0)
    points = points[moving]
    # Each lip of the photograph must find its own lip of the skin, wherever the two slits lie.
    side = np.where(lips.height(points) > 0, 1, -1)
    locator = Locator(anatomy.face)
    nearest = locator.nearest(points)
    short = np.maximum(0.4 - side * lips.height(nearest), 0) * lips.between_corners(points)
    spots = locator.spots(nearest + np.outer(3 * side * short, lips.up))
    share = smoothstep(np.linalg.norm(nearest - points, axis=1), 30, 12)[:, None]
    return moving, spots, spots.of(anatomy.face.vertices), share
