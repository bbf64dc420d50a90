"""Which teeth are there. Being measured has to be earned by a crown in the picture."""

from collections.abc import Collection
from dataclasses import replace

import numpy as np

from jawplan.geometry.transforms import affine, unit
from jawplan.head.dentition import ROWS, Dentition, Tooth, jaw_of
from jawplan.head.provenance import Provenance
from jawplan.head_model.model import Head
from jawplan.preparation.dentition.numbering import placed_alone, placed_row
from jawplan.preparation.dentition.pictures import TeethPicture
from jawplan.preparation.dentition.shaping import shaped

LEAST_FILL, LEAST_CONTRAST = 0.55, 0.42
OUT_OF_ROW_CONTRAST, CROWDED_CONTRAST = 0.5, 0.36
LEAST_ROOT_CONTRAST, LEAST_APEX_CONTRAST = 0.15, 0.05
BLURRED_FILL = 0.5
LOWEST_SHARE = {"upper": 0.55, "lower": 0.72}
"""Of a crown's usual height over the base of its jaw. What is lower is the ridge of a toothless jaw."""
BASES = {"upper": ("ANS", "PNS", "PNS"), "lower": ("Me", "Go_L", "Go_R")}


def find_teeth(head: Head, guesses: Dentition, picture: TeethPicture, jaws: Collection[str]) -> dict[int, Tooth]:
    """All 16 places in each of the `jaws`. `guesses` are the fitted `head`'s teeth."""
    guesses = {number: tooth for number, tooth in guesses.items() if jaw_of(number) in jaws}
    if not picture.is_sharp:
        return {number: _in_blur(head, tooth, picture) for number, tooth in guesses.items()}
    placed: dict[int, Tooth] = {}
    teeth: dict[int, Tooth] = {}
    for jaw in sorted(jaws):
        row, closed_up = placed_row(guesses, jaw, picture.volume)
        placed |= {number: tooth for number, tooth in row.items() if number not in closed_up}
        teeth |= {number: replace(row[number], provenance=Provenance.ABSENT) for number in closed_up}
    # Each tooth is rubbed out once found, so that no other can claim it.
    rest = replace(picture, volume=picture.volume.holding(picture.volume.values.copy()))

    def claim(tooth: Tooth, least_contrast: float) -> None:
        fill, contrast = _crown_evidence(tooth, rest)[0], _crown_evidence(tooth, picture)[1]
        if fill > LEAST_FILL and contrast > least_contrast and _stands_tall(head, tooth):
            teeth[tooth.number] = _found(tooth, picture)
            swollen = tooth.surface.with_vertices(tooth.surface.vertices + 0.2 * tooth.surface.normals)
            rest.volume.values[rest.volume.inside(swollen)] = 0

    fitted = [shaped(tooth, picture) for number, tooth in placed.items() if number % 10 < 8]
    for tooth in sorted(fitted, key=lambda tooth: -_crown_evidence(tooth, picture)[1]):
        claim(tooth, LEAST_CONTRAST)
    # Whichever has least far to go has the first claim on a crown that is left.
    strays = [placed_alone(placed[number], rest.volume) for number in placed.keys() - teeth.keys()]
    for tooth in sorted(strays, key=lambda tooth: np.linalg.norm(tooth.tip - placed[tooth.number].tip)):
        if _crown_evidence(tooth, rest)[1] > LEAST_CONTRAST / 2:
            claim(shaped(tooth, rest), OUT_OF_ROW_CONTRAST if tooth.number % 10 > 3 else CROWDED_CONTRAST)
    for number in placed.keys() - teeth.keys():
        teeth[number] = _unseen(_between_neighbours(number, guesses, teeth), picture)
    return {number: teeth[number] for number in guesses}


def _crown_evidence(tooth: Tooth, picture: TeethPicture) -> tuple[float, float]:
    """How bright nearly all of the crown is, and how much brighter than what is round it."""
    depth = tooth.depth(tooth.surface.vertices)
    inner, outer = _either_side(tooth, (depth > 0.8) & (depth < tooth.crown_height - 1.5), picture)
    return float(np.percentile(inner, 30)), float(np.mean(inner - outer))


def _either_side(tooth: Tooth, chosen: np.ndarray, picture: TeethPicture) -> tuple[np.ndarray, np.ndarray]:
    points, normals = tooth.surface.vertices[chosen], tooth.surface.normals[chosen]
    return picture.volume.at(points - normals), picture.volume.at(points + 1.2 * normals)


def _found(tooth: Tooth, picture: TeethPicture) -> Tooth:
    depth = tooth.depth(tooth.surface.vertices)
    root, end = (
        np.subtract(*_either_side(tooth, depth > start, picture))
        for start in (tooth.crown_height + 2, depth.max() - 4.5)
    )
    # Any edge of the bone passes for one side of an apex, but not for all.
    is_clear = root.mean() > LEAST_ROOT_CONTRAST and np.percentile(end, 30) > LEAST_APEX_CONTRAST
    tip_in_view, apex_in_view = picture.in_view(np.array([tooth.tip, tooth.apex]))
    provenance = Provenance.MEASURED if tip_in_view else Provenance.ESTIMATED
    return replace(tooth, provenance=provenance, root_measured=bool(picture.shows_roots and is_clear and apex_in_view))


def _unseen(tooth: Tooth, picture: TeethPicture) -> Tooth:
    """Out of view, any but a wisdom tooth is taken to be there."""
    is_absent = picture.in_view(tooth.crown.vertices).mean() > 0.8 or tooth.number % 10 == 8
    return replace(tooth, provenance=Provenance.ABSENT if is_absent else Provenance.ESTIMATED)


def _between_neighbours(number: int, guesses: Dentition, teeth: Dentition) -> Tooth:
    row, guess = ROWS[jaw_of(number)], guesses[number]
    found = [other for other in row if other in teeth and teeth[other].provenance is Provenance.MEASURED]
    if not found:
        return guess
    shifts = np.array([teeth[other].tip - guesses[other].tip for other in found])
    shift = [np.interp(row.index(number), [row.index(other) for other in found], axis) for axis in shifts.T]
    return guess.transformed(affine(np.eye(3), shift))


def _in_blur(head: Head, tooth: Tooth, picture: TeethPicture) -> Tooth:
    """A coarse scan shows only whether anything as dense as teeth stands there."""
    middle = tooth.tip - tooth.axis * tooth.crown_height / 2
    is_dense = picture.volume.at(middle + 2 * np.r_[np.eye(3), -np.eye(3)]).max() > BLURRED_FILL
    return tooth if is_dense and _stands_tall(head, tooth) and tooth.number % 10 < 8 else _unseen(tooth, picture)


def _stands_tall(head: Head, tooth: Tooth) -> bool:
    jaw = jaw_of(tooth.number)
    if tooth.number % 10 == 8:
        return True

    def height(marks: dict[str, np.ndarray], point: np.ndarray) -> float:
        front, *back = (marks[name] for name in BASES[jaw])
        normal = unit(np.cross(marks["Go_L"] - marks["Go_R"], np.mean(back, axis=0) - front))
        return float((point - front) @ normal)

    usual = head.model.landmarks
    heights = [height(usual, usual[jaw[0].upper() + cusp]) for cusp in ("1", "3_L", "6_L")]
    expected = np.interp(tooth.number % 10, (1, 3, 6, 7), [*heights, 0.85 * heights[-1]])
    return bool(height(head.landmarks, tooth.tip) / (expected * head.size) > LOWEST_SHARE[jaw])
