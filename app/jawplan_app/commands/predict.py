"""Cut, move and predict a case, and export the face and the segments."""

from __future__ import annotations

import re
from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import TYPE_CHECKING

import jawplan
from jawplan.errors import PlanError
from jawplan.files.numbers import parse_number
from jawplan.prediction import ENGINES
from jawplan_resources import RESPONSE_WEIGHTS

if TYPE_CHECKING:
    from jawplan.case import Case


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("case", type=Path, metavar="CASE")
    parser.add_argument(
        "--cut", action="append", metavar="CUTS", help="any of lefort1,bsso,chin; starts from the unoperated anatomy"
    )
    parser.add_argument(
        "--move", action="append", default=[], metavar="MOVE", help='such as "mandible forward=6 yaw=-2"'
    )
    parser.add_argument("--engine", choices=ENGINES, help="by default, the network wherever it can be trusted")
    parser.add_argument(
        "--weights", type=Path, default=RESPONSE_WEIGHTS, metavar="FILE", help="a network from jawplan train"
    )
    parser.add_argument("-o", "--output", type=Path, required=True, metavar="DIR")


def run(options: Namespace) -> None:
    moves = [parse_move(text) for text in options.move]
    case = jawplan.load(options.case)
    plan = case.plan
    if options.cut:
        plan = plan.cut(*",".join(options.cut).lower().replace(",", " ").split())
    names = {name.casefold(): name for name in plan.parents}
    moved: set[str] = set()
    for typed, words in moves:
        segment = names.get(typed.casefold(), typed.lower())
        if segment in moved:
            raise PlanError(f"{segment} is moved twice; give its whole movement in one --move.")
        plan, moved = plan.move(segment, **words), moved | {segment}
    predict_and_export(case.with_plan(plan), options.output, options.engine, options.weights)


def parse_move(text: str) -> tuple[str, dict[str, float]]:
    segment, *parts = re.split(r"([A-Za-z]+)\s*=", text)
    words = [word.lower() for word in parts[::2]]
    if not segment.strip() or not words or len(set(words)) < len(words):
        raise PlanError(
            f'"{text}" is not a move; name a segment, then each amount once, as in "mandible forward=6 yaw=-2".'
        )
    amounts = [parse_number(amount.strip().rstrip(",;")) for amount in parts[1::2]]
    return segment.strip().rstrip(":"), dict(zip(words, amounts, strict=True))


def predict_and_export(case: Case, folder: Path, engine: str | None = None, weights: Path = RESPONSE_WEIGHTS) -> None:
    from jawplan.outcome import plan_warnings

    live = jawplan.Predictor(case, engine, weights).prepare(case.plan)
    jawplan.export(case, live.predict(case.plan), folder, live.warnings)
    print(*plan_warnings(case.plan), *live.warnings, f"Wrote {folder} with the {live.engine} engine", sep="\n")
