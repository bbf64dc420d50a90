"""Segments that were cut in another program: what each is, and the bone that they leave."""

import numpy as np

from jawplan.geometry.surface import Surface
from jawplan.head.anatomy import Anatomy
from jawplan.head.landmarks import CONDYLES
from jawplan.osteotomy.cuts import LoadedSegment
from jawplan.osteotomy.pieces import CRUMB_SHARE, bone_without
from jawplan.osteotomy.plan import Plan
from jawplan.osteotomy.roles import lies_on

TELLING = {"cranium": ("N", "U1", "U6_L", "U6_R"), "mandible": (*CONDYLES, "L1", "L6_L", "L6_R", "Pog")}


def landmarks_on(anatomy: Anatomy, bone: str, piece: Surface) -> set[str]:
    held = lies_on(piece, getattr(anatomy, bone), np.array([anatomy.landmarks[name] for name in TELLING[bone]]))
    return {name for name, is_held in zip(TELLING[bone], held, strict=True) if is_held}


def anatomical_name(held: set[str]) -> str | None:
    """For a piece that holds these landmarks."""
    if held >= {"L6_L", "L6_R"}:
        return "mandible"
    if held >= {"U6_L", "U6_R"}:
        return "maxilla"
    if held & {"U6_L", "U6_R"}:
        return "maxilla_left" if "U6_L" in held else "maxilla_right"
    alone = {"Co_L": "ramus_left", "Co_R": "ramus_right", "Pog": "chin", "U1": "maxilla_front"}
    return alone.get(next(iter(held))) if len(held) == 1 else None


def with_piece(plan: Plan, bone: str, piece: Surface, name: str | None = None) -> Plan:
    """With a closed piece of the "cranium" or the "mandible" as a segment, by default named for what it holds."""
    name = name or anatomical_name(landmarks_on(plan.anatomy, bone, piece)) or plan.unused_name("piece")
    source = "maxilla" if name.startswith("maxilla_") and "maxilla" in plan.segments else bone
    return with_rest_of_mandible(plan.with_cuts(LoadedSegment(name, source, piece)))


def with_rest_of_mandible(plan: Plan) -> Plan:
    """If the tooth-bearing piece was loaded, each part of the bone round it, such as a ramus, becomes a segment."""
    loaded = next((cut for cut in plan.cuts if isinstance(cut, LoadedSegment) and cut.segment == "mandible"), None)
    if loaded is None or plan.pieces["mandible"] is loaded.surface:
        return plan
    rest = bone_without(plan.pieces["mandible"], loaded.surface)
    components = rest.face_components
    for component in np.unique(components):
        part = rest.only(components == component)
        if part.volume > CRUMB_SHARE * loaded.surface.volume:
            name = anatomical_name(landmarks_on(plan.anatomy, "mandible", part))
            name = name if name and name not in plan.segments else plan.unused_name("piece")
            plan = plan.with_cuts(LoadedSegment(name, "mandible", part))
    return plan
