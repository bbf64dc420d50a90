from dataclasses import replace

import numpy as np
import pytest

import jawplan
from jawplan.geometry.tiles import Tiles
from jawplan.geometry.transforms import smoothstep
from jawplan.head.lips import STATIONS, Lips
from jawplan.osteotomy.plan import Plan
from jawplan.prediction.tissue.response import Response
from jawplan.research.evaluation.engines import extreme_plans
from jawplan.research.evaluation.soundness import bone_through_skin, flipped_faces
from jawplan.research.training.patients import synthetic


def test_thin_lips_stay_over_the_teeth_of_a_class_two_patient():
    cuts = Plan(synthetic(201, left_out=True).anatomy()).cut("lefort1", "bsso", "chin")
    live = jawplan.Predictor(cuts.anatomy).prepare(cuts)
    for plan in (cuts.move("maxilla", forward=12), cuts.move("mandible", forward=-12), cuts.move("mandible", left=12)):
        assert bone_through_skin(live.predict(plan), plan) == 0, plan.movements


def test_teeth_and_cut_corners_stay_under_the_thin_skin_of_a_coarse_scan(real_data):
    cuts = jawplan.import_scan(real_data / "openkbp" / "pt_214.nii.gz").plan.cut("lefort1", "bsso", "chin")
    live = jawplan.Predictor(cuts.anatomy).prepare(cuts)
    np.testing.assert_array_equal(live.predict(cuts).vertices, cuts.anatomy.face.vertices)
    for plan in extreme_plans(cuts):
        assert bone_through_skin(face := live.predict(plan), plan) == 0, plan.movements
        assert len(flipped_faces(face)) == 0, plan.movements


def with_displacement(live, displacement):
    """Moving the chin 1 mm to the left gives that displacement, before contact."""
    matrices = np.zeros_like(live.response.matrices)
    matrices[live.response.segments.index("chin"), 3] = displacement.ravel()
    return replace(live, response=Response(live.response.segments, matrices))


def test_a_fold_is_spread_over_the_skin_round_it(predictor, three_cuts):
    live, interpolator = predictor.prepare(three_cuts), predictor.patient.interpolator
    offsets = interpolator.points - predictor.patient.tissue.marks["Me'"] - (0, 25, 0)
    reach = np.linalg.norm(offsets, axis=1)
    fold = np.outer(-4 * np.tanh(offsets[:, 0] / 2) * smoothstep(reach, 20, 8), (1, 0, 0))
    folded = interpolator.mesh.with_vertices(interpolator.points + fold)
    assert np.sum(np.sum(folded.face_vectors * interpolator.mesh.face_vectors, axis=1) < 0) > 10

    face = with_displacement(live, fold).predict(three_cuts.move("chin", left=1))
    moved = np.linalg.norm(face.vertices - face.before.vertices, axis=1)[interpolator.movable]
    assert len(flipped_faces(face)) == 0
    assert moved.max() > 2 and moved[reach > 45].max() < 0.05


def test_skin_that_an_engine_sinks_into_the_bone_is_lifted_out(predictor, three_cuts, monkeypatch):
    live, patient, plan = predictor.prepare(three_cuts), predictor.patient, three_cuts.move("chin", left=1)
    marks = patient.tissue.marks
    depth = np.linalg.norm(marks["Pog'"] - marks["Pog"]) + 3
    dent = np.outer(
        depth * smoothstep(np.linalg.norm(patient.interpolator.points - marks["Pog'"], axis=1), 25, 3), (0, 1, 0)
    )
    # Without the broad push, so that the last guard has to do it all.
    monkeypatch.setattr(patient.contact._bone, "apply", lambda *_: None)
    assert bone_through_skin(with_displacement(live, dent).predict(plan), plan) == 0
    monkeypatch.setattr(patient.contact._piercing, "apply", lambda *_: None)
    assert bone_through_skin(with_displacement(live, dent).predict(plan), plan) > 1


def test_no_triangle_bridges_lips_that_meet_along_a_wavy_line(demo):
    lips = Lips(demo.anatomy.landmarks, 1.5 * (-1.0) ** np.arange(len(STATIONS)) * (np.abs(STATIONS) < 1))
    face, cut = lips.part(demo.anatomy.skin)
    upper, lower = lips.height(face.vertices[-2 * len(cut) :]).reshape(-1, 2).T
    assert len(cut) > 20 and upper.min() > 0 >= lower.max()


@pytest.mark.parametrize("count", [0, 1, 500])
def test_tiles_hold_each_point_once_and_are_led_by_the_lowest(count):
    rng = np.random.default_rng(0)
    points, rank = rng.normal(0, 5, (count, 3)), rng.random(count)
    tiles = Tiles(points, 4.0, rank)
    members, tile = tiles.members(np.arange(len(tiles.leaders))[::-1])
    leaders = tiles.leaders[::-1][tile]
    assert sorted(members) == list(range(count))
    assert len(tiles.leaders) == len(np.unique(points // 4, axis=0))
    assert np.array_equal(points[members] // 4, points[leaders] // 4) and np.all(rank[leaders] <= rank[members])
