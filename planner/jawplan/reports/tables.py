"""The tables that a surgeon plans by, in words: the same in the window, the report and on the command line."""

import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from jawplan.audit import LIMIT_DEGREES, LIMIT_MM, findings
from jawplan.case.case import Case
from jawplan.geometry.surface import Surface
from jawplan.head.anatomy import Anatomy
from jawplan.head.movement import SHIFTS, amount_in_words
from jawplan.head.norms import NORM_SETS
from jawplan.head.provenance import Provenance
from jawplan.measuring.asymmetry import asymmetry_by_region
from jawplan.measuring.cephalometry import MEASURES, measure, provenance_of_measures
from jawplan.measuring.changes import landmark_movements, landmarks_after
from jawplan.measuring.regions import regional_errors
from jawplan.osteotomy.cuts import title_of
from jawplan.osteotomy.joints import OsteotomyInterface
from jawplan.osteotomy.plan import Plan
from jawplan.prediction.face import PredictedFace

TRACKED = (
    *("ANS", "A", "PNS", "U1", "U3_R", "U3_L", "U6_R", "U6_L", "L1", "L6_R", "L6_L", "B", "Pog", "Me"),
    *("Go_R", "Go_L", "Co_R", "Co_L", "Prn", "Sn", "Ls", "Li", "B'", "Pog'", "Me'"),
)
ROUGHLY = "≈ "
KEY_TO_ESTIMATES = f"{ROUGHLY}marks an estimated landmark, and any number that rests on one."


class TextTable(NamedTuple):
    headings: Sequence[str]
    rows: Sequence[Sequence[str]]


def segment_table(plan: Plan) -> TextTable:
    def about(name: str) -> str:
        pivot = plan.pivot_name(name)
        return pivot if pivot else "a picked point" if name in plan.pivots else "its cut"

    rows = [[title_of(name), str(move), about(name), title_of(plan.parents[name])] for name, move in plan.moved.items()]
    return TextTable(("Segment", "Movement", "About", "Rides on"), rows)


def landmark_table(plan: Plan, face: PredictedFace | None) -> TextTable:
    moves = landmark_movements(plan, face)
    rows = [
        [
            ROUGHLY * (name in plan.anatomy.estimated) + name + " (absent)" * (name in plan.anatomy.absent),
            *(amount_in_words(word, moves[name][word]).replace(" mm", "") for word in SHIFTS),
        ]
        for name in TRACKED
        if name in moves
    ]
    return TextTable(("Point", "Forward (mm)", "Up (mm)", "Side (mm)"), rows)


def measurement_table(
    case: Case, planned: Sequence[tuple[str, Plan, PredictedFace | None]], norms: bool = True
) -> TextTable:
    """Before surgery, then a titled column for each plan with its face."""
    frame = case.anatomy.head_frame
    columns = [measure(case.anatomy.landmarks, frame)]
    columns += [{} if face is None else measure(landmarks_after(plan, face), frame) for _, plan, face in planned]
    rows, provenance = [], provenance_of_measures(case.anatomy)

    def cell(name: str, values: Mapping[str, float]) -> str:
        if provenance[name] is Provenance.ABSENT:
            return "no teeth"
        return ROUGHLY * (not provenance[name].is_sure) + MEASURES[name].in_words(values[name]) if values else "…"

    for name in MEASURES:
        norm = NORM_SETS[case.norm_set].norms.get(name, "")
        rows.append([name, *(cell(name, values) for values in columns), *[norm] * norms])
    return TextTable(("Measure", "Before", *(title for title, *_ in planned), *["Norm"] * norms), rows)


def about_norms(case: Case) -> str:
    return f"Norms: {NORM_SETS[case.norm_set].source} {KEY_TO_ESTIMATES if case.anatomy.estimated else ''}".strip()


def bite_in_words(plan: Plan) -> str:
    anatomy = plan.anatomy
    values = measure({**anatomy.landmarks, **plan.planned_landmarks()}, anatomy.head_frame)
    provenance = provenance_of_measures(anatomy)
    if provenance["Overjet"] is Provenance.ABSENT:
        return "With the incisors missing there is no overjet, overbite or midline."
    names = "Overjet", "Overbite", "Upper midline", "Lower midline"
    readings = [f"{n} {ROUGHLY * (not provenance[n].is_sure)}{MEASURES[n].in_words(values[n])}" for n in names]
    return f"{readings[0]}, {readings[1].lower()}\n{readings[2]}, {readings[3].lower()}"


def asymmetry_table(anatomy: Anatomy, face: Surface) -> TextTable:
    before, after = (asymmetry_by_region(anatomy, each) for each in (anatomy.face, face))
    rows = [[region, f"{before[region]:.1f}", f"{after[region]:.1f}"] for region in before]
    return TextTable(("Mean distance to the mirror image (mm)", "Before", "Planned"), rows)


def gap_table(plan: Plan, joints: Sequence[OsteotomyInterface]) -> TextTable:
    rows = [[interface.title, *(f"{size:.1f}" for size in interface.extremes(plan))] for interface in joints]
    return TextTable(("Cut", "Gap (mm)", "Overlap (mm)"), rows)


def clearance_table(anatomy: Anatomy, joints: Sequence[OsteotomyInterface]) -> TextTable:
    """Empty for a case with neither canals nor roots."""
    marks = [ROUGHLY if len(guessed.faces) else "" for guessed in (anatomy.guessed_canals, anatomy.guessed_roots)]

    def cell(size: float | None, mark: str) -> str:
        return "" if size is None else mark + (f"{size:.1f}" if size else "through")

    rows = [
        [interface.title, *map(cell, sizes, marks, strict=False)]
        for interface in joints
        if (sizes := (interface.to_canal, interface.to_roots)) != (None, None)
    ]
    return TextTable(("Cut", "Canal (mm)", "Roots (mm)"), rows)


def anatomy_in_words(anatomy: Anatomy) -> list[str]:
    """Which teeth and nerves were found."""
    lines = []
    for kind in (Provenance.ABSENT, Provenance.ESTIMATED):
        numbers = sorted(number for number, tooth in anatomy.dentition.items() if tooth.provenance is kind)
        lines += [f"Teeth {kind}: {', '.join(map(str, numbers))}."] if numbers else []
    if anatomy.canals:
        lines.append("Nerve canal: " + ", ".join(f"{side} {c.provenance}" for side, c in anatomy.canals.items()) + ".")
    return lines


def audit_table(case: Case, in_full: bool = True) -> TextTable:
    rows = [
        [
            title_of(row.segment),
            *[str(row.planned), str(row.achieved)] * in_full,
            f"{row.millimetres:.1f} mm",
            f"{row.degrees:.1f}°",
            row.verdict,
        ]
        for row in findings(case)
    ]
    limits = f"{LIMIT_MM:g} mm, {LIMIT_DEGREES:g}°"
    return TextTable(("Segment", *["Planned", "Achieved"] * in_full, "Off by", "Turned by", limits), rows)


def region_table(case: Case, faces: Mapping[str, Surface]) -> TextTable:
    """How far each of `faces` lies from the real one. Empty if the later scan showed no skin."""
    faces = {**faces, "No change": case.anatomy.face}
    seen = case.audit is not None and len(case.audit.face.faces) > 0
    errors = regional_errors(case.anatomy, faces, case.audit.face) if seen and case.audit else {}
    rows = [[region, *(f"{mean:.1f}" for mean in means.values())] for region, means in errors.items()]
    return TextTable(("Mean (mm)", *faces), rows)


def as_cell(words: str) -> str:
    """Names are typed, and a spreadsheet would run one that looks like a formula."""
    return re.sub(r"^(?=[=+@-])", "'", " ".join(words.split())).replace("−", "-")
