"""Carrying a change of the face over to the patient's photograph."""

import numpy as np

from jawplan.geometry.queries import SurfacePoints, SurfaceQueries
from jawplan.geometry.surface import Surface
from jawplan.geometry.transforms import smoothstep
from jawplan.head.anatomy import Anatomy
from jawplan.head.colours import skin_colours


def portrait(anatomy: Anatomy, face: Surface) -> tuple[Surface, np.ndarray]:
    """What to show a patient of `face`: the photograph moved as it is, or else the face with its own colours."""
    if anatomy.photo is None:
        return face, skin_colours(anatomy)
    surface = anatomy.photo.surface
    key = anatomy.photo, anatomy.identity
    moving, located, rest, share = anatomy.cache.get("photo ties", key, lambda: _ties(anatomy), keep=1)
    vertices = surface.vertices.copy()
    vertices[moving] += share * (located.of(face.vertices) - rest)
    return surface.with_vertices(vertices), anatomy.photo.colours


def _ties(anatomy: Anatomy) -> tuple[np.ndarray, SurfacePoints, np.ndarray, np.ndarray]:
    assert anatomy.photo is not None
    points, lips = anatomy.photo.surface.vertices, anatomy.lips
    moving = np.flatnonzero((points - anatomy.landmarks["N'"]) @ lips.up < 0)
    points = points[moving]
    # Each lip of the photograph must find its own lip of the skin, wherever the two slits lie.
    side = np.where(lips.height(points) > 0, 1, -1)
    queries = SurfaceQueries(anatomy.face)
    nearest = queries.nearest(points)
    short = np.maximum(0.4 - side * lips.height(nearest), 0) * lips.between_corners(points)
    located = queries.closest(nearest + np.outer(3 * side * short, lips.up))
    share = smoothstep(np.linalg.norm(nearest - points, axis=1), 30, 12)[:, None]
    return moving, located, located.of(anatomy.face.vertices), share
