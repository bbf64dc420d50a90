"""Add dental scans or a photograph to a case, cut, move, set the bite, and save it as a new case."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

import jawplan
from jawplan.files.numbers import parse_number
from jawplan_app.commands import words


def add_arguments(parser: ArgumentParser) -> None:
    words.add_case(parser)
    parser.add_argument("--arch", type=Path, action="append", default=[], metavar="MESH", help="a scan of either arch")
    parser.add_argument("--photo", type=Path, metavar="MESH", help="a textured OBJ or coloured PLY of the face")
    words.add_surgery(parser)
    parser.add_argument("--bite", metavar="HOW", help="propose, settle, or a mesh of both casts in their bite")
    parser.add_argument("--autorotate", metavar="DEGREES", help='close the mandible by this angle, or to "contact"')
    parser.add_argument(
        "--lock", action="store_true", help="lock the bite, so that --autorotate DEGREES turns both jaws"
    )
    parser.add_argument("--name", help="keep the case's plans, and add this as a new one")
    parser.add_argument("-o", "--output", type=Path, required=True, metavar="CASE")


def run(options: Namespace) -> None:
    from jawplan.dental import bite

    ways = {"propose": bite.proposed_bite, "settle": bite.settle_bite}
    scan = Path(options.bite) if options.bite and options.bite not in ways else None
    words.check_new_case(options.output, options.case, options.photo, scan, *options.arch)
    case = words.chosen_case(options)
    for path in options.arch:
        case = jawplan.with_arch(case, path)
    for jaw, arch in case.anatomy.arches.items() if options.arch else ():
        print(f"The {jaw} arch lies on the CT's crowns within {arch.residual:.2f} mm (median).")
    case = jawplan.with_photo(case, options.photo) if options.photo else case
    plan = words.with_surgery(case.plan, options)
    if options.bite:
        plan = bite.bite_from_scan(plan, scan) if scan else ways[options.bite](plan)
    if options.autorotate == "contact":
        plan = bite.autorotate(plan)
    plan = plan.with_bite_locked() if options.lock else plan
    if options.autorotate not in (None, "contact"):
        plan = bite.autorotate(plan, parse_number(options.autorotate))
    plan = plan.with_rami_following() if options.swing else plan
    case = case.with_new_plan(plan).with_plan_named(options.name) if options.name else case.with_plan(plan)
    words.save_and_tell(case, options.output)
