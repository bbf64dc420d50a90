"""Compare the scan taken after surgery with the plan and the predicted face, and keep it in a new case."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

import jawplan
from jawplan_app.commands import outputs, words


def add_arguments(parser: ArgumentParser) -> None:
    words.add_case(parser)
    parser.add_argument(
        "scan", type=Path, metavar="SCAN", help="a CT, a mesh of the skull (or mandible), or a case made from either"
    )
    words.add_engine(parser)
    outputs.add_output(parser, "CASE")


def run(options: Namespace) -> None:
    from jawplan.audit import audited_faces
    from jawplan.reports.tables import audit_table, region_table
    from jawplan.research.evaluation.table import table

    outputs.check_new_case(options, options.case, options.scan)
    case = jawplan.with_audit(words.chosen_case(options), options.scan)
    outputs.save_case(case, options)
    outputs.tell_findings(case)
    print(table(*audit_table(case)), end="\n\n")
    if case.audit and len(case.audit.face.faces):
        faces = audited_faces(case, jawplan.Predictor(case, options.engine, options.weights))
        print(table(*region_table(case, faces)), end="\n\n")
    print(f"Wrote {options.output}")
