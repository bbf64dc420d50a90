"""Time every feature on the built-in patient, or on the scans and cases that you name, beside its peers."""

import tempfile
import time
from argparse import SUPPRESS, ArgumentParser, Namespace
from pathlib import Path

import jawplan
from jawplan_app.commands.screen import has_display

PARTS = {
    "python": "Through Python",
    "commands": "Through the command line",
    "window": "Through the window, drawing apart",
    "peers": "",
    "large": "Large inputs",
}


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("inputs", type=Path, nargs="*", metavar="SCAN_OR_CASE")
    parser.add_argument("--part", action="append", choices=PARTS, help="by default, all but large")
    parser.add_argument("--in-window", type=float, help=SUPPRESS)


def run(options: Namespace) -> None:
    if options.in_window:
        from jawplan_app.benchmark.in_window import run_in_this_process

        return run_in_this_process(options.in_window, next(iter(options.inputs), None))
    from jawplan.case.case_file import is_case
    from jawplan.research.evaluation.table import table
    from jawplan_app.benchmark import in_commands, in_python, in_window, large, peers
    from jawplan_models.device import best_device

    parts = options.part or ["python", "commands", *["window"] * has_display(), "peers"]
    columns: dict[str, dict[str, dict[str, str]]] = {part: {} for part in parts if PARTS[part]}
    print(f"On {best_device()}. Pairs of milliseconds are the median and the 95th percentile.", flush=True)
    for path in options.inputs or [None]:
        start, scan = time.perf_counter(), None if path is None or is_case(path) else path
        case = jawplan.demo_case() if path is None else jawplan.import_scan(scan) if scan else jawplan.load(path)
        name, opened = "Built-in patient" if path is None else path.name, f"{time.perf_counter() - start:.1f} s"
        with tempfile.TemporaryDirectory() as temporary:
            folder = Path(temporary)
            case.save(saved := folder / "opened.jawplan")
            runs = {
                "python": in_python.through_python(case, folder),
                "commands": in_commands.through_commands(case, folder),
                "window": in_window.through_window(saved if path else None),
                "large": large.on_large_inputs(case, scan, folder),
            }
            for part in columns:
                columns[part][name] = ({"File to ready case": opened} if part == "python" else {}) | dict(runs[part])
        if "peers" in parts:
            print("", table((name, *peers.HEADINGS), peers.against_peers(case)), sep="\n", flush=True)
    for part, by_case in columns.items():
        stages = dict.fromkeys(stage for times in by_case.values() for stage in times)
        rows = [(stage, *(times.get(stage, "") for times in by_case.values())) for stage in stages]
        print("", table((PARTS[part], *by_case), rows), sep="\n")
    return None
