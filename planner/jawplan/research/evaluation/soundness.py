"""Faults that no predicted face should have."""

from functools import partial

import numpy as np

from jawplan.geometry.queries import SurfaceQueries, queries_of
from jawplan.geometry.surface import Surface
from jawplan.geometry.transforms import transform_points
from jawplan.osteotomy.plan import Plan
from jawplan.prediction.face import PredictedFace


def flipped_faces(face: PredictedFace) -> np.ndarray:
    """Indices of the triangles that have turned to face the other way."""
    return np.flatnonzero(np.sum(face.face_vectors * face.before.face_vectors, axis=1) < 0)


def bone_through_skin(face: PredictedFace, plan: Plan) -> float:
    """How far, in mm, any tooth or bone that the skin covered now stands out of it. Parted lips hide nothing."""
    marks = plan.anatomy.landmarks
    inside, after, worst = (marks["PNS"] + marks["Go_L"] + marks["Go_R"]) / 3, SurfaceQueries(face), 0.0

    def covered(piece: Surface) -> np.ndarray:
        points = piece.vertices[np.linalg.norm(piece.vertices - marks["U1"], axis=1) < 110]
        points = points[:: max(1, len(points) // 8000)]
        return points[np.isfinite(queries_of(face.before).ray_lengths(points, points - inside))]

    for name, piece in plan.pieces.items():
        points = plan.anatomy.cache.get("covered bone", (piece, face.before), partial(covered, piece), keep=8)
        points = transform_points(plan.matrices[name], points)
        # Bone is through the skin if nothing lies between it and the outside, and skin lies between it and the inside.
        bare = points[np.isinf(after.ray_lengths(points, points - inside))]
        behind = after.ray_lengths(bare, inside - bare) if len(bare) else np.empty(0)
        worst = max(worst, behind[behind < np.linalg.norm(bare - inside, axis=1)].max(initial=0))
    return float(worst)
