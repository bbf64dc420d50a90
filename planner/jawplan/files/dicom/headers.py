"""What each slice's header says of its place and its values. No identifier leaves this module except as a hash."""

import hashlib
import logging
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from enum import Enum
from typing import IO, Any

import numpy as np
import pydicom
from pydicom import Dataset
from pydicom.dataelem import RawDataElement

from jawplan.files.dicom.sources import looks_like_dicom
from jawplan.files.refusals import Unusable, check_voxels

OTHER_MODALITIES = {"MR": "an MRI", "PT": "a PET scan", "NM": "a nuclear medicine scan", "US": "an ultrasound scan"}
NOT_ANATOMY = {"SEG", "RTDOSE", "SR", "PR", "KO", "DOC"}
FUNCTIONAL_GROUPS = {
    "ImagePositionPatient": "PlanePositionSequence",
    "ImageOrientationPatient": "PlaneOrientationSequence",
    "PixelSpacing": "PixelMeasuresSequence",
    "SpacingBetweenSlices": "PixelMeasuresSequence",
    "SliceThickness": "PixelMeasuresSequence",
    "RescaleSlope": "PixelValueTransformationSequence",
    "RescaleIntercept": "PixelValueTransformationSequence",
}
"""Where an enhanced multi-frame file keeps what a classic file has at its top level."""
ORIENTATION_TOLERANCE = 0.02
SAME_LOCATION_MM = 0.1
ORIGINAL_SERIES = "export the original CT or CBCT series as DICOM"


class FrameOrder(Enum):
    """How surely a file says which way its frames run. The wrong way mirrors the patient."""

    CERTAIN = "certain"
    IMPLIED = "implied"
    """By a sign that not every scanner means."""
    UNKNOWN = "unknown"


@dataclass(frozen=True, eq=False)
class Slice:
    file: str
    frame: int
    patient: str
    series: str
    series_number: int | None
    is_original: bool
    acquired: tuple[int, int]
    """Acquisition and instance number: which of two slices in one place came first."""
    size: tuple[int, int]
    """Columns, rows."""
    pixel: tuple[float, float]
    """Millimetres between columns, between rows."""
    orientation: np.ndarray
    """(2, 3): the direction along a row, and down a column."""
    position: np.ndarray
    order: FrameOrder
    slope: float
    intercept: float
    padding: tuple[int, int] | None
    """The least and greatest stored values that mean "not measured"."""
    inversion: int | None
    """For MONOCHROME1, the number from which a stored value is taken to invert it."""


class DamagedFile(Exception):
    def __init__(self, series: str | None) -> None:
        self.series = series


@contextmanager
def quiet_pydicom() -> Iterator[None]:
    """Its warnings and log lines quote header values."""
    logger = logging.getLogger("pydicom")
    level = logger.level
    logger.setLevel(logging.CRITICAL)
    try:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", module="pydicom")
            yield
    finally:
        logger.setLevel(level)


def read_slices(name: str, file: IO[bytes]) -> list[Slice]:
    """Empty for stray files and reports. Raises `Unusable` for images that can't be part of a CT, or `DamagedFile`."""
    start = file.read(132)
    if not looks_like_dicom(start):
        return []
    file.seek(0)
    series = None
    try:
        header = pydicom.dcmread(file, stop_before_pixels=True, force=True)
        series = _hashed(header, "SeriesInstanceUID") if "SeriesInstanceUID" in header else None
        kind = header.file_meta.get("MediaStorageSOPClassUID") or header.get("SOPClassUID")
        if "Rows" not in header and (start[128:] != b"DICM" or (kind and "Image Storage" not in kind.name)):
            return []
        return _slices(name, header, series or "")
    except Unusable:
        raise
    except Exception:
        if start[128:] != b"DICM" and series is None:
            return []
        raise DamagedFile(series) from None


def _slices(name: str, header: Dataset, series: str) -> list[Slice]:
    size, count = (int(header.Columns), int(header.Rows)), int(header.get("NumberOfFrames") or 1)
    image_type, modality = header.get("ImageType") or (), header.get("Modality")
    # A file cut off within its header lacks the last of the attributes that every image has.
    is_signed, bits = header.PixelRepresentation == 1, int(header.BitsStored)
    if modality in OTHER_MODALITIES:
        raise Unusable(f"is {OTHER_MODALITIES[modality]}, which does not show bone", "open a CT or CBCT")
    is_grey = header.PhotometricInterpretation in ("MONOCHROME1", "MONOCHROME2")
    if modality in NOT_ANATOMY or "LOCALIZER" in image_type or not is_grey:
        raise Unusable("holds only scouts, screenshots or reports", ORIGINAL_SERIES)
    check_voxels([*size, count])
    _mend_decimal_commas(header)
    patient = _hashed(header, "PatientID", "PatientName", "PatientBirthDate")
    shared = (header.get("SharedFunctionalGroupsSequence") or [Dataset()])[0]
    per_frame = header.get("PerFrameFunctionalGroupsSequence")
    slices = []
    for frame in range(count):
        groups = (per_frame[frame] if per_frame else Dataset(), shared)
        orientation, position, pixel = _geometry(header, groups)
        is_placed = _lookup(header, groups, "ImagePositionPatient")
        order = FrameOrder.CERTAIN if is_placed else FrameOrder.IMPLIED
        if count > 1 and "PlanePositionSequence" not in groups[0]:
            normal = np.cross(*orientation)
            offset, order = _frame_offset(header, groups, frame, position, normal)
            position = position + offset * normal
        slope, intercept = (_lookup(header, groups, keyword) for keyword in ("RescaleSlope", "RescaleIntercept"))
        slices.append(
            Slice(
                file=name,
                frame=frame,
                patient=patient,
                series=series,
                series_number=_whole_number(header, "SeriesNumber"),
                is_original="DERIVED" not in image_type,
                acquired=(
                    _whole_number(header, "AcquisitionNumber") or 0,
                    _whole_number(header, "InstanceNumber") or 0,
                ),
                size=size,
                pixel=pixel,
                orientation=orientation,
                position=position,
                order=order,
                slope=float(_finite(slope or 1)),
                intercept=float(_finite(intercept or 0)),
                padding=_padding(header, is_signed),
                inversion=(-1 if is_signed else 2**bits - 1) if header.PhotometricInterpretation[-1] == "1" else None,
            )
        )
    return slices


def _mend_decimal_commas(header: Dataset) -> None:
    """Some programs write numbers as their country does. DICOM parts values with a backslash, so no doubt arises."""
    for keyword in (*FUNCTIONAL_GROUPS, "SliceLocation"):
        raw = header.get_item(keyword)
        if isinstance(raw, RawDataElement) and raw.value and b"," in raw.value:
            header[keyword] = raw._replace(value=raw.value.replace(b",", b"."))


def _geometry(header: Dataset, groups: tuple[Dataset, Dataset]) -> tuple[np.ndarray, np.ndarray, tuple[float, float]]:
    """Nothing here has a default: a guess could mirror or stretch the patient."""
    orientation, position, spacing = (
        _lookup(header, groups, keyword)
        for keyword in ("ImageOrientationPatient", "ImagePositionPatient", "PixelSpacing")
    )
    is_one_slice = int(header.get("NumberOfFrames") or 1) == 1
    if orientation and not position and is_one_slice and header.get("SliceLocation") is not None:
        normal = np.cross(*_finite(orientation).reshape(2, 3))
        position = list(float(header.SliceLocation) * normal * np.sign(normal[np.abs(normal).argmax()]))
    if not orientation or not position:
        raise Unusable("does not record where its slices lie, so left and right can't be told", ORIGINAL_SERIES)
    if not spacing or _finite(spacing).min() <= 0:
        raise Unusable("does not record its pixel spacing, so its scale is unknown", ORIGINAL_SERIES)
    orientation, position = _finite(orientation).reshape(2, 3), _finite(position).reshape(3)
    if np.abs(orientation @ orientation.T - np.eye(2)).max() > ORIENTATION_TOLERANCE:
        raise Unusable("records an impossible slice orientation", ORIGINAL_SERIES)
    between_rows, between_columns = _finite(spacing).tolist()
    return orientation, position, (between_columns, between_rows)


def _frame_offset(
    header: Dataset, groups: tuple[Dataset, Dataset], frame: int, first: np.ndarray, normal: np.ndarray
) -> tuple[float, FrameOrder]:
    """Millimetres along the normal, for a multi-frame file that gives only its `first` frame's position."""
    if offsets := header.get("GridFrameOffsetVector"):
        return float(_finite(offsets[frame] - offsets[0])), FrameOrder.CERTAIN
    if locations := header.get("SliceLocationVector"):
        sign, order = _sense_of_locations(float(locations[0]), first, normal)
        return sign * float(_finite(locations[frame] - locations[0])), order
    if step := _lookup(header, groups, "SpacingBetweenSlices"):
        return frame * float(_finite(step)), FrameOrder.IMPLIED
    if step := _lookup(header, groups, "SliceThickness"):
        return frame * float(_finite(step)), FrameOrder.UNKNOWN
    raise Unusable("does not record the spacing of its slices, so its scale is unknown", ORIGINAL_SERIES)


def _sense_of_locations(location: float, position: np.ndarray, normal: np.ndarray) -> tuple[float, FrameOrder]:
    """1 if locations grow along the normal, else -1. DICOM leaves it open, but the first frame has both numbers."""
    axis = np.abs(normal).argmax()
    sign = float(np.sign(normal[axis]))
    coordinates = np.array([position[axis], sign * position @ normal])
    agrees = np.abs(coordinates - location).min() < SAME_LOCATION_MM
    opposes = np.abs(coordinates + location).min() < SAME_LOCATION_MM
    if agrees == opposes:
        return sign, FrameOrder.IMPLIED
    return sign if agrees else -sign, FrameOrder.CERTAIN


def _lookup(header: Dataset, groups: tuple[Dataset, Dataset], keyword: str) -> Any:
    for group in groups:
        for item in group.get(FUNCTIONAL_GROUPS[keyword]) or ():
            if item.get(keyword) is not None:
                return item.get(keyword)
    return header.get(keyword)


def _finite(value: Any) -> np.ndarray:
    return np.asarray_chkfinite(value, dtype=float)


def _whole_number(header: Dataset, keyword: str) -> int | None:
    try:
        return int(header.get(keyword, ""))
    except TypeError, ValueError:
        return None


def _padding(header: Dataset, is_signed: bool) -> tuple[int, int] | None:
    ends = []
    for keyword in ("PixelPaddingValue", "PixelPaddingRangeLimit"):
        if (value := header.get(keyword)) is not None:
            # Scanners write these 16 bits as signed or unsigned, whatever the pixels are.
            value = (int.from_bytes(value, "little") if isinstance(value, bytes) else value) % 2**16
            ends.append(value - 2**16 if is_signed and value >= 2**15 else value)
    return (min(ends), max(ends)) if ends else None


def _hashed(header: Dataset, *keywords: str) -> str:
    return hashlib.sha256(repr([str(header.get(keyword) or "") for keyword in keywords]).encode()).hexdigest()
