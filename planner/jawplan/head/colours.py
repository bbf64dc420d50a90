"""The colours of bone, skin and deviation, the same on screen and in every export."""

import zlib

import numpy as np

from jawplan.geometry.queries import queries_of
from jawplan.geometry.surface import Surface
from jawplan.head.anatomy import Anatomy

SKIN = (226, 182, 158)
REBUILT = (190, 156, 226)
ENAMEL = (252, 251, 246)
ARCH, SPLINT = (255, 226, 214), (150, 200, 235)
IMPLANT, GRAFT, GUIDE = (225, 232, 240), (196, 120, 96), (110, 200, 190)
CANAL, AIRWAY = (255, 214, 40), (90, 200, 255)
SEGMENTS = {
    "cranium": (232, 223, 200),
    "maxilla": (224, 178, 118),
    "maxilla_front": (222, 204, 120),
    "maxilla_left": (224, 178, 118),
    "maxilla_right": (214, 148, 120),
    "palate": (170, 200, 150),
    "mandible_front": (120, 190, 184),
    "mandible": (134, 176, 204),
    "chin": (152, 194, 144),
    "ramus_left": (184, 160, 204),
    "ramus_right": (212, 156, 170),
}
OTHER_SEGMENTS = ((120, 190, 184), (204, 200, 120), (214, 148, 120), (150, 156, 214))
DEVIATION = np.array([(24, 62, 150), (84, 156, 218), (208, 208, 208), (244, 160, 74), (176, 24, 36)])
"""From inwards, through grey at zero, to outwards."""
_RAMP = np.stack([np.interp(np.linspace(0, 4, 255), range(5), channel) for channel in DEVIATION.T], axis=1).astype(
    np.uint8
)
SCALES_MM = (1, 2, 3, 5, 8, 12, 20)


def segment_colour(name: str) -> tuple[int, int, int]:
    return SEGMENTS.get(name) or OTHER_SEGMENTS[zlib.crc32(name.encode()) % len(OTHER_SEGMENTS)]


def bone_colours(anatomy: Anatomy, name: str, piece: Surface) -> np.ndarray:
    """(n, 3) uint8."""
    colours = np.tile(np.array(segment_colour(name), np.uint8), (len(piece.vertices), 1))
    if len(anatomy.teeth.faces):
        teeth = queries_of(anatomy.teeth)
        near = np.flatnonzero(teeth.distance(piece.vertices, 6) < 6)
        colours[near[teeth.height(piece.vertices[near]) < 0.02]] = ENAMEL
    return colours


def skin_colours(anatomy: Anatomy, tinted: bool = True) -> np.ndarray:
    """(n, 3) uint8 for the face's vertices, with rebuilt skin tinted lilac."""
    own = anatomy.face_colours
    colours = np.tile(np.array(SKIN, np.uint8), (len(anatomy.face.vertices), 1)) if own is None else own
    return marked_as_rebuilt(colours, anatomy.rebuilt_face, 0.4 * tinted)


def marked_as_rebuilt(colours: np.ndarray, rebuilt: np.ndarray, strength: float) -> np.ndarray:
    colours = colours.copy()
    colours[rebuilt] = (1 - strength) * colours[rebuilt] + strength * np.array(REBUILT)
    return colours


def deviation_colours(deviation: np.ndarray, scale: float) -> np.ndarray:
    """(n, 3) uint8, saturating at ± `scale` mm."""
    return _RAMP.take((deviation * (127 / scale) + 127.5).astype(np.int32), axis=0, mode="clip")


def fitting_scale(deviation: np.ndarray) -> int:
    largest = np.abs(deviation).max(initial=0)
    return next((scale for scale in SCALES_MM if scale >= largest), SCALES_MM[-1])
