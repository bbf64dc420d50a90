"""Making a case from a patient's files."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np
import SimpleITK as sitk

from jawplan.case.case import Case
from jawplan.errors import AnatomyError, FileError, JawplanError
from jawplan.files import scan
from jawplan.files.mesh import MeshConvention, read_mesh, read_meshes
from jawplan.geometry.queries import SurfaceQueries
from jawplan.geometry.solids import closed, united
from jawplan.geometry.surface import Surface
from jawplan.geometry.transforms import affine
from jawplan.geometry.volume import Volume
from jawplan.osteotomy.plan import Plan
from jawplan.preparation.assembly import Prepared
from jawplan.preparation.from_meshes import SAME_FRAME, MeshMismatch, prepare_meshes
from jawplan.preparation.from_scan import head_axes, prepare_scan
from jawplan.preparation.grey_values import is_label_map, volume_of
from jawplan.preparation.stitching import stitched
from jawplan.progress import Progress, portion, silent

File = Path | str
Files = File | Sequence[File]
FURTHEST_PART_MM = 2.0
LOOK_ALIKE_UNITS = {10.0: 25.4, 25.4: 10.0}


def read_scan(path: File, series: str | None = None, progress: Progress = silent) -> sitk.Image:
    """A scan as a SimpleITK image in true geometry: LPS mm, its axes the nearest to left, back and up.

    Args:
        path: a DICOM folder, zip or file, or a NIfTI, NRRD or MetaImage file.
        series: the key of one of `jawplan.files.scan.list_series`; by default the best for planning.
        progress: called with the fraction done and the activity.

    Example:
        >>> jawplan.read_scan("ct.nrrd").GetSpacing()
        (1.5, 1.5, 1.5)
    """
    return scan.read_scan(path, series, progress, lambda image: head_axes(volume_of(image)))


def import_scan(path: Files, series: str | None = None, progress: Progress = silent) -> Case:
    """A case from a CT, a CBCT or a label map, with its jaws parted and its landmarks placed, in the scan's LPS mm.

    Args:
        path: as for `read_scan`; or a list, of a scan and its label map or of overlapping parts of one scan.
        series: the key of one of `jawplan.files.scan.list_series`; by default the best for planning.
        progress: called with the fraction done and the activity.

    Example:
        >>> jawplan.import_scan("ct.nrrd").anatomy.mandible.is_closed
        True
    """
    paths = _listed(path)
    if not paths or (series is not None and len(paths) > 1):
        raise JawplanError("Give one scan, or several with no series chosen.")
    images = [read_scan(each, series, portion(progress, 0, 0.1)) for each in paths]
    try:
        grey, labels = _scan_and_labels([volume_of(image) for image in images])
        prepared = prepare_scan(grey, portion(progress, 0.1, 1), labels)
    except AnatomyError as error:
        raise FileError(paths[-1], error.cause, error.remedy) from None
    return Case(
        (Plan(prepared.anatomy),),
        notes=(*dict.fromkeys(note for image in images for note in scan.scan_notes(image)), *prepared.notes),
        scan=prepared.scan,
        dental_scan=prepared.dental_scan,
        series_key=next(filter(None, map(scan.series_key, images)), scan.series_key(images[0])),
    )


def _scan_and_labels(volumes: list[Volume]) -> tuple[Volume, Volume | None]:
    if len(volumes) == 1:
        return volumes[0], None
    greys = [volume for volume in volumes if not is_label_map(volume)]
    labels = [volume for volume in volumes if volume not in greys]
    if len(labels) > 1:
        raise AnatomyError("is given with more than one label map", "save all the labels in one file")
    return greys[0] if len(greys) == 1 else stitched(greys), next(iter(labels), None)


def import_meshes(
    skull: Files | None = None,
    mandible: Files | None = None,
    face: Files | None = None,
    progress: Progress = silent,
    teeth: Files | None = None,
    canal: Files | None = None,
) -> Case:
    """A case from any of three meshes of one scan, in mm, cm, inches or metres. What they lack is estimated.

    Args:
        skull: the skull or the maxilla. It may include the mandible.
        mandible: the lower jaw. Each jaw may be a list of files, such as its bone and its teeth.
        face: the skin.
        progress: called with the fraction done and the activity.
        teeth: whole teeth, of either jaw or both, in any number of files.
        canal: the nerve canals, in one file or two.

    Example:
        >>> "face" in jawplan.import_meshes(skull="skull.stl", mandible="mandible.stl").anatomy.estimated
        True
    """
    given = {"skull": skull, "mandible": mandible, "face": face}
    parts = {role: _listed(files) for role, files in given.items() if files}
    paths = {role: files[0] if len(files) == 1 else max(files, key=_extent) for role, files in parts.items()}
    if not paths:
        raise JawplanError("There is nothing to import; give a skull, a mandible or a face.")
    progress(0, "Reading the meshes")
    meshes, convention = read_meshes(paths)
    added = []
    for role, files in parts.items():
        for path in (path for path in files if path != paths[role]):
            added.append(part := read_mesh(path, convention))
            meshes[role] = _with_part(meshes[role], part, path, role)
    for path in _listed(teeth):
        added.append(part := read_mesh(path, convention))
        meshes |= _with_teeth(meshes, part, path)
    canals = Surface.joined(closed(read_mesh(path, convention)) for path in _listed(canal))
    try:
        prepared, convention = _in_the_unit_that_fits(meshes, added, canals, convention, portion(progress, 0.1, 1))
    except AnatomyError as error:
        at_fault = {**paths, "canal": (_listed(canal) or [""])[0]}
        path = at_fault[error.role] if isinstance(error, MeshMismatch) else next(iter(paths.values()))
        raise FileError(path, error.cause, error.remedy) from None
    return Case((Plan(prepared.anatomy),), notes=prepared.notes, convention=convention)


def _extent(path: File) -> float:
    """In the file's own unit. The largest part of a jaw tells the unit of all."""
    return float(np.linalg.norm(np.ptp(read_mesh(path, MeshConvention()).vertices, axis=0)))


def _listed(files: Files | None) -> list[File]:
    return [files] if isinstance(files, File) else list(files or ())


def _with_teeth(meshes: dict[str, Surface], teeth: Surface, path: File) -> dict[str, Surface]:
    """Each loose tooth, or row of them, joins the jaw that it stands in."""
    jaws = {role: meshes[role] for role in ("skull", "mandible") if role in meshes}
    if not jaws:
        raise FileError(path, "has no jaw to stand in", "give the skull or the mandible too")
    pieces = teeth.face_components
    gaps = [np.bincount(pieces, SurfaceQueries(jaw).distance(teeth.face_centres)) for jaw in jaws.values()]
    nearest = np.argmin(gaps, axis=0)[pieces]
    return {
        role: _with_part(jaw, teeth.only(nearest == index), path, role)
        for index, (role, jaw) in enumerate(jaws.items())
        if index in nearest
    }


def _with_part(whole: Surface, part: Surface, path: File, role: str) -> Surface:
    if SurfaceQueries(whole).distance(part.vertices).min() > FURTHEST_PART_MM:
        raise FileError(path, f"does not touch the rest of the {role}", SAME_FRAME)
    return Surface.joined([whole, part]) if role == "face" else united(closed(whole), closed(part))


def _in_the_unit_that_fits(
    meshes: dict[str, Surface], parts: list[Surface], canal: Surface, convention: MeshConvention, progress: Progress
) -> tuple[Prepared, MeshConvention]:
    """By size alone, a maxilla in centimetres passes for a skull in inches. The head model tells them apart."""

    def in_other_unit() -> tuple[Prepared, MeshConvention] | None:
        if (other := LOOK_ALIKE_UNITS.get(convention.mm_per_unit)) is not None:
            scale = affine(np.eye(3) * other / convention.mm_per_unit)
            with suppress(AnatomyError):
                rescaled = {role: mesh.transformed(scale) for role, mesh in meshes.items()}
                prepared = prepare_meshes(
                    rescaled, progress, [part.transformed(scale) for part in parts], canal.transformed(scale)
                )
                return prepared, replace(convention, mm_per_unit=other)
        return None

    try:
        prepared = prepare_meshes(meshes, progress, parts, canal)
    except AnatomyError:
        if found := in_other_unit():
            return found
        raise
    if prepared.is_doubtful and (found := in_other_unit()) and not found[0].is_doubtful:
        return found
    return prepared, convention
