from dataclasses import replace

import numpy as np
import pytest
import torch

import jawplan
from jawplan.errors import PlanError
from jawplan.geometry.transforms import transform_points
from jawplan.osteotomy.plan import Plan
from jawplan.prediction import LIVE_ENGINES
from jawplan.prediction.engines.mechanics import POPULATION, MechanicalEngine
from jawplan.prediction.engines.network import NetworkEngine
from jawplan.research.evaluation.engines import errors_where_moving, extreme_plans
from jawplan.research.evaluation.ratios import skin_ratios
from jawplan.research.evaluation.soundness import bone_through_skin, flipped_faces
from jawplan.research.training.surgeries import random_movements
from jawplan_models import device
from tests.shapes import random_pose


@pytest.fixture(scope="module", params=["demo", "visible_human"])
def head(request):
    """A predictor and its three cuts. The network has learned from neither head."""
    case = request.getfixturevalue(request.param)
    return request.getfixturevalue("predictor") if request.param == "demo" else jawplan.Predictor(case), case.plan.cut(
        "lefort1", "bsso", "chin"
    )


def some_plans(cuts, count=4):
    rng = np.random.default_rng(0)
    return [random_movements(cuts, rng) for _ in range(count)]


@pytest.mark.parametrize("engine", LIVE_ENGINES)
def test_moving_no_bone_leaves_the_face_unchanged(head, engine):
    predictor, cuts = head
    np.testing.assert_array_equal(predictor.prepare(cuts, engine).predict(cuts).vertices, cuts.anatomy.face.vertices)


@pytest.mark.parametrize("engine", LIVE_ENGINES)
def test_no_jaw_movement_shifts_the_forehead(head, engine):
    predictor, cuts = head
    anatomy = cuts.anatomy
    forehead = (anatomy.face.vertices - anatomy.landmarks["N'"]) @ anatomy.head_frame[:3, 2] > 0
    for plan in extreme_plans(cuts):
        assert (
            np.abs(predictor.prepare(cuts, engine).predict(plan).vertices - anatomy.face.vertices)[forehead].max()
            < 0.025
        )


@pytest.mark.parametrize("engine", LIVE_ENGINES)
def test_skin_follows_bone_within_the_published_bands(head, engine, monkeypatch):
    predictor, _ = head
    monkeypatch.setattr(predictor, "engine", engine)
    ratios = skin_ratios(predictor, all_cuts=True)
    rebuilt_nose = {"Prn", "alar width"} if "Prn" in predictor.anatomy.estimated else set()
    assert {
        band: value for band, value in ratios.items() if not band.holds(value) and band.skin not in rebuilt_nose
    } == {}


@pytest.fixture(scope="module")
def errors(head):
    """The network's, then distance weighting's."""
    predictor, cuts = head
    mechanics = predictor.prepare(cuts, "mechanics")
    return tuple(
        np.concatenate([errors_where_moving(live.predict(plan), mechanics.predict(plan)) for plan in some_plans(cuts)])
        for live in (predictor.prepare(cuts), predictor.prepare_with(cuts, NetworkEngine(None)))
    )


def test_the_network_is_the_default_and_agrees_with_the_mechanics(head, errors):
    (predictor, cuts), (network, distance) = head, errors
    assert predictor.predict(cuts).engine == "network"
    assert network.mean() < 0.4 and np.percentile(network, 95) < 1.0
    assert 3 * network.mean() < distance.mean()


@pytest.mark.parametrize("engine", LIVE_ENGINES)
def test_large_movements_leave_a_sound_face(head, engine):
    predictor, cuts = head
    live, (upper, lower) = predictor.prepare(cuts, engine), cuts.anatomy.lip_edges.T
    flipped = 0
    for number, plan in enumerate(extreme_plans(cuts)):
        face = live.predict(plan)
        assert np.min((face.vertices[upper] - face.vertices[lower]) @ cuts.anatomy.lips.up) > -0.1, plan.movements
        flipped += len(flipped_faces(face))
        if number % 9 == 1:
            assert bone_through_skin(face, plan) == 0, plan.movements
    assert flipped == 0


def test_the_soundness_checks_see_faults(predictor, three_cuts):
    still = predictor.predict(three_cuts)
    assert bone_through_skin(still, three_cuts.move("chin", forward=15)) > 2
    assert len(flipped_faces(replace(still, vertices=still.vertices * (-1, 1, 1)))) > 1000


def test_the_lips_part_and_are_not_welded(predictor, three_cuts):
    face, (upper, lower) = predictor.predict(three_cuts.move("mandible", up=-6)), three_cuts.anatomy.lip_edges.T
    assert np.max(face.vertices[upper, 2] - face.vertices[lower, 2]) > 3


def test_deviation_is_positive_where_the_face_comes_out(predictor, three_cuts):
    chin = np.linalg.norm(three_cuts.anatomy.face.vertices - three_cuts.anatomy.landmarks["Pog'"], axis=1).argmin()
    for amount in (5, -5):
        assert predictor.predict(three_cuts.move("mandible", forward=amount)).deviation[chin] == pytest.approx(
            amount, abs=0.6
        )


def test_a_finer_grid_changes_little(predictor, three_cuts):
    fine = predictor.prepare_with(three_cuts, MechanicalEngine(replace(POPULATION, cell_mm=POPULATION.cell_mm / 1.4)))
    usual = predictor.prepare(three_cuts, "mechanics")
    assert (
        np.mean(
            [errors_where_moving(usual.predict(plan), fine.predict(plan)).mean() for plan in some_plans(three_cuts)]
        )
        < 0.2
    )


def test_the_prediction_does_not_depend_on_the_scanners_pose(demo, predictor):
    pose, anatomy = random_pose(5), demo.anatomy
    surfaces = {name: getattr(anatomy, name).transformed(pose) for name in ("cranium", "mandible", "skin", "envelope")}
    marks = {name: transform_points(pose, point) for name, point in anatomy.landmarks.items()}
    inner = {
        name: {key: part.transformed(pose) for key, part in getattr(anatomy, name).items()}
        for name in ("dentition", "canals")
    }
    turned = replace(anatomy, **surfaces, **inner, landmarks=marks, head_frame=pose @ anatomy.head_frame)
    plans = [
        Plan(head).cut("lefort1", "bsso", "chin").move("jaws", forward=4, pitch=2, left=2) for head in (anatomy, turned)
    ]
    expected = transform_points(pose, predictor.predict(plans[0]).vertices)
    assert np.abs(jawplan.Predictor(turned).predict(plans[1]).vertices - expected).max() < 0.15
    with pytest.raises(PlanError, match="other anatomy"):
        predictor.predict(plans[1])


def test_the_response_is_kept_while_the_cuts_stay_the_same(demo, predictor, three_cuts):
    again = demo.plan.cut("chin", "bsso", "lefort1").move("chin", up=1)
    assert predictor.prepare(again).response is predictor.prepare(three_cuts).response


def test_cuts_beyond_the_networks_training_go_to_the_mechanics(predictor, three_cuts):
    orbit = three_cuts.with_plane("cranium", three_cuts.anatomy.landmarks["Or_L"], (1, -1, 0))
    engine, warnings = predictor.engine_for(orbit)
    assert engine == "mechanics" and "above the orbital floor" in warnings[0]


def test_a_failing_gpu_falls_back_to_the_cpu_and_says_so(demo, predictor, monkeypatch):
    monkeypatch.setattr(device, "best_device", lambda: torch.device("cuda", 63))
    # No other test has left a response to this cut.
    plan = demo.plan.cut("chin").with_blade_moved("chin", "level", slide=0.123).move("chin", forward=4)
    live = predictor.prepare(plan, "network")
    assert "so the CPU did" in live.warnings[0] and live.predict(plan).deviation.max() > 2


def test_the_uncertainty_map_is_zero_at_rest_and_grows_with_the_movement(predictor, three_cuts):
    spread = predictor.tissue_spread(three_cuts)
    plans = [three_cuts.move("maxilla", forward=amount) for amount in (0, 2, 4)]
    rest, small, large = (spread.around(predictor.predict(plan), plan).max() for plan in plans)
    assert rest == 0 and 0.1 < small < 2 and large > 1.5 * small
