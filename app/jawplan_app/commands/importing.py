"""Make a case from a scan, or from meshes."""

from argparse import ArgumentParser, Namespace
from itertools import chain
from pathlib import Path

import jawplan
from jawplan.errors import FileError, JawplanError
from jawplan_app.commands import outputs

ROLES = ("skull", "mandible", "face", "teeth", "canal")


def add_arguments(parser: ArgumentParser) -> None:
    kinds = "DICOM folder or zip, NIfTI, NRRD or MHA: a scan, its parts, its label map, or both"
    parser.add_argument("scans", nargs="*", type=Path, metavar="SCAN", help=kinds)
    parser.add_argument("--labels", type=Path, metavar="FILE", help="the scan's label map")
    for role in ROLES:
        meaning = "STL, PLY, OBJ, VTP or VTK; may be repeated"
        parser.add_argument(f"--{role}", type=Path, action="append", default=[], metavar="MESH", help=meaning)
    parser.add_argument(
        "--segment", type=Path, action="append", default=[], metavar="MESH", help="a segment cut elsewhere"
    )
    parser.add_argument(
        "--landmarks",
        type=Path,
        action="append",
        default=[],
        metavar="FILE",
        help=".mrk.json, .fcsv or CSV, to replace the automatic ones",
    )
    parser.add_argument("--series", type=int, metavar="N", help="take the Nth best series instead of the best")
    parser.add_argument("--as-scanned", action="store_true", help="leave an open mouth open")
    outputs.add_output(parser, "CASE")


def run(options: Namespace) -> None:
    from jawplan.files.mesh import is_mesh
    from jawplan.importing.corrections import with_loaded_segment
    from jawplan.importing.landmarks import load_landmarks
    from jawplan.reports.tables import anatomy_in_words

    options.scans += [options.labels] if options.labels else []
    meshes = {role: path for role in ROLES if (path := getattr(options, role))}
    if bool(options.scans) == bool(meshes):
        raise JawplanError("Give either a scan, or meshes with --skull, --mandible and --face.")
    outputs.check_new_case(options, *chain(options.scans, options.landmarks, options.segment, *meshes.values()))
    for path in filter(is_mesh, options.scans):
        raise FileError(path, "is a mesh and not a scan", "give it with --skull, --mandible or --face")
    case = jawplan.import_meshes(**meshes) if meshes else jawplan.import_scan(options.scans, _series_key(options))
    case = case.with_mouth_closed(not options.as_scanned)
    if options.landmarks:
        case, account = load_landmarks(case, options.landmarks)
        print(account)
    for path in options.segment:
        case = with_loaded_segment(case, path)
    print(*anatomy_in_words(case.anatomy), sep="\n")
    outputs.save_and_tell(case, options)


def _series_key(options: Namespace) -> str | None:
    from jawplan.files.scan import list_series

    if options.series is None:
        return None
    found = list_series(options.scans[0])
    if not 1 <= options.series <= len(found):
        listed = ", ".join(f"{number} ({series.description})" for number, series in enumerate(found, 1))
        raise FileError(options.scans[0], f"has no series {options.series}", f"choose from {listed}")
    return found[options.series - 1].key
