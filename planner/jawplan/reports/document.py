"""The report that goes to the operating room."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
from reportlab.platypus import Flowable, KeepTogether, PageBreak

from jawplan.audit import audit_heading, audited_faces
from jawplan.case.case import Case
from jawplan.checks.check import check
from jawplan.dental.contact_map import ContactMap, contact_map
from jawplan.dental.splints import Splint
from jawplan.dental.stages import has_dental_scans, on_both_jaws, position_at, stages_of
from jawplan.errors import FileError, PlanError
from jawplan.measuring.airway import NO_FORECAST, airway_of
from jawplan.measuring.rulers import ruler_rows
from jawplan.osteotomy.joints import joints_of
from jawplan.osteotomy.plan import Plan
from jawplan.prediction import EngineName
from jawplan.prediction.predictor import Predictor
from jawplan.progress import Progress, silent
from jawplan.reports import operation, tables
from jawplan.reports.folder import stamp
from jawplan.reports.pages import grid, pictures, text, write_pages
from jawplan.reports.pictures import PlanPictures
from jawplan.reports.wall_page import side_views, wall_page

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
    """Writes the case's current plan as a PDF, in mm and degrees. The first page is for the operating room's wall.

    Args:
        case: the patient. Their audit is included.
        path: ending in .pdf.
        predictor: one made for this case saves preparing another.
        engine: overrules the predictor's own.
        splints: only needed if they were made with other settings than the plan's. Another plan's are refused.
        progress: called with the fraction done and the activity.

    Example:
        >>> jawplan.write_report(jawplan.demo_case(), "plan.pdf")
    """
    if Path(path).suffix.lower() != ".pdf":
        raise FileError(path, "is not named as a report", "give it a name that ends in .pdf")
    for splint in splints:
        splint.check_plan(case.plan)
    if splints:
        case = case.with_plan(case.plan.with_splint_settings(splints[0].settings))
    progress(0.0, "Drawing the report")
    predictor, plan = predictor or Predictor(case), case.plan
    live = predictor.prepare(plan, engine)
    face, joints = live.predict(plan), joints_of(plan)
    drawn, title = PlanPictures(plan, face), " · ".join(filter(None, (case.title, plan.name, f"code {plan.code}")))
    bite = contact_map(plan) if has_dental_scans(plan) else None
    parts: list[Flowable] = [
        wall_page(case, drawn.planned_bone, check(case)),
        PageBreak(),
        *_intermediate(plan, drawn),
        *_section("Splints", operation.splint_table(plan), (1.9, 1.15, 0.85, 1.15, 0.8, 1, 1.9)),
        *_section("Where the landmarks go", tables.landmark_table(plan, face)),
        *_section("As typed: each movement on top of what it rides on", tables.segment_table(plan), (2, 7, 1.3, 1.8)),
        *([text(" ".join(plan.notes))] if plan.notes else []),
        PageBreak(),
        text("The bone", "heading"),
    ]
    for when, after in (("Before", False), ("As planned", True)):
        parts.append(pictures([(f"{when}, {view.lower()}", drawn.bone(view, after)) for view in BONE_VIEWS]))
    parts += _section("Widest gap and deepest overlap at each cut", tables.gap_table(plan, joints))
    parts += _section("Bone removed, grafts and implants", operation.volume_table(plan), (4, 1))
    parts += _section("Distance from each cut", tables.clearance_table(plan.anatomy, joints))
    progress(0.4, "Drawing the report")
    parts += [PageBreak(), text(f"The face, predicted by the {face.engine} engine", "heading")]
    for when, after in (("Before", False), ("Predicted", True)):
        parts.append(pictures([(f"{when}, {name}", drawn.portrait(view, after)) for view, name in VIEWS.items()]))
    parts.append(pictures([("", picture) for picture in drawn.charts()]))
    parts += [text(warning) for warning in face.warnings]
    if plan.anatomy.rebuilt_face.any():
        parts.append(text("Lilac-tinted skin was not measured: it is estimated."))
    progress(0.8, "Drawing the report")
    parts += [PageBreak(), *_section("Cephalometry", tables.measurement_table(case, [("Planned", plan, face)]))]
    parts += [text(tables.about_norms(case)), *map(text, tables.anatomy_in_words(plan.anatomy))]
    parts += _section("Asymmetry", tables.asymmetry_table(plan.anatomy, face), (3, 1, 1))
    if airway := airway_of(case):
        parts += [text("Airway", "heading"), text(f"{airway.in_words()} {NO_FORECAST}")]
    parts += _section("Measurements", tables.TextTable(("", "Before", "Planned"), ruler_rows(case.rulers, plan, face)))
    parts += [_bite(plan, bite)] if bite else []
    write_pages(path, title, [*parts, *_audit(case, predictor, engine)], stamp(plan))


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


def _intermediate(plan: Plan, drawn: PlanPictures) -> Iterator[Flowable]:
    if not on_both_jaws(plan):
        return
    stage, settings = stages_of(plan)[0], plan.splint_settings
    try:
        position = position_at(plan, stage, settings)
    except PlanError as error:
        yield text(f"The intermediate position can't be drawn. {error}")
        return
    waiting = "mandible" if settings.first == "maxilla" else "maxilla"
    about = (
        f"The {settings.first} is moved and the {waiting} not yet cut. The mouth is open {position.opening_mm:.1f} mm."
    )
    yield from (text(f"The intermediate position, {settings.first} first", "heading"), text(about))
    yield side_views(plan, drawn.bone_as_in(position.plan), [])


def _audit(case: Case, predictor: Predictor, engine: EngineName | None) -> Iterator[Flowable]:
    if case.audit is not None:
        faces = audited_faces(case, predictor, engine)
        heading = f"After surgery. {audit_heading(case)}"
        yield from _section(heading, tables.audit_table(case), (1.4, 3, 3, 1, 1, 1.3))
        yield from _section("After surgery: the real face against the predictions", tables.region_table(case, faces))
