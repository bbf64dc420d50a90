"""Reads a volume's pixels into an image of rescaled values."""

from collections import defaultdict
from collections.abc import Iterator
from pathlib import PurePath

import numpy as np
import SimpleITK as sitk

from jawplan.files.dicom.decoder import Decoder
from jawplan.files.dicom.headers import Slice
from jawplan.files.dicom.pixels import stored_frames
from jawplan.files.dicom.series import Survey, Volume
from jawplan.files.dicom.sources import Source
from jawplan.files.refusals import Unusable
from jawplan.files.voxel_grid import UNMEASURED, placed, stacked
from jawplan.progress import Progress, portion


def read_volume(source: Source, found: Survey, volume: Volume, progress: Progress) -> sitk.Image:
    for name, series in found.damaged.items():
        # A file too damaged to name its series is taken to be the one missing from a gap.
        if series == volume.slices[0].series or (series is None and not volume.stack.is_even):
            raise _damaged_slice(source, name)
    volume.stack.check()
    invert = _is_inverted(source, volume)
    stored = _stored_slices(source, volume.slices)
    rescaled = ((index, _rescaled(values, volume.slices[index], invert)) for index, values in stored)
    image = stacked(rescaled, [*volume.stack.size, len(volume.slices)], portion(progress, 0.0, 0.8))
    return placed(image, volume.stack, portion(progress, 0.8, 1.0))


def middle_slice(source: Source, volume: Volume) -> np.ndarray:
    return _rescaled(
        _stored_middle(source, volume), volume.slices[len(volume.slices) // 2], _is_inverted(source, volume)
    )


def notes(found: Survey, volume: Volume) -> list[str]:
    said = volume.stack.notes
    if volume.doubled:
        said.append(f"{_counted(volume.doubled, 'doubled slice')} left out.")
    if others := len(found.volumes) - 1:
        said.append(f"{others} other series {'was' if others == 1 else 'were'} set aside.")
    if found.set_aside:
        said.append(f"{_counted(found.set_aside, 'scout or other image')} set aside.")
    if found.damaged:
        said.append(f"{_counted(len(found.damaged), 'damaged file')} left out.")
    return said


def _counted(count: int, thing: str) -> str:
    return f"1 {thing} was" if count == 1 else f"{count} {thing}s were"


def _damaged_slice(source: Source, name: str) -> Unusable:
    if name == source.chosen:
        return Unusable("is a damaged DICOM file")
    return Unusable(f"has a damaged slice, {PurePath(name).name}", "copy or export the scan again")


def _stored_slices(source: Source, slices: list[Slice]) -> Iterator[tuple[int, np.ndarray]]:
    """Each slice's index and stored values, in the order of the files, since a zip can't be read backwards."""
    by_file: dict[str, dict[int, int]] = defaultdict(dict)
    for index, each in enumerate(slices):
        by_file[each.file][each.frame] = index
    with Decoder() as decoder:
        for name, indices in by_file.items():
            frames = sorted(indices)
            try:
                with source.files[name]() as file:
                    for frame, stored in zip(frames, stored_frames(file, frames, decoder), strict=True):
                        yield indices[frame], stored
            except Unusable, MemoryError:
                raise
            except Exception:
                raise _damaged_slice(source, name) from None


def _stored_middle(source: Source, volume: Volume) -> np.ndarray:
    [(_, stored)] = _stored_slices(source, [volume.slices[len(volume.slices) // 2]])
    return stored


def _is_padding(stored: np.ndarray, of: Slice) -> np.ndarray:
    return (stored >= of.padding[0]) & (stored <= of.padding[1]) if of.padding else np.zeros(stored.shape, bool)


def _is_inverted(source: Source, volume: Volume) -> bool:
    """MONOCHROME1 only says how to display the values. They are inverted if the air round the head is the denser."""
    middle = volume.slices[len(volume.slices) // 2]
    if middle.inversion is None:
        return False
    stored = _stored_middle(source, volume)
    measured = ~_is_padding(stored, middle)
    rim = measured & ~(np.roll(measured, 1, axis=1) & np.roll(measured, -1, axis=1))
    rim[:, [0, -1]] = measured[:, [0, -1]]
    return not rim.any() or bool(middle.slope * (np.median(stored[rim]) - stored[measured].mean()) >= 0)


def _rescaled(stored: np.ndarray, of: Slice, invert: bool) -> np.ndarray:
    values = stored.astype(np.float32)
    if invert and of.inversion is not None:
        values = of.inversion - values
    values *= of.slope
    values += of.intercept
    if of.padding:
        values[_is_padding(stored, of)] = UNMEASURED
    return values
