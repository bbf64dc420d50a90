"""A solid that is fixed to the bone, and rides on it."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from jawplan.geometry.surface import Surface


@dataclass(frozen=True)
class Implant:
    name: str
    bone: str
    """Either "cranium" or "mandible"."""
    surface: Surface
    """Closed, where it would lie on the unoperated bone."""

    def transformed(self, rigid: np.ndarray) -> Implant:
        return replace(self, surface=self.surface.transformed(rigid))
