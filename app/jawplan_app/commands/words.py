"""What several commands take in the same words: a plan's name, cuts, moves and trained networks."""

import re
from argparse import ArgumentParser, BooleanOptionalAction, Namespace
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import jawplan
from jawplan.errors import PlanError
from jawplan.files.numbers import parse_number
from jawplan.prediction import ENGINES
from jawplan_resources import RESPONSE_WEIGHTS

if TYPE_CHECKING:
    from jawplan.case.case import Case
    from jawplan.osteotomy.plan import Plan


def add_case(parser: ArgumentParser) -> None:
    parser.add_argument("case", type=Path, metavar="CASE")
    parser.add_argument("--plan", metavar="NAME", help="by default, the one that was current when the case was saved")


def add_surgery(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--cut", action="append", metavar="CUTS", help="such as lefort1,bsso,chin; starts from the unoperated anatomy"
    )
    parser.add_argument(
        "--move", action="append", default=[], metavar="MOVE", help='such as "mandible forward=6 yaw=-2"'
    )
    parser.add_argument(
        "--swing", action=BooleanOptionalAction, help="whether the rami swing to fit the mandible, as new ones do"
    )
    parser.add_argument("--widen", type=parse_number, metavar="MM", help="a maxilla in halves, or a SARPE's opening")
    parser.add_argument("--wedge", type=parse_number, metavar="MM", help="the height of a chin_wedge")
    parser.add_argument("--trim", action=BooleanOptionalAction, help="whether overlapping bone is removed")
    parser.add_argument("--graft", action="append", default=[], metavar="SEGMENT", help="fill the gap at its cut")


def add_engine(parser: ArgumentParser) -> None:
    parser.add_argument("--engine", choices=ENGINES, help="by default, the network wherever it can be trusted")
    parser.add_argument(
        "--weights", type=Path, default=RESPONSE_WEIGHTS, metavar="FILE", help="a network from jawplan train"
    )


def chosen_case(options: Namespace) -> Case:
    case = jawplan.load(options.case)
    return case.at_plan(options.plan) if options.plan else case


def with_surgery(plan: Plan, options: Namespace) -> Plan:
    """The cuts, then the moves."""
    from jawplan.osteotomy.widening import with_widening

    if options.cut:
        earlier, plan = plan, plan.cut(*",".join(options.cut).lower().replace(",", " ").split())
        if plan.was_unlocked_from(earlier):
            print(*plan.notes)
        plan = replace(plan, notes=())
    if options.swing is not None:
        plan = plan.with_rami_following(options.swing)
    plan = with_moves(plan if options.wedge is None else plan.with_wedge(options.wedge), options.move)
    plan = plan if options.widen is None else with_widening(plan, options.widen)
    for segment in options.graft:
        plan = plan.with_graft(segment if segment in plan.parents else segment.lower())
    return plan if options.trim is None else plan.with_overlap_trimmed(options.trim)


def with_moves(plan: Plan, typed: list[str]) -> Plan:
    names = {name.casefold(): name for name in plan.parents}
    moved: set[str] = set()
    for name, words in map(parse_move, typed):
        segment = names.get(name.casefold(), name.lower())
        if segment in moved:
            raise PlanError(f"{segment} is moved twice; give its whole movement in one --move.")
        plan, moved = plan.move(segment, **words), moved | {segment}
    return plan


def parse_move(text: str) -> tuple[str, dict[str, float]]:
    segment, *parts = re.split(r"([A-Za-z]+)\s*=", text)
    words = [word.lower() for word in parts[::2]]
    if not segment.strip() or not words or len(set(words)) < len(words):
        raise PlanError(
            f'"{text}" is not a move; name a segment, then each amount once, as in "mandible forward=6 yaw=-2".'
        )
    amounts = [parse_number(amount.strip().rstrip(",;")) for amount in parts[1::2]]
    return segment.strip().rstrip(":"), dict(zip(words, amounts, strict=True))


def parse_clicks(text: str) -> dict[str, tuple[float, float]]:
    number = r"\s*(\d+(?:\.\d+)?)\s*"
    point = re.compile(rf"([\w']+)\s*={number},{number}[;,]?")
    if point.sub("", text).strip():
        raise PlanError(f'"{text}" is not a list of points; give each as in "Prn=600,710".')
    return {name: (float(x), float(y)) for name, x, y in point.findall(text)}


def add_splint_settings(parser: ArgumentParser) -> None:
    parser.add_argument("--first", choices=("maxilla", "mandible"), help="the jaw that is operated first")
    parser.add_argument("--thickness", type=parse_number, metavar="MM", help="the least between the rows, if hinged")
    parser.add_argument("--depth", type=parse_number, metavar="MM", help="how far the cusps sink into a splint")
    parser.add_argument("--clearance", type=parse_number, metavar="MM", help="between splint and teeth")
    parser.add_argument("--wire-holes", type=int, metavar="N")
    parser.add_argument(
        "--hinged-final", action=BooleanOptionalAction, help="a thick final splint, which holds the mouth open"
    )


def with_splint_settings(plan: Plan, options: Namespace) -> Plan:
    given = {name: value for name in vars(plan.splint_settings) if (value := getattr(options, name)) is not None}
    return plan.with_splint_settings(replace(plan.splint_settings, **given))
