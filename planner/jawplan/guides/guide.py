"""What is printed for use on the bone."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from jawplan.errors import OutOfDateError
from jawplan.geometry.surface import Surface
from jawplan.geometry.transforms import transform_points
from jawplan.osteotomy.plan import Plan

NEVER_PRINTED = "No guide from jawplan has been printed or tried on a patient."


class Hole(NamedTuple):
    segment: str
    point: np.ndarray
    """Where the drill enters the bone."""
    axis: np.ndarray
    """The unit vector out of the bone."""

    def transformed(self, rigid: np.ndarray) -> Hole:
        return Hole(self.segment, transform_points(rigid, self.point), rigid[:3, :3] @ self.axis)


@dataclass(frozen=True, eq=False)
class Guide(Surface):
    """Closed, in the scan's frame: a cutting guide on the unoperated bone, and any other on the planned bone."""

    name: str
    """Such as "lefort1_cutting", "chin_positioning" or "model"."""
    title: str
    label: str
    """As its raised letters read."""
    path: np.ndarray
    """The unit vector along which it comes off."""
    holes: tuple[Hole, ...]
    plan: Plan = field(repr=False)
    """The one that it was made from."""

    def check_plan(self, plan: Plan) -> None:
        if plan.code != self.plan.code:
            raise OutOfDateError("This guide", "make it again")
