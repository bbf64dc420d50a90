"""Make a case from a scan, or from meshes."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

import jawplan
from jawplan.errors import FileError, JawplanError
from jawplan_app.commands import outputs

ROLES = ("skull", "mandible", "face")


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "scan", nargs="?", type=Path, metavar="SCAN", help="DICOM folder or zip, NIfTI, NRRD, MHA or a label map"
    )
    for role in ROLES:
        parser.add_argument(f"--{role}", type=Path, metavar="MESH", help="STL, PLY, OBJ or VTP")
    parser.add_argument(
        "--segment", type=Path, action="append", default=[], metavar="MESH", help="a segment cut elsewhere"
    )
    parser.add_argument(
        "--landmarks", type=Path, metavar="FILE", help=".mrk.json, .fcsv or CSV, to replace the automatic ones"
    )
    parser.add_argument("--series", type=int, metavar="N", help="take the Nth best series instead of the best")
    outputs.add_output(parser, "CASE")


def run(options: Namespace) -> None:
    from jawplan.files.mesh import is_mesh
    from jawplan.importing.corrections import with_loaded_landmarks, with_loaded_segment

    meshes = {role: path for role in ROLES if (path := getattr(options, role))}
    if bool(options.scan) == bool(meshes):
        raise JawplanError("Give either a scan, or meshes with --skull, --mandible and --face.")
    outputs.check_new_case(options, options.scan, options.landmarks, *meshes.values(), *options.segment)
    if options.scan and is_mesh(options.scan):
        raise FileError(options.scan, "is a mesh and not a scan", "give it with --skull, --mandible or --face")
    case = jawplan.import_scan(options.scan, _series_key(options)) if options.scan else jawplan.import_meshes(**meshes)
    if options.landmarks:
        case = with_loaded_landmarks(case, options.landmarks)
    for path in options.segment:
        case = with_loaded_segment(case, path)
    outputs.save_and_tell(case, options)


def _series_key(options: Namespace) -> str | None:
    from jawplan.files.scan import list_series

    if options.series is None:
        return None
    found = list_series(options.scan)
    if not 1 <= options.series <= len(found):
        listed = ", ".join(f"{number} ({series.description})" for number, series in enumerate(found, 1))
        raise FileError(options.scan, f"has no series {options.series}", f"choose from {listed}")
    return found[options.series - 1].key
