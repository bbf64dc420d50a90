"""Which landmarks the data does not bear out. Being measured has to be earned."""

from collections.abc import Mapping

import numpy as np

from jawplan.head.landmarks import SIDES

BACK, UP = 1, 2
ORDER = (
    # Along this axis of the head, the first lies less far than the second. The last are those to doubt otherwise.
    (UP, "A", "ANS", ("A", "ANS")),
    (BACK, "ANS", "A", ("A", "ANS")),
    (UP, "U1", "A", ("U1",)),
    (UP, "U1", "U1A", ("U1A",)),
    (UP, "L1A", "L1", ("L1A",)),
    (UP, "Sn", "Prn", ("Prn", "Sn")),
    (BACK, "Cm", "Sn", ("Cm",)),
    (BACK, "Prn", "Cm", ("Cm",)),
    (UP, "N'", "G", ("N'", "G")),
    (BACK, "N'", "N", ("N'", "N")),
    (BACK, "Sn", "A", ("Sn", "A")),
    (BACK, "Pog'", "Pog", ("Pog'", "Pog")),
    (BACK, "B'", "B", ("B'", "B")),
    (UP, "Me'", "Me", ("Me'", "Me")),
    (BACK, "Gn", "Me", ("Gn", "Me")),
    *((BACK, "Co" + side, "Po" + side, ("Co" + side, "Po" + side)) for side in SIDES.values()),
    *((UP, "Sig" + side, "Co" + side, ("Sig" + side, "Co" + side)) for side in SIDES.values()),
    *((UP, "MaF" + side, "Sig" + side, ("MaF" + side, "Sig" + side)) for side in SIDES.values()),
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
