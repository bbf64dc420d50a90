"""A plan's tables as one CSV file."""

import csv
from collections.abc import Sequence
from pathlib import Path

from jawplan.audit import audit_heading
from jawplan.case.case import Case
from jawplan.checks.check import check
from jawplan.errors import FileError
from jawplan.files.atomic import replacing
from jawplan.measuring.rulers import ruler_rows
from jawplan.measuring.sites import sites_of
from jawplan.osteotomy.joints import joints_of
from jawplan.prediction.face import PredictedFace
from jawplan.reports import operation, tables
from jawplan.reports.folder import stamp


def write_tables(case: Case, face: PredictedFace, path: Path | str) -> None:
    """Each of the report's tables under its title, with an empty row between them."""
    if Path(path).suffix.lower() != ".csv":
        raise FileError(path, "is not named as a table", "give it a name that ends in .csv")
    plan = case.plan
    face.check_plan(plan)
    titled = {
        "Whole movements": operation.whole_movement_table(plan),
        "Sites": operation.site_table(sites_of(plan)),
        "Findings": operation.finding_table(check(case)),
        "Splints": operation.splint_table(plan),
        "Landmarks": tables.landmark_table(plan, face),
        "Gaps": tables.gap_table(plan, joints_of(plan)),
        "Volumes": operation.volume_table(plan),
        "Distance from each cut": tables.clearance_table(plan.anatomy, joints_of(plan)),
        "Cephalometry": tables.measurement_table(case, [("Planned", plan, face)]),
        "Asymmetry": tables.asymmetry_table(plan.anatomy, face),
        "Measurements": tables.TextTable(("Ruler", "Before", "Planned"), ruler_rows(case.rulers, plan, face)),
    }
    if case.audit is not None:
        titled[audit_heading(case)] = tables.audit_table(case)
    rows: list[Sequence[str]] = [[plan.name, operation.operation_in_words(plan), stamp(plan)]]
    for title, table in titled.items():
        if table.rows:
            rows += [[], [title], table.headings, *table.rows]
    # Excel takes a file for UTF-8 only if it has the byte order mark.
    with replacing(path) as temporary, temporary.open("w", encoding="utf-8-sig", newline="") as file:
        csv.writer(file).writerows([tables.as_cell(cell) for cell in row] for row in rows)
