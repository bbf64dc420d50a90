"""Make a partial head scan whole, or every scan in a folder."""

import sys
from argparse import ArgumentParser, Namespace
from pathlib import Path

from jawplan.errors import FileError, JawplanError
from jawplan.files.atomic import refuse_overwriting
from jawplan.files.numbers import parse_number
from jawplan_app.commands import outputs


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("mesh", type=Path, metavar="MESH", help="a mesh, or a folder of them")
    parser.add_argument(
        "--model", type=Path, metavar="H5", help="a Statismo or Scalismo model to use instead of the built-in one"
    )
    parser.add_argument("--sigma", type=parse_number, default=1.0, help="the scan's noise in mm (default 1)")
    parser.add_argument(
        "--lambda",
        type=parse_number,
        default=1.0,
        dest="stiffness",
        metavar="LAMBDA",
        help="the refinement's stiffness (default 1)",
    )
    outputs.add_output(parser, "MESH", "a mesh, or a folder")


def run(options: Namespace) -> int:
    from jawplan.completion.files import complete_file, is_completion_of
    from jawplan.completion.statismo import read_statismo
    from jawplan.files.mesh import is_mesh

    refuse_overwriting(options.output, *filter(None, (options.mesh, options.model)))
    model = read_statismo(options.model) if options.model else None
    pairs = [(options.mesh, options.output)]
    if options.mesh.is_dir():
        pairs = [(path, options.output / path.name) for path in sorted(options.mesh.glob("[!.]*")) if is_mesh(path)]
    if not pairs:
        raise FileError(options.mesh, "holds no meshes", "choose a folder of STL, PLY, OBJ or VTP files")
    failures = 0
    for source, target in pairs:
        try:
            if not is_completion_of(target, source):
                outputs.check_new_file(options, target)
            complete_file(source, target, model, options.sigma, options.stiffness)
            print(f"Wrote {target}")
        except JawplanError as error:
            print(error, file=sys.stderr)
            failures += 1
    return int(failures > 0)
