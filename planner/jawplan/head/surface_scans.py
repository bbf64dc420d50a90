"""Optical scans of the teeth and the face, laid on the CT."""

from dataclasses import dataclass

import numpy as np

from jawplan.geometry.surface import Surface


@dataclass(frozen=True, eq=False)
class Arch:
    """A scan of one row of teeth or of its cast, registered on the CT."""

    surface: Surface
    residual: float
    """The median distance from its crowns to the CT's edges, in mm."""
    doubt: str = ""
    """Why the CT could not confirm that it is this patient's and sits right; empty if it did."""
    deviation: np.ndarray | None = None
    """How far each vertex stands outside the CT's edge, in mm; NaN where that can't be measured."""


@dataclass(frozen=True, eq=False)
class Photo:
    """A textured scan of the face, registered on the skin and slit between the lips. The rest is as for an `Arch`."""

    surface: Surface
    colours: np.ndarray
    residual: float
    doubt: str = ""
    deviation: np.ndarray | None = None
