"""Open the built-in patient; with no display, write its prediction to ./demo-output."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

import jawplan
from jawplan_app.commands import outputs
from jawplan_app.commands.predict import predict_and_export
from jawplan_app.commands.screen import has_display, open_window


def add_arguments(parser: ArgumentParser) -> None:
    outputs.add_output(parser, "CASE", "only write the case", required=False)


def run(options: Namespace) -> int:
    if options.output:
        outputs.save_case(jawplan.demo_case(), options)
        print(f"Wrote {options.output}")
    elif has_display():
        return open_window(demo=True)
    else:
        predict_and_export(jawplan.demo_case(), Path("demo-output"), overwrite=options.force)
    return 0
