"""A solid that is fixed to the bone, and rides on it."""

from dataclasses import dataclass, replace

import numpy as np

from jawplan.geometry.surface import Surface
from jawplan.geometry.transforms import transform_points


@dataclass(frozen=True)
class Implant:
    name: str
    bone: str
    """Either "cranium" or "mandible"."""
    surface: Surface
    """Closed, where it would lie on the unoperated bone."""
    anchor: tuple[float, ...]
    """A point of the bone under it. It rides on whichever segment holds that."""

    def transformed(self, rigid: np.ndarray) -> Implant:
        anchor = tuple(transform_points(rigid, self.anchor).tolist())
        return replace(self, surface=self.surface.transformed(rigid), anchor=anchor)
