"""Puts slices on a rectangular grid, each where it was measured, even if they are tilted or unevenly spaced."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
import SimpleITK as sitk

from jawplan.files.refusals import Unusable, check_voxels
from jawplan.progress import Progress

UNMEASURED = -3024
"""The value of voxels that the scanner did not measure."""
POSITION_TOLERANCE = 0.1
"""How far from its place on the grid a slice may be and still count as there, in voxels."""
ROUNDING_MM = 0.06
"""Some scanners write positions to a tenth of a millimetre."""
PIXEL_RANGE_MM = (0.01, 20.0)
LONGEST_GAP = 30.0
"""In millimetres. Nothing can be said of the anatomy across more."""


@dataclass(frozen=True, eq=False)
class Stack:
    """Where parallel slices lie, in LPS millimetres."""

    axes: np.ndarray
    """Orthonormal columns: along a row, down a column, and from each slice towards the next."""
    pixel: tuple[float, float]
    """Spacing along the first two axes."""
    size: tuple[int, int]
    """Pixels along the first two axes."""
    positions: np.ndarray
    """(n, 3): each slice's first pixel, in order along the third axis."""

    @property
    def depths(self) -> np.ndarray:
        return (self.positions - self.positions[0]) @ self.axes[:, 2]

    @property
    def shifts(self) -> np.ndarray:
        """(n, 2): how far each slice is displaced in its own plane from the first, in pixels."""
        return (self.positions - self.positions[0]) @ self.axes[:, :2] / self.pixel

    @property
    def is_sheared(self) -> bool:
        return bool(np.abs(self.shifts).max() > POSITION_TOLERANCE)

    @property
    def is_even(self) -> bool:
        even = np.linspace(0, self.depths[-1], len(self.depths))
        tolerance = np.clip(ROUNDING_MM, POSITION_TOLERANCE * even[1], 3 * POSITION_TOLERANCE * even[1])
        return bool(np.abs(self.depths - even).max() <= tolerance)

    @property
    def grid_depths(self) -> np.ndarray:
        """Evenly spaced, and as fine as the thinner slices of a scan that has thin and thick ones."""
        gaps, length = np.diff(self.depths), self.depths[-1]
        steps = len(gaps) if self.is_even else round(length / np.quantile(gaps, 0.25, method="lower"))
        return np.linspace(0, length, min(steps, 8 * len(gaps)) + 1)

    @property
    def grid_size(self) -> tuple[int, int, int]:
        columns, rows = np.add(self.size, np.ceil(np.ptp(self.shifts, axis=0)) * self.is_sheared)
        return int(columns), int(rows), len(self.grid_depths)

    def check(self) -> None:
        """Refuses, before any pixel is read, what can't be put on a grid."""
        check_voxels([*self.size, len(self.positions)])
        for length in self.pixel:
            if not PIXEL_RANGE_MM[0] <= length <= PIXEL_RANGE_MM[1]:
                raise Unusable(f"records a voxel size of {length:g} mm, which no head scan has")
        if (gap := np.diff(self.depths).max()) > LONGEST_GAP:
            raise Unusable(f"has no slices over a stretch of {gap:.0f} mm", "export the whole series again")
        check_voxels(self.grid_size)

    @property
    def notes(self) -> list[str]:
        notes, gaps = [], np.diff(self.depths)
        if self.is_sheared:
            tilt = np.degrees(np.arctan2(np.linalg.norm(self.shifts[-1] * self.pixel), self.depths[-1]))
            notes.append(
                f"The gantry tilt of {tilt:.1f}° was corrected."
                if tilt >= 0.05
                else "Slices that were shifted sideways were put back in line."
            )
        if not self.is_even:
            height = self.depths[gaps.argmax()]
            notes.append(
                f"Slices are missing or unevenly spaced: the widest gap is {gaps.max():.1f} mm, {height:.0f} mm from "
                f"the first slice. The scan was resampled every {self.grid_depths[1]:.2f} mm, and anatomy in the gaps "
                "is interpolated."
            )
        return notes


def stacked(slices: Iterable[tuple[int, np.ndarray]], size: Sequence[int], progress: Progress) -> sitk.Image:
    """An image filled in place from numbered (rows, columns) slices, so that a large scan is never held twice."""
    image, dtype = None, np.dtype(np.uint8)
    for done, (index, values) in enumerate(slices):
        progress(done / size[2], "Reading the slices")
        values = _narrowed(values)
        needed = np.promote_types(dtype, values.dtype)
        if image is None:
            image = _blank(size, needed)
        elif needed != dtype:
            image = sitk.Cast(image, sitk.sitkFloat32)
        dtype = needed
        _set_slice(image, index, values.astype(dtype, copy=False))
    assert image is not None
    return image


def placed(slices: sitk.Image, stack: Stack, progress: Progress, are_labels: bool = False) -> sitk.Image:
    """`slices`, whose own geometry is ignored, in the geometry of `stack`. Labels are moved but never blended."""
    corner = stack.shifts.min(axis=0) * stack.is_sheared
    image = slices if stack.is_even and not stack.is_sheared else _resampled(slices, stack, progress, are_labels)
    image.SetDirection(stack.axes.ravel().tolist())
    image.SetSpacing([*map(float, stack.pixel), float(stack.grid_depths[1])])
    image.SetOrigin((stack.positions[0] + stack.axes[:, :2] @ (corner * stack.pixel)).tolist())
    return image


def _set_slice(image: sitk.Image, index: int, values: np.ndarray) -> None:
    image[:, :, index : index + 1] = sitk.GetImageFromArray(values[None])


def _blank(size: Sequence[int], dtype: np.dtype) -> sitk.Image:
    return sitk.Image(list(size), sitk.GetImageFromArray(np.zeros((1, 1), dtype)).GetPixelID())


def _narrowed(values: np.ndarray) -> np.ndarray:
    """Bytes stay bytes; other values become 16-bit integers if that loses nothing, and 32-bit floats if it would."""
    if values.dtype in (np.uint8, np.int16):
        return values
    with np.errstate(invalid="ignore"):
        whole = values.astype(np.int16)
    return whole if np.array_equal(whole, values) else values.astype(np.float32, copy=False)


def _resampled(slices: sitk.Image, stack: Stack, progress: Progress, are_labels: bool) -> sitk.Image:
    source = sitk.GetArrayViewFromImage(slices)
    dtype = source.dtype if are_labels or source.dtype == np.int16 else np.dtype(np.float32)
    columns, rows, count = stack.grid_size
    image = _blank(stack.grid_size, dtype)
    shifts = (stack.shifts - stack.shifts.min(axis=0)) * stack.is_sheared
    between = np.arange(count) if stack.is_even else np.interp(stack.grid_depths, stack.depths, np.arange(len(source)))
    for index, place in enumerate(between.tolist()):
        progress(index / count, "Resampling the slices")
        total, weight = np.zeros((2, rows + 1, columns + 1), np.float32)
        for number, share in _neighbours(place, are_labels):
            measured = (source[number] != UNMEASURED).astype(np.float32)
            values = source[number] * measured
            for column, column_share in _neighbours(shifts[number, 0], are_labels):
                for row, row_share in _neighbours(shifts[number, 1], are_labels):
                    window = np.s_[row : row + stack.size[1], column : column + stack.size[0]]
                    total[window] += share * column_share * row_share * values
                    weight[window] += share * column_share * row_share * measured
        # Dividing by the measured share keeps padding from darkening its neighbours.
        plane = np.where(weight >= 0.5, total / np.maximum(weight, 0.5), 0 if are_labels else UNMEASURED)[:-1, :-1]
        _set_slice(image, index, (plane if dtype.kind == "f" else np.rint(plane)).astype(dtype))
    return image


def _neighbours(place: float, nearest: bool) -> list[tuple[int, float]]:
    """The whole numbers on either side, with their shares in a linear interpolation."""
    if nearest or abs(place - round(place)) < 1e-3:
        return [(round(place), 1.0)]
    return [(int(place), float(1 - place % 1)), (int(place) + 1, float(place % 1))]
