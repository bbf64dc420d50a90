"""Train the surgical network or the one that estimates face and bone, on the public data or on your own."""

from argparse import ArgumentParser, Namespace
from dataclasses import replace
from pathlib import Path

from jawplan.errors import JawplanError
from jawplan.files.atomic import refuse_overwriting
from jawplan_app.commands import outputs
from jawplan_app.commands.screen import ProgressLines
from jawplan_resources import RESPONSE_WEIGHTS


def add_arguments(parser: ArgumentParser) -> None:
    kinds = parser.add_subparsers(dest="kind", required=True)
    response = kinds.add_parser("response", help="the surgical network, from the public data")
    response.add_argument("data", type=Path, metavar="DATA", help="the folder of public data")
    response.add_argument("--people", type=int, default=40, help="OpenKBP heads to learn from")
    response.add_argument("--synthetic", type=int, default=144, help="patients to draw from the head model")
    response.add_argument("--varied", type=int, default=0, help="more, with thick tissue, coarse bone and no vault")
    response.add_argument("--rate", type=float, default=1.2e-3, help="the highest learning rate")
    outcomes = kinds.add_parser("outcomes", help="fine-tune it on cases with a scan of the face after surgery")
    outcomes.add_argument(
        "data", type=Path, metavar="FOLDER", help="audited cases, or NAME.jawplan with a mesh NAME.after.*"
    )
    estimator = kinds.add_parser("estimator", help="the network of jawplan estimate, from CTs that show the face")
    estimator.add_argument(
        "data", type=Path, metavar="FOLDER", help="a scan, DICOM folder or case for each person; or the public data"
    )
    estimator.add_argument("--preset", choices=("shipped", "paper"), default="shipped")
    estimator.add_argument("--synthetic", type=int, help="patients to draw from the head model")
    for kind, steps, start in ((response, 10_000, None), (outcomes, 400, RESPONSE_WEIGHTS), (estimator, None, None)):
        kind.add_argument("--start", type=Path, default=start, metavar="FILE", help="weights to go on from")
        kind.add_argument("--steps", type=int, default=steps)
        kind.add_argument("--seed", type=int, default=0)
        kind.add_argument(
            "--work", type=Path, default=Path("build/training"), metavar="DIR", help="for examples and checkpoints"
        )
        outputs.add_output(kind, "FILE")


def run(options: Namespace) -> None:
    if (options.steps is not None and options.steps < 1) or options.seed < 0:
        raise JawplanError("Training needs at least one step, and a seed of zero or more.")
    inputs = (path for path in options.data.glob("*") if path.suffix != ".safetensors")
    refuse_overwriting(options.output, *filter(None, [options.start]), *inputs)
    outputs.check_new_file(options)
    {"response": _response, "outcomes": _outcomes, "estimator": _estimator}[options.kind](options)
    print(f"Wrote {options.output}")


def _response(options: Namespace) -> None:
    from jawplan.research.training.response import Recipe, train_network

    recipe = Recipe(options.people, options.synthetic, options.varied, options.steps, options.rate, options.seed)
    train_network(options.data, options.work, options.output, recipe, options.start, ProgressLines())


def _outcomes(options: Namespace) -> None:
    from jawplan.research.training.fine_tuning import fine_tune

    fine_tune(options.data, options.work, options.start, options.output, options.steps, options.seed, ProgressLines())


def _estimator(options: Namespace) -> None:
    from jawplan.head_model.model import load_head_model
    from jawplan.research.head_model.people import is_public_data
    from jawplan.research.training.patients import own_subjects
    from jawplan.research.training.translation import PRESETS, public_subjects, train_estimator

    recipe = replace(PRESETS[options.preset], seed=options.seed)
    if options.steps is not None:
        recipe = replace(recipe, steps=options.steps, epochs=0)
    if options.synthetic is not None:
        recipe = replace(recipe, synthetic=options.synthetic)
    subjects = (public_subjects if is_public_data(options.data) else own_subjects)(options.data, options.work)
    train_estimator(subjects, load_head_model(), options.work, options.output, recipe, options.start, ProgressLines())
