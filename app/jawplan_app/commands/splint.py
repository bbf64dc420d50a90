"""Make the intermediate and final splints of a case that has scans of both arches."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

import jawplan
from jawplan_app.commands import outputs, words


def add_arguments(parser: ArgumentParser) -> None:
    words.add_case(parser)
    words.add_splint_settings(parser)
    parser.add_argument("--report", type=Path, metavar="PDF", help="also write the report, with these splints in it")
    outputs.add_output(parser, "DIR")


def run(options: Namespace) -> None:
    from jawplan.checks.gate import make_splints
    from jawplan.dental.stages import STAGES
    from jawplan.reports.export import export_splints

    case = words.chosen_case(options)
    case = case.with_plan(words.with_splint_settings(case.plan, options))
    if options.report:
        outputs.check_new_report(case, options.report, options)
    outputs.tell_findings(case)
    splints = make_splints(case.plan)
    export_splints(case, splints, options.output, options.force)
    if options.report:
        jawplan.write_report(case, options.report)
    for splint in splints:
        holds = f"opens the mouth by {splint.opening_mm:.1f} mm" if splint.opening else "does not open the mouth"
        print(f"{STAGES[splint.stage]}, marked {splint.label}: {holds}")
    print(f"Wrote {options.output}, in millimetres")
