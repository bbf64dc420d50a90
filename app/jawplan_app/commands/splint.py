"""Make the intermediate and final splints of a case that has scans of both arches."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

import jawplan
from jawplan.files.numbers import parse_number
from jawplan_app.commands import words

SETTINGS = {
    "thickness": "the least between the two rows of teeth",
    "depth": "how far the cusps sink in",
    "clearance": "between splint and teeth",
}


def add_arguments(parser: ArgumentParser) -> None:
    words.add_case(parser)
    parser.add_argument("--first", choices=("maxilla", "mandible"), default="maxilla", help="the jaw operated first")
    for name, meaning in SETTINGS.items():
        parser.add_argument(f"--{name}", type=parse_number, metavar="MM", help=meaning)
    parser.add_argument("--wire-holes", type=int, metavar="N")
    parser.add_argument("--report", type=Path, metavar="PDF", help="also write the report, with these splints in it")
    parser.add_argument("-o", "--output", type=Path, required=True, metavar="DIR")


def run(options: Namespace) -> None:
    from jawplan.dental.splints import RANGES, STAGES, SplintSettings, make_splints
    from jawplan.reports.export import export_splints

    settings = SplintSettings(**{name: value for name in RANGES if (value := getattr(options, name)) is not None})
    case = words.chosen_case(options)
    splints = make_splints(case.plan, options.first, settings)
    export_splints(case, splints, options.output)
    if options.report:
        jawplan.write_report(case, options.report, splints=splints)
    lines = (f"{STAGES[splint.stage]}: the mouth is opened by {splint.opening:.1f}°" for splint in splints)
    print(*lines, f"Wrote {options.output}, in millimetres", sep="\n")
