"""Estimate a face from a case's bone, or a reference skull from its face."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

import jawplan
from jawplan.files.atomic import refuse_overwriting
from jawplan_app.commands import outputs
from jawplan_resources import TRANSLATOR_WEIGHTS


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("kind", choices=("face", "bone"))
    parser.add_argument("case", type=Path, metavar="CASE")
    parser.add_argument("--face", type=Path, metavar="MESH", help="another scan of this face, as from before an injury")
    parser.add_argument(
        "--weights", type=Path, default=TRANSLATOR_WEIGHTS, metavar="FILE", help="from jawplan train estimator"
    )
    outputs.add_output(parser, "DIR")


def run(options: Namespace) -> None:
    from jawplan.reports.export import ESTIMATE, export_estimate

    refuse_overwriting(options.output / ESTIMATE, *filter(None, (options.case, options.face)))
    case = jawplan.load(options.case)
    estimate = jawplan.estimate(case, options.kind, options.weights, options.face)
    path = export_estimate(case, estimate, options.output, options.force)
    outputs.tell_findings(case)
    print(*estimate.warnings, f"Wrote {path}. It is estimated, not measured.", sep="\n")
