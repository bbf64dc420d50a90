"""Which tooth stands where. A whole row is laid on at once, so that no tooth takes its neighbour's place."""

from itertools import product

import numpy as np

from jawplan.geometry.chains import best_chain
from jawplan.geometry.samples import scatter
from jawplan.geometry.transforms import affine
from jawplan.geometry.volume import Volume
from jawplan.head.dentition import ROWS, Dentition, Tooth

REACH_MM = 7
SHIFTS = np.moveaxis(np.mgrid[(slice(-REACH_MM, REACH_MM + 1),) * 3], 0, -1)
EITHER_SIDE_MM, NECK_MM = 1.1, 5.0
GAP_SCORE = 0.2
"""Where nothing scores more, the place is left empty."""
STIFFNESS, TETHER = 0.012, 0.0008
EXTRACTION_COST = 0.2
"""Orthodontists often take out a premolar and close the gap, but the picture has to speak for it."""


def placed_row(guesses: Dentition, jaw: str, picture: Volume) -> tuple[dict[int, Tooth], set[int]]:
    """The jaw's teeth shifted onto the picture, and the premolars whose places have closed."""
    row, soft = ROWS[jaw], picture.blurred(0.5)
    premolars = [number for number in row if number % 10 == 4]
    closed_up: dict[int, Tooth] = {}
    for first in premolars:
        forward = affine(np.eye(3), guesses[first].tip - guesses[first + 1].tip)
        closed_up |= {number: guesses[number].transformed(forward) for number in range(first + 1, first + 5)}
    scores = {tooth: _scores(tooth, soft) for tooth in (*(guesses[number] for number in row), *closed_up.values())}
    tries = []
    for taken in product(*(((), (number,)) for number in premolars)):
        gone = set(sum(taken, ()))
        teeth = [
            closed_up[number] if number // 10 * 10 + 4 in gone and number in closed_up else guesses[number]
            for number in row
            if number not in gone
        ]
        path, total = best_chain([scores[tooth] for tooth in teeth], STIFFNESS)
        tries.append((total + len(gone) * (GAP_SCORE - EXTRACTION_COST), teeth, path, gone))
    _, teeth, path, gone = max(tries, key=lambda found: found[0])
    placed = {number: guesses[number] for number in gone}
    for tooth, index in zip(teeth, path, strict=True):
        placed[tooth.number] = tooth.transformed(affine(np.eye(3), SHIFTS[tuple(index)]))
    return placed, gone


def placed_alone(tooth: Tooth, picture: Volume) -> Tooth:
    """For one that stands out of its row."""
    scores = _scores(tooth, picture)
    return tooth.transformed(affine(np.eye(3), SHIFTS.reshape(-1, 3)[scores.argmax()]))


def _scores(tooth: Tooth, picture: Volume) -> np.ndarray:
    """For each of `SHIFTS`, how much brighter the picture is just inside crown and neck than just outside."""
    samples = scatter(tooth.surface, 1.5)
    samples = samples[tooth.depth(samples.points) < tooth.crown_height + NECK_MM]
    strides = np.array(picture.values.strides) // picture.values.itemsize
    steps = np.rint(SHIFTS[..., ::-1] / picture.spacing).astype(int) @ strides
    inner, outer = (
        np.rint(picture.indices_of(samples.points + way * EITHER_SIDE_MM * samples.normals)).astype(int) @ strides
        for way in (-1, 1)
    )
    inside, outside = (picture.values.take(steps[..., None] + at, mode="clip").mean(axis=-1) for at in (inner, outer))
    return np.maximum(inside - outside, GAP_SCORE) - TETHER * np.sum(SHIFTS**2, axis=-1)
