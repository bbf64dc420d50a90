"""The face by region, and how far predictions lie from a real face in each."""

from collections.abc import Mapping

import numpy as np

from jawplan.geometry.queries import SurfaceQueries
from jawplan.geometry.surface import Surface
from jawplan.geometry.transforms import transform_points
from jawplan.head.anatomy import Anatomy


def facial_regions(anatomy: Anatomy) -> dict[str, np.ndarray]:
    """Masks of the face's measured vertices."""
    to_head = np.linalg.inv(anatomy.head_frame)
    marks = {name: transform_points(to_head, point) for name, point in anatomy.landmarks.items()}
    x, y, z = transform_points(to_head, anatomy.face.vertices).T
    face = ~anatomy.rebuilt_face & (z < 5) & (z > marks["Me'"][2] - 3) & (y < marks["Sto"][1] + 65)
    lips, middle = (
        anatomy.lips.height(anatomy.face.vertices),
        face & (np.abs(anatomy.lips.across(anatomy.face.vertices)) < 1.1),
    )
    middle &= y < marks["Sto"][1] + 35
    nose = middle & (z >= marks["Sn"][2]) & (x < marks["Al_L"][0] + 2) & (x > marks["Al_R"][0] - 2)
    regions = {
        "Nose": nose,
        "Upper lip": middle & (z < marks["Sn"][2]) & (lips > 0),
        "Lower lip": middle & (lips <= 0) & (z > marks["B'"][2]),
        "Chin": middle & (z <= marks["B'"][2]),
    }
    return regions | {"Cheeks": face & ~np.any(list(regions.values()), axis=0), "Whole face": face}


def regional_errors(anatomy: Anatomy, faces: Mapping[str, Surface], after: Surface) -> dict[str, dict[str, float]]:
    """Mean distance to the real face in mm, by region and then by each of `faces`."""
    real, on_edge, errors = SurfaceQueries(after), np.zeros(len(after.vertices)), {}
    on_edge[after.boundary_edges] = 1
    for region, vertices in facial_regions(anatomy).items():
        # All are scored on the same vertices: those that the scan reaches.
        scanned = np.all([real.closest(face.vertices[vertices]).of(on_edge) < 0.99 for face in faces.values()], axis=0)
        if scanned.any():
            errors[region] = {
                name: float(real.distance(face.vertices[vertices][scanned]).mean()) for name, face in faces.items()
            }
    return errors
