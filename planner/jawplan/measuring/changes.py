"""What a plan does, in the numbers that a surgeon reads."""

import numpy as np

from jawplan.geometry.sections import section
from jawplan.geometry.surface import Surface
from jawplan.geometry.transforms import transform_points
from jawplan.head.movement import AXES, SHIFTS
from jawplan.osteotomy.plan import Plan
from jawplan.prediction.face import PredictedFace


def landmarks_after(plan: Plan, face: PredictedFace | None) -> dict[str, np.ndarray]:
    """Without a face, those of bone and tooth alone."""
    return plan.planned_landmarks() | ({} if face is None else face.landmarks)


def landmark_movements(plan: Plan, face: PredictedFace | None = None) -> dict[str, dict[str, float]]:
    """How far each landmark goes forward, up and left."""
    axes = plan.anatomy.head_frame[:3, :3] @ np.array([AXES[word] for word in SHIFTS]).T
    return {
        name: dict(zip(SHIFTS, ((point - plan.anatomy.landmarks[name]) @ axes).tolist(), strict=True))
        for name, point in landmarks_after(plan, face).items()
    }


class Midline:
    """The profile: where the face crosses the midsagittal plane, from the brow to the throat."""

    def __init__(self, plan: Plan) -> None:
        anatomy = plan.anatomy
        self._to_head = np.linalg.inv(anatomy.head_frame)
        x, y, z = transform_points(self._to_head, anatomy.face.vertices).T
        top, bottom = transform_points(self._to_head, [anatomy.landmarks["G"], anatomy.landmarks["Me'"]])
        near = (np.abs(x) < 18) & (y < bottom[1] + 35) & (z < top[2] + 10) & (z > bottom[2] - 14)
        self._vertices, faces = np.unique(anatomy.face.faces[near[anatomy.face.faces].any(axis=1)], return_inverse=True)
        self._faces = faces.reshape(-1, 3)

    def of(self, face: Surface) -> np.ndarray:
        """(k, 2, 2) line segments, as millimetres forward and up."""
        vertices = transform_points(self._to_head, face.vertices[self._vertices])
        return section(vertices, self._faces, vertices[:, 0])[..., 1:] * (-1, 1)
