"""The best place for each link of a chain, when neighbours should shift alike (Viterbi's method)."""

from collections.abc import Sequence

import numpy as np


def best_chain(scores: Sequence[np.ndarray], stiffness: float) -> tuple[np.ndarray, float]:
    """Each link scores a lattice of shifts, and neighbours pay `stiffness` for each squared step between theirs.

    Gives each link's index in the lattice, and the total.
    """
    totals = [scores[0]]
    for score in scores[1:]:
        reached = totals[-1]
        for axis, count in enumerate(score.shape):
            costs = stiffness * np.subtract.outer(np.arange(count), np.arange(count)) ** 2
            reached = np.moveaxis((np.moveaxis(reached, axis, -1)[..., None, :] - costs).max(axis=-1), -1, axis)
        totals.append(reached + score)
    lattice = np.moveaxis(np.indices(scores[0].shape), 0, -1)
    path = [np.unravel_index(totals[-1].argmax(), totals[-1].shape)]
    for total in totals[-2::-1]:
        best = (total - stiffness * np.sum((lattice - path[-1]) ** 2, axis=-1)).argmax()
        path.append(np.unravel_index(best, total.shape))
    return np.array(path[::-1]), float(totals[-1].max())
