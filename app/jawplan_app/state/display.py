"""How the case is being looked at. None of this is saved or undone."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import Enum
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import numpy as np
    import pyvista as pv

    from jawplan.case.records import Ruler
    from jawplan.proposing import Pin


class Step(Enum):
    PATIENT = "Open a CT or meshes, then check that the jaws are told apart."
    ORIENT = "Check the head's position and drag any landmark that is off."
    CUT = "Choose the cuts, and adjust them by their handles."
    BITE = "Set the final bite, then lock it."
    MOVE = "Click a segment, then drag, type or nudge it."
    FACE = "Compare the predicted face with the present one."
    EXPORT = "Write the report, the meshes and the splints."
    AUDIT = "After surgery, compare the new scan with the plan."

    @property
    def title(self) -> str:
        return self.name.capitalize()

    @property
    def shows_plan(self) -> bool:
        """Anatomy and cuts are corrected on the unoperated head."""
        return self not in (Step.PATIENT, Step.ORIENT, Step.CUT)


class Skin(Enum):
    HIDDEN = "Bone only"
    SEE_THROUGH = "See-through face"
    SOLID = "Face"
    OVERLAY = "Overlay on present face"
    SIDE_BY_SIDE = "Before and after"
    COMPARE = "Beside another plan"
    DEVIATION = "Deviation map"
    ASYMMETRY = "Asymmetry map"
    UNCERTAINTY = "Uncertainty map"
    ENGINES = "Engine difference"

    @property
    def is_map(self) -> bool:
        return self in (Skin.DEVIATION, Skin.ASYMMETRY, Skin.ENGINES, Skin.UNCERTAINTY)

    @property
    def is_split(self) -> bool:
        return self in (Skin.SIDE_BY_SIDE, Skin.COMPARE)

    @property
    def needs_plan(self) -> bool:
        return self not in (Skin.HIDDEN, Skin.SEE_THROUGH, Skin.SOLID, Skin.ASYMMETRY)


class Layout(Enum):
    """What the middle of the window shows."""

    HEAD = "3D"
    SLICES = "Slices"
    PANORAMA = "Panoramic"
    CEPHALOGRAMS = "Cephalograms"
    AIRWAY = "Airway"


class Tool(Enum):
    DISTANCE = "Click two points."
    ANGLE = "Click three points; the angle is at the second."
    PIVOT = "Click the point of bone to turn about."
    DRAW = "Click along the line on the bone, then press Enter. The saw goes in the way that you are looking."
    PULL = "Drag a point of the face to where it should be."


USUAL_SKIN = {
    Step.PATIENT: Skin.SEE_THROUGH,
    Step.ORIENT: Skin.SEE_THROUGH,
    Step.CUT: Skin.HIDDEN,
    Step.BITE: Skin.HIDDEN,
    Step.MOVE: Skin.SEE_THROUGH,
    Step.FACE: Skin.SIDE_BY_SIDE,
    Step.EXPORT: Skin.DEVIATION,
    Step.AUDIT: Skin.HIDDEN,
}
USUAL_LOOK: dict[Skin, dict[str, float]] = {
    Skin.SEE_THROUGH: {"opacity": 0.38},
    Skin.OVERLAY: {"opacity": 0.7},
    Skin.DEVIATION: {"scale_mm": 5.0},
    Skin.ASYMMETRY: {"scale_mm": 5.0},
    Skin.ENGINES: {"scale_mm": 2.0},
    Skin.UNCERTAINTY: {"scale_mm": 2.0},
}


@dataclass(frozen=True)
class Legend:
    title: str
    scale_mm: float
    ends: tuple[str, str] | None = ("in", "out")
    """What blue and red mean; None for a scale that starts at zero."""


@dataclass(frozen=True, eq=False)
class ResultView:
    caption: str
    parts: list[tuple[pv.PolyData, float]]
    """Each with its opacity, in the scan's frame."""
    legend: Legend | None = None
    of_teeth: bool = False


@dataclass(frozen=True)
class Clip:
    """A plane of the oriented head. What lies further along `way` is cut away."""

    axis: int
    level: float
    way: int = 1


INNER_PARTS = {"roots": "Roots", "nerves": "Nerve canals", "airway": "Airway", "arches": "Dental scans"}
"""These are shown only on request, or in the step that needs them."""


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
    share: float = 1.0
    """How far from before surgery to as planned."""
    layout: Layout = Layout.HEAD
    full_size: str = ""
    """The one plane that takes the place of all four views."""
    opacities: Mapping[str, float] = field(default_factory=dict)
    """Those that the surgeon has set, by part: "skin", a segment, or one of `INNER_PARTS`."""
    clip: Clip | None = None
    scene_list: bool = False
    presenting: bool = False
    """For the patient: only the face, before and after."""
    placing: str = ""
    """The landmark that a click in a slice places."""
    lines: bool = False
    gaps: bool = False
    mirror: bool = False
    tool: Tool | None = None
    picked: Ruler | None = None
    """The points of a ruler that is not finished."""
    stroke: tuple[tuple[str, np.ndarray], ...] = ()
    """The segment and the point of each click of a cut that is being drawn."""
    pins: tuple[Pin, ...] = ()
    compared: str = ""
    """The name of the plan shown beside the current one."""
    result_view: ResultView | None = None
    finding: str = ""
    """The name of the one whose place is marked."""

    def opacity_of(self, part: str) -> float:
        if self.presenting:
            return float(part not in INNER_PARTS)
        needed = {
            "nerves": self.step is Step.CUT,
            "arches": self.step is Step.BITE,
            "airway": self.layout is Layout.AIRWAY,
        }
        return self.opacities.get(part, float(needed.get(part, part not in INNER_PARTS)))
