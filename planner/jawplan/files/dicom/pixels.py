"""Decodes a file's frames to their stored values, one at a time."""

import io
from collections.abc import Iterator
from typing import IO

import numpy as np
import pydicom
from pydicom import Dataset, FileMetaDataset, uid
from pydicom.encaps import encapsulate, generate_frames

from jawplan.files.dicom.decoder import Decoder
from jawplan.files.refusals import Unusable

PIXEL_DATA_TAGS = (b"\xe0\x7f\x10\x00", b"\x7f\xe0\x00\x10")
PIXEL_FORMAT = ("Rows", "Columns", "BitsAllocated", "BitsStored", "HighBit", "PixelRepresentation")
JPEG_FAMILY = {*uid.JPEGTransferSyntaxes, *uid.JPEGLSTransferSyntaxes, *uid.JPEG2000TransferSyntaxes}


def stored_frames(file: IO[bytes], wanted: list[int], decoder: Decoder) -> Iterator[np.ndarray]:
    """(rows, columns) for each of the `wanted` frame numbers, which ascend."""
    header = pydicom.dcmread(file, stop_before_pixels=True, force=True)
    syntax = header.file_meta.get("TransferSyntaxUID")
    if syntax == uid.DeflatedExplicitVRLittleEndian:
        file.seek(0)
        whole = pydicom.dcmread(file).pixel_array
        yield from whole.reshape(-1, header.Rows, header.Columns)[wanted]
    elif syntax in JPEG_FAMILY or syntax == uid.RLELossless:
        yield from _compressed_frames(file, header, wanted, decoder)
    elif syntax is None or syntax in uid.UncompressedTransferSyntaxes:
        yield from _native_frames(file, header, wanted)
    else:
        raise Unusable("uses a compression that can't be read", "export it as uncompressed DICOM")
    # A zip checks a member's checksum only when its end is read.
    if wanted[-1] + 1 == int(header.get("NumberOfFrames") or 1):
        file.read()


def _enter_pixel_data(file: IO[bytes]) -> None:
    """Steps over the element's tag and length, and its type if that is written."""
    start = file.read(8)
    if start[:4] not in PIXEL_DATA_TAGS:
        raise ValueError("no pixel data")
    if start[4:6] in (b"OB", b"OW", b"UN"):
        file.read(4)


def _native_frames(file: IO[bytes], header: Dataset, wanted: list[int]) -> Iterator[np.ndarray]:
    _enter_pixel_data(file)
    order = "<" if header.original_encoding[1] else ">"
    dtype = np.dtype(f"{order}{'i' if header.PixelRepresentation else 'u'}{header.BitsAllocated // 8}")
    start, length = file.tell(), header.Rows * header.Columns * dtype.itemsize
    for frame in wanted:
        file.seek(start + frame * length)
        yield _stored_bits(np.frombuffer(file.read(length), dtype).reshape(header.Rows, header.Columns), header)


def _stored_bits(values: np.ndarray, header: Dataset) -> np.ndarray:
    """The bits above BitsStored may hold anything. Shifting them out and back also extends the sign."""
    spare = 8 * values.itemsize - header.BitsStored
    return (values << spare) >> spare if spare > 0 else values


def _compressed_frames(file: IO[bytes], header: Dataset, wanted: list[int], decoder: Decoder) -> Iterator[np.ndarray]:
    _enter_pixel_data(file)
    frames = enumerate(generate_frames(file, number_of_frames=int(header.get("NumberOfFrames") or 1)))
    for frame in wanted:
        encoded = next(data for number, data in frames if number == frame)
        yield _stored_bits(decoder.decode(_alone(encoded, header)).reshape(header.Rows, header.Columns), header)


def _alone(encoded: bytes, header: Dataset) -> bytes:
    """The frame as a file of its own, with no identifiers and nothing for SimpleITK to rescale or invert."""
    bare = Dataset()
    bare.file_meta = FileMetaDataset()
    bare.file_meta.TransferSyntaxUID = header.file_meta.TransferSyntaxUID
    bare.SOPClassUID, bare.SOPInstanceUID = uid.SecondaryCaptureImageStorage, "1.2"
    bare.SamplesPerPixel, bare.PhotometricInterpretation = 1, "MONOCHROME2"
    for keyword in PIXEL_FORMAT:
        setattr(bare, keyword, header[keyword].value)
    bare.add_new("PixelData", "OB", encapsulate([encoded]))
    bare.save_as(file := io.BytesIO(), enforce_file_format=True)
    return file.getvalue()
