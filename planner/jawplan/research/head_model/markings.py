"""What is marked once on the template. All of it is model-labelled, from renderings of the sources.

Paired points are given on the left. The skull's are in BodyParts3D's frame, the skin's in FaceKit's turned to LPS.
"""

import numpy as np

from jawplan.geometry.surface import Surface
from jawplan.head.landmarks import PAIRED

SKULL_MIDLINE = -0.65
SKULL_LANDMARKS = {
    "S": (0, -102, 1526),
    "N": (0, -174, 1532),
    "Or": (33, -160.5, 1499.5),
    "Po": (57, -83, 1508.5),
    "ANS": (0, -179, 1479.5),
    "PNS": (0, -127.5, 1477.5),
    "A": (0, -177.8, 1473.5),
    "B": (0, -170.5, 1438.5),
    "Pog": (0, -172.3, 1429.5),
    "Gn": (0, -170.5, 1424),
    "Me": (0, -165, 1422),
    "Go": (42, -101.5, 1451),
    "Co": (47, -95, 1506),
}
SKIN_LANDMARKS = {
    "G": (0, -107.8, 56),
    "N'": (0, -106.3, 42),
    "Prn": (0, -130.9, 2.5),
    "Sn": (0, -116, -10.8),
    "Ls": (0, -118.4, -24.8),
    "Sto": (0, -112, -33.6),
    "Li": (0, -116, -42.5),
    "B'": (0, -109.4, -51.5),
    "Pog'": (0, -110.3, -63.5),
    "Me'": (0, -94, -79.8),
    "Al": (18.5, -106.5, -3),
    "Ch": (24.5, -101.8, -35.1),
    "Ex": (44.6, -86, 34.3),
    "En": (18.4, -92, 32.5),
}
EYEBALL_CENTRE, EYEBALL_RADIUS = (31.5, -81.3, 35.3), 13.5
FINE_SKIN = (((0, -110, -34), 24), ((32, -92, 35), 15), ((8, -116, -5), 13), ((80, 0, 8), 24))
"""Balls round the lips, eyes, nostrils and ears."""
SCALP_MM = 6.5
SEATING = (
    ((0, -174, 1532), (0, -100.3, 44)),
    ((0, -177.3, 1548), (0, -102, 58)),
    ((0, -190.5, 1510), (0, -115.5, 21)),
    ((0, -179, 1479.5), (0, -106, -8)),
    ((0, -182, 1452.5), (0, -106, -36)),
    ((0, -170.5, 1438.5), (0, -98, -52)),
    ((0, -172.3, 1429.5), (0, -99.5, -63.5)),
    ((0, -165, 1422), (0, -92, -72)),
    ((0, -127.5, 1477.5), (0, -54, -10)),
    ((0, -78, 1487), (0, -6, -6)),
    ((0, -80, 1420), (0, -4, -72)),
    ((28, -150, 1458), (28, -75, -31)),
    ((33, -160.5, 1499.5), (33, -86, 14)),
    ((33, -169, 1542), (33, -93, 54)),
    ((48, -149, 1520), (50, -73, 33)),
    ((63, -120, 1503), (64, -44, 12)),
    ((57, -83, 1508.5), (60, -7, 13)),
    ((42, -101.5, 1451), (46, -25, -43)),
)
"""Points of the skull, and where published tissue depths put them under the skin."""
CUSPS = {"1": "central_secondary_incisor", "3": "secondary_canine", "6": "first_secondary_molar"}


def both_sides(marks: dict) -> dict[str, np.ndarray]:
    sides = {True: (("_L", 1), ("_R", -1)), False: (("", 1),)}
    return {
        name + ending: np.array(point, float) * (sign, 1, 1)
        for name, point in marks.items()
        for ending, sign in sides[name in PAIRED]
    }


def skull_landmarks(teeth: dict[str, Surface]) -> dict[str, np.ndarray]:
    marks = dict(SKULL_LANDMARKS)
    for letter, jaw, biting in (("U", "upper", -1), ("L", "lower", 1)):
        for number, tooth in CUSPS.items():
            points = teeth[f"left_{jaw}_{tooth}_tooth"].vertices
            # A molar's mesiobuccal cusp is the one that stands out forwards and outwards.
            reach = points @ ((0.35, -0.35, biting) if number == "6" else (0, 0, biting))
            x, y, z = points[reach > reach.max() - 0.5].mean(axis=0)
            marks[letter + number] = (0 if number == "1" else x - SKULL_MIDLINE, y, z)
    return {name: point + (SKULL_MIDLINE, 0, 0) for name, point in both_sides(marks).items()}
