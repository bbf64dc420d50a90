"""What is measured has been seen, and what is estimated says so wherever it goes."""

from dataclasses import replace

import numpy as np
import pytest
import SimpleITK as sitk

import jawplan
from jawplan.files.landmarks import write_landmarks
from jawplan.files.mesh import write_mesh
from jawplan.geometry.solids import to_solid
from jawplan.geometry.volume import surface_of_mask
from jawplan.importing.landmarks import load_landmarks, save_landmarks
from jawplan.preparation.evidence import out_of_order
from jawplan.preparation.grey_values import volume_of
from jawplan.reports.tables import landmark_table, measurement_table
from tests.shapes import gaps, write_scan


def estimating(case, *names):
    return case.with_anatomy(replace(case.anatomy, estimated=frozenset(names)))


@pytest.mark.parametrize(
    ("landmark", "measures"),
    [
        ("S", {"SNA", "SNB", "ANB", "SN to mandibular plane", "U1 to SN", "Posterior face height"}),
        ("Go_L", {"SN to mandibular plane", "FMA", "IMPA", "Posterior face height", "Left ramus height"}),
        ("Cm", {"Nasolabial angle"}),
        ("Prn", {"Upper lip to E-line", "Lower lip to E-line", "Nose tip to vertical"}),
        (
            "Or_R",
            {
                "FMA",
                "Occlusal plane",
                "Cant, lower side",
                "Cant at the molars",
                "Cant at the canines",
                "Upper midline",
                "Lower midline",
                "Chin point",
            },
        ),
    ],
)
def test_a_measure_is_marked_if_it_rests_on_an_estimated_landmark(demo, landmark, measures):
    assert {row[0] for row in measurement_table(estimating(demo, landmark), []).rows if "≈" in row[1]} == measures


@pytest.mark.parametrize("ending", [".mrk.json", ".fcsv", ".csv"])
def test_an_estimated_landmark_is_marked_in_tables_and_files_and_comes_back_estimated(demo, tmp_path, ending):
    case = estimating(demo, "Co_L")
    assert [row[0] for row in landmark_table(case.plan, None).rows if "≈" in row[0]] == ["≈ Co_L"]
    save_landmarks(case, path := tmp_path / f"a{ending}")
    assert path.read_text(encoding="utf-8").count("estimated") == 1
    assert load_landmarks(case, [path])[0].anatomy.estimated == {"Co_L"}
    write_landmarks(path, {"Co_L": case.anatomy.landmarks["Co_L"] + 1})
    assert not load_landmarks(case, [path])[0].anatomy.estimated


def test_landmarks_in_several_files_are_each_used_or_accounted_for(demo, tmp_path):
    marks, left = demo.anatomy.landmarks, np.array([2.0, 0, 0])
    write_landmarks(tmp_path / "a.csv", {"N": marks["N"] + left, "Ba": marks["S"]})
    lower = {"LL1O": marks["L1"] + 3 * left, "LR1O": marks["L1"] - left, "LL3O": marks["U3_L"] + (0, 0, 3)}
    write_landmarks(tmp_path / "b.mrk.json", lower)
    case, account = load_landmarks(demo, [tmp_path / "a.csv", tmp_path / "b.mrk.json"])
    assert account == "Landmarks used: N, L1. Not known here: Ba. Left out, since on the other jaw: L3_L."
    shifts = [case.anatomy.landmarks[name] - marks[name] for name in ("N", "L1", "L3_L")]
    np.testing.assert_allclose(shifts, [left, left, 0 * left], atol=1e-5)


def test_a_condyle_cut_by_the_field_of_view_is_not_measured(demo, demo_scan, from_scan, tmp_path):
    top = round(demo_scan.indices_of(demo.anatomy.landmarks["Co_L"] - (0, 0, 4))[0])
    case = jawplan.import_scan(write_scan(tmp_path / "a.nrrd", demo_scan.holding(demo_scan.values[:top])))
    assert {"Co_L", "Co_R"} <= case.anatomy.estimated and not {"A", "B", "U1", "Pog"} & case.anatomy.estimated
    assert {"Co_L", "Co_R"}.isdisjoint(from_scan.anatomy.estimated)


def test_an_a_point_in_the_nose_is_impossible(demo):
    marks = demo.anatomy.landmarks
    assert not out_of_order(marks, np.eye(3))
    assert "A" in out_of_order({**marks, "A": marks["ANS"] + (0, 6, 2)}, np.eye(3))


@pytest.fixture(scope="module")
def labels(real_data):
    image = sitk.ReadImage(real_data / "scans" / "dental-segmentator-labels.nii.gz")
    return (volume := volume_of(image)).holding(np.array(volume.values))


def test_a_labelled_tongue_and_airway_are_not_bone(labels, label_map, tmp_path):
    anatomy, values = label_map.anatomy, labels.values.copy()
    molars = (anatomy.landmarks["L6_L"] + anatomy.landmarks["L6_R"]) / 2
    at = (labels.points_of(values == 0) - molars) @ anatomy.head_frame[:3, :3]
    tongue = np.sum(((at - (0, 10, -6)) / (22, 32, 20)) ** 2, axis=1) < 1
    airway = (np.sum(((at[:, :2] - (0, 52)) / (13, 7)) ** 2, axis=1) < 1) & (np.abs(at[:, 2] + 10) < 45)
    values[values == 0] = np.maximum(6 * tongue, 7 * airway)
    case = jawplan.import_scan(write_scan(tmp_path / "a.nrrd", labels.holding(values)))
    assert "left out: 6, 7." in case.notes[0]
    for bone in ("cranium", "mandible"):
        assert getattr(case.anatomy, bone).volume == pytest.approx(getattr(anatomy, bone).volume, rel=0.01)


def test_teeth_and_canals_in_their_own_files_join_their_jaw(labels, label_map, tmp_path):
    jaw, teeth, canal = meshes = [surface_of_mask(labels, labels.values == label) for label in (2, 4, 5)]
    paths = {role: tmp_path / f"{role}.stl" for role in ("mandible", "teeth", "canal")}
    for path, mesh in zip(paths.values(), meshes, strict=True):
        write_mesh(path, mesh)
    found = jawplan.import_meshes(**paths).anatomy
    assert (to_solid(teeth) - to_solid(found.mandible)).volume() < 1 and found.mandible.volume > jaw.volume
    assert found.roots.volume == pytest.approx(teeth.volume, rel=0.2)
    assert found.canal.volume == pytest.approx(canal.volume, rel=0.01)
    assert max(gaps(found.landmarks, label_map.anatomy.landmarks, ["L1", "L6_L", "L6_R", "MeF_L"]).values()) < 2
