"""Write a plan's report as a PDF, its tables as CSV, or its animation from before to after as a GIF."""

from argparse import ArgumentParser, Namespace

import jawplan
from jawplan.errors import FileError
from jawplan_app.commands import outputs, words


def add_arguments(parser: ArgumentParser) -> None:
    words.add_case(parser)
    words.add_engine(parser)
    outputs.add_output(parser, "FILE", "ending in .pdf, .csv or .gif")


def run(options: Namespace) -> None:
    from jawplan.reports.spreadsheet import write_tables

    case, ending = words.chosen_case(options), options.output.suffix.lower()
    if ending not in (".pdf", ".gif", ".csv"):
        raise FileError(options.output, "is not named as a report", "give it a name that ends in .pdf, .gif or .csv")
    outputs.check_new_report(case, options.output, options)
    predictor = jawplan.Predictor(case, options.engine, options.weights)
    if ending == ".gif":
        jawplan.write_animation(case.plan, predictor.predict(case.plan), options.output)
    elif ending == ".csv":
        write_tables(case, predictor.predict(case.plan), options.output)
    else:
        jawplan.write_report(case, options.output, predictor)
    outputs.tell_findings(case)
    print(f"Wrote {options.output}")
