"""One scan from volumes that were taken in one frame, such as a CBCT's upper and lower halves."""

from collections.abc import Sequence
from itertools import product

import numpy as np
from scipy import ndimage

from jawplan.errors import AnatomyError
from jawplan.geometry.transforms import affine, transform_points
from jawplan.geometry.volume import Volume
from jawplan.preparation.grey_values import AIR, SKIN_LEVEL, Calibration, resized

FINEST_MM = 0.25
LONGEST_MM = 600.0
FEWEST_SHARED = 1000
LEAST_CORRELATION = 0.8


def stitched(parts: Sequence[Volume]) -> Volume:
    """In HU, on the first part's lattice. Each later one must overlap what came before, and agree with it there."""
    first, *others = parts = [Calibration(part).applied(resized(part, FINEST_MM, np.inf)) for part in parts]
    corners = first.indices_of(np.concatenate([_corners(part) for part in parts]))
    low = np.floor(corners.min(axis=0) + 1e-3)
    shape = (np.ceil(corners.max(axis=0) - 1e-3) - low + 1).astype(int)
    if (shape * first.spacing).max() > LONGEST_MM:
        raise _apart()
    whole = Volume(np.zeros(shape, bool), first.mm_from_index @ affine(np.eye(3), low[::-1]))
    values = _on_lattice(first, whole)
    for part in others:
        more = _on_lattice(part, whole)
        # Outside its field of view a part shows air, so only where both show the patient can they be compared.
        shared = (values > SKIN_LEVEL) & (more > SKIN_LEVEL)
        if shared.sum() < FEWEST_SHARED or not np.corrcoef(values[shared], more[shared])[0, 1] > LEAST_CORRELATION:
            raise _apart()
        np.maximum(values, more, out=values, where=~shared)
    return whole.holding(values)


def _apart() -> AnatomyError:
    return AnatomyError("does not line up with the other volume", "give parts of one scan that overlap, or one alone")


def _corners(part: Volume) -> np.ndarray:
    return transform_points(part.mm_from_index, list(product(*((0, size - 1) for size in part.values.shape[::-1]))))


def _on_lattice(part: Volume, lattice: Volume) -> np.ndarray:
    reverse = np.eye(4)[[2, 1, 0, 3]]
    matrix = reverse @ np.linalg.inv(part.mm_from_index) @ lattice.mm_from_index @ reverse
    shape = lattice.values.shape
    return ndimage.affine_transform(part.values, matrix.round(6), 0, shape, np.int16, order=1, cval=AIR)
