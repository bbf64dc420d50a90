"""Any scanner's grey values on one scale, at a voxel size that suits the work."""

import numpy as np
import SimpleITK as sitk
from scipy import ndimage

from jawplan.errors import AnatomyError
from jawplan.geometry.transforms import affine
from jawplan.geometry.volume import Volume

AIR, SOFT_TISSUE = -1000.0, 20.0
SKIN_LEVEL = -450.0
BONE_LEVEL = 300.0
MOST_LABELS = 128


def volume_of(image: sitk.Image) -> Volume:
    """A view of the image, which must outlive it."""
    axes = np.reshape(image.GetDirection(), (3, 3)) * image.GetSpacing()
    return Volume(sitk.GetArrayViewFromImage(image), affine(axes, image.GetOrigin()))


def _some_values(volume: Volume) -> np.ndarray:
    stride = max(1, round((volume.values.size / 500_000) ** (1 / 3)))
    values = volume.values[::stride, ::stride, ::stride].ravel()
    return values[np.isfinite(values)].astype(np.float32)


def is_label_map(volume: Volume) -> bool:
    distinct = np.unique(_some_values(volume))
    whole = len(distinct) > 0 and np.all(distinct == np.rint(distinct))
    # An 8-bit scan has few values too, but its neighbouring voxels differ.
    middle = volume.values[len(volume.values) // 2]
    steady = np.mean(middle[:, 1:] == middle[:, :-1]) > 0.8
    return bool(whole and len(distinct) <= MOST_LABELS and distinct[0] == 0 and steady)


def _two_peaks(values: np.ndarray) -> tuple[float, float]:
    """The typical dark and bright value. The search starts low, since bone is a third peak above both."""
    low, high = np.percentile(values, 0.5), np.percentile(values[values > values.min()], 99)
    border = max(low + 0.2 * (high - low), values.min())
    for _ in range(8):
        bright = (values > border) | (values == values.max())
        peaks = float(np.median(values[~bright])), float(np.median(values[bright]))
        border = sum(peaks) / 2
    # In a narrow field of view there is enough bone to pull the median off the soft tissue's peak.
    ordered = np.sort(values[bright])
    span = len(ordered) // 3
    start = np.argmin(ordered[span:] - ordered[: len(ordered) - span])
    return peaks[0], float(ordered[start + span // 2])


class Calibration:
    """Air and soft tissue found in the histogram and set to their Hounsfield values, since a CBCT's are arbitrary."""

    def __init__(self, volume: Volume) -> None:
        values = _some_values(volume)
        lowest = values.min(initial=np.inf)
        rest = values[values > lowest]
        if len(rest) < 100:
            raise AnatomyError("holds no image, only one grey value", "export the scan again")
        air, soft = _two_peaks(values)
        if rest.min() < rest.max():
            # Padding lies far below air. Air blanked to one value stands apart too, but leaves nothing as dark.
            dark, bright = _two_peaks(rest)
            is_air = np.mean(rest < (dark + bright) / 2) > 0.1 and dark - rest.min() < 0.3 * (bright - dark)
            if is_air and rest.min() - lowest > 0.25 * (bright - dark):
                air, soft = dark, bright
        self._gain = (SOFT_TISSUE - AIR) / (soft - air)
        self._offset = AIR - air * self._gain

    def applied(self, volume: Volume, brightest: float = 3000.0) -> Volume:
        values = np.nan_to_num(volume.values.astype(np.float32), copy=False, nan=-1e9)
        values = np.clip(values, *((np.array([AIR, brightest]) - self._offset) / self._gain).astype(np.float32))
        return volume.holding(values * np.float32(self._gain) + np.float32(self._offset))


def resized(volume: Volume, finest: float, coarsest: float) -> Volume:
    """Voxels averaged in blocks until they are `finest` mm or more, or interpolated down to `coarsest` mm or less."""
    values, matrix = volume.values, volume.mm_from_index
    for axis, spacing in enumerate(volume.spacing):
        scale, shift = np.ones(3), np.zeros(3)
        if (block := min(int(np.ceil(finest / spacing - 0.01)), values.shape[axis])) > 1:
            rows = np.moveaxis(values, axis, 0)
            count = len(rows) // block * block
            total = rows[0:count:block].astype(np.float32)
            for start in range(1, block):
                total += rows[start:count:block]
            values = np.moveaxis(total / block, 0, axis)
            scale[2 - axis], shift[2 - axis] = block, (block - 1) / 2
        elif (factor := int(np.ceil(spacing / coarsest - 0.01))) > 1:
            count = values.shape[axis]
            spline = ndimage.zoom(
                np.eye(count, dtype=np.float32), (((count - 1) * factor + 1) / count, 1), mode="nearest"
            )
            values = np.moveaxis(np.tensordot(spline, values.astype(np.float32), (1, axis)), 0, axis)
            scale[2 - axis] = 1 / factor
        matrix = matrix @ affine(np.diag(scale), shift)
    return Volume(np.ascontiguousarray(values), matrix)
