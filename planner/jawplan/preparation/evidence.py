"""Which landmarks the data does not bear out. Being measured has to be earned."""

from collections.abc import Mapping

import numpy as np

from jawplan.geometry.surface import Surface
from jawplan.geometry.volume import Volume
from jawplan.head.landmarks import SIDES, TOOTH_NAMES, on_skin
from jawplan.preparation.observing import beside

EDGE_MM = 2.0
ENAMEL_HU, ENAMEL_WITHIN_MM = 1200.0, 3.0
"""A bare ridge is darker than this, and a crown brighter even after a coarse scan's blur."""
BACK, UP = 1, 2
ORDER = (
    # Along this axis of the head, the first lies less far than the second. The last are those to doubt otherwise.
    (UP, "A", "ANS", ("A", "ANS")),
    (BACK, "ANS", "A", ("A", "ANS")),
    (UP, "U1", "A", ("U1",)),
    (UP, "B", "L1", ("B", "L1")),
    (UP, "Pog", "B", ("B", "Pog")),
    (UP, "Me", "Pog", ("Me", "Pog")),
    (UP, "Me", "Gn", ("Gn",)),
    (UP, "Gn", "Pog", ("Gn",)),
    (UP, "Ls", "Sn", ("Ls", "Sn")),
    (UP, "Sto", "Ls", ("Ls", "Sto")),
    (UP, "Li", "Sto", ("Li", "Sto")),
    (UP, "B'", "Li", ("B'", "Li")),
    (UP, "Pog'", "B'", ("B'", "Pog'")),
    (BACK, "Prn", "Sn", ("Prn", "Sn")),
    *((BACK, jaw + "1", jaw + "3" + side, (jaw + "3" + side,)) for jaw in "UL" for side in SIDES.values()),
)
SLACK_MM = 0.5


def out_of_order(landmarks: Mapping[str, np.ndarray], axes: np.ndarray) -> set[str]:
    """Those that break their own definitions. The columns of `axes` are the head's left, back and up."""
    return {
        name
        for axis, first, second, doubted in ORDER
        if (landmarks[first] - landmarks[second]) @ axes[:, axis] > SLACK_MM
        for name in doubted
    }


def at_the_edge(landmarks: Mapping[str, np.ndarray], scan: Volume, cut_off: Surface) -> set[str]:
    """Where the field of view ends, the outermost bone is only where it was cut."""
    names = [name for name in landmarks if not on_skin(name)]
    points = np.array([landmarks[name] for name in names])
    indices = scan.indices_of(points)
    room = np.minimum(indices, np.array(scan.values.shape) - 1 - indices) * scan.spacing
    return set(np.array(names)[(room.min(axis=1) < EDGE_MM) | beside(cut_off, points, EDGE_MM)].tolist())


def without_enamel(landmarks: Mapping[str, np.ndarray], scan: Volume) -> set[str]:
    """`scan` is in HU."""
    boxes = {name: scan.box_around(landmarks[name][None], ENAMEL_WITHIN_MM) for name in TOOTH_NAMES}
    return {name for name, box in boxes.items() if scan.values[box].max(initial=0) < ENAMEL_HU}
