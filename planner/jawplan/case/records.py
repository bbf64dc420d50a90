"""What a case holds besides the scan and the plans. Everything is in the scan's frame, as before surgery."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from jawplan.geometry.surface import Surface
from jawplan.geometry.transforms import transform_points
from jawplan.head.anatomy import Anatomy
from jawplan.osteotomy.cuts import Osteotomy, Vector
from jawplan.osteotomy.plan import Plan


@dataclass(frozen=True)
class Details:
    """Who the case is of and by. Only ever typed, or copied from the scan on request."""

    name: str = ""
    number: str = ""
    birth_date: str = ""
    scan_date: str = ""
    surgeon: str = ""


DETAIL_TITLES = {
    "name": "Patient",
    "number": "Number",
    "birth_date": "Birth date",
    "scan_date": "Scan date",
    "surgeon": "Surgeon",
}


@dataclass(frozen=True)
class Ruler:
    """A distance between two points, or the angle at the second of three."""

    points: tuple[Vector, ...]
    on: tuple[str, ...]
    """For each point: "skin", "cranium" or "mandible"."""

    def after_closing(self, anatomy: Anatomy, turn: np.ndarray) -> Ruler:
        """On the `anatomy` whose mouth has just been closed or opened by `turn`."""
        assert anatomy.closure is not None
        points = np.array(self.points)
        skin = anatomy.closure.skin_closed if anatomy.closure.applied else anatomy.closure.skin_opened
        places = {"cranium": points, "mandible": transform_points(turn, points), "skin": skin(points)}
        return Ruler(tuple(tuple(places[on][row].tolist()) for row, on in enumerate(self.on)), self.on)


@dataclass(frozen=True, eq=False)
class Audit:
    """What the scan after surgery showed, beside the plan as it then stood."""

    plan_name: str
    cuts: tuple[Osteotomy, ...]
    planned: Mapping[str, np.ndarray]
    achieved: Mapping[str, np.ndarray]
    """As `Plan.matrices`."""
    residuals: Mapping[str, float]
    """How closely each segment lies on the later scan, in mm."""
    face: Surface
    """The measured skin after surgery; empty if that scan had none."""
    reference: str = "cranium"
    """The unoperated bone that the two scans were laid together on."""

    def is_of(self, plan: Plan) -> bool:
        """Whether the plan still has the audited cuts and movements."""
        if [cut.identity for cut in plan.cuts] != [cut.identity for cut in self.cuts]:
            return False
        return all(np.allclose(plan.matrices[name], matrix, 0, 1e-4) for name, matrix in self.planned.items())
