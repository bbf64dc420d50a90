"""Cut, move and predict a case, and export the face and the segments."""

from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import TYPE_CHECKING

import jawplan
from jawplan.prediction import EngineName
from jawplan_app.commands import outputs, words
from jawplan_resources import RESPONSE_WEIGHTS

if TYPE_CHECKING:
    from jawplan.case.case import Case


def add_arguments(parser: ArgumentParser) -> None:
    words.add_case(parser)
    words.add_surgery(parser)
    words.add_engine(parser)
    outputs.add_output(parser, "DIR")


def run(options: Namespace) -> None:
    case = words.chosen_case(options)
    plan = words.with_surgery(case.plan, options)
    predict_and_export(case.with_plan(plan), options.output, options.engine, options.weights, options.force)


def predict_and_export(
    case: Case,
    folder: Path,
    engine: EngineName | None = None,
    weights: Path = RESPONSE_WEIGHTS,
    overwrite: bool = False,
) -> None:
    face = jawplan.Predictor(case, engine, weights).predict(case.plan)
    jawplan.export(case, face, folder, overwrite=overwrite)
    print(*jawplan.check(case), *face.warnings, f"Wrote {folder} with the {face.engine} engine", sep="\n")
