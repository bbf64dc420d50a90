"""Making a case from a patient's files."""

from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np
import SimpleITK as sitk

from jawplan.case.case import Case
from jawplan.errors import AnatomyError, FileError, JawplanError
from jawplan.files import scan
from jawplan.files.mesh import MeshConvention, read_meshes
from jawplan.geometry.surface import Surface
from jawplan.geometry.transforms import affine
from jawplan.osteotomy.plan import Plan
from jawplan.preparation.assembly import Prepared
from jawplan.preparation.from_meshes import MeshMismatch, prepare_meshes
from jawplan.preparation.from_scan import head_axes, prepare_scan
from jawplan.preparation.grey_values import volume_of
from jawplan.progress import Progress, portion, silent

File = Path | str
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


def import_scan(path: File, series: str | None = None, progress: Progress = silent) -> Case:
    """A case from a CT, a CBCT or a label map, with its jaws parted and its landmarks placed, in the scan's LPS mm.

    Args:
        path: as for `read_scan`.
        series: the key of one of `jawplan.files.scan.list_series`; by default the best for planning.
        progress: called with the fraction done and the activity.

    Example:
        >>> jawplan.import_scan("ct.nrrd").anatomy.mandible.is_closed
        True
    """
    image = read_scan(path, series, portion(progress, 0, 0.1))
    try:
        prepared = prepare_scan(volume_of(image), portion(progress, 0.1, 1))
    except AnatomyError as error:
        raise FileError(path, error.cause, error.remedy) from None
    return Case(
        (Plan(prepared.anatomy),),
        notes=(*scan.scan_notes(image), *prepared.notes),
        scan=prepared.scan,
        dental_scan=prepared.dental_scan,
        series_key=scan.series_key(image),
    )


def import_meshes(
    skull: File | None = None, mandible: File | None = None, face: File | None = None, progress: Progress = silent
) -> Case:
    """A case from any of three meshes of one scan, in mm, cm, inches or metres. What they lack is estimated.

    Args:
        skull: the skull or the maxilla. It may include the mandible.
        mandible: the lower jaw.
        face: the skin.
        progress: called with the fraction done and the activity.

    Example:
        >>> "face" in jawplan.import_meshes(skull="skull.stl", mandible="mandible.stl").anatomy.estimated
        True
    """
    paths = {
        role: path for role, path in (("skull", skull), ("mandible", mandible), ("face", face)) if path is not None
    }
    if not paths:
        raise JawplanError("There is nothing to import; give a skull, a mandible or a face.")
    progress(0, "Reading the meshes")
    meshes, convention = read_meshes(paths)
    try:
        prepared, convention = _in_the_unit_that_fits(meshes, convention, portion(progress, 0.1, 1))
    except AnatomyError as error:
        path = paths[error.role] if isinstance(error, MeshMismatch) else next(iter(paths.values()))
        raise FileError(path, error.cause, error.remedy) from None
    return Case((Plan(prepared.anatomy),), notes=prepared.notes, convention=convention)


def _in_the_unit_that_fits(
    meshes: dict[str, Surface], convention: MeshConvention, progress: Progress
) -> tuple[Prepared, MeshConvention]:
    """By size alone, a maxilla in centimetres passes for a skull in inches. The head model tells them apart."""
    try:
        return prepare_meshes(meshes, progress), convention
    except AnatomyError:
        if (other := LOOK_ALIKE_UNITS.get(convention.mm_per_unit)) is not None:
            scale = affine(np.eye(3) * other / convention.mm_per_unit)
            with suppress(AnatomyError):
                rescaled = {role: mesh.transformed(scale) for role, mesh in meshes.items()}
                return prepare_meshes(rescaled, progress), replace(convention, mm_per_unit=other)
        raise
