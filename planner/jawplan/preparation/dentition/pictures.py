"""Any kind of data as one picture of the teeth: 0 in soft tissue and air, 1 in dentine."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from jawplan.geometry.surface import Surface
from jawplan.geometry.volume import Volume
from jawplan.head.dentition import Dentition, surface_of

STEP_MM, MARGIN_MM = 0.5, 11.0
SOFT_HU, DENTINE_HU = 200.0, (1200.0, 2400.0)
BRIGHTEST = 1.35
"""Metal then counts for no more than enamel."""
COARSEST_MM = 2.0
FINE_MM = 1.25
"""Coarser voxels blur away an incisal edge, and a foramen."""


@dataclass(frozen=True, eq=False)
class TeethPicture:
    volume: Volume
    shows_roots: bool
    voxel: float
    """Of the data, in mm; 0 for meshes."""
    in_view: Callable[[np.ndarray], np.ndarray]

    @property
    def is_sharp(self) -> bool:
        """Whether one tooth can be told from the next."""
        return self.voxel <= COARSEST_MM


def picture_of_scan(scan: Volume, guesses: Dentition, voxel: float, in_view: Callable) -> TeethPicture:
    """`scan` is in HU."""
    lattice = _lattice(guesses)
    values = scan.resampled(lattice, SOFT_HU)
    necks = [
        tooth.tip - tooth.axis * depth
        for tooth in guesses.values()
        for depth in np.linspace(0.4, 1.2, 5) * tooth.crown_height
    ]
    dentine = np.clip(np.percentile(values.at(np.array(necks)), 60), *DENTINE_HU)
    brightness = np.clip((values.values - SOFT_HU) / (dentine - SOFT_HU), 0, BRIGHTEST).astype(np.float32)
    return TeethPicture(lattice.holding(brightness), voxel <= COARSEST_MM, voxel, in_view)


def picture_of_solids(
    solids: list[Surface], guesses: Dentition, shows_roots: bool, voxel: float, in_view: Callable
) -> TeethPicture:
    """Either the teeth alone, or the jaws with their crowns."""
    lattice = _lattice(guesses)
    mask = np.logical_or.reduce([lattice.inside(solid) for solid in solids])
    volume = lattice.holding(mask.astype(np.float32)).blurred(0.4)
    return TeethPicture(volume, shows_roots, voxel, in_view)


def _lattice(guesses: Dentition) -> Volume:
    return Volume.around(surface_of(guesses.values()).vertices, STEP_MM, MARGIN_MM)
