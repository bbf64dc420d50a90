"""A scan whose header leaves the order of its slices open must never open mirrored."""

import numpy as np
import pytest
import SimpleITK as sitk

import jawplan
from jawplan.errors import FileError
from jawplan.files.scan import read_scan, scan_notes
from tests.planner.files.phantom import Acquisition, assert_is_phantom, save

UPWARDS, DOWNWARDS = Acquisition(), Acquisition(travel=(0, 0, -1.0))
BEAD_HU = 9000


def in_one_file(acquisition, folder, **attributes):
    dataset = acquisition.slices(**attributes)[0]
    dataset.set_pixel_data(acquisition.values, "MONOCHROME2", 16)
    return save([dataset], folder)


@pytest.mark.parametrize("acquisition", [UPWARDS, DOWNWARDS])
@pytest.mark.parametrize("sense", [1, -1])
def test_slice_locations_give_the_order_whichever_way_they_count(tmp_path, acquisition, sense):
    locations = (sense * acquisition.positions[:, 2]).tolist()
    image = read_scan(in_one_file(acquisition, tmp_path, SliceThickness=3, SliceLocationVector=locations))
    assert_is_phantom(image)
    assert scan_notes(image) == ()


@pytest.mark.parametrize("read", [read_scan, jawplan.read_scan])
def test_an_unknown_order_with_no_head_to_decide_it_is_refused(tmp_path, read):
    with pytest.raises(FileError, match="order of its slices"):
        read(in_one_file(DOWNWARDS, tmp_path, SliceThickness=3))


def test_the_order_of_sagittal_slices_is_never_guessed(tmp_path):
    sagittal = Acquisition(along=(0, 1.0, 0), down=(0, 0, -1.0), travel=(1.0, 0, 0))
    with pytest.raises(FileError, match="order of its slices"):
        jawplan.read_scan(in_one_file(sagittal, tmp_path, SpacingBetweenSlices=3))


def test_a_metaimage_with_no_orientation_is_refused(tmp_path):
    sitk.WriteImage(UPWARDS.image(), path := tmp_path / "a.mhd")
    path.write_text(path.read_text().replace("TransformMatrix", "Comment"))
    with pytest.raises(FileError, match="left and right"):
        read_scan(path)


def head_with_a_bead(scan, bead, **geometry):
    def subject(points):
        values = scan.at(points, -1000)
        return np.where(np.linalg.norm(points - bead, axis=-1) < 3, BEAD_HU, values).astype(np.int16)

    stops = np.arange(-130.0, 130, 2)
    return Acquisition(
        stops=stops, pixel=(2.0, 2.0), size=(110, 140), centre=np.array([0, -15.0, 0]), subject=subject, **geometry
    )


@pytest.mark.parametrize(
    ("geometry", "header"),
    [
        ({"travel": (0, 0, 1.0)}, "SliceThickness"),
        ({"travel": (0, 0, -1.0)}, "SpacingBetweenSlices"),
        ({"down": (0, 0, -1.0), "travel": (0, -1.0, 0)}, "SliceThickness"),
    ],
)
def test_a_whole_head_keeps_its_sides_whichever_way_it_is_stored(tmp_path, demo, demo_scan, geometry, header):
    bead = demo.anatomy.landmarks["Go_L"] + (6, 0, 0)
    image = jawplan.read_scan(in_one_file(head_with_a_bead(demo_scan, bead, **geometry), tmp_path, **{header: 2}))
    index = np.argwhere(sitk.GetArrayViewFromImage(image) == BEAD_HU).mean(axis=0)
    np.testing.assert_allclose(image.TransformContinuousIndexToPhysicalPoint(index[::-1].tolist()), bead, atol=1)
    assert "anatomy decided" in scan_notes(image)[0]


def test_a_real_head_stored_top_first_opens_as_it_does_from_its_slices(tmp_path, real_data):
    image = sitk.BinShrink(read_scan(real_data / "scans" / "visible-human-male.zip"), (2, 2, 2))
    dataset = UPWARDS.slices(SliceThickness=image.GetSpacing()[2], PixelSpacing=list(image.GetSpacing()[1::-1]))[0]
    dataset.ImagePositionPatient = list(np.round(image.TransformIndexToPhysicalPoint((0, 0, image.GetDepth() - 1)), 4))
    dataset.set_pixel_data(sitk.GetArrayFromImage(image)[::-1].copy(), "MONOCHROME2", 16)
    opened = jawplan.read_scan(save([dataset], tmp_path))
    np.testing.assert_array_equal(sitk.GetArrayViewFromImage(opened), sitk.GetArrayViewFromImage(image))
    np.testing.assert_allclose(opened.GetOrigin(), image.GetOrigin(), atol=0.01)
