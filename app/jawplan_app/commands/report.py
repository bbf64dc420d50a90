"""Write a plan's report as a PDF, or its animation from before to after as a GIF."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

import jawplan
from jawplan.files.atomic import refuse_overwriting
from jawplan_app.commands import words


def add_arguments(parser: ArgumentParser) -> None:
    words.add_case(parser)
    words.add_engine(parser)
    parser.add_argument("-o", "--output", type=Path, required=True, metavar="FILE", help="ending in .pdf or .gif")


def run(options: Namespace) -> None:
    refuse_overwriting(options.output, options.case)
    case = words.chosen_case(options)
    predictor = jawplan.Predictor(case, options.engine, options.weights)
    if options.output.suffix.lower() == ".gif":
        jawplan.write_animation(case.plan, predictor.predict(case.plan), options.output)
    else:
        jawplan.write_report(case, options.output, predictor)
    print(f"Wrote {options.output}")
