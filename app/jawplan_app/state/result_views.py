"""Things shown in the head's place for a while: an estimate, a splint, an audit. Made off the window's thread."""

from collections.abc import Iterable
from typing import TYPE_CHECKING

import numpy as np
import pyvista as pv

from jawplan.audit import LIMIT_MM, audited_plans
from jawplan.case.case import Case
from jawplan.dental.splints import Splint
from jawplan.dental.stages import STAGES
from jawplan.geometry.queries import SurfaceQueries
from jawplan.geometry.surface import Surface
from jawplan.geometry.transforms import transform_points
from jawplan.guides.guide import Guide
from jawplan.head.anatomy import Anatomy
from jawplan.head.colours import ENAMEL, GUIDE, REBUILT, SEGMENTS, SKIN, SPLINT, deviation_colours, segment_colour
from jawplan.head.surface_scans import Arch, Photo
from jawplan_app.state.display import Legend, ResultView
from jawplan_app.state.meshes import shaded_mesh

if TYPE_CHECKING:
    from jawplan.estimation.estimate import Estimate

ESTIMATE_SCALE_MM, FACE_SCALE_MM = 8.0, 3.0

UNCOMPARED = (96, 84, 92)


def _part(surface: Surface, colours: np.ndarray | tuple, opacity: float = 1.0) -> tuple[pv.PolyData, float]:
    return shaded_mesh(surface, colours), opacity


def of_estimate(estimate: Estimate, anatomy: Anatomy) -> ResultView:
    if estimate.kind == "face":
        caption, own, colour = "Estimated face, not measured", anatomy.measured_skin, SKIN
    else:
        bone = Surface.joined([anatomy.cranium, anatomy.mandible])
        caption, own, colour = "Estimated reference skull, not measured", bone, SEGMENTS["cranium"]
    if estimate.deviation is None:
        return ResultView(caption, [_part(estimate, REBUILT)])
    parts = [_part(estimate, estimate.colours(ESTIMATE_SCALE_MM)), _part(own, colour, 0.25)]
    return ResultView(caption, parts, Legend(f"The patient's own {estimate.kind} against it", ESTIMATE_SCALE_MM))


def of_splint(splint: Splint) -> ResultView:
    parts = [_part(splint, SPLINT), _part(splint.upper, ENAMEL, 0.45), _part(splint.lower, ENAMEL)]
    opened = f"; mouth opened by {splint.opening_mm:.1f} mm" if splint.opening else ""
    return ResultView(f"{STAGES[splint.stage]} splint, marked {splint.label}{opened}", parts, of_teeth=True)


def of_registration(caption: str, scans: Iterable[Arch | Photo], scale_mm: float, of_teeth: bool) -> ResultView:
    parts = []
    for scan in scans:
        colours = np.full((len(scan.surface.vertices), 3), UNCOMPARED, np.uint8)
        if scan.deviation is not None:
            known = np.isfinite(scan.deviation)
            colours[known] = deviation_colours(scan.deviation[known], scale_mm)
        parts.append(_part(scan.surface, colours))
    return ResultView(
        f"{caption}; dark where the CT can't show it", parts, Legend("Against the CT", scale_mm), of_teeth
    )


def of_audited_bone(case: Case) -> ResultView:
    planned, achieved = audited_plans(case)
    parts = []
    for name, piece in achieved.pieces.items():
        off = np.linalg.norm(transform_points(achieved.matrices[name] - planned.matrices[name], piece.vertices), axis=1)
        parts.append(_part(piece.transformed(achieved.matrices[name]), deviation_colours(off, 2 * LIMIT_MM)))
    return ResultView("Bone as operated", parts, Legend("Distance from the plan", 2 * LIMIT_MM, None))


def of_audited_face(real: Surface, predicted: Surface) -> ResultView:
    colours = deviation_colours(SurfaceQueries(predicted).height(real.vertices), FACE_SCALE_MM)
    return ResultView(
        "Real face after surgery", [_part(real, colours)], Legend("Against the predicted face", FACE_SCALE_MM)
    )


def of_guide(guide: Guide) -> ResultView:
    plan, parts = guide.plan, [_part(guide, GUIDE if guide.holes else SEGMENTS["cranium"])]
    pieces = plan.pieces | plan.cut_away if guide.name.endswith("cutting") else plan.planned_pieces()
    parts += [_part(piece, segment_colour(name)) for name, piece in pieces.items() if guide.holes]
    return ResultView(f"{guide.title}, marked {guide.label}", parts)
