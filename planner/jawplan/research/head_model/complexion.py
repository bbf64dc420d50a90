"""Lips, eyes and brows painted on a synthetic face, so that it reads as a person's."""

from collections.abc import Mapping

import numpy as np

from jawplan.geometry.surface import Surface
from jawplan.geometry.transforms import smoothstep
from jawplan.head.colours import SKIN
from jawplan.head.lips import Lips

LIP, BROW, WHITE, IRIS, PUPIL = (196, 122, 116), (112, 84, 68), (236, 230, 224), (98, 72, 52), (26, 22, 20)


def complexion(skin: Surface, marks: Mapping[str, np.ndarray]) -> np.ndarray:
    """(n, 3) uint8, for a head in the model's axes."""
    points, lips = skin.vertices, Lips(marks)
    colours = np.tile(np.array(SKIN, float), (len(points), 1))

    def paint(colour: tuple[int, int, int], cover: np.ndarray) -> None:
        colours[:] += (np.array(colour) - colours) * (cover * (points[:, 1] < marks["Ex_L"][1] + 14))[:, None]

    height, across = lips.height(points), np.abs(lips.across(points))
    bow = 1 - 0.13 * smoothstep(across, 0.22, 0)
    border = np.where(height > 0, lips.height(marks["Ls"]) * bow, -lips.height(marks["Li"]))
    paint(LIP, 0.85 * smoothstep(np.abs(height) - border * (1 - across**2.2), 0.9, -0.9))
    for ending in ("_L", "_R"):
        inner, outer = marks["En" + ending], marks["Ex" + ending]
        along = (points[:, 0] - inner[0]) / (outer[0] - inner[0])
        above = points[:, 2] - (inner[2] + along * (outer[2] - inner[2]))
        arch = 4 * along * (1 - along)
        opening = np.minimum(5.2 * arch - above, above + 2.4 * arch)
        paint(BROW, 0.55 * smoothstep(opening, -1.5, -0.3) * (above > 0) * smoothstep(np.abs(along - 0.5), 0.56, 0.46))
        paint(WHITE, smoothstep(opening, -0.3, 0.6))
        from_pupil = np.hypot(points[:, 0] - (inner[0] + outer[0]) / 2, above - 2.0)
        paint(IRIS, smoothstep(from_pupil, 6.1, 5.2) * smoothstep(opening, -0.3, 0.4))
        paint(PUPIL, smoothstep(from_pupil, 2.5, 1.6))
        brow = above - (17.5 + 3.2 * np.sin(np.clip(along + 0.2, 0, 2) * 1.9) - 2.5 * np.maximum(along - 0.7, 0))
        paint(
            BROW, 0.6 * smoothstep(np.abs(brow) + 1.2 * along, 5.2, 1.5) * smoothstep(np.abs(along - 0.55), 0.98, 0.7)
        )
    return colours.astype(np.uint8)
