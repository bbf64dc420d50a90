"""Add dental scans or a photograph to a case, cut, move, set the bite, and save it as a new case."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

import jawplan
from jawplan.files.numbers import parse_number
from jawplan_app.commands import outputs, words

DETAILS = {
    "patient_name": "for the report",
    "patient_number": None,
    "birth_date": None,
    "scan_date": None,
    "surgeon": None,
}


def add_arguments(parser: ArgumentParser) -> None:
    words.add_case(parser)
    parser.add_argument("--arch", type=Path, action="append", default=[], metavar="MESH", help="a scan of either arch")
    parser.add_argument("--photo", type=Path, metavar="MESH", help="a textured OBJ or coloured PLY of the face")
    parser.add_argument(
        "--photograph",
        nargs=2,
        action="append",
        default=[],
        metavar=("FILE", "POINTS"),
        help='with its landmarks in pixels, as in "Ex_R=410,520 Ex_L=790,522 ..."',
    )
    parser.add_argument("--norms", metavar="SET", help="the norms to print beside the measures")
    words.add_surgery(parser)
    parser.add_argument(
        "--bite",
        action="append",
        default=[],
        metavar="HOW",
        help="propose, settle, or a scan of the bite; one for each side will do",
    )
    parser.add_argument("--autorotate", metavar="DEGREES", help='close the mandible by this angle, or to "contact"')
    parser.add_argument(
        "--lock", action="store_true", help="lock the bite, so that --autorotate DEGREES turns both jaws"
    )
    parser.add_argument(
        "--implant", action="append", default=[], metavar="MESH", help="or SITE=MESH, SITE=MM or SITE=mirror"
    )
    words.add_splint_settings(parser)
    parser.add_argument("--accept", action="append", default=[], metavar="FINDING", help="a stop, by its name")
    for option, meaning in DETAILS.items():
        parser.add_argument(f"--{option.replace('_', '-')}", metavar="TEXT", help=meaning)
    parser.add_argument("--details-from", type=Path, metavar="SCAN", help="copy the patient's details from the DICOM")
    parser.add_argument("--name", help="keep the case's plans, and add this as a new one")
    outputs.add_output(parser, "CASE")


def run(options: Namespace) -> None:
    from jawplan.dental import bite

    ways = {"propose": bite.proposed_bite, "settle": bite.settle_bite}
    scans = [Path(way) for way in options.bite if way not in ways]
    implants = [_implant(text) for text in options.implant]
    outputs.check_new_case(
        options,
        *(mesh for mesh, _, _ in implants),
        options.case,
        options.photo,
        options.details_from,
        *scans,
        *options.arch,
    )
    typed = {name.removeprefix("patient_"): text for name in DETAILS if (text := getattr(options, name)) is not None}
    case = jawplan.with_details(words.chosen_case(options), options.details_from, **typed)
    for path in options.arch:
        case = jawplan.with_arch(case, path)
    for jaw, arch in case.anatomy.arches.items() if options.arch else ():
        print(f"The {jaw} arch lies on the CT's teeth within {arch.residual:.2f} mm (median).")
    case = jawplan.with_photo(case, options.photo) if options.photo else case
    if options.photograph:
        case = jawplan.with_photographs(case, {path: words.parse_clicks(text) for path, text in options.photograph})
    case = case.with_norm_set(options.norms) if options.norms else case
    plan = words.with_surgery(case.plan, options)
    plan = bite.bite_from_scan(plan, *scans) if scans else plan
    for way in (way for way in options.bite if way in ways):
        plan = ways[way](plan)
    if options.autorotate == "contact":
        plan = bite.autorotate(plan)
    plan = plan.with_bite_locked() if options.lock else plan
    if options.autorotate not in (None, "contact"):
        plan = bite.autorotate(plan, parse_number(options.autorotate))
    plan = plan.with_rami_following() if options.swing else plan
    plan = words.with_splint_settings(plan, options)
    case = case.with_new_plan(plan).with_plan_named(options.name) if options.name else case.with_plan(plan)
    for implant in implants:
        case = jawplan.with_implant(case, *implant)
    for name in options.accept:
        case = jawplan.with_accepted(case, name)
    outputs.save_and_tell(case, options)


def _implant(text: str) -> tuple[Path | None, str | None, float | None]:
    """Its mesh, its site and its thickness."""
    from jawplan.files.mesh import is_mesh

    site, _, what = text.partition("=")
    if not what or Path(text).exists():
        return Path(text), None, None
    if is_mesh(Path(what)):
        return Path(what), site.lower(), None
    return None, site.lower(), None if what.lower() == "mirror" else parse_number(what)
