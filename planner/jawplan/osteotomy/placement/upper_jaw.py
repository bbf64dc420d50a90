"""Cuts of the upper jaw."""

from dataclasses import replace

import numpy as np

from jawplan.errors import PlanError
from jawplan.geometry.transforms import transform_points, unit
from jawplan.head.anatomy import Anatomy
from jawplan.head.orientation import frankfort_frame
from jawplan.head.teeth import occlusal_frame
from jawplan.osteotomy.cuts import Blade, Cut
from jawplan.osteotomy.placement.frames import (
    BACK,
    LEFT,
    UP,
    WIDER_SCAN,
    behind_canines,
    in_frame,
    placed,
)
from jawplan.osteotomy.sparing import between_roots, check_bone_at, clear_of, root_points

ABOVE_PALATE_MM = 4.5
CANINE_WITH_MARGIN_MM = 28.0
MOLAR_WITH_MARGIN_MM = 23.0
BUTTRESS_SLOPE = 0.55
"""Outside the dental arch a Le Fort I runs downhill, to pass under the cheekbones."""
PTERYGOID_SWEEP = 0.2
HIGHER_MM, UNDER_ORBIT_MM = (2.0, 7.0), 11.0
"""The infraorbital nerve leaves the bone within this of the orbit's rim."""
STEP_MM, PARAMEDIAN_MM, BEHIND_INCISORS_MM = 3.5, 4.5, 20.0


def lefort1(anatomy: Anatomy) -> Cut:
    """Through the nose above the palate and the root tips, back to the pterygoid plates."""
    check_bone_at(anatomy, ("ANS",), "A Le Fort I", WIDER_SCAN)
    frame = frankfort_frame(anatomy.landmarks)
    marks = in_frame(anatomy, frame)
    front, back = marks["ANS"].copy(), marks["PNS"].copy()
    canines, molars = ((marks[f"{tooth}_L"] + marks[f"{tooth}_R"]) / 2 for tooth in ("U3", "U6"))
    front[2] = np.clip(canines[2] + CANINE_WITH_MARGIN_MM, front[2] + ABOVE_PALATE_MM, front[2] + 8)
    back[2] = np.clip(molars[2] + MOLAR_WITH_MARGIN_MM, back[2] + ABOVE_PALATE_MM, back[2] + 8)
    half_arch = (marks["U6_L"][0] - marks["U6_R"][0]) / 2
    down = np.cross(back - front, LEFT)
    main = Blade.at("level", (front + back) / 2, down, LEFT, (half_arch, np.linalg.norm(back - front) / 2 + 8))
    main = clear_of(main, transform_points(np.linalg.inv(frame), root_points(anatomy, "upper")), -1)
    rear = Blade.at("pterygoid", marks["PNS"] + (0, 3.5, -6), -BACK, LEFT, (half_arch + 4, 14))
    main, rear = replace(main, fold=(half_arch, BUTTRESS_SLOPE)), replace(rear, fold=(0.0, PTERYGOID_SWEEP))
    sides = [Blade.at("side", front + sign * (half_arch + 15) * LEFT, -sign * LEFT, UP, (0, 0)) for sign in (1, -1)]
    return Cut("lefort1", "maxilla", "cranium", placed(frame, main, rear), placed(frame, *sides))


def high_lefort1(anatomy: Anatomy) -> Cut:
    """Under the infraorbital nerves, and further out on the cheekbones."""
    usual = lefort1(anatomy)
    level, rear = usual.blades
    room = -level.height(np.array([anatomy.landmarks[name] for name in ("Or_L", "Or_R")])).max() - UNDER_ORBIT_MM
    if room < HIGHER_MM[0]:
        raise PlanError("There is no room for a high Le Fort I under the infraorbital nerves; use the usual one.")
    level = replace(level.moved(slide=-min(room, HIGHER_MM[1])), fold=(level.fold[0] + 4, 1.6 * BUTTRESS_SLOPE))
    return replace(usual, kind="lefort1_high", blades=(level, rear))


def stepped_lefort1(anatomy: Anatomy) -> Cut:
    """Two treads parallel to the occlusal plane, so that an advancement neither lifts nor lowers the teeth."""
    usual, frame = lefort1(anatomy), occlusal_frame(anatomy.landmarks, "upper")
    marks, (level, rear) = in_frame(anatomy, frame), usual.blades
    roots = transform_points(np.linalg.inv(frame), root_points(anatomy, "upper"))
    buttress = (marks["U6_L"] + marks["U6_R"]) / 2 + 3 * BACK
    back = Blade.at("rear level", (*buttress[:2], marks["PNS"][2] + 3) + 10 * BACK, -UP, LEFT, (level.size[0], 10))
    back = clear_of(replace(back, fold=level.fold), roots[roots[:, 1] > buttress[1] - 2], -1)
    height = max(back.origin[2] + STEP_MM, marks["ANS"][2] + ABOVE_PALATE_MM)
    reach = (buttress[1] - marks["ANS"][1]) / 2 + 3
    front = Blade.at("level", (buttress[0], buttress[1] - reach, height), -UP, LEFT, (level.size[0], reach))
    front = clear_of(replace(front, fold=level.fold), roots, -1)
    rise = front.origin[2] - back.origin[2]
    step = Blade.at("step", (*buttress[:2], back.origin[2] + rise / 2), -BACK, LEFT, (level.size[0] + 8, rise / 2 + 1))
    blades = *placed(frame, front, step, back), rear
    return replace(usual, kind="lefort1_stepped", blades=blades, shape=("all", 0, ("any", 1, 2), 3))


def palatal_split(anatomy: Anatomy, kind: str = "segmental") -> Cut:
    """Between the central incisors, and back along the palate."""
    frame = frankfort_frame(anatomy.landmarks)
    marks = in_frame(anatomy, frame)
    along = marks["PNS"] - marks["U1"]
    blade = Blade.at("midline", marks["U1"] + along / 2, np.cross(along, UP), BACK, (34, 22))
    blade = between_roots(blade.transformed(frame), anatomy, (21,), (11,))
    return Cut(kind, "maxilla_left", "maxilla", (blade,), rest="maxilla_right")


def paramedian_split(anatomy: Anatomy, side: str) -> Cut:
    """Between the central incisors, and then beside the septum, where the palate is thin and its lining thick."""
    (midline,) = palatal_split(anatomy).blades
    frame = frankfort_frame(anatomy.landmarks)
    marks, sign = in_frame(anatomy, frame), 1 if side == "left" else -1
    fork = marks["U1"] + BEHIND_INCISORS_MM * unit(marks["PNS"] - marks["U1"])
    along = marks["PNS"] - marks["U1"]
    beside = Blade.at(
        "paramedian",
        (fork + marks["PNS"]) / 2 + sign * PARAMEDIAN_MM * LEFT,
        sign * np.cross(along, UP),
        BACK,
        (20, 16),
    )
    blades = placed(frame, beside, Blade.at("fork", fork + sign * PARAMEDIAN_MM / 2 * LEFT, -BACK, UP, (16, 3)))
    if side == "left":
        return Cut("paramedian", "maxilla_left", "maxilla", (*blades, midline), shape=("any", 0, ("all", 1, 2)))
    return Cut("paramedian", "maxilla_right", "maxilla", blades, rest="palate", shape=("any", 0, 1))


def front_segment(anatomy: Anatomy) -> Cut:
    return Cut(
        "segmental", "maxilla_front", "maxilla", behind_canines(anatomy, frankfort_frame(anatomy.landmarks), "upper")
    )


def upper_subapical(anatomy: Anatomy) -> Cut:
    """The front teeth alone, up to the floor of the nose."""
    usual = lefort1(anatomy)
    level = replace(usual.blades[0].moved(slide=-0.5), size=(22.0, usual.blades[0].size[1]))
    return Cut("subapical", "maxilla_front", "cranium", (level, *front_segment(anatomy).blades), usual.limits)
