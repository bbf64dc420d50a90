"""How a plan's splints are made. They stay with the plan, so that it always gives the same ones."""

from dataclasses import dataclass
from typing import Literal

from jawplan.errors import PlanError

RANGES = {"thickness": (0.5, 5.0), "depth": (0.5, 5.0), "clearance": (0.05, 0.5), "wire_holes": (0, 10)}


@dataclass(frozen=True)
class SplintSettings:
    thickness: float = 1.0
    """The least between the two rows of a hinged splint, in mm. The mandible is opened to make room."""
    depth: float = 2.0
    """How far the cusps sink in."""
    clearance: float = 0.1
    wire_holes: int = 6
    first: Literal["maxilla", "mandible"] = "maxilla"
    """The jaw that is operated first, if both are."""
    hinged_final: bool = False
    """The final splint then keeps its thickness, and holds the mouth open. Otherwise it holds the planned bite."""

    def __post_init__(self) -> None:
        for name, (low, high) in RANGES.items():
            if not low <= getattr(self, name) <= high:
                what = name.replace("_", " ")
                raise PlanError(f"A splint's {what} can't be {getattr(self, name):g}; give {low:g} to {high:g}.")
        if self.first not in ("maxilla", "mandible"):
            raise PlanError(f'"{self.first}" can\'t be operated first; say maxilla or mandible.')
