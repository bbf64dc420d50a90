import gzip
import struct

import numpy as np
import pytest
import SimpleITK as sitk
from scipy.spatial.transform import Rotation

from jawplan.errors import FileError
from jawplan.files.scan import UNMEASURED, list_series, read_scan, scan_notes
from tests.planner.files.phantom import Acquisition, assert_is_phantom, tilted

KINDS = [(".nii", False), (".nii.gz", True), (".nrrd", False), (".nrrd", True), (".mha", False), (".mha", True)]
OBLIQUE = Acquisition(*Rotation.random(random_state=5).as_matrix())
LEFT_HANDED = Acquisition(along=(-1, 0, 0))


def written(image, path, compressed=False):
    sitk.WriteImage(image, path, compressed)
    return path


def patched(path, layout, offset, *values):
    data = bytearray(path.read_bytes())
    struct.pack_into(layout, data, offset, *values)
    path.write_bytes(data)
    return path


def sheared_nifti(path, values, steps, origin):
    written(sitk.GetImageFromArray(values), path)
    return patched(path, "<12f", 280, *(np.diag([-1, -1, 1]) @ np.column_stack([*steps, origin])).ravel())


@pytest.mark.parametrize(("ending", "compressed"), [*KINDS, (".nhdr", True), (".mhd", False), (".mhd", True)])
@pytest.mark.parametrize("acquisition", [OBLIQUE, LEFT_HANDED])
def test_every_format_keeps_the_geometry_and_drops_the_header(tmp_path, ending, compressed, acquisition):
    source = acquisition.image()
    source.SetMetaData("PatientName", "Quillfeather")
    path = written(source, tmp_path / f"head{ending}", compressed).rename(tmp_path / f"Schädel{ending.title()}")
    image = read_scan(path)
    assert_is_phantom(image)
    assert image.GetMetaDataKeys() == scan_notes(image) == ()
    np.testing.assert_array_equal(sitk.GetArrayFromImage(image), sitk.GetArrayFromImage(sitk.DICOMOrient(source)))


@pytest.mark.parametrize("acquisition", [Acquisition(), OBLIQUE, LEFT_HANDED])
def test_a_nifti_with_only_a_qform(tmp_path, acquisition):
    path = patched(written(acquisition.image(), tmp_path / "a.nii"), "<12f", 280, *[0] * 12)
    assert_is_phantom(read_scan(patched(path, "<h", 254, 0)))


def test_a_big_endian_nifti_2_in_metres_with_scaled_values(tmp_path):
    scan, header = Acquisition(), bytearray(544)
    matrix = np.diag([-1, -1, 1]) @ np.column_stack([np.diag([1.5, 2, 3]), scan.positions[0]]) / 1000
    struct.pack_into(">i8shh8q", header, 0, 540, b"n+2\0\r\n\x1a\n", 512, 16, 4, *scan.values.shape[::-1], 1, 1, 1, 1)
    struct.pack_into(">q2d", header, 168, 544, 0.5, -1000)
    struct.pack_into(">i", header, 348, 1)
    struct.pack_into(">12dii", header, 400, *matrix.ravel(), 0, 1)
    (tmp_path / "a.nii").write_bytes(header + (2 * (scan.values + 1000)).astype(">u2").tobytes())
    assert_is_phantom(read_scan(tmp_path / "a.nii"))


@pytest.mark.parametrize("order", [(0, 1, 2), (2, 0, 1), (1, 2, 0)])
def test_a_niftis_gantry_tilt_is_corrected_whichever_axis_has_it(tmp_path, order):
    scan = tilted(20)
    steps = np.array([*scan.steps, (0, 0, 3)])[list(order)]
    image = read_scan(sheared_nifti(tmp_path / "a.nii", scan.values.T.transpose(order).T, steps, scan.positions[0]))
    assert_is_phantom(image)
    assert "20.0°" in scan_notes(image)[0]


def test_labels_are_never_blended(tmp_path):
    scan = tilted(20)
    labels = np.select([scan.values > 500, scan.values > -500], [9, 2]).astype(np.uint8)
    image = read_scan(sheared_nifti(tmp_path / "a.nii", labels, [*scan.steps, (0, 0, 3)], scan.positions[0]))
    assert set(np.unique(sitk.GetArrayViewFromImage(image))) == {0, 2, 9}


def test_a_nrrd_in_ras(tmp_path):
    scan = Acquisition()
    x, y, z = scan.positions[0]
    header = (
        "NRRD0005\ntype: int16\ndimension: 4\nspace: right-anterior-superior\nsizes: 1 44 36 19\nendian: big\n"
        f"space directions: none (-1.5,0,0) (0, -2, 0) (0,0,3)\nencoding: raw\nspace origin: ({-x},{-y},{z})\n\n"
    )
    (tmp_path / "a.seg.nrrd").write_bytes(header.encode() + scan.values.astype(">i2").tobytes())
    assert_is_phantom(read_scan(tmp_path / "a.seg.nrrd"))


def test_a_compressed_nifti_is_not_taken_from_its_namesake(tmp_path):
    written(Acquisition().image() * 0, tmp_path / "a.nii")
    assert_is_phantom(read_scan(written(Acquisition().image(), tmp_path / "a.nii.gz")))


def test_not_a_number_is_unmeasured(tmp_path):
    values = np.full((4, 4, 4), 0.5)
    values[1, 2, 3] = np.nan
    image = read_scan(written(sitk.GetImageFromArray(values), tmp_path / "a.mha"))
    assert (image[3, 2, 1], image[0, 0, 0]) == (UNMEASURED, 0.5)


@pytest.mark.parametrize(("ending", "compressed"), KINDS)
def test_damage_is_refused_quietly(tmp_path, capfd, ending, compressed):
    path = written(Acquisition().image(), tmp_path / f"a{ending}", compressed)
    whole = path.read_bytes()
    copies = [whole[:length] for length in (0, 10, 200, len(whole) // 2, len(whole) - 3)] + [whole[::-1]]
    for data in copies + [whole[:-500] + b"damage" + whole[-494:]] * compressed:
        path.write_bytes(data)
        with pytest.raises(FileError, match=f"^a{ending} "):
            read_scan(path)
    assert capfd.readouterr() == ("", "")


def test_what_is_not_one_placed_volume_is_refused(tmp_path):
    image = Acquisition().image()
    without_spacing = written(image, tmp_path / "spacing.mha")
    without_spacing.write_bytes(without_spacing.read_bytes().replace(b"ElementSpacing", b"Comment"))
    written(image, tmp_path / "alone.mhd").with_suffix(".raw").unlink()
    for path, cause in [
        (written(image[:, :, 0], tmp_path / "flat.nii"), "not a single 3D volume"),
        (written(sitk.JoinSeries(image, image), tmp_path / "time.nii"), "not a single 3D volume"),
        (written(sitk.Compose(image, image), tmp_path / "layers.nrrd"), "not a single 3D volume"),
        (patched(written(image, tmp_path / "codes.nii"), "<2h", 252, 0, 0), "left and right"),
        (patched(written(image, tmp_path / "huge.nii"), "<3h", 42, 2000, 2000, 2000), "more than the limit"),
        (without_spacing, "scale is unknown"),
        (tmp_path / "alone.mhd", "alone.raw, which is missing"),
    ]:
        with pytest.raises(FileError, match=cause):
            read_scan(path)


@pytest.mark.parametrize("name", ["scans/dental-segmentator-labels.nii.gz", "scans/vtk-fullhead.nii.gz"])
def test_real_volumes_read_as_simpleitk_reads_them(real_data, name):
    image, reference = read_scan(real_data / name), sitk.DICOMOrient(sitk.ReadImage(real_data / name))
    assert np.array_equal(sitk.GetArrayViewFromImage(image), sitk.GetArrayViewFromImage(reference))
    assert image.IsSameImageGeometryAs(reference)
    assert [each.slices for each in list_series(real_data / name)] == [reference.GetDepth()]


def test_an_aligned_sform_yields_to_the_scanners_qform_as_in_3d_slicer(tmp_path):
    path = patched(patched(written(Acquisition().image(), tmp_path / "a.nii"), "<h", 254, 2), "<f", 292, 41.0)
    assert_is_phantom(read_scan(path))
    assert read_scan(path).GetOrigin() == sitk.ReadImage(path).GetOrigin()


@pytest.mark.parametrize("form", ["text", "millimeters", "from the end"])
def test_other_forms_of_nrrd(tmp_path, form):
    scan = Acquisition()
    x, y, z = scan.positions[0]
    fields, voxels = {
        "text": ("encoding: ascii", " ".join(map(str, scan.values.ravel())).encode()),
        "millimeters": ('encoding: raw\nspace units: "millimeters" "millimeters" "millimeters"', scan.values.tobytes()),
        "from the end": ("encoding: gzip\nbyte skip: -1", gzip.compress(bytes(90) + scan.values.tobytes())),
    }[form]
    header = (
        "NRRD0004\ntype: short\ndimension: 3\nspace: left-posterior-superior\nsizes: 44 36 19\nendian: little\n"
        f"space directions: (1.5,0,0) (0,2,0) (0,0,3)\nspace origin: ({x},{y},{z})\n{fields}\n\n"
    )
    (tmp_path / "a.nrrd").write_bytes(header.encode() + voxels)
    assert_is_phantom(read_scan(tmp_path / "a.nrrd"))


def test_overlapping_layers_become_one_label_map_in_which_the_smaller_segment_shows(tmp_path):
    values = Acquisition().values
    layers = sitk.Compose(*(sitk.GetImageFromArray((values > level).astype(np.uint8)) for level in (500, -500)))
    layers.SetMetaData("Segment0_Layer", "0")
    labels = sitk.GetArrayFromImage(read_scan(written(layers, tmp_path / "a.seg.nrrd", True)))
    np.testing.assert_array_equal(labels, np.select([values > 500, values > -500], [2, 1]))
