"""Scans and label maps that come as one file: NIfTI, NRRD and MetaImage."""

from pathlib import Path

import numpy as np
import SimpleITK as sitk

from jawplan.files.refusals import Unusable, check_voxels
from jawplan.progress import Progress

READERS = {
    ".nii": "NiftiImageIO",
    ".nii.gz": "NiftiImageIO",
    ".nrrd": "NrrdImageIO",
    ".nhdr": "NrrdImageIO",
    ".mha": "MetaImageIO",
    ".mhd": "MetaImageIO",
}


def is_volume_file(path: Path) -> bool:
    return path.name.lower().endswith(tuple(READERS)) and not path.is_dir()


def read_volume_file(path: Path, progress: Progress) -> tuple[sitk.Image, list[str]]:
    reader = sitk.ImageFileReader()
    reader.SetImageIO(next(name for ending, name in READERS.items() if path.name.lower().endswith(ending)))
    reader.SetFileName(str(path))
    reader.ReadImageInformation()
    check_voxels(reader.GetSize())
    if reader.GetDimension() != 3 or reader.GetNumberOfComponents() != 1 or np.min(reader.GetSize()) < 2:
        raise Unusable("is not one grey volume", "export the CT or the label map alone")
    return reader.Execute(), []
