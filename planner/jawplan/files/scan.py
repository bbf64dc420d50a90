"""CT, CBCT and label maps, in their true geometry and with nothing that identifies the patient."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

import numpy as np
import SimpleITK as sitk

from jawplan.files.dicom import sources, volume
from jawplan.files.dicom.frame_order import HeadAxes, in_true_order
from jawplan.files.dicom.headers import quiet_pydicom
from jawplan.files.dicom.series import Survey, Volume, survey
from jawplan.files.refusals import Unusable, reading
from jawplan.files.volume_file import is_volume_file, read_volume_file
from jawplan.files.voxel_grid import UNMEASURED
from jawplan.progress import Progress, portion, silent

__all__ = ["UNMEASURED", "Series", "is_scan", "list_series", "read_scan", "scan_notes"]

THUMBNAIL_PIXELS = 160
ONLY_VOLUME = "volume"
"""The key of a NIfTI, NRRD or MetaImage file's one series."""


@dataclass(frozen=True)
class Series:
    key: str
    """What `read_scan` takes as `series`."""
    description: str
    """Made from numbers only, since the header's own descriptions are free text and may name the patient."""
    slices: int
    spacing: tuple[float, float, float]
    """Millimetres between columns, rows and slices."""
    _middle_slice: Callable[[], np.ndarray] = field(repr=False, compare=False)

    def thumbnail(self) -> np.ndarray:
        """The middle slice as (rows, columns) uint8 with square pixels, `THUMBNAIL_PIXELS` on its longer side."""
        values = self._middle_slice().astype(np.float32)
        extent = np.multiply(values.shape, self.spacing[1::-1])
        shape = np.maximum(np.rint(THUMBNAIL_PIXELS * extent / extent.max()), 1).astype(int)
        values = values[np.ix_(*(np.arange(new) * old // new for new, old in zip(shape, values.shape, strict=True)))]
        measured = values[values != UNMEASURED]
        black, white = np.percentile(measured, [1, 99.5]) if measured.size else (0, 1)
        return (255 * np.clip((values - black) / max(white - black, 1e-6), 0, 1)).astype(np.uint8)


def is_scan(path: Path | str) -> bool:
    """Whether `read_scan` is the reader to try: a folder, a zip, a volume file by its name, or DICOM by its start."""
    path = Path(path)
    if path.is_dir() or is_volume_file(path) or path.suffix.lower() in (".zip", ".dcm"):
        return True
    if not path.is_file():
        return False
    try:
        with path.open("rb") as file:
            return sources.looks_like_dicom(file.read(132))
    except OSError:
        return False


def read_scan(
    path: Path | str, series: str | None = None, progress: Progress = silent, head_axes: HeadAxes | None = None
) -> sitk.Image:
    """A scalar 3D image in LPS millimetres, its axes the nearest to left, back and up. By default, the best series.

    `head_axes` settles the order of slices that a file leaves open; `jawplan.read_scan` supplies it.
    """
    path = Path(path)
    with reading(path, "a scan"), np.errstate(all="ignore"):
        key = ""
        if is_volume_file(path):
            image, notes = read_volume_file(path, progress)
        else:
            with _surveyed(path, portion(progress, 0.0, 0.25)) as (source, found):
                chosen = _choose(found, series)
                key = chosen.key
                image = volume.read_volume(source, found, chosen, portion(progress, 0.25, 1.0))
                notes = volume.notes(found, chosen) + in_true_order(image, chosen.slices[0].order, head_axes)
        if sitk.DICOMOrientImageFilter.GetOrientationFromDirectionCosines(image.GetDirection()) != "LPS":
            image = sitk.DICOMOrient(image, "LPS")
    for entry in image.GetMetaDataKeys():
        image.EraseMetaData(entry)
    vars(image).update(jawplan_notes=tuple(notes), jawplan_series=key)
    progress(1.0, "Reading the slices")
    return image


def scan_notes(image: sitk.Image) -> tuple[str, ...]:
    """What `read_scan` corrected or set aside, in plain words. Only the very image that it returned has them."""
    return getattr(image, "jawplan_notes", ())


def series_key(image: sitk.Image) -> str:
    """Of the DICOM series that `read_scan` gave this very image from; empty for other formats."""
    return getattr(image, "jawplan_series", "")


def list_series(path: Path | str, progress: Progress = silent) -> list[Series]:
    """The volumes that `read_scan` can open here, the one that it opens by default first."""
    path = Path(path)
    if is_volume_file(path):
        image = read_scan(path, progress=progress)
        middle = sitk.GetArrayViewFromImage(image)[image.GetDepth() // 2].copy()
        description = _measures(image.GetDepth(), image.GetSpacing())
        return [Series(ONLY_VOLUME, description, image.GetDepth(), image.GetSpacing(), lambda: middle)]
    with reading(path, "a scan"), _surveyed(path, progress) as (_, found):
        return [
            Series(each.key, _describe(each, found), len(each.slices), each.spacing, partial(_middle_slice, path, each))
            for each in found.volumes
        ]


@contextmanager
def _surveyed(path: Path, progress: Progress) -> Iterator[tuple[sources.Source, Survey]]:
    with quiet_pydicom(), sources.opened(path) as source:
        yield source, survey(source, progress)


def _choose(found: Survey, key: str | None) -> Volume:
    if key is None and len(found.patients) > 1:
        raise Unusable(f"holds scans of {len(found.patients)} patients", "open one patient's files, or choose a series")
    for each in found.volumes:
        if key in (None, each.key):
            return each
    raise Unusable(f"has no series {key}", f"choose one of {', '.join(each.key for each in found.volumes)}")


def _middle_slice(path: Path, of: Volume) -> np.ndarray:
    with reading(path, "a scan"), quiet_pydicom(), sources.opened(path) as source:
        return volume.middle_slice(source, of)


def _describe(of: Volume, found: Survey) -> str:
    first = of.slices[0]
    words = [f"patient {found.patients.index(first.patient) + 1}"] if len(found.patients) > 1 else []
    # Longer numbers are sometimes record numbers.
    if first.series_number is not None and 0 <= first.series_number < 10_000:
        words.append(f"series {first.series_number}")
    words.append(("sagittal", "coronal", "axial")[np.abs(of.stack.axes[:, 2]).argmax()])
    return f"{', '.join(words).capitalize()}: {_measures(len(of.slices), of.spacing)}"


def _measures(slices: int, spacing: tuple[float, float, float]) -> str:
    return f"{slices} slices, {' × '.join(f'{length:.2f}' for length in spacing)} mm"
