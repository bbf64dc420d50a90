"""A ball with a dense marker on the patient's left, scanned in any geometry and written as DICOM."""

import copy
from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np
import pydicom
import SimpleITK as sitk
from pydicom import Dataset, FileMetaDataset, uid

CENTRE = np.array([12.0, -30.0, 105.0])
RADIUS = 20.0
MARKER = CENTRE + [11.0, -4.0, 6.0]
IDENTIFIERS = {"PatientName": "Quillfeather^Ada", "PatientID": "ZX81447", "PatientBirthDate": "19710203"}


def hounsfield(points):
    ball = np.clip((RADIUS - np.linalg.norm(points - CENTRE, axis=-1)) / 4 + 0.5, 0, 1)
    marker = np.clip((5 - np.linalg.norm(points - MARKER, axis=-1)) / 3 + 0.5, 0, 1)
    return np.rint(-1000 + 1000 * ball + 1500 * marker).astype(np.int16)


@dataclass
class Acquisition:
    along: tuple = (1.0, 0.0, 0.0)
    down: tuple = (0.0, 1.0, 0.0)
    travel: tuple = (0.0, 0.0, 1.0)
    stops: np.ndarray = field(default_factory=lambda: np.arange(-27.0, 28, 3))
    pixel: tuple = (1.5, 2.0)
    size: tuple = (44, 36)
    centre: np.ndarray = field(default_factory=CENTRE.copy)
    subject: Callable = hounsfield

    @property
    def steps(self):
        return np.array([self.along, self.down]) * np.array(self.pixel)[:, None]

    @property
    def positions(self):
        return self.centre - np.divide(self.size, 2) @ self.steps + np.outer(self.stops, self.travel)

    @property
    def values(self):
        rows, columns = np.indices(self.size[::-1])
        return self.subject(self.positions[:, None, None] + np.stack([columns, rows], axis=-1) @ self.steps)

    def image(self):
        image = sitk.GetImageFromArray(self.values)
        image.SetOrigin(self.positions[0].tolist())
        image.SetSpacing([*self.pixel, float(self.stops[1] - self.stops[0])])
        image.SetDirection(np.array([self.along, self.down, self.travel], float).T.ravel().tolist())
        return image

    def slices(self, series=1, stored=lambda values: values, **attributes):
        datasets = []
        for number, (position, values) in enumerate(zip(self.positions, self.values, strict=True)):
            dataset = Dataset()
            dataset.file_meta = FileMetaDataset()
            dataset.file_meta.TransferSyntaxUID = uid.ExplicitVRLittleEndian
            dataset.SOPClassUID, dataset.SOPInstanceUID = uid.CTImageStorage, f"1.2.{series}.{number}"
            dataset.Modality, dataset.SeriesInstanceUID, dataset.SeriesNumber = "CT", f"1.2.{series}", series
            dataset.InstanceNumber, dataset.SeriesDescription = number, "Head of Mrs Quillfeather"
            dataset.ImagePositionPatient = position.round(5).tolist()
            dataset.ImageOrientationPatient = np.round([*self.along, *self.down], 6).tolist()
            dataset.PixelSpacing = list(self.pixel[::-1])
            pixels = stored(values)
            dataset.set_pixel_data(pixels, "MONOCHROME2", 8 * pixels.itemsize, generate_instance_uid=False)
            dataset.update(IDENTIFIERS | attributes)
            datasets.append(dataset)
        return datasets


def tilted(degrees, **others):
    return Acquisition(down=(0.0, np.cos(np.radians(degrees)), -np.sin(np.radians(degrees))), **others)


def save(datasets, folder, prefix="IM"):
    """Under names that say nothing of the order, with no extension."""
    folder.mkdir(parents=True, exist_ok=True)
    for dataset, number in zip(datasets, np.random.default_rng(1).permutation(len(datasets)), strict=True):
        dataset.save_as(folder / f"{prefix}{number}", enforce_file_format=True)
    return folder


def assert_is_phantom(image):
    """Round, of the right size, in the right place, and with the marker on its own side."""
    direction = np.reshape(image.GetDirection(), (3, 3))
    np.testing.assert_allclose(direction @ direction.T, np.eye(3), atol=1e-9)
    assert np.linalg.det(direction) > 0
    values = sitk.GetArrayFromImage(image).astype(float)
    indices = np.moveaxis(np.indices(values.shape), 0, -1)[..., ::-1].reshape(-1, 3)
    points = (indices * image.GetSpacing()) @ direction.T + image.GetOrigin()
    ball, marker = np.clip(values.ravel() + 1000, 0, 1000), np.clip(values.ravel(), 0, None)
    np.testing.assert_allclose(np.average(points, axis=0, weights=ball), CENTRE, atol=0.3)
    np.testing.assert_allclose(np.sqrt(5 * np.linalg.eigvalsh(np.cov(points.T, aweights=ball))), RADIUS, atol=0.7)
    np.testing.assert_allclose(np.average(points, axis=0, weights=marker), MARKER, atol=0.6)


def item(**attributes):
    dataset = Dataset()
    dataset.update(attributes)
    return [dataset]


def multi_frame(acquisition, order):
    slices = acquisition.slices()
    dataset = copy.deepcopy(slices[0])
    dataset.set_pixel_data((acquisition.values[order] + 1024).astype(np.uint16), "MONOCHROME2", 16)
    dataset.SOPClassUID = uid.EnhancedCTImageStorage
    dataset.SharedFunctionalGroupsSequence = item(
        PixelMeasuresSequence=item(PixelSpacing=dataset.PixelSpacing),
        PlaneOrientationSequence=item(ImageOrientationPatient=dataset.ImageOrientationPatient),
        PixelValueTransformationSequence=item(RescaleSlope=1, RescaleIntercept=-1024),
    )
    dataset.PerFrameFunctionalGroupsSequence = [
        item(PlanePositionSequence=item(ImagePositionPatient=slices[index].ImagePositionPatient))[0] for index in order
    ]
    del dataset.PixelSpacing, dataset.ImageOrientationPatient, dataset.ImagePositionPatient
    return dataset


def jpeg_coded(datasets, compressor, scratch):
    for dataset in datasets:
        sitk.WriteImage(sitk.GetImageFromArray(dataset.pixel_array), scratch, True, compressor=compressor)
        coded = pydicom.dcmread(scratch)
        assert coded.file_meta.TransferSyntaxUID.is_compressed
        dataset.file_meta.TransferSyntaxUID, dataset["PixelData"] = (
            coded.file_meta.TransferSyntaxUID,
            coded["PixelData"],
        )
    return datasets
