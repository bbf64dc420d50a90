"""Where each standard cut goes on this patient."""

import numpy as np
from scipy.optimize import least_squares

from jawplan.errors import PlanError
from jawplan.geometry.queries import SurfaceQueries
from jawplan.geometry.transforms import affine, transform_points, unit
from jawplan.head.anatomy import Anatomy
from jawplan.head.landmarks import SIDES
from jawplan.head.orientation import frankfort_frame
from jawplan.osteotomy.cuts import Blade, Cut

OPERATIONS = {
    "lefort1": ("maxilla",),
    "lefort1_two_piece": ("maxilla", "maxilla_left"),
    "lefort1_three_piece": ("maxilla", "maxilla_front", "maxilla_left"),
    "bsso": ("ramus_left", "ramus_right"),
    "chin": ("chin",),
}
"""The segments that each frees."""
ABOVE_PALATE_MM = 4.5
CANINE_WITH_MARGIN_MM = 28.0
MOLAR_WITH_MARGIN_MM = 23.0
ROOT_MARGIN_MM, MOST_SLIDE_MM = 2.5, 6.0
CANAL_MARGIN_MM, BESIDE_CANAL_MM = 2.0, 0.5
HALF_CANINE_MM = 4.0
FEWEST_RAYS = 30
OUTER_PLATE_MM = 3.2
BEHIND_NERVE_ENTRY_MM = 11.0
"""From the back edge of the ramus to where the split ends."""
CHIN_TO_JOINT_DEGREES = (31, 50)
"""How much more steeply than the occlusal plane that line rises."""
LEFT, BACK, UP = np.eye(3)


def propose(anatomy: Anatomy, operation: str) -> tuple[Cut, ...]:
    key = anatomy.identity, anatomy.roots, anatomy.canal, operation
    return anatomy.cache.get("default cuts", key, lambda: _propose(anatomy, operation), keep=10)


def _propose(anatomy: Anatomy, operation: str) -> tuple[Cut, ...]:
    if operation == "lefort1":
        return (_lefort1(anatomy),)
    if operation == "lefort1_two_piece":
        return _lefort1(anatomy), _palatal_split(anatomy)
    if operation == "lefort1_three_piece":
        return _lefort1(anatomy), _behind_canines(anatomy), _palatal_split(anatomy)
    if operation == "bsso":
        return _sagittal_splits(anatomy)
    if operation == "chin":
        return (_genioplasty(anatomy),)
    raise PlanError(f'There is no cut called "{operation}"; choose from {", ".join(OPERATIONS)}.')


def _in_frame(anatomy: Anatomy, frame: np.ndarray) -> dict[str, np.ndarray]:
    inverse = np.linalg.inv(frame)
    return {name: transform_points(inverse, point) for name, point in anatomy.landmarks.items()}


def _placed(frame: np.ndarray, *blades: Blade) -> tuple[Blade, ...]:
    return tuple(blade.transformed(frame) for blade in blades)


def _clear_of(blade: Blade, points: np.ndarray, way: int) -> Blade:
    """Slid along its normal, as `way` says, until known roots and canals are left behind with a margin."""
    needed = np.max(way * (points - blade.origin) @ blade.normal + ROOT_MARGIN_MM, initial=0)
    return blade.transformed(affine(np.eye(3), way * min(needed, MOST_SLIDE_MM) * np.array(blade.normal)))


def _lefort1(anatomy: Anatomy) -> Cut:
    """Through the nose above the palate and the root tips, back to the pterygoid plates."""
    frame = frankfort_frame(anatomy.landmarks)
    marks = _in_frame(anatomy, frame)
    front, back = marks["ANS"].copy(), marks["PNS"].copy()
    canines, molars = ((marks[f"{tooth}_L"] + marks[f"{tooth}_R"]) / 2 for tooth in ("U3", "U6"))
    front[2] = np.clip(canines[2] + CANINE_WITH_MARGIN_MM, front[2] + ABOVE_PALATE_MM, front[2] + 8)
    back[2] = np.clip(molars[2] + MOLAR_WITH_MARGIN_MM, back[2] + ABOVE_PALATE_MM, back[2] + 8)
    half_arch = (marks["U6_L"][0] - marks["U6_R"][0]) / 2
    down = np.cross(back - front, LEFT)
    main = Blade.at("level", (front + back) / 2, down, LEFT, (half_arch, np.linalg.norm(back - front) / 2 + 8))
    main = _clear_of(main, transform_points(np.linalg.inv(frame), anatomy.roots.vertices), -1)
    rear = Blade.at("pterygoid", marks["PNS"] + (0, 3.5, -6), -BACK, LEFT, (half_arch + 4, 14))
    sides = [Blade.at("side", front + sign * (half_arch + 15) * LEFT, -sign * LEFT, UP, (0, 0)) for sign in (1, -1)]
    return Cut("lefort1", "maxilla", "cranium", _placed(frame, main, rear), _placed(frame, *sides))


def _palatal_split(anatomy: Anatomy) -> Cut:
    """Between the central incisors, and back along the palate."""
    frame = frankfort_frame(anatomy.landmarks)
    marks = _in_frame(anatomy, frame)
    along = marks["PNS"] - marks["U1"]
    blade = Blade.at("midline", marks["U1"] + along / 2, np.cross(along, UP), BACK, (34, 22))
    return Cut("segmental", "maxilla_left", "maxilla", _placed(frame, blade), rest="maxilla_right")


def _behind_canines(anatomy: Anatomy) -> Cut:
    """On each side between canine and premolar, meeting in the palate behind the incisive foramen."""
    frame = frankfort_frame(anatomy.landmarks)
    marks, blades = _in_frame(anatomy, frame), []
    between = {
        side: marks["U3" + end] + HALF_CANINE_MM * unit(marks["U6" + end] - marks["U3" + end])
        for side, end in SIDES.items()
    }
    apex = (between["left"] + between["right"]) / 2 + 7 * BACK
    for side, sign in (("left", 1), ("right", -1)):
        outward, origin = between[side] - apex, (between[side] + apex) / 2 + 14 * UP
        blades.append(Blade.at(f"behind the {side} canine", origin, sign * np.cross(outward, UP), UP, (20, 16)))
    return Cut("segmental", "maxilla_front", "maxilla", _placed(frame, *blades))


def _mandible_frame(anatomy: Anatomy) -> np.ndarray:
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


def _sagittal_splits(anatomy: Anatomy) -> tuple[Cut, ...]:
    frame = _mandible_frame(anatomy)
    marks, bone = _in_frame(anatomy, frame), SurfaceQueries(anatomy.mandible.transformed(np.linalg.inv(frame)))
    cuts, canals = [], transform_points(np.linalg.inv(frame), anatomy.canal.vertices)
    for (side, ending), sign in zip(SIDES.items(), (1, -1), strict=True):
        condyle, angle, molar = (marks[stem + ending] for stem in ("Co", "Go", "L6"))
        level = min(max(6.0, condyle[2] - 0.6 * (condyle[2] - angle[2])), condyle[2] - 26)
        canal = canals[(sign * canals[:, 0] > 0) & (canals[:, 1] > molar[1] + 7)] * (sign, 1, 1)
        level = np.clip(canal[:, 2].max(initial=-np.inf) + CANAL_MARGIN_MM, level, level + MOST_SLIDE_MM)
        border = unit((condyle - angle) * (0, 1, 1))
        behind = np.cross(border, LEFT)
        rear = angle + border * (level - 14 - angle[2]) / border[2] - BEHIND_NERVE_ENTRY_MM * behind
        rear += behind * min(np.max((canal - rear) @ behind + CANAL_MARGIN_MM, initial=0), MOST_SLIDE_MM)
        front = molar[1] + 9
        plane = _splitting_plane(bone, sign, front, level, rear, behind, canal)

        def on_split(y: float, z: float, plane: np.ndarray = plane, sign: int = sign) -> np.ndarray:
            return np.array([sign * (plane @ (y, z, 1)), y, z])

        outward = np.array([sign, -plane[0], -plane[1]])
        along = np.array([sign * plane[0], 1, 0])
        length = rear[1] - front
        blades = (
            Blade.at("outer vertical", on_split(front, -19) + sign * 4 * LEFT, along, UP, (17, 8)),
            Blade.at("sagittal", on_split(front + length / 2, (level - 30) / 2), outward, along, (length / 2, 22)),
            Blade.at("inner horizontal", on_split(rear[1] - 6, level) - sign * 4 * LEFT, UP, along, (14, 8)),
            Blade.at("end of the split", on_split(*rear[1:]) - sign * 4 * LEFT, behind, border, (18, 7)),
        )
        midline = Blade.at("midline", (0, 0, 0), sign * LEFT, UP, (0, 0))
        cuts.append(Cut("bsso", f"ramus_{side}", "mandible", _placed(frame, *blades), _placed(frame, midline)))
    return tuple(cuts)


def _splitting_plane(
    bone: SurfaceQueries, sign: int, front: float, level: float, rear: np.ndarray, behind: np.ndarray, canal: np.ndarray
) -> np.ndarray:
    """(a, b, c) of the plane |x| = a y + b z + c that best leaves an outer plate and passes outside the `canal`."""
    y, z = np.mgrid[front : rear[1] + 10 : 1.5, -45 : level + 1 : 1.5].reshape(2, -1)
    rays = np.c_[np.zeros_like(y), y, z]
    rays = rays[(rays - rear) @ behind < 0]
    outer = 120 - bone.ray_lengths(rays + sign * 120 * LEFT, -sign * LEFT)
    inner = bone.ray_lengths(rays, sign * LEFT)
    through = (outer > inner + 1) & np.isfinite(inner)
    # Beside the crowns a ray meets tooth, which must stay with the jaw. A toothless jaw may have no bone any lower.
    clear_of_crowns = through & ((rays[:, 2] < -11) | (rays[:, 1] > front + 17))
    through = clear_of_crowns if clear_of_crowns.sum() >= FEWEST_RAYS else through
    if through.sum() < FEWEST_RAYS:
        raise PlanError(
            "This mandible has no ramus to split on one side; check landmarks Go and Co, or use a free plane."
        )
    terms, outer, inner = np.c_[rays[through, 1:], np.ones(through.sum())], outer[through], inner[through]
    wanted = outer - np.minimum(OUTER_PLATE_MM, (outer - inner) / 2)

    def misses(plane: np.ndarray) -> np.ndarray:
        x = terms @ plane
        into_canal = np.maximum(canal[:, 0] + BESIDE_CANAL_MM - canal[:, 1:] @ plane[:2] - plane[2], 0)
        out_of_bone = 8 * np.maximum(x - outer + 1.2, 0), 2 * np.maximum(inner + 0.8 - x, 0)
        return np.concatenate([x - wanted, *out_of_bone, 50 * into_canal])

    return least_squares(misses, np.linalg.lstsq(terms, wanted)[0], loss="soft_l1", f_scale=3).x


def _genioplasty(anatomy: Anatomy) -> Cut:
    """From between B and pogonion, under the mental foramina, out through the lower border."""
    frame = _mandible_frame(anatomy)
    marks, bone = _in_frame(anatomy, frame), transform_points(np.linalg.inv(frame), anatomy.mandible.vertices)
    front = 0.65 * marks["B"] + 0.35 * marks["Pog"]
    exits = []
    for sign in (1, -1):
        side = bone[sign * (bone[:, 0] - front[0]) > 0]
        ring = side[np.argsort(np.abs(side[:, 1] - front[1] - 27))[: max(len(side) // 25, 3)]]
        exits.append(ring[ring[:, 2].argmin()])
    back = np.mean(exits, axis=0)
    back[2] = min(back[2], front[2] + 2)
    across = exits[0] - exits[1]
    blade = Blade.at("level", (front + back) / 2, np.cross(back - front, across), across, (30, 21))
    blade = _clear_of(
        blade, transform_points(np.linalg.inv(frame), np.r_[anatomy.roots.vertices, anatomy.canal.vertices]), 1
    )
    limit = Blade.at("back", front + 42 * BACK, -BACK, UP, (0, 0))
    return Cut("chin", "chin", "mandible", _placed(frame, blade), _placed(frame, limit))
