"""Faults that no predicted face should have."""

import numpy as np

from jawplan.geometry.queries import Locator
from jawplan.geometry.surface import Surface
from jawplan.geometry.transforms import transform_points
from jawplan.plan import Plan
from jawplan.prediction.face import PredictedFace


def flipped_faces(face: PredictedFace) -> np.ndarray:
    """Indices of the triangles that have turned to face the other way."""
    return np.flatnonzero(np.sum(face.face_vectors * face.before.face_vectors, axis=1) < 0)


def bone_through_skin(face: PredictedFace, plan: Plan) -> float:
    """How far, in mm, any tooth or bone that the skin covered now stands out of it."""
    before, after, worst = Locator(face.before), Locator(face), 0.0
    for name, piece in plan.pieces.items():
        points = piece.vertices[np.linalg.norm(piece.vertices - plan.anatomy.landmarks["U1"], axis=1) < 110]
        points = points[:: max(1, len(points) // 8000)]
        points = transform_points(plan.matrices[name], points[before.height(points) < -1])
        height = after.height(points)
        # Between parted lips there is no skin to go through.
        outside = points[(height > 0) & ~_beside_edge(after, face, points)]
        worst = max(worst, after.height(outside).max(initial=0)) if len(outside) else worst
    return float(worst)


def _beside_edge(locator: Locator, surface: Surface, points: np.ndarray) -> np.ndarray:
    on_edge = np.zeros(len(surface.vertices))
    on_edge[surface.boundary_edges] = 1
    return locator.spots(points).of(on_edge) > 0.5
