"""The measures, the airway and the pictures from the scan, each against numbers worked out another way."""

import json
from dataclasses import replace

import numpy as np
import pytest

import jawplan
from jawplan.geometry.sections import cut_face
from jawplan.geometry.solids import to_solid
from jawplan.geometry.transforms import transform_points
from jawplan.head.provenance import Provenance
from jawplan.imaging.cephalograms import PIXEL_MM, Cephalograms
from jawplan.imaging.slices import PLANES, slice_values
from jawplan.measuring.airway import airway_of
from jawplan.measuring.asymmetry import asymmetry
from jawplan.measuring.cephalometry import MEASURES, measure
from jawplan.reports.export import summary
from tests.shapes import with_airway


def degrees(first, second):
    return np.degrees(np.arccos(first[1:] @ second[1:] / np.linalg.norm(first[1:]) / np.linalg.norm(second[1:])))


def test_inclinations_heights_and_widths_follow_their_definitions(demo):
    at = {n: transform_points(np.linalg.inv(demo.anatomy.head_frame), p) for n, p in demo.anatomy.landmarks.items()}
    at["Sti"], at["U6_L"] = at["Sts"] - (0, 0, 3), at["U6_R"] + (48, 0, 2)
    upper, lower, angle = at["U1"] - at["U1A"], at["L1"] - at["L1A"], (at["Go_L"] + at["Go_R"]) / 2
    expected = {
        "U1 to SN": degrees(upper, at["S"] - at["N"]),
        "U1 to NA, angle": degrees(upper, at["A"] - at["N"]),
        "IMPA": degrees(lower, angle - at["Me"]),
        "L1 to NB, angle": degrees(lower, at["N"] - at["B"]),
        "Interincisal angle": degrees(upper, lower),
        "Lower face height": at["ANS"][2] - at["Me"][2],
        "Chin to vertical": at["Sn"][1] - at["Pog'"][1],
        "Lip gap": 3,
        "Cant at the molars": 2,
        "Upper molar width": np.hypot(48, 2),
    }
    found = measure(at, np.eye(4))
    assert found.keys() == MEASURES.keys() and {name: found[name] for name in expected} == pytest.approx(expected)
    assert MEASURES["Cant at the molars"].in_words(2) == "2.0 mm right" and found["U1 to NA"] > 0


def test_the_summary_holds_the_measures_with_the_chosen_norms(demo, predictor, tmp_path):
    demo.with_norm_set("steiner").save(tmp_path / "a.jawplan")
    written = json.loads(json.dumps(summary(jawplan.load(tmp_path / "a.jawplan"), predictor.predict(demo.plan))))
    assert written["measurements"].keys() == MEASURES.keys() and "Steiner" in written["norms"]["source"]
    assert written["measurements"]["Interincisal angle"]["norm"] == "131"
    assert written["asymmetry"]["after"]["Chin"] < written["asymmetry"]["before"]["Chin"]


def test_the_fuller_side_is_positive_by_as_much_as_it_stands_out(demo):
    anatomy, face = demo.anatomy, demo.anatomy.face
    cheek = np.linalg.norm(face.vertices - (anatomy.landmarks["Or_L"] + (12, 0, -22)), axis=1)
    swollen = face.with_vertices(face.vertices + 3 * np.exp(-((cheek / 25) ** 4))[:, None] * face.normals)
    assert (asymmetry(anatomy, swollen) - asymmetry(anatomy, face))[cheek.argmin()] == pytest.approx(3, abs=0.3)


def test_a_tubes_volume_and_waist_are_measured(from_scan):
    airway = airway_of(with_airway(from_scan))
    assert airway.narrowest == pytest.approx((np.pi * 5**2, 30), rel=0.08)
    assert airway.volume == pytest.approx(np.sum(np.pi * (5 + np.abs(airway.depths - 30) / 8) ** 2) * 0.75, rel=0.04)
    assert airway_of(from_scan) is None


def test_a_slice_holds_the_scans_own_values(from_scan):
    centre, frame = np.array([3.0, -60, -40]), from_scan.anatomy.head_frame
    values = slice_values(from_scan, PLANES["Sagittal"], centre, 0.5, (41, 61))
    forward, down = np.meshgrid(np.arange(-30, 31) / 2, np.arange(-20, 21) / 2)
    points = transform_points(frame, centre + np.stack([0 * down, -forward, -down], axis=-1))
    np.testing.assert_allclose(values, from_scan.dental_scan.at(points), atol=1)


def test_a_planned_cephalogram_moves_the_chin_by_the_plan(from_scan):
    case = from_scan.with_plan(from_scan.plan.cut("chin").move("chin", forward=6))
    maker, face = Cephalograms(case), case.anatomy.face
    _, _, height = transform_points(np.linalg.inv(case.anatomy.head_frame), case.anatomy.landmarks["Gn"] + (0, 0, 2))
    row = round((-height - maker.corner("Lateral")[1]) / PIXEL_MM)
    before, after = (
        np.flatnonzero(maker.pictures(plan, face)["Lateral"][row] > 0.3).max() for plan in (None, case.plan)
    )
    assert (after - before) * PIXEL_MM == pytest.approx(6, abs=0.8)


def test_a_filled_section_has_the_solids_own_area(demo):
    solid, level = demo.anatomy.cranium, demo.anatomy.landmarks["ANS"] + (0, 0, 9)
    face = cut_face(solid, level, np.array([0, 0, 1.0]))
    assert face.face_vectors[:, 2].sum() == pytest.approx(to_solid(solid).slice(level[2]).area(), rel=1e-6)


def test_a_corrected_canal_keeps_earlier_corrections_and_is_saved(demo, tmp_path):
    path = demo.anatomy.canals["left"].path
    first, second = path[20] + (0, 0, 2), path[24] - (0, 0, 1)
    demo.with_canal_through(first).with_canal_through(second).save(tmp_path / "a.jawplan")
    case = jawplan.load(tmp_path / "a.jawplan")
    canal = case.anatomy.canals["left"]
    assert max(np.linalg.norm(canal.path - point, axis=1).min() for point in (first, second)) < 1e-9
    assert canal.margins[22] == 0 < canal.margins[0] and canal.provenance is Provenance.ESTIMATED
    for point in canal.path[::4]:
        case = case.with_canal_through(point)
    assert case.anatomy.canals["left"].provenance is Provenance.PLACED and len(case.anatomy.canal.faces)
    with pytest.raises(jawplan.JawplanError, match="import its scan again"):
        demo.with_anatomy(replace(demo.anatomy, canals={})).with_canal_through(first)
