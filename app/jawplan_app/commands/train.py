"""Train the surgical network from the public data, or fine-tune it on your own before-and-after cases."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from jawplan.errors import JawplanError
from jawplan.files.atomic import refuse_overwriting
from jawplan_app.commands.screen import ProgressLines
from jawplan_resources import RESPONSE_WEIGHTS


def add_arguments(parser: ArgumentParser) -> None:
    kinds = parser.add_subparsers(dest="kind", required=True)
    response = kinds.add_parser("response", help="the network that ships; the defaults are its recipe")
    response.add_argument("data", type=Path, metavar="DATA", help="the folder of public data")
    response.add_argument("--people", type=int, default=40, help="OpenKBP heads to learn from")
    response.add_argument("--synthetic", type=int, default=144, help="patients to draw from the head model")
    outcomes = kinds.add_parser("outcomes", help="fine-tune on cases with a scan of the face after surgery")
    outcomes.add_argument(
        "data", type=Path, metavar="FOLDER", help="NAME.jawplan with NAME.after.ply (or .stl, .obj, .vtp)"
    )
    outcomes.add_argument(
        "--start", type=Path, default=RESPONSE_WEIGHTS, metavar="FILE", help="the weights to start from"
    )
    for kind, steps in ((response, 10_000), (outcomes, 400)):
        kind.add_argument("--steps", type=int, default=steps)
        kind.add_argument("--seed", type=int, default=0)
        kind.add_argument(
            "--work", type=Path, default=Path("build/training"), metavar="DIR", help="for examples and checkpoints"
        )
        kind.add_argument("-o", "--output", type=Path, required=True, metavar="FILE")


def run(options: Namespace) -> None:
    if options.steps < 1 or options.seed < 0:
        raise JawplanError("Training needs at least one step, and a seed of zero or more.")
    if options.kind == "response":
        from jawplan.learning.response import Recipe, train_network

        recipe = Recipe(options.people, options.synthetic, options.steps, options.seed)
        train_network(options.data, options.work, options.output, recipe, ProgressLines())
    else:
        from jawplan.learning.fine_tuning import fine_tune

        refuse_overwriting(options.output, options.start, *options.data.glob("*"))
        fine_tune(
            options.data, options.work, options.start, options.output, options.steps, options.seed, ProgressLines()
        )
    print(f"Wrote {options.output}")
