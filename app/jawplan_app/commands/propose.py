"""Propose the bone movements that give a wished face or the cephalometric norms, as a new plan."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

import jawplan
from jawplan.errors import PlanError
from jawplan.files.numbers import parse_number
from jawplan_app.commands import outputs, words

LIMITS = {"jaw_mm": "jaw", "chin_mm": "chin", "degrees": "turn"}


def add_arguments(parser: ArgumentParser) -> None:
    words.add_case(parser)
    words.add_surgery(parser)
    parser.add_argument(
        "--wish", action="append", default=[], metavar="MOVE", help='a skin landmark\'s move, such as "Ls forward=3"'
    )
    parser.add_argument(
        "--face", type=Path, metavar="MESH", help="a whole wished face, with face_before.ply's vertices"
    )
    parser.add_argument("--norms", action="store_true", help="the cephalometric norms, and symmetry")
    parser.add_argument("--free-bite", action="store_true", help="let the jaws move apart from each other")
    for name, part in LIMITS.items():
        unit = "DEGREES" if part == "turn" else "MM"
        parser.add_argument(f"--most-{part}", type=parse_number, dest=name, metavar=unit, help="the limit on each axis")
    words.add_engine(parser)
    outputs.add_output(parser, "CASE")


def run(options: Namespace) -> None:
    from jawplan.files.landmark_tables.names import standard_name
    from jawplan.files.mesh import read_mesh
    from jawplan.geometry.transforms import transform_points
    from jawplan.head.movement import Movement
    from jawplan.proposing import Limits, pin_at

    outputs.check_new_case(options, options.case, options.face)
    limits = Limits(**{name: limit for name in LIMITS if (limit := getattr(options, name)) is not None})
    case = words.chosen_case(options)
    plan, anatomy, pins = words.with_surgery(case.plan, options), case.anatomy, []
    for typed, amounts in map(words.parse_move, options.wish):
        if amounts.keys() - {"forward", "up", "left"}:
            raise PlanError(f"A point can't turn; give {typed} only forward, up and left.")
        point = anatomy.landmarks.get(name := standard_name(typed), anatomy.landmarks["Sto"])
        pins.append(pin_at(plan, name, transform_points(Movement.of(amounts).matrix(anatomy.head_frame, point), point)))
    face = read_mesh(options.face, case.convention) if options.face else None
    live = jawplan.Predictor(case, options.engine, options.weights).prepare(plan)
    proposal = jawplan.propose_plan(plan, live, pins, face, options.norms, limits, not options.free_bite)
    outputs.save_and_tell(case.with_new_plan(proposal, "Proposal"), options)
