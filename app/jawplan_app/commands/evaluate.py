"""Score the engines on your own before-and-after cases, or repeat a measurement in the docs."""

from argparse import ArgumentParser, Namespace
from importlib import import_module
from pathlib import Path

from jawplan.errors import FileError
from jawplan.prediction import DISCLAIMER, ENGINES, LIVE_ENGINES
from jawplan_app.commands.screen import ProgressLines
from jawplan_resources import RESPONSE_WEIGHTS

ON_PUBLIC_DATA = {
    "model": ("preparation", "the head model's compactness and error"),
    "import": ("preparation", "our mandible against the clinicians'"),
    "clinic": ("clinic", "landmarks, teeth and canals on simulated scans of bent real heads"),
    "landmarks": ("landmarks", "impossible landmarks that count as measured, on coarse real heads"),
    "arches": ("arches", "own and foreign dental scans against simulated and real CTs"),
    "completion": ("completion", "the second paper's comparison"),
    "paper": ("paper", "the first paper's tables and ablations"),
    "network": ("engines", "the network against the mechanics"),
    "engines": ("engines", "the paper engine beside the other two"),
    "ratios": ("engines", "skin-to-bone ratios against the published bands"),
    "limits": ("engines", "a finer grid, and the largest movements"),
    "uncertainty": ("engines", "how well the uncertainty map covers the error"),
}


def add_arguments(parser: ArgumentParser) -> None:
    kinds = parser.add_subparsers(dest="kind", required=True)
    outcomes = kinds.add_parser("outcomes", help="each engine against real faces, by region")
    outcomes.add_argument(
        "data", type=Path, metavar="FOLDER", help="audited cases, or NAME.jawplan with a mesh NAME.after.*"
    )
    outcomes.add_argument("--engine", action="append", choices=ENGINES, help="by default, network and mechanics")
    outcomes.add_argument(
        "--weights", type=Path, default=RESPONSE_WEIGHTS, metavar="FILE", help="a network from jawplan train"
    )
    for name, (_, purpose) in ON_PUBLIC_DATA.items():
        kind = kinds.add_parser(name, help=purpose)
        kind.add_argument("data", type=Path, metavar="DATA", help="the folder of public data")
        kind.add_argument(
            "--work", type=Path, default=Path("build/evaluation"), metavar="DIR", help="where imported cases are kept"
        )
        if name == "clinic":
            kind.add_argument("--seed", type=int, default=1000, help="of the first scan")
            kind.add_argument("--scans", type=int, default=100, help="how many")
        if name == "paper":
            kind.add_argument("--folds", type=int, choices=range(1, 6), default=1, help="how many of the five to run")
            kind.add_argument("--steps", type=int, default=400, help="the budget of each network")


def run(options: Namespace) -> None:
    if options.kind == "outcomes":
        from jawplan.research.evaluation.outcomes import outcomes_report

        print(outcomes_report(options.data, options.engine or list(LIVE_ENGINES), options.weights, ProgressLines()))
        return
    from jawplan.research.head_model.people import is_public_data

    if not is_public_data(options.data):
        raise FileError(options.data, "is not the folder of public data", "give the one that holds openkbp and scans")
    module = import_module(f"jawplan.research.evaluation.{ON_PUBLIC_DATA[options.kind][0]}")
    budget = (options.folds, max(options.steps, 1)) if options.kind == "paper" else ()
    budget = (abs(options.seed), max(options.scans, 1)) if options.kind == "clinic" else budget
    report = getattr(module, f"{options.kind}_report")(options.data, options.work, ProgressLines(), *budget)
    print(report, DISCLAIMER, sep="\n\n")
