import logging
import shutil
import zipfile

import numpy as np
import pydicom
import pytest
import SimpleITK as sitk
from pydicom import uid
from pydicom.data import get_testdata_file
from scipy.spatial.transform import Rotation

from jawplan.errors import FileError
from jawplan.files.dicom import sources
from jawplan.files.scan import UNMEASURED, is_scan, list_series, read_scan, scan_notes
from jawplan.progress import Cancelled
from tests.planner.files.phantom import (
    IDENTIFIERS,
    Acquisition,
    assert_is_phantom,
    jpeg_coded,
    multi_frame,
    save,
    tilted,
)

AXIAL = Acquisition()


def voxels(path, **options):
    return sitk.GetArrayFromImage(read_scan(path, **options))


@pytest.mark.parametrize("opened", ["folder", "zip", "DICOMDIR", "one file"])
def test_every_way_in_gives_the_same_scan(tmp_path, opened):
    root = tmp_path / "Müller 患者"
    folder = save(AXIAL.slices(), root / "DICOM" / "0001")
    (folder / "README.txt").write_text("Insert the disc.")
    (folder / "._IM1").write_bytes(b"\0\5\x16\7" + bytes(200))
    shutil.copy(get_testdata_file("DICOMDIR", download=False), root)
    path = {
        "folder": root,
        "zip": shutil.make_archive(tmp_path / "scan", "zip", root),
        "DICOMDIR": root / "DICOMDIR",
        "one file": folder / "IM7",
    }[opened]
    image = read_scan(path)
    assert is_scan(path) and not is_scan(folder / "README.txt")
    np.testing.assert_array_equal(sitk.GetArrayFromImage(image), AXIAL.values)
    assert (image.GetSpacing(), image.GetPixelID(), scan_notes(image)) == ((1.5, 2.0, 3.0), sitk.sitkInt16, ())
    assert_is_phantom(image)


@pytest.mark.parametrize(
    "acquisition",
    [
        Acquisition(along=(-1, 0, 0), down=(0, -1, 0)),
        Acquisition(along=(-1, 0, 0), travel=(0, 0, -1)),
        Acquisition(along=(0, 1, 0), down=(0, 0, -1), travel=(1, 0, 0)),
        Acquisition(down=(0, 0, -1), travel=(0, -1, 0)),
        *(Acquisition(*Rotation.random(random_state=seed).as_matrix()) for seed in range(3)),
    ],
)
def test_a_marker_keeps_its_side_in_any_patient_position(tmp_path, acquisition):
    image = read_scan(save(acquisition.slices(), tmp_path))
    assert_is_phantom(image)
    assert scan_notes(image) == ()


@pytest.mark.parametrize("degrees", [-25, 18.5])
def test_a_tilted_sphere_stays_round(tmp_path, degrees):
    image = read_scan(save(tilted(degrees).slices(), tmp_path))
    assert_is_phantom(image)
    assert f"tilt of {abs(degrees):.1f}°" in scan_notes(image)[0]
    values = sitk.GetArrayFromImage(image)
    assert set(np.unique(values[values < -1000])) == {UNMEASURED}


def test_missing_slices_are_filled_and_the_gap_is_named(tmp_path):
    image = read_scan(save(Acquisition(stops=np.delete(np.arange(-26.0, 27, 2), [10, 11])).slices(), tmp_path))
    assert_is_phantom(image)
    assert image.GetSpacing()[2] == pytest.approx(2)
    assert "6.0 mm" in scan_notes(image)[0]


def test_thin_slices_keep_their_detail_beside_thick_ones(tmp_path):
    stops = np.concatenate([np.arange(-26.0, 0, 1), np.arange(0.0, 29, 4)])
    image = read_scan(save(tilted(10, stops=stops).slices(), tmp_path))
    assert_is_phantom(image)
    assert image.GetSpacing()[2] <= 1


def test_doubled_slices_count_once(tmp_path):
    save(AXIAL.slices()[3:6], tmp_path, "copy")
    image = read_scan(save(AXIAL.slices(), tmp_path))
    np.testing.assert_array_equal(sitk.GetArrayFromImage(image), AXIAL.values)
    assert scan_notes(image) == ("3 doubled slices were left out.",)


@pytest.mark.parametrize("compressed", [False, True])
def test_enhanced_frames_go_where_their_positions_say(tmp_path, compressed):
    dataset = multi_frame(AXIAL, np.random.default_rng(0).permutation(len(AXIAL.stops)))
    if compressed:
        dataset.compress(uid.RLELossless)
    image = read_scan(shutil.make_archive(tmp_path / "scan", "zip", save([dataset], tmp_path / "scan")))
    np.testing.assert_array_equal(sitk.GetArrayFromImage(image), AXIAL.values)
    assert_is_phantom(image)


def test_the_spacing_of_frames_is_never_assumed(tmp_path):
    dataset = AXIAL.slices()[0]
    dataset.set_pixel_data(AXIAL.values, "MONOCHROME2", 16)
    with pytest.raises(FileError, match="does not record the spacing"):
        read_scan(save([dataset], tmp_path))
    dataset.SpacingBetweenSlices, dataset.SliceThickness = 3, 5
    assert_is_phantom(read_scan(save([dataset], tmp_path)))


@pytest.mark.parametrize(
    ("keyword", "cause"), [("PixelSpacing", "scale is unknown"), ("ImageOrientationPatient", "left and right")]
)
def test_geometry_is_never_assumed(tmp_path, keyword, cause):
    with pytest.raises(FileError, match=cause):
        read_scan(save(AXIAL.slices(**{keyword: None}), tmp_path))


@pytest.mark.parametrize("coding", ["implicit", "big-endian", "deflated", "RLE", "JPEG", "JPEG2000", "no preamble"])
def test_every_coding_gives_the_same_values(tmp_path, coding):
    datasets = AXIAL.slices()
    if coding.startswith("JPEG"):
        jpeg_coded(datasets, coding, tmp_path / "scratch.dcm")
    for dataset in datasets:
        if coding == "RLE":
            dataset.compress(uid.RLELossless)
        elif coding == "big-endian":
            dataset.PixelData = dataset.pixel_array.byteswap().tobytes()
            dataset.file_meta.TransferSyntaxUID = uid.ExplicitVRBigEndian
        elif coding == "deflated":
            dataset.file_meta.TransferSyntaxUID = uid.DeflatedExplicitVRLittleEndian
        elif coding in ("implicit", "no preamble"):
            dataset.file_meta.TransferSyntaxUID = uid.ImplicitVRLittleEndian
    folder = save(datasets, tmp_path / "scan")
    for file in folder.iterdir() if coding == "no preamble" else ():
        data = file.read_bytes()
        file.write_bytes(data[144 + int.from_bytes(data[140:144], "little") :])
    np.testing.assert_array_equal(voxels(folder), AXIAL.values)


def test_jpeg_ls_opens(tmp_path):
    coded, plain = (
        pydicom.dcmread(get_testdata_file(name, download=False))
        for name in ("MR_small_jpeg_ls_lossless.dcm", "MR_small.dcm")
    )
    datasets = Acquisition(size=(64, 64), stops=np.arange(4.0)).slices()
    for dataset in datasets:
        dataset.file_meta.TransferSyntaxUID, dataset["PixelData"] = uid.JPEGLSLossless, coded["PixelData"]
    np.testing.assert_array_equal(voxels(save(datasets, tmp_path))[2], plain.pixel_array)


@pytest.mark.parametrize(
    ("stored", "attributes"),
    [
        (lambda hu: (2 * (hu + 1024)).astype("u2"), {"RescaleSlope": 0.5, "RescaleIntercept": -1024}),
        (lambda hu: (hu + 1024).astype("u2") | 0xA000, {"RescaleIntercept": -1024, "BitsStored": 12, "HighBit": 11}),
        (lambda hu: hu & 0x0FFF, {"BitsStored": 12, "HighBit": 11}),
        (lambda hu: -1 - hu, {"PhotometricInterpretation": "MONOCHROME1"}),
        (lambda hu: hu, {"PhotometricInterpretation": "MONOCHROME1"}),
        (
            lambda hu: (4095 - (hu + 1024)).astype("u2"),
            {"PhotometricInterpretation": "MONOCHROME1", "RescaleIntercept": -1024, "BitsStored": 12, "HighBit": 11},
        ),
    ],
)
def test_stored_values_come_back_as_hounsfield_units(tmp_path, stored, attributes):
    np.testing.assert_array_equal(voxels(save(AXIAL.slices(stored=stored, **attributes), tmp_path)), AXIAL.values)


def test_grey_values_beyond_sixteen_signed_bits_do_not_wrap(tmp_path):
    def grey(values):
        return (values + 1000).astype(np.uint16) * 25

    np.testing.assert_array_equal(voxels(save(AXIAL.slices(stored=grey), tmp_path)), grey(AXIAL.values))


def test_padding_is_unmeasured(tmp_path):
    outside = np.indices((36, 44)).sum(axis=0) < 8
    datasets = AXIAL.slices(stored=lambda hu: np.where(outside, -2000, hu + 1024).astype("i2"), RescaleIntercept=-1024)
    for dataset in datasets:
        dataset.add_new("PixelPaddingValue", "US", 2**16 - 2000)
    np.testing.assert_array_equal(voxels(save(datasets, tmp_path)), np.where(outside, UNMEASURED, AXIAL.values))


def test_the_best_series_is_offered_and_any_can_be_chosen(tmp_path):
    save(AXIAL.slices(series=3), tmp_path, "fine")
    save(Acquisition(stops=np.arange(-27.0, 28, 9)).slices(series=2), tmp_path, "coarse")
    save(Acquisition(stops=np.arange(0.0, 10, 0.5)).slices(series=4), tmp_path, "slab")
    save(AXIAL.slices(series=1, ImageType=["ORIGINAL", "PRIMARY", "LOCALIZER"])[:2], tmp_path, "scout")
    shutil.copy(get_testdata_file("test-SR.dcm", download=False), tmp_path)
    series = list_series(tmp_path)
    assert [each.slices for each in series] == [19, 7, 20]
    assert series[0].description == "Series 3, axial: 19 slices, 1.50 × 2.00 × 3.00 mm"
    assert [read_scan(tmp_path, each.key).GetDepth() for each in series] == [19, 7, 20]
    assert scan_notes(read_scan(tmp_path))[0] == "2 other series were set aside."
    assert read_scan(tmp_path / "coarse1").GetDepth() == 7
    thumbnail = series[0].thumbnail()
    assert (thumbnail.dtype, thumbnail.shape, thumbnail[0, 0]) == (np.uint8, (160, 147), 0) and thumbnail[80, 73] > 100
    with pytest.raises(FileError, match="has no series"):
        read_scan(tmp_path, "other")


def test_two_patients_are_never_mixed(tmp_path):
    save(AXIAL.slices(), tmp_path)
    other = Acquisition(stops=np.arange(-25.5, 0, 3))
    save(other.slices(stored=np.zeros_like, PatientID="Other"), tmp_path, "other")
    with pytest.raises(FileError, match="holds scans of 2 patients; open one patient's files"):
        read_scan(tmp_path)
    np.testing.assert_array_equal(
        sitk.GetArrayFromImage(read_scan(tmp_path, list_series(tmp_path)[0].key)), AXIAL.values
    )
    assert [each.description[:9] for each in list_series(tmp_path)] == ["Patient 1", "Patient 2"]


def test_no_identifier_leaves_the_header(tmp_path, caplog, capfd, recwarn):
    save(tilted(10).slices(), tmp_path)
    for file in tmp_path.iterdir():
        file.write_bytes(file.read_bytes().replace(b"UI\x06\x001.2.1\x00", b"UI\x08\x00ZX81447 "))
    with caplog.at_level(logging.DEBUG):
        image, series = read_scan(tmp_path), list_series(tmp_path)
    assert image.GetMetaDataKeys() == ()
    said = repr([scan_notes(image), series, caplog.text, capfd.readouterr(), [str(w.message) for w in recwarn]])
    assert not any(identifier[:7] in said for identifier in IDENTIFIERS.values())


@pytest.mark.parametrize("kept", [0.2, 0.9])
def test_a_slice_cut_short_is_named(tmp_path, kept):
    file = save(AXIAL.slices(), tmp_path) / "IM4"
    file.write_bytes(file.read_bytes()[: int(kept * file.stat().st_size)])
    with pytest.raises(FileError, match="damaged slice, IM4"):
        read_scan(tmp_path)


@pytest.mark.parametrize("coding", ["JPEG", "JPEG2000"])
def test_corrupt_compressed_slices_neither_crash_nor_print(tmp_path, capfd, coding):
    datasets = jpeg_coded(Acquisition(stops=np.arange(4.0)).slices(), coding, tmp_path / "scratch.dcm")
    file = save(datasets, tmp_path / "scan") / "IM1"
    whole, refusals = file.read_bytes(), 0
    start = whole.index(b"\xe0\x7f\x10\x00") + 28
    for place in range(start, start + 60, 10):
        file.write_bytes(whole[:place] + b"\xff" * 10 + whole[place + 10 :])
        try:
            read_scan(file.parent)
        except FileError:
            refusals += 1
    assert refusals >= 3 and capfd.readouterr().err == ""


def test_a_damaged_zip_is_refused(tmp_path):
    whole = (
        tmp_path / shutil.make_archive(tmp_path / "scan", "zip", save(AXIAL.slices(), tmp_path / "a"))
    ).read_bytes()
    with zipfile.ZipFile(tmp_path / "scan.zip") as archive:
        place = archive.infolist()[6].header_offset - 40
    for data in (whole[: len(whole) // 2], whole[:place] + b"damage" + whole[place + 6 :]):
        (tmp_path / "bad.zip").write_bytes(data)
        with pytest.raises(FileError, match="bad.zip .*damaged"):
            read_scan(tmp_path / "bad.zip")


def test_what_is_no_ct_is_refused_in_words(tmp_path):
    with pytest.raises(FileError, match="holds no DICOM"):
        read_scan(tmp_path)
    with pytest.raises(FileError, match="does not exist"):
        read_scan(tmp_path / "gone")
    with pytest.raises(FileError, match="is an MRI"):
        read_scan(save(AXIAL.slices(Modality="MR"), tmp_path / "mri"))
    with pytest.raises(FileError, match="single images"):
        read_scan(save(AXIAL.slices()[:1], tmp_path / "one"))
    with pytest.raises(FileError, match="no slices over a stretch of 39 mm"):
        read_scan(save(AXIAL.slices()[:3] + AXIAL.slices()[15:], tmp_path / "ends"))


def test_limits_are_checked_before_any_pixel_is_read(tmp_path, monkeypatch):
    with pytest.raises(FileError, match="1,900,000,000 voxels, more than the limit"):
        read_scan(save(AXIAL.slices(Rows=10_000, Columns=10_000), tmp_path / "huge"))
    monkeypatch.setattr(sources, "MAX_UNPACKED_BYTES", 1000)
    with pytest.raises(FileError, match="unpacks to"):
        read_scan(shutil.make_archive(tmp_path / "scan", "zip", tmp_path / "huge"))


def test_progress_rises_and_can_cancel(tmp_path):
    fractions = []
    read_scan(save(tilted(10).slices(), tmp_path), progress=lambda fraction, _: fractions.append(fraction))
    assert fractions == sorted(fractions) and fractions[-1] == 1

    def cancel_halfway(fraction, activity):
        if fraction > 0.5:
            raise Cancelled

    with pytest.raises(Cancelled):
        read_scan(tmp_path, progress=cancel_halfway)


def test_the_visible_human_opens(real_data):
    image = read_scan(real_data / "scans" / "visible-human-male.zip")
    assert (image.GetSize(), image.GetSpacing(), image.GetOrigin()) == ((512, 512, 245), (1, 1, 1), (0, 0, 1000))
    assert sitk.GetArrayViewFromImage(image).min() == -1024


def test_each_slice_of_a_vendors_tilted_scan_lies_where_its_header_says(real_data):
    path = real_data / "scans" / "ge-tilted.zip"
    image = read_scan(path)
    assert "18.5°" in scan_notes(image)[0] and "7.0 mm" in scan_notes(image)[1]
    with zipfile.ZipFile(path) as archive:
        datasets = [pydicom.dcmread(archive.open(f"In/GE/{number:02}.dcm")) for number in (2, 12, 24)]
    for dataset in datasets:
        steps = np.reshape(dataset.ImageOrientationPatient, (2, 3)) * dataset.PixelSpacing[0]
        pixels = np.random.default_rng(0).integers(90, 420, (1000, 2))
        points = dataset.ImagePositionPatient + pixels @ steps
        read = [image.EvaluateAtPhysicalPoint(point.tolist()) for point in points]
        assert np.corrcoef(read, dataset.pixel_array[pixels[:, 1], pixels[:, 0]])[0, 1] > 0.97


def test_a_series_made_anonymous_file_by_file_and_written_with_decimal_commas_opens(tmp_path):
    slices = Acquisition().slices()
    for number, dataset in enumerate(slices):
        dataset.SeriesInstanceUID = f"1.2.9.{number}"
    for path in save(slices, tmp_path).iterdir():
        assert b"2.0\\1.5" in path.read_bytes()
        path.write_bytes(path.read_bytes().replace(b"2.0\\1.5", b"2,0\\1,5"))
    assert_is_phantom(read_scan(tmp_path))


def test_slices_with_only_a_location_are_stacked_by_it_with_a_note(tmp_path):
    slices = Acquisition().slices()
    for dataset in slices:
        dataset.SliceLocation = dataset.ImagePositionPatient[2]
        del dataset.ImagePositionPatient
    image = read_scan(save(slices, tmp_path))
    np.testing.assert_array_equal(sitk.GetArrayFromImage(image), Acquisition().values)
    assert image.GetSpacing() == (1.5, 2, 3) and "check left and right" in scan_notes(image)[0]
