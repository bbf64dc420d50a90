"""From where a blade is best seen."""

from typing import NamedTuple

import numpy as np

from jawplan.geometry.transforms import transform_points, unit
from jawplan.osteotomy.cutting import blade_named
from jawplan.osteotomy.plan import Plan

ON_INNER_SIDE = ("inner horizontal", "end of the split")
ASIDE_MM = 14.0


class BladeView(NamedTuple):
    focus: np.ndarray
    """In the scan's frame."""
    eye: np.ndarray
    """Towards the viewer, in the oriented head."""
    in_the_way: tuple[str, ...]
    """The segments to hide."""
    clear_to: float | None
    """All that lies nearer than so many mm to the left is in the way too."""


def best_view(plan: Plan, segment: str, name: str) -> BladeView:
    """Along the blade, so that it shows as a line on the bone, and from the side that the saw comes from."""
    _, blade = blade_named(plan.cuts, segment, name)
    to_head, bone = np.linalg.inv(plan.anatomy.head_frame), plan.bone_of(segment)
    aside, normal = transform_points(to_head, blade.origin)[0], to_head[:3, :3] @ blade.normal
    side = np.sign(aside) if abs(aside) > ASIDE_MM else 0
    other_jaw = tuple(each for each in plan.segments if plan.bone_of(each) != bone)
    if name in ON_INNER_SIDE:
        return BladeView(np.array(blade.origin), unit((-side, -0.25, 0.1)), other_jaw, 0.0)
    if abs(normal[0]) > 0.7:
        eye, hidden = ((0.15 * side, -0.55, 0.85), other_jaw) if bone == "mandible" else ((0, -0.5, -0.85), other_jaw)
    elif side:
        eye, hidden = (side, -0.35, 0.1), other_jaw if blade.origin @ to_head[2, :3] + to_head[2, 3] > -25 else ()
    elif abs(normal[1]) > 0.7:
        eye, hidden = (-1, -0.1, -0.15), other_jaw
    else:
        eye, hidden = (-0.6, -0.8, 0.05), ()
    return BladeView(np.array(blade.origin), unit(eye), hidden, None)
