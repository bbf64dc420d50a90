"""Pairing points that are near each other and face the same way."""

import numpy as np
from scipy.spatial import cKDTree

from jawplan.geometry.samples import Samples

Observation = dict[str, Samples]
"""What was measured of a head, by the model's channel: "skin", "bone", "cranium" or "mandible"."""

TURN_MM = 6.0
"""Normals 60° apart count as this far apart."""


class Matcher:
    def __init__(self, samples: Samples, turn_mm: float = TURN_MM) -> None:
        self.samples, self._turn_mm = samples, turn_mm
        self._tree = cKDTree(np.c_[samples.points, turn_mm * samples.normals], balanced_tree=False)

    def match(self, points: np.ndarray, normals: np.ndarray, reach: float) -> tuple[np.ndarray, np.ndarray]:
        """The mismatch in mm (infinite beyond `reach`) and the index of each point's partner."""
        queries = np.concatenate([points, self._turn_mm * normals], axis=-1)
        mismatch, partner = self._tree.query(queries, distance_upper_bound=reach, workers=-1)
        return mismatch, np.minimum(partner, len(self.samples) - 1)


def trust(mismatch: np.ndarray, tolerance: float) -> np.ndarray:
    """Geman and McClure's weight: tubes, tables and missing parts pull on nothing."""
    return 1 / (1 + (mismatch / tolerance) ** 2) ** 2
