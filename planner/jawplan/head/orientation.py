"""The head's own axes."""

from collections.abc import Mapping

import numpy as np

from jawplan.geometry.transforms import affine, unit
from jawplan.head.movement import Movement

PLANE_LANDMARKS = frozenset({"N", "Po_L", "Po_R", "Or_L", "Or_R", "Ex_L", "Ex_R"})
"""Those that set the Frankfort and midsagittal planes."""
VIEWS = {
    "Front": (0, -1, 0),
    "Right": (-1, 0, 0),
    "Left": (1, 0, 0),
    "Three-quarter": (-0.6, -0.77, 0.23),
    "Above": (0, -0.02, 1),
    "Below": (0, -0.45, -0.9),
    "Behind": (0, 1, 0),
}
"""From the head towards the eye."""


def frankfort_frame(landmarks: Mapping[str, np.ndarray]) -> np.ndarray:
    """4 x 4; its columns are the head's left, back, up and origin.

    The midsagittal plane is taken from the upper face alone, so that crooked jaws show as crooked. The origin is
    where that plane meets the line between the porions.
    """
    left = unit(sum(landmarks[f"{stem}_L"] - landmarks[f"{stem}_R"] for stem in ("Po", "Or", "Ex")))
    ears, orbits = ((landmarks[f"{stem}_L"] + landmarks[f"{stem}_R"]) / 2 for stem in ("Po", "Or"))
    up = unit(np.cross(left, ears - orbits))
    origin = ears + left * ((landmarks["N"] - ears) @ left)
    return affine(np.stack([left, np.cross(up, left), up], axis=1), origin)


def frame_turned_by(landmarks: Mapping[str, np.ndarray], turn: Movement) -> np.ndarray:
    """The frame in which the head appears moved by `turn` from its Frankfort position."""
    return frankfort_frame(landmarks) @ np.linalg.inv(turn.matrix(np.eye(4), np.zeros(3)))


def turn_of_frame(landmarks: Mapping[str, np.ndarray], head_frame: np.ndarray) -> Movement:
    """The inverse of `frame_turned_by`."""
    return Movement.from_matrix(np.linalg.inv(head_frame) @ frankfort_frame(landmarks), np.eye(4), np.zeros(3))
