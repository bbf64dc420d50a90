"""Time the main job on the built-in patient and on any scans or cases that you name."""

import time
from argparse import ArgumentParser, Namespace
from pathlib import Path

import jawplan
from jawplan_app.commands.screen import has_display


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("inputs", type=Path, nargs="*", metavar="SCAN_OR_CASE")


def run(options: Namespace) -> None:
    from jawplan.evaluation.table import table
    from jawplan.files.case_file import is_case
    from jawplan_app.benchmark.stages import through_python, through_window
    from jawplan_models.device import best_device

    columns = {}
    for path in (None, *options.inputs):
        start = time.perf_counter()
        case = (
            jawplan.demo_case() if path is None else jawplan.load(path) if is_case(path) else jawplan.import_scan(path)
        )
        column = {"File to ready case": f"{time.perf_counter() - start:.1f} s"} | dict(through_python(case))
        column |= dict(through_window(case) if has_display() else ())
        columns["Built-in patient" if path is None else path.name] = column
    print(
        table(
            (f"On {best_device()}", *columns),
            [(stage, *(times[stage] for times in columns.values())) for stage in column],
        )
    )
