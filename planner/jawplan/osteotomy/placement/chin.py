"""Cuts of the front of the mandible."""

from dataclasses import replace

import numpy as np

from jawplan.errors import PlanError
from jawplan.geometry.transforms import transform_points
from jawplan.head.anatomy import Anatomy
from jawplan.head.dentition import present
from jawplan.osteotomy.cuts import Blade, Cut
from jawplan.osteotomy.placement.frames import (
    BACK,
    LEFT,
    UP,
    WIDER_SCAN,
    behind_canines,
    in_frame,
    mandible_frame,
    placed,
)
from jawplan.osteotomy.sparing import canal_points, check_bone_at, clear_of, root_points

WEDGE_MM, LEAST_BORDER_MM = 4.0, 4.0
TILTS_DEGREES, ENOUGH_MM = (4, -4, 8, -8, 12, -12), 1.0
STEEPEST_DEGREES = 33.0
"""To the occlusal plane. A steeper cut opens a gap as the chin comes forward."""


def genioplasty(anatomy: Anatomy) -> Cut:
    """From between B and pogonion, under the mental foramina, out through the lower border."""
    check_bone_at(anatomy, ("Me",), "A genioplasty", WIDER_SCAN)
    frame = mandible_frame(anatomy)
    marks, bone = in_frame(anatomy, frame), transform_points(np.linalg.inv(frame), anatomy.mandible.vertices)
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
    spared = transform_points(np.linalg.inv(frame), spared)
    # Long canines push the cut down; a steeper one passes under them and still comes out above pogonion.
    tilted = (blade.moved(tilt=tilt) for tilt in TILTS_DEGREES)
    tries = [blade, *(each for each in tilted if _slope(blade) < _slope(each) < STEEPEST_DEGREES)]
    blade = max((clear_of(each, spared, 1) for each in tries), key=lambda each: min(each.height(front), -ENOUGH_MM))
    limit = Blade.at("back", front + 42 * BACK, -BACK, UP, (0, 0))
    return Cut("chin", "chin", "mandible", placed(frame, blade), placed(frame, limit))


def _slope(blade: Blade) -> float:
    return float(np.degrees(np.arcsin(-blade.normal[1])))


def chin_wedge(anatomy: Anatomy) -> Cut:
    """What lies between the usual cut and the lower one."""
    return replace(genioplasty(anatomy), kind="wedge", segment="chin_wedge", removes=True)


def below_wedge(anatomy: Anatomy) -> Cut:
    usual = genioplasty(anatomy)
    room = usual.blades[0].height(anatomy.landmarks["Me"][None])[0] - LEAST_BORDER_MM
    if room < WEDGE_MM / 2:
        raise PlanError("This chin is too low to lose a wedge below the roots and nerves; shave its border instead.")
    return replace(usual, kind="wedge", blades=(usual.blades[0].moved(slide=min(room, WEDGE_MM)),))


def lower_subapical(anatomy: Anatomy) -> Cut:
    """Under the roots of the front teeth, leaving the lower border whole."""
    check_bone_at(anatomy, ("Me",), "A subapical cut", WIDER_SCAN)
    frame = mandible_frame(anatomy)
    marks, to_jaw = in_frame(anatomy, frame), np.linalg.inv(frame)
    teeth = [tooth.root_points for tooth in present(anatomy.dentition, "lower") if tooth.number % 10 < 4]
    roots = transform_points(to_jaw, np.concatenate([[anatomy.landmarks["L1A"]], *teeth]))
    level = clear_of(Blade.at("level", (*marks["B"][:2], roots[:, 2].min()) + 6 * BACK, UP, LEFT, (18, 14)), roots, -1)
    if level.origin[2] - marks["Me"][2] < LEAST_BORDER_MM:
        raise PlanError("The front roots leave too little of the lower border for a subapical cut.")
    blades = *placed(frame, level), *behind_canines(anatomy, frame, "lower")
    return Cut("subapical", "mandible_front", "mandible", blades)
