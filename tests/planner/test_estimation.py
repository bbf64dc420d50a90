import os
import socket
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
import torch

import jawplan
from jawplan.errors import JawplanError
from jawplan.estimation.estimate import load_translator, with_estimated_face
from jawplan.estimation.sides import Side, measured_surface
from jawplan.estimation.templates import shape_error
from jawplan.geometry.queries import SurfaceQueries
from jawplan.geometry.transforms import affine, transform_points
from jawplan.head_model.model import Head, load_head_model
from jawplan.research.evaluation.estimates import Truth
from jawplan.research.evaluation.paper import OURS, comparison
from jawplan.research.head_model.people import openkbp_heads
from jawplan.research.training.translation import PRESETS
from jawplan_models.device import CPU
from jawplan_models.translation import OTHER
from jawplan_models.weights import read_tensors


@pytest.fixture(scope="module")
def sides(demo):
    return {kind: Side.of(measured_surface(demo.anatomy, kind), kind, load_head_model()) for kind in OTHER}


@pytest.mark.parametrize("kind", OTHER)
def test_an_estimate_beats_the_mean_template_and_never_looks_at_the_answer(demo, sides, kind):
    anatomy, away = demo.anatomy, affine(1.2 * np.eye(3), (30, 0, 0))
    answer = ("skin", "envelope") if kind == "face" else ("cranium", "mandible")
    spoilt = {name: getattr(anatomy, name).transformed(away) for name in answer}
    marks = {name: transform_points(away, point) for name, point in anatomy.landmarks.items()}
    estimate = jawplan.estimate(replace(anatomy, **spoilt, landmarks=marks, head_frame=np.eye(4)), kind)
    truth, model = Truth(anatomy, sides[kind]), load_head_model()
    mean = Head(model, transform_points(sides[OTHER[kind]].frame, model.shape.mean))
    assert truth.scores(estimate.head)[1] < min(truth.scores(mean)[1], 3.0)


def test_a_skull_with_no_skin_is_planned_on_its_estimated_face(label_map):
    case = with_estimated_face(label_map, estimate := jawplan.estimate(label_map, "face"))
    anatomy, plan = case.anatomy, case.plan.cut("chin").move("chin", forward=5)
    assert estimate.deviation is None and anatomy.rebuilt_face.all() and "Pog'" in anatomy.estimated
    assert SurfaceQueries(anatomy.skin).height(anatomy.mandible.vertices).max() < 0
    assert 3 < np.linalg.norm(jawplan.Predictor(case).predict(plan).landmarks["Pog'"] - anatomy.landmarks["Pog'"]) < 5.5


def test_the_subsets_are_disjoint_even_and_on_the_surface(sides):
    points = sides["bone"].subsets(2).points
    assert points.shape == (2, 4096, 3) and len(np.unique(points.reshape(-1, 3), axis=0)) == 2 * 4096
    assert shape_error(*points) < 2.5 and sides["bone"].in_region(points[0]).mean() > 0.95


def test_equation_8_and_the_tables_statistics():
    assert shape_error(np.zeros((1, 3)), np.array([[3.0, 0, 0], [0, 4, 0]])) == pytest.approx((3 + 12.5**0.5) / 2)
    ours = [[value] * 5 for value in (1.0, 2.0, 3.0)]
    lines = comparison("Face", {"Rival": np.add(ours, [[1], [2], [3]]).tolist(), OURS: ours}).splitlines()
    assert lines[3].startswith("| P2P-Conv | 2.00 ± 1.00 (-0.48–4.48) |") and lines[2].endswith("| 0.074 |")


def test_the_papers_preset_has_its_settings():
    settings = PRESETS["paper"].settings(people=36)
    assert settings.steps == 200 * 3600 // 3 and PRESETS["paper"].batch == 3
    rates = {round(settings.rate_at(step), 9) for step in range(100, settings.steps, 997)}
    assert len(rates) == 5 and (max(rates), min(rates)) == (1e-3, 1e-4)


def test_the_five_folds_hold_each_person_once(real_data):
    folds = [set(openkbp_heads(real_data, left_out=True, fold=fold)) for fold in range(5)]
    assert sum(map(len, folds)) == len(set.union(*folds)) == 121
    assert all(folds[fold].isdisjoint(openkbp_heads(real_data, False, fold)) for fold in range(5))


def test_a_case_with_no_bone_has_nothing_to_estimate_a_face_from(demo):
    with pytest.raises(JawplanError, match="no measured bone"):
        jawplan.estimate(replace(demo.anatomy, estimated=frozenset({"cranium", "mandible"})), "face")


def test_the_paper_engine_is_still_at_rest_and_follows_the_chin(predictor, three_cuts):
    live, before = predictor.prepare(three_cuts, "paper"), three_cuts.anatomy
    np.testing.assert_array_equal(live.predict(three_cuts).vertices, before.face.vertices)
    face = live.predict(three_cuts.move("mandible", forward=8))
    assert face.engine == "paper" and 3 < before.landmarks["Pog'"][1] - face.landmarks["Pog'"][1] < 10
    assert np.array_equal(face.landmarks["G"], before.landmarks["G"])


def test_training_on_ones_own_folder_under_torchrun_skips_bad_files_and_gives_usable_weights(demo, tmp_path):
    demo.save(tmp_path / "scans" / "one.jawplan")
    (tmp_path / "scans" / "notes.txt").write_text("not a scan")
    launcher = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node=2", "--master-addr=127.0.0.1"]
    with socket.create_server(("127.0.0.1", 0)) as free:
        launcher.append(f"--master-port={free.getsockname()[1]}")
    training = ["-m", "jawplan_app.command_line", "train", "estimator", "scans", "--steps=2", "--synthetic=0"]
    ended = subprocess.run(
        [*launcher, *training, "--work=work", "-o", "ours.safetensors"],
        cwd=tmp_path,
        env=os.environ | {"GLOO_SOCKET_IFNAME": "lo"},
        capture_output=True,
        text=True,
        timeout=400,
    )
    assert ended.returncode == 0 and "Left out notes.txt" in ended.stdout and "Step 2" in ended.stdout, ended.stderr
    assert load_translator(tmp_path / "ours.safetensors", CPU).from_bone.network.output.weight.abs().max() > 0
    (checkpoint,) = (tmp_path / "work").glob("checkpoint-*.safetensors")
    assert torch.equal(read_tensors(checkpoint)[0]["steps_done"], torch.tensor(2))
