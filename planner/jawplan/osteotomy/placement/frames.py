"""The frames that cuts are laid out in, and what several cuts share."""

import numpy as np

from jawplan.geometry.transforms import affine, transform_points, unit
from jawplan.head.anatomy import Anatomy
from jawplan.head.landmarks import SIDES
from jawplan.osteotomy.cuts import Blade
from jawplan.osteotomy.sparing import between_roots

LEFT, BACK, UP = np.eye(3)
WIDER_SCAN = "use a scan that shows it"
HALF_CANINE_MM = 4.0
CHIN_TO_JOINT_DEGREES = (31, 50)
"""How much more steeply than the occlusal plane that line rises."""


def in_frame(anatomy: Anatomy, frame: np.ndarray) -> dict[str, np.ndarray]:
    inverse = np.linalg.inv(frame)
    return {name: transform_points(inverse, point) for name, point in anatomy.landmarks.items()}


def placed(frame: np.ndarray, *blades: Blade) -> tuple[Blade, ...]:
    return tuple(blade.transformed(frame) for blade in blades)


def mandible_frame(anatomy: Anatomy) -> np.ndarray:
    """On the lower occlusal plane, so that an open mouth changes nothing."""
    marks = anatomy.landmarks
    molars = (marks["L6_L"] + marks["L6_R"]) / 2
    left = unit(marks["L6_L"] - marks["L6_R"] + marks["Co_L"] - marks["Co_R"])
    # Where teeth are missing, the bone's own slope from chin to joints keeps the plane within reason.
    slope = unit(np.cross(np.cross(left, (marks["Co_L"] + marks["Co_R"]) / 2 - marks["Me"]), left))
    upright, backwards = np.cross(left, slope), molars - marks["L1"]
    angle = np.clip(np.arctan2(-backwards @ upright, backwards @ slope), *np.radians(CHIN_TO_JOINT_DEGREES))
    up = np.cos(angle) * upright + np.sin(angle) * slope
    return affine(np.stack([left, np.cross(up, left), up], axis=1), molars)


def behind_canines(anatomy: Anatomy, frame: np.ndarray, jaw: str) -> tuple[Blade, ...]:
    """In the scan's frame: on each side between canine and premolar, meeting behind the incisors."""
    marks, blades = in_frame(anatomy, frame), []
    row, rootwards, canines = ("U", UP, (23, 13)) if jaw == "upper" else ("L", -UP, (33, 43))
    between = {
        side: marks[f"{row}3{end}"] + HALF_CANINE_MM * unit(marks[f"{row}6{end}"] - marks[f"{row}3{end}"])
        for side, end in SIDES.items()
    }
    apex = (between["left"] + between["right"]) / 2 + 7 * BACK
    for side, sign, canine in zip(SIDES, (1, -1), canines, strict=True):
        outward, origin = between[side] - apex, (between[side] + apex) / 2 + 14 * rootwards
        blade = Blade.at(f"behind the {side} canine", origin, sign * np.cross(outward, UP), UP, (20, 16))
        blades.append(between_roots(blade.transformed(frame), anatomy, (canine,), (canine + 1, canine + 2)))
    return tuple(blades)
