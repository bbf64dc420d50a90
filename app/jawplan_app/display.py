"""How the case is being looked at. None of this is saved or undone."""

from dataclasses import dataclass
from enum import Enum


class Step(Enum):
    PATIENT = "Open a CT or meshes, then check that the jaws are told apart."
    ORIENT = "Check the head's position and drag any landmark that is off."
    CUT = "Choose the cuts, and adjust them by their handles."
    MOVE = "Click a segment, then drag, type or nudge it."
    FACE = "Compare the predicted face with the present one."
    EXPORT = "Write the face and the segments for other programs."

    @property
    def title(self) -> str:
        return self.name.capitalize()

    @property
    def shows_plan(self) -> bool:
        """Anatomy and cuts are corrected on the unoperated head."""
        return self in (Step.MOVE, Step.FACE, Step.EXPORT)


class Skin(Enum):
    HIDDEN = "Bone only"
    SEE_THROUGH = "See-through face"
    SOLID = "Face"
    OVERLAY = "Overlay on present face"
    SIDE_BY_SIDE = "Before and after"
    DEVIATION = "Deviation map"
    ENGINES = "Engine difference"
    UNCERTAINTY = "Uncertainty map"

    @property
    def is_map(self) -> bool:
        return self in (Skin.DEVIATION, Skin.ENGINES, Skin.UNCERTAINTY)

    @property
    def needs_plan(self) -> bool:
        return self not in (Skin.HIDDEN, Skin.SEE_THROUGH, Skin.SOLID)


USUAL_SKIN = {
    Step.PATIENT: Skin.SEE_THROUGH,
    Step.ORIENT: Skin.SEE_THROUGH,
    Step.CUT: Skin.HIDDEN,
    Step.MOVE: Skin.SEE_THROUGH,
    Step.FACE: Skin.SIDE_BY_SIDE,
    Step.EXPORT: Skin.DEVIATION,
}
USUAL_LOOK: dict[Skin, dict[str, float]] = {
    Skin.SEE_THROUGH: {"opacity": 0.38},
    Skin.OVERLAY: {"opacity": 0.7},
    Skin.DEVIATION: {"scale_mm": 5.0},
    Skin.ENGINES: {"scale_mm": 2.0},
    Skin.UNCERTAINTY: {"scale_mm": 2.0},
}


@dataclass(frozen=True)
class Display:
    step: Step = Step.PATIENT
    skin: Skin = Skin.SEE_THROUGH
    opacity: float = 0.38
    scale_mm: float = 5.0
    segment: str | None = None
    """The one that has arrows and rings on it."""
    blade: tuple[str, str] | None = None
    """The cut's segment and the blade's name."""
    brush: str | None = None
    """The jaw that painted bone goes to."""
    brush_mm: float = 4.0
    turning_head: bool = False
