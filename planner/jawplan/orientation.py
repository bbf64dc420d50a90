"""The head's own axes."""

from collections.abc import Mapping

import numpy as np

from jawplan.geometry.transforms import affine, unit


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
