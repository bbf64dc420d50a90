"""Scans and label maps that come as one file: NIfTI, NRRD and MetaImage."""

import math
from pathlib import Path

import numpy as np
import SimpleITK as sitk

from jawplan.files.refusals import Unusable, check_voxels
from jawplan.files.volumes import metaimage, nifti, nrrd
from jawplan.files.volumes.layout import FROM_DICOM, Layout, no_spacing, not_one_volume
from jawplan.files.voxel_grid import UNMEASURED, Stack, placed, stacked
from jawplan.geometry.transforms import unit
from jawplan.progress import Progress, portion

FORMATS = {".nii": nifti, ".nii.gz": nifti, ".nrrd": nrrd, ".nhdr": nrrd, ".mha": metaimage, ".mhd": metaimage}
RIGHT_ANGLE_COSINE = 1e-3
MOST_LABELS = 128


def is_volume_file(path: Path) -> bool:
    return path.name.lower().endswith(tuple(FORMATS)) and not path.is_dir()


def read_volume_file(path: Path, progress: Progress) -> tuple[sitk.Image, list[str]]:
    """The image, and notes on what was corrected."""
    layout = next(kind for ending, kind in FORMATS.items() if path.name.lower().endswith(ending)).read_layout(path)
    if len(layout.size) < 3 or min(layout.size[:3]) < 2 or math.prod(layout.size[3:]) != 1:
        raise not_one_volume()
    check_voxels(layout.size)
    order, stack = _stack(layout)
    stack.check()
    image = stacked(enumerate(map(_values, layout.slices())), layout.size[:3], portion(progress, 0.0, 0.8))
    if order != [0, 1, 2]:
        image = sitk.PermuteAxes(image, order)
    return placed(image, stack, portion(progress, 0.8, 1.0), stack.is_sheared and _are_labels(image)), stack.notes


def _stack(layout: Layout) -> tuple[list[int], Stack]:
    """The file's axes, ordered so that the first two are at right angles, and the slices that those two span."""
    steps, origin = np.asarray_chkfinite(layout.lps_from_index.T[:3]), np.asarray_chkfinite(layout.lps_from_index.T[3])
    lengths, directions = np.linalg.norm(steps, axis=1), unit(steps)
    if not lengths.all():
        raise no_spacing()
    for order in ([0, 1, 2], [1, 2, 0], [2, 0, 1]):
        along, down, across = directions[order]
        normal = unit(np.cross(along, down))
        if abs(along @ down) < RIGHT_ANGLE_COSINE and abs(normal @ across) > 0.5:
            axes = np.stack([along, np.cross(normal, along), normal * np.sign(normal @ across)], axis=1)
            first, second, third = order
            positions = origin + np.outer(np.arange(layout.size[third]), steps[third])
            size = (layout.size[first], layout.size[second])
            return order, Stack(axes, (lengths[first], lengths[second]), size, positions)
    raise Unusable("has axes that are skewed in a way that no scanner makes", FROM_DICOM)


def _values(stored: np.ndarray) -> np.ndarray:
    if stored.dtype.kind != "f":
        return stored.astype(stored.dtype.newbyteorder("="), copy=False)
    return np.nan_to_num(stored.astype(np.float32), copy=False, nan=UNMEASURED, posinf=UNMEASURED, neginf=UNMEASURED)


def _are_labels(image: sitk.Image) -> bool:
    present = np.unique(sitk.GetArrayViewFromImage(image)[::3, ::3, ::3])
    return bool(len(present) <= MOST_LABELS and present[0] == 0 and (present % 1 == 0).all())
