import errno
import json
import multiprocessing
import time
import zipfile
from dataclasses import replace
from timeit import timeit

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import jawplan
from jawplan.case.case_file import FORMAT_VERSION
from jawplan.case.records import Ruler
from jawplan.errors import FileError
from jawplan.files.mesh import MeshConvention, read_mesh
from jawplan.geometry.transforms import transform_points
from jawplan.osteotomy.cuts import LoadedSegment
from jawplan.research.training.surgeries import random_cuts, random_movements
from tests.shapes import assert_same_case


@pytest.fixture(scope="module")
def small(demo):
    """A case that saves in milliseconds."""
    anatomy = demo.anatomy
    bit = anatomy.envelope.only(np.arange(3000))
    surfaces = dict.fromkeys(("cranium", "mandible", "skin", "envelope", "teeth", "roots", "canal"), bit)
    return demo.with_anatomy(
        replace(anatomy, **surfaces, rebuilt_skin=np.zeros(len(bit.vertices), bool), skin_colours=None, arches={})
    )


@settings(max_examples=5)
@given(st.integers(0, 1000), st.text(max_size=20))
def test_a_saved_case_opens_whole(demo, tmp_path_factory, seed, label):
    rng, path = np.random.default_rng(seed), tmp_path_factory.mktemp("cases") / "Müller 患者.jawplan"
    plan = random_movements(random_cuts(demo.anatomy, rng), rng).with_pivot("mandible", (1.5, -80, -40))
    plan = replace(plan.with_bite_locked().with_rami_following(), notes=(label,))
    case = demo.with_copy_of_plan().with_plan(replace(plan, name=label))
    case = replace(
        case,
        label=label,
        convention=MeshConvention("RAS", 10.0),
        rulers=(Ruler(((0, 1, 2), (3, 4, 5)), ("skin", "cranium")),),
    )
    case.save(path)
    assert_same_case(jawplan.load(path), case)


def test_the_scan_and_loaded_segments_are_kept(small, demo_scan, three_cuts, tmp_path):
    plan = small.plan.with_cuts(LoadedSegment("chin", "mandible", three_cuts.pieces["chin"]))
    replace(small.with_plan(plan), scan=demo_scan, bone_level=410.0).save(tmp_path / "case.jawplan")
    case = jawplan.load(tmp_path / "case.jawplan")
    np.testing.assert_array_equal(case.scan.values, demo_scan.values)
    assert case.bone_level == 410 and case.plan.cuts[1].surface.volume == three_cuts.pieces["chin"].volume


def save_for_ever(cases, path, started):
    started.set()
    while True:
        for case in cases:
            case.save(path)


@pytest.mark.filterwarnings("ignore:.*fork")
@pytest.mark.skipif(
    "fork" not in multiprocessing.get_all_start_methods(), reason="a hundred fresh interpreters would be too slow"
)
def test_a_hundred_kills_during_saves_lose_nothing(small, tmp_path):
    cases, path = [replace(small, label=label) for label in ("old", "new")], tmp_path / "case.jawplan"
    one_save = timeit(lambda: cases[0].save(path), number=1)
    context, seen = multiprocessing.get_context("fork"), set()
    scraps = set()
    for delay in np.random.default_rng(0).uniform(0, 4 * one_save, 100):
        saver = context.Process(target=save_for_ever, args=(cases, path, started := context.Event()))
        saver.start()
        assert started.wait(30)
        time.sleep(delay)
        saver.kill()
        saver.join()
        scraps |= set(tmp_path.iterdir())
        seen.add((case := jawplan.load(path)).label)
        assert_same_case(case, cases[case.label == "new"])
    assert seen == {"old", "new"} and len(scraps) > 10, "the kills fell in the middle of saves"
    cases[0].save(path)
    assert list(tmp_path.iterdir()) == [path], "the next save clears what they left"


def test_a_full_disk_leaves_the_saved_case_as_it_was(small, tmp_path, monkeypatch):
    small.save(path := tmp_path / "case.jawplan")
    saved = path.read_bytes()

    def full(*args, **kwargs):
        raise OSError(errno.ENOSPC, "full")

    monkeypatch.setattr(np, "save", full)
    with pytest.raises(FileError, match=r"case\.jawplan could not be saved \(no space"):
        replace(small, label="changed").save(path)
    assert path.read_bytes() == saved and list(tmp_path.iterdir()) == [path]


def test_a_damaged_case_is_refused_or_still_whole(small, tmp_path):
    small.save(path := tmp_path / "case.jawplan")
    saved, rng, refused = path.read_bytes(), np.random.default_rng(0), 0
    for place in [*rng.integers(0, len(saved), 40), *rng.integers(len(saved) - 900, len(saved), 40)]:
        for damaged in (saved[:place], saved[:place] + bytes([saved[place] ^ 0x55]) + saved[place + 1 :]):
            path.write_bytes(damaged)
            try:
                assert_same_case(jawplan.load(path), small)
            except FileError as error:
                refused += str(error).startswith("case.jawplan ")
    assert refused > 120


def test_a_newer_format_is_refused_clearly(tmp_path):
    with zipfile.ZipFile(path := tmp_path / "future.jawplan", "w") as archive:
        archive.writestr("case.json", json.dumps({"version": FORMAT_VERSION + 1}))
    with pytest.raises(FileError, match="saved by a newer jawplan .*; update jawplan"):
        jawplan.load(path)


def test_exports_go_back_in_the_datas_own_frame_under_safe_names(demo, predictor, tmp_path):
    plan = demo.plan.with_plane("chin", demo.anatomy.landmarks["Pog"], (1, 0, 0), "../=cmd|x").move("../=cmd|x", left=2)
    case, face = replace(demo.with_plan(plan), convention=MeshConvention("RAS", 1000.0)), predictor.predict(plan)
    jawplan.export(case, face, folder := tmp_path / "out")
    summary = json.loads((folder / "summary.json").read_text(encoding="utf-8"))
    assert list(tmp_path.iterdir()) == [folder] and len(list(folder.glob("*.stl"))) == 7
    to_file = np.diag([-0.001, -0.001, 0.001, 1])
    np.testing.assert_allclose(read_mesh(folder / "face_predicted.ply").vertices, face.vertices, atol=1e-3)
    assert read_mesh(folder / summary["segments"]["../=cmd|x"]["file"]).is_closed
    u1 = summary["landmarks"]["U1"]
    np.testing.assert_allclose(u1["before"], transform_points(to_file, demo.anatomy.landmarks["U1"]))
    np.testing.assert_allclose(
        transform_points(np.array(summary["segments"]["maxilla"]["matrix"]), u1["before"]), u1["after"]
    )

    jawplan.export(demo, predictor.predict(demo.plan), folder)
    assert len(list(folder.glob("*.stl"))) == 6, "a segment of the earlier export does not linger"


def test_an_export_never_replaces_a_users_own_mesh(demo, predictor, tmp_path):
    (tmp_path / "mandible.stl").write_text("the source")
    with pytest.raises(FileError, match=r"mandible\.stl is already in that folder"):
        jawplan.export(demo, predictor.predict(demo.plan), tmp_path)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["the source"]
