"""Optical scans of the teeth and the face, laid on the CT."""

from dataclasses import dataclass

import numpy as np

from jawplan.geometry.surface import Surface


@dataclass(frozen=True, eq=False)
class Arch:
    """A scan of one row of teeth or of its cast, registered on the CT."""

    surface: Surface
    residual: float
    """The median distance from the CT's crowns to it, in mm."""


@dataclass(frozen=True, eq=False)
class Photo:
    """A textured scan of the face, registered on the skin and slit between the lips."""

    surface: Surface
    colours: np.ndarray
    residual: float
