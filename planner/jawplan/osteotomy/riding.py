"""Which piece each point of the unoperated bone goes with."""

from collections.abc import Mapping

import numpy as np

from jawplan.geometry.surface import Surface
from jawplan.head.anatomy import Anatomy
from jawplan.head.landmarks import on_mandible, on_skin
from jawplan.osteotomy.roles import Segments

ABOVE_ANY_CUT = frozenset({"S", "N", "Or_L", "Or_R", "Po_L", "Po_R"})


def nearest_segment(layout: Segments, pieces: Mapping[str, Surface], bone: str, points: np.ndarray) -> list[str]:
    """For points of the "cranium" or the "mandible"."""
    names = [name for name in pieces if layout.bone_of(name) == bone]
    gaps = []
    for name in names:
        vertices = pieces[name].vertices
        lengths = np.sum(vertices**2, axis=1)
        gaps.append([np.min(lengths - vertices @ (2 * point)) for point in points])
    return [names[index] for index in np.argmin(gaps, axis=0)]


def landmark_segments(anatomy: Anatomy, layout: Segments, pieces: Mapping[str, Surface]) -> dict[str, str]:
    names = [name for name in anatomy.landmarks if not on_skin(name)]
    segments = dict.fromkeys(names, "cranium")
    for bone in ("cranium", "mandible"):
        own = [name for name in names if on_mandible(name) == (bone == "mandible")]
        points = np.array([anatomy.landmarks[name] for name in own])
        segments.update(zip(own, nearest_segment(layout, pieces, bone, points), strict=True))
    # Where the scan lacks the upper skull, the nearest bone to its landmarks may be the maxilla.
    return segments | dict.fromkeys(ABOVE_ANY_CUT & anatomy.estimated, "cranium")
