"""The report that goes to the operating room."""

from collections.abc import Iterator, Sequence
from datetime import date
from pathlib import Path

import numpy as np
from reportlab.platypus import Flowable, KeepTogether, PageBreak

from jawplan.audit import audit_heading, audited_faces
from jawplan.case.case import Case
from jawplan.dental.contact_map import ContactMap, contact_map
from jawplan.dental.splints import STAGES, Splint
from jawplan.errors import FileError
from jawplan.geometry.queries import SurfaceQueries
from jawplan.head.colours import SPLINT
from jawplan.measuring.cephalometry import NORM_SET
from jawplan.measuring.changes import cut_warnings, plan_warnings
from jawplan.measuring.rulers import ruler_rows
from jawplan.osteotomy.cuts import title_of
from jawplan.osteotomy.joints import joints_of
from jawplan.osteotomy.plan import Plan
from jawplan.prediction import EngineName
from jawplan.prediction.predictor import Predictor
from jawplan.progress import Progress, silent
from jawplan.reports import tables
from jawplan.reports.pages import grid, pictures, text, write_pages
from jawplan.reports.pictures import PlanPictures, seen_from

BONE_VIEWS = ("Right", "Front", "Left")
VIEWS = {"Front": "front", "Three-quarter": "three-quarter", "Right": "right profile"}


def write_report(
    case: Case,
    path: Path | str,
    predictor: Predictor | None = None,
    engine: EngineName | None = None,
    splints: Sequence[Splint] = (),
    progress: Progress = silent,
) -> None:
    """Writes the case's current plan as a PDF, in mm and degrees, with the plan's code on every page.

    Args:
        case: the patient. Their audit is included.
        path: ending in .pdf.
        predictor: one made for this case saves preparing another.
        engine: overrules the predictor's own.
        splints: those made from this plan. Another plan's are refused.
        progress: called with the fraction done and the activity.

    Example:
        >>> jawplan.write_report(jawplan.demo_case(), "plan.pdf")
    """
    if Path(path).suffix.lower() != ".pdf":
        raise FileError(path, "is not named as a report", "give it a name that ends in .pdf")
    for splint in splints:
        splint.check_plan(case.plan)
    progress(0.0, "Drawing the report")
    predictor, plan = predictor or Predictor(case), case.plan
    live = predictor.prepare(plan, engine)
    face, joints = live.predict(plan), joints_of(plan)
    drawn, title = PlanPictures(plan, face), " · ".join(filter(None, (case.label, plan.name, f"code {plan.code}")))
    warnings = [*case.notes, *plan_warnings(plan), *cut_warnings(plan), *face.warnings]
    bite = contact_map(plan) if len(plan.anatomy.arches) == 2 else None
    warnings += [bite.in_words()] if bite and bite.rise < -0.05 else []
    cuts = ", ".join(title_of(name) for name in plan.segments[1:] if plan.cuts)
    parts: list[Flowable] = [
        text(title, "title"),
        text(f"{date.today().isoformat()}. Segments: {cuts or 'none'}. Sides are the patient's own."),
        *(text(warning, "warning") for warning in warnings),
        *_section("Movements", tables.segment_table(plan), (2, 7, 1.3, 1.8)),
        *([text(" ".join(plan.notes))] if plan.notes else []),
        *_section("Where the landmarks go", tables.landmark_table(plan, face)),
        PageBreak(),
        text("The bone", "heading"),
    ]
    for when, after in (("Before", False), ("As planned", True)):
        parts.append(pictures([(f"{when}, {view.lower()}", drawn.bone(view, after)) for view in BONE_VIEWS]))
    parts += _section("Widest gap and deepest overlap at each cut", tables.gap_table(plan, joints))
    parts += _section("Distance from each cut", tables.clearance_table(joints))
    progress(0.4, "Drawing the report")
    parts += [PageBreak(), text(f"The face, predicted by the {face.engine} engine", "heading")]
    for when, after in (("Before", False), ("Predicted", True)):
        parts.append(pictures([(f"{when}, {name}", drawn.portrait(view, after)) for view, name in VIEWS.items()]))
    parts.append(pictures([("", picture) for picture in drawn.charts()]))
    if plan.anatomy.rebuilt_face.any():
        parts.append(text("Lilac-tinted skin was not measured: it is estimated."))
    progress(0.8, "Drawing the report")
    parts += [PageBreak(), *_section("Cephalometry", tables.measurement_table(case, [("Planned", plan, face)]))]
    parts.append(text(f"Norms: {NORM_SET}"))
    parts += _section("Measurements", tables.TextTable(("", "Before", "Planned"), ruler_rows(case.rulers, plan, face)))
    parts += [_bite(plan, bite)] if bite else []
    write_pages(path, title, [*parts, *_splints(splints), *_audit(case, predictor, engine)])


def _bite(plan: Plan, bite: ContactMap) -> Flowable:
    residuals = " and ".join(f"{arch.residual:.2f} mm ({jaw})" for jaw, arch in plan.anatomy.arches.items())
    key = "Red marks overlap; green, yellow and blue are within 0.1, 0.5 and 1 mm."
    shown = [
        (f"{jaw.capitalize()} teeth, right side on the left", np.where(rgba[..., 3:] > 0, rgba[..., :3] / 255, 1))
        for jaw, rgba in bite.pictures.items()
    ]
    about = f"{bite.in_words()} {key} The arch scans lie on the CT within {residuals}."
    return KeepTogether([text("The bite", "heading"), text(about), pictures(shown, 3)])


def _section(heading: str, words: tables.TextTable, shares: Sequence[float] | None = None) -> list[Flowable]:
    return [KeepTogether([text(heading, "heading"), grid(words, shares)])] if words.rows else []


def _splints(splints: Sequence[Splint]) -> Iterator[Flowable]:
    rows = [
        [
            STAGES[splint.stage],
            *(f"{size:g} mm" for size in (splint.settings.thickness, splint.settings.depth, splint.settings.clearance)),
            str(splint.settings.wire_holes),
            f"{splint.opening:.1f}°",
        ]
        for splint in splints
    ]
    headings = ("Splint", "Thickness", "Depth", "Clearance", "Wire holes", "Mouth opened")
    yield from _section("Splints", tables.TextTable(headings, rows), (2.2, 1, 1, 1, 1, 1.3))
    shown = []
    for splint in splints:
        colours, centre = np.full((len(splint.vertices), 3), SPLINT), splint.vertices.mean(axis=0)
        shown.append(
            (
                STAGES[splint.stage],
                seen_from(SurfaceQueries(splint), colours, centre, splint.insertion, splint.front, 100),
            )
        )
    if shown:
        yield pictures(shown, 4)


def _audit(case: Case, predictor: Predictor, engine: EngineName | None) -> Iterator[Flowable]:
    if case.audit is not None:
        faces = audited_faces(case, predictor, engine)
        heading = f"After surgery. {audit_heading(case)}"
        yield from _section(heading, tables.audit_table(case), (1.4, 3, 3, 1, 1, 1.3))
        yield from _section("After surgery: the real face against the predictions", tables.region_table(case, faces))
