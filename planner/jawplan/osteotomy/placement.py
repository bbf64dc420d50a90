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
from jawplan.osteotomy.sparing import MOST_SLIDE_MM, between_roots, canal_points, check_bone_at, clear_of, root_points

OPERATIONS = {
    "lefort1": ("maxilla",),
    "lefort1_two_piece": ("maxilla", "maxilla_left"),
    "lefort1_three_piece": ("maxilla", "maxilla_front", "maxilla_left"),
    "bsso": ("ramus_left", "ramus_right"),
    "bsso_left": ("ramus_left",),
    "bsso_right": ("ramus_right",),
    "chin": ("chin",),
}
"""The segments that each frees."""
ABOVE_PALATE_MM = 4.5
CANINE_WITH_MARGIN_MM = 28.0
MOLAR_WITH_MARGIN_MM = 23.0
WIDER_SCAN = "use a scan that shows it"
CANAL_MARGIN_MM, BESIDE_CANAL_MM = 2.0, 0.5
BELOW_NOTCH_MM, OVER_LINGULA_MM = 5.0, 7.0
HALF_CANINE_MM = 4.0
FEWEST_RAYS = 30
OUTER_PLATE_MM = 3.2
BEHIND_NERVE_ENTRY_MM = 11.0
"""From the back edge of the ramus to where the split ends."""
CHIN_TO_JOINT_DEGREES = (31, 50)
"""How much more steeply than the occlusal plane that line rises."""
LEFT, BACK, UP = np.eye(3)


def propose(anatomy: Anatomy, operation: str) -> tuple[Cut, ...]:
    key = anatomy.identity, anatomy.roots, anatomy.canal, tuple(anatomy.canals.values()), operation
    return anatomy.cache.get("default cuts", key, lambda: _propose(anatomy, operation), keep=16)


def _propose(anatomy: Anatomy, operation: str) -> tuple[Cut, ...]:
    if operation == "lefort1":
        return (_lefort1(anatomy),)
    if operation == "lefort1_two_piece":
        return _lefort1(anatomy), _palatal_split(anatomy)
    if operation == "lefort1_three_piece":
        return _lefort1(anatomy), _behind_canines(anatomy), _palatal_split(anatomy)
    if operation == "bsso":
        return *propose(anatomy, "bsso_left"), *propose(anatomy, "bsso_right")
    if operation in ("bsso_left", "bsso_right"):
        return (_sagittal_split(anatomy, operation.removeprefix("bsso_")),)
    if operation == "chin":
        return (_genioplasty(anatomy),)
    raise PlanError(f'There is no cut called "{operation}"; choose from {", ".join(OPERATIONS)}.')


def _in_frame(anatomy: Anatomy, frame: np.ndarray) -> dict[str, np.ndarray]:
    inverse = np.linalg.inv(frame)
    return {name: transform_points(inverse, point) for name, point in anatomy.landmarks.items()}


def _placed(frame: np.ndarray, *blades: Blade) -> tuple[Blade, ...]:
    return tuple(blade.transformed(frame) for blade in blades)


def _lefort1(anatomy: Anatomy) -> Cut:
    """Through the nose above the palate and the root tips, back to the pterygoid plates."""
    check_bone_at(anatomy, ("ANS",), "A Le Fort I", WIDER_SCAN)
    frame = frankfort_frame(anatomy.landmarks)
    marks = _in_frame(anatomy, frame)
    front, back = marks["ANS"].copy(), marks["PNS"].copy()
    canines, molars = ((marks[f"{tooth}_L"] + marks[f"{tooth}_R"]) / 2 for tooth in ("U3", "U6"))
    front[2] = np.clip(canines[2] + CANINE_WITH_MARGIN_MM, front[2] + ABOVE_PALATE_MM, front[2] + 8)
    back[2] = np.clip(molars[2] + MOLAR_WITH_MARGIN_MM, back[2] + ABOVE_PALATE_MM, back[2] + 8)
    half_arch = (marks["U6_L"][0] - marks["U6_R"][0]) / 2
    down = np.cross(back - front, LEFT)
    main = Blade.at("level", (front + back) / 2, down, LEFT, (half_arch, np.linalg.norm(back - front) / 2 + 8))
    main = clear_of(main, transform_points(np.linalg.inv(frame), root_points(anatomy, "upper")), -1)
    rear = Blade.at("pterygoid", marks["PNS"] + (0, 3.5, -6), -BACK, LEFT, (half_arch + 4, 14))
    sides = [Blade.at("side", front + sign * (half_arch + 15) * LEFT, -sign * LEFT, UP, (0, 0)) for sign in (1, -1)]
    return Cut("lefort1", "maxilla", "cranium", _placed(frame, main, rear), _placed(frame, *sides))


def _palatal_split(anatomy: Anatomy) -> Cut:
    """Between the central incisors, and back along the palate."""
    frame = frankfort_frame(anatomy.landmarks)
    marks = _in_frame(anatomy, frame)
    along = marks["PNS"] - marks["U1"]
    blade = Blade.at("midline", marks["U1"] + along / 2, np.cross(along, UP), BACK, (34, 22))
    blade = between_roots(blade.transformed(frame), anatomy, (21,), (11,))
    return Cut("segmental", "maxilla_left", "maxilla", (blade,), rest="maxilla_right")


def _behind_canines(anatomy: Anatomy) -> Cut:
    """On each side between canine and premolar, meeting in the palate behind the incisive foramen."""
    frame = frankfort_frame(anatomy.landmarks)
    marks, blades = _in_frame(anatomy, frame), []
    between = {
        side: marks["U3" + end] + HALF_CANINE_MM * unit(marks["U6" + end] - marks["U3" + end])
        for side, end in SIDES.items()
    }
    apex = (between["left"] + between["right"]) / 2 + 7 * BACK
    for side, sign, canine in (("left", 1, 23), ("right", -1, 13)):
        outward, origin = between[side] - apex, (between[side] + apex) / 2 + 14 * UP
        blade = Blade.at(f"behind the {side} canine", origin, sign * np.cross(outward, UP), UP, (20, 16))
        blades.append(between_roots(blade.transformed(frame), anatomy, (canine,), (canine + 1, canine + 2)))
    return Cut("segmental", "maxilla_front", "maxilla", tuple(blades))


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


def _sagittal_split(anatomy: Anatomy, side: str) -> Cut:
    """Over the nerve's entry, outside its canal and the roots, and down beside the molars."""
    ending, sign = SIDES[side], 1 if side == "left" else -1
    other_side = f'{WIDER_SCAN}, or split only the other side ("bsso_{"right" if side == "left" else "left"}")'
    check_bone_at(anatomy, ("MaF" + ending,), f"A split of the {side} ramus", other_side)
    frame = _mandible_frame(anatomy)
    to_jaw, marks = np.linalg.inv(frame), _in_frame(anatomy, frame)
    condyle, angle, molar = (marks[stem + ending] for stem in ("Co", "Go", "L6"))
    front = molar[1] + 9

    def beside_split(points: np.ndarray) -> np.ndarray:
        points = transform_points(to_jaw, points) * (sign, 1, 1)
        return points[(points[:, 0] > 0) & (points[:, 1] > front - 2)]

    canal, margin = (beside_split(canal_points(anatomy, with_margins)) for with_margins in (False, True))
    level = min(max(6.0, condyle[2] - 0.6 * (condyle[2] - angle[2])), condyle[2] - 26)
    above_nerve = max(canal[:, 2].max(initial=-np.inf) + CANAL_MARGIN_MM, margin[:, 2].max(initial=-np.inf))
    above_nerve = max(above_nerve, marks["MaF" + ending][2] + OVER_LINGULA_MM)
    level = max(level, min(above_nerve, marks["Sig" + ending][2] - BELOW_NOTCH_MM))
    border = unit((condyle - angle) * (0, 1, 1))
    behind = np.cross(border, LEFT)
    rear = angle + border * (level - 14 - angle[2]) / border[2] - BEHIND_NERVE_ENTRY_MM * behind
    rear += behind * min(np.max((canal - rear) @ behind + CANAL_MARGIN_MM, initial=0), MOST_SLIDE_MM)
    spared = np.r_[canal, beside_split(root_points(anatomy, "lower"))]
    bone = SurfaceQueries(anatomy.mandible.transformed(to_jaw))
    if (plane := _splitting_plane(bone, sign, front, level, rear, behind, spared, margin)) is None:
        raise PlanError(f"This mandible has no {side} ramus to split; check landmarks Go and Co, or {other_side}.")

    def on_split(y: float, z: float) -> np.ndarray:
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
    return Cut("bsso", f"ramus_{side}", "mandible", _placed(frame, *blades), _placed(frame, midline))


def _splitting_plane(
    bone: SurfaceQueries,
    sign: int,
    front: float,
    level: float,
    rear: np.ndarray,
    behind: np.ndarray,
    spared: np.ndarray,
    margin: np.ndarray,
) -> np.ndarray | None:
    """(a, b, c) of the plane |x| = a y + b z + c that best leaves an outer plate and passes outside what is `spared`.

    It keeps outside the `margin` too, as far as the plate allows.
    """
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
        return None
    terms, outer, inner = np.c_[rays[through, 1:], np.ones(through.sum())], outer[through], inner[through]
    wanted = outer - np.minimum(OUTER_PLATE_MM, (outer - inner) / 2)

    def misses(plane: np.ndarray) -> np.ndarray:
        x = terms @ plane
        harm, risk = (points[:, 0] - points[:, 1:] @ plane[:2] - plane[2] for points in (spared, margin))
        out_of_bone = 8 * np.maximum(x - outer + 1.2, 0), 2 * np.maximum(inner + 0.8 - x, 0)
        return np.concatenate(
            [x - wanted, *out_of_bone, 50 * np.maximum(harm + BESIDE_CANAL_MM, 0), 3 * np.maximum(risk, 0)]
        )

    return least_squares(misses, np.linalg.lstsq(terms, wanted)[0], loss="soft_l1", f_scale=3).x


def _genioplasty(anatomy: Anatomy) -> Cut:
    """From between B and pogonion, under the mental foramina, out through the lower border."""
    check_bone_at(anatomy, ("Me",), "A genioplasty", WIDER_SCAN)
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
    spared = np.r_[root_points(anatomy, "lower"), canal_points(anatomy, with_margins=False)]
    blade = clear_of(blade, transform_points(np.linalg.inv(frame), spared), 1)
    limit = Blade.at("back", front + 42 * BACK, -BACK, UP, (0, 0))
    return Cut("chin", "chin", "mandible", _placed(frame, blade), _placed(frame, limit))
