"""Settling which way the frames of a multi-frame file run, where its header leaves that open."""

from collections.abc import Callable

import numpy as np
import SimpleITK as sitk

from jawplan.files.dicom.headers import ORIGINAL_SERIES, FrameOrder
from jawplan.files.refusals import Unusable

HeadAxes = Callable[[sitk.Image], np.ndarray | None]
"""From an image to the (3, 3) whose columns are its head's left, back and up; None if it shows no head."""
CLEAR_COSINE = 0.5


def in_true_order(image: sitk.Image, order: FrameOrder, head_axes: HeadAxes | None) -> list[str]:
    """Reverses the image's third axis in place if the head lies the wrong way along it, and returns notes.

    In LPS a head's crown is up and its face in front however the patient lay. Its two sides look alike.
    """
    if order is FrameOrder.CERTAIN:
        return []
    direction = np.reshape(image.GetDirection(), (3, 3))
    axis = np.abs(direction[:, 2]).argmax()
    axes = head_axes(image) if head_axes and axis > 0 else None
    if axes is None and axis > 0 and order is FrameOrder.IMPLIED:
        return ["The file only implies the order of its slices, and no anatomy confirmed it: check left and right."]
    if axes is None or abs(axes[axis, axis]) < CLEAR_COSINE:
        raise Unusable("does not record the order of its slices, so left and right can't be told", ORIGINAL_SERIES)
    if axes[axis, axis] < 0:
        image.SetDirection((direction * (1, 1, -1)).ravel().tolist())
    sign = "the head's crown is up" if axis == 2 else "the face is in front"
    return [f"The file does not record the order of its slices. The anatomy decided it: {sign}."]
