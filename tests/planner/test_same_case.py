"""One head, written as DICOM in every awkward way at once, against the same head as a plain volume."""

import shutil

import numpy as np
import pytest

import jawplan
from jawplan.geometry.queries import SurfaceQueries
from tests.planner.files.phantom import Acquisition, jpeg_coded, multi_frame, save, tilted
from tests.shapes import gaps


def scanning(scan):
    corner = scan.mm_from_index[:3, 3]
    extent = (np.array(scan.values.shape) * scan.spacing)[::-1]
    size = tuple((2 * np.ceil(extent[:2] / 3)).astype(int))

    def subject(points):
        return np.rint(scan.at(points, -1000)).clip(min=-1024).astype(np.int16)

    return {
        "centre": corner + np.ceil(extent / 3) * 1.5,
        "subject": subject,
        "pixel": (1.5, 1.5),
        "size": size,
    }, extent[2]


def prone_feet_first_in_one_compressed_file(scan, folder):
    settings, length = scanning(scan)
    stops = 1.5 * np.arange(-length // 3, length // 3 + 1)
    acquisition = Acquisition((1, 0, 0), (0, -1, 0), (0, 0, -1), stops, **settings)
    dataset = multi_frame(acquisition, np.random.default_rng(0).permutation(len(stops)))
    return save(jpeg_coded([dataset], "JPEG", folder / "scratch.dcm"), folder / "Müller 患者")


def tilted_uneven_inverted_and_zipped_among_other_series(scan, folder):
    settings, length = scanning(scan)
    stops = np.r_[np.arange(-length / 2 - 25, 30, 1.0), np.arange(30, length / 2 + 25, 2.0)]
    settings["size"] = (settings["size"][0], settings["size"][1] + 10)
    inverted = {"PhotometricInterpretation": "MONOCHROME1", "RescaleSlope": 0.5, "RescaleIntercept": -1100}
    slices = tilted(12, stops=np.delete(stops, [20, 150]), **settings).slices(
        stored=lambda hu: (2**16 - 1 - 2 * (hu.astype(int) + 1100)).astype("u2"), **inverted
    )
    save([*slices, *slices[40:44]], folder / "disc" / "a" / "b")
    save(Acquisition().slices(2), folder / "disc" / "other")
    (folder / "disc" / "README.TXT").write_text("Insert the disc.")
    return shutil.make_archive(folder / "disc", "zip", folder / "disc")


@pytest.mark.parametrize(
    ("write", "within_mm"),
    [(prone_feet_first_in_one_compressed_file, 0.5), (tilted_uneven_inverted_and_zipped_among_other_series, 1.0)],
)
def test_the_same_head_gives_the_same_case(demo_scan, from_scan, tmp_path, write, within_mm):
    anatomy, plain = jawplan.import_scan(write(demo_scan, tmp_path)).anatomy, from_scan.anatomy
    assert max(gaps(anatomy.landmarks, plain.landmarks).values()) < within_mm
    for part in ("cranium", "mandible", "face"):
        assert SurfaceQueries(getattr(plain, part)).distance(getattr(anatomy, part).vertices).mean() < within_mm / 4
