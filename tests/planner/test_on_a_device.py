import copy

import numpy as np
import pytest
import torch

import jawplan
from jawplan.prediction.engines import mechanics as mechanics_module
from jawplan.prediction.engines import network as network_module
from jawplan.prediction.engines.mechanics import MechanicalEngine
from jawplan.prediction.engines.network import NetworkEngine, clouds_of, load_network
from jawplan.prediction.tissue.response import Interpolator
from jawplan.progress import silent
from jawplan_models.device import CPU
from jawplan_resources import RESPONSE_WEIGHTS
from tests.accelerator import DEVICE, Accelerator, moved_to_device


def test_the_pretend_device_notices_a_stray_tensor():
    with Accelerator():
        resident = torch.ones(3, device=DEVICE)
        assert (resident * 2).device == DEVICE and resident.cpu().numpy().sum() == 3
        with pytest.raises(RuntimeError, match="two devices"):
            resident + torch.ones(3)
        with pytest.raises(TypeError):
            resident.numpy()


def test_cpd_stays_on_the_device_through_all_its_iterations(demo):
    template = demo.anatomy.envelope.vertices[::7]
    target = demo.anatomy.skin.vertices[3::25] * 1.03
    with Accelerator() as accelerator:
        warp = jawplan.fit_template(template, target, centres=100, device=DEVICE)
        assert accelerator.downloads == 0 and {"topk", "linalg_cholesky"} <= accelerator.used
        moved = warp(template)
    assert np.abs(moved - jawplan.fit_template(template, target, centres=100)(template)).max() < 0.01


@pytest.mark.parametrize(("engine", "heavy_step"), [("network", "layer_norm"), ("mechanics", "linalg_cholesky_ex")])
def test_each_engine_works_on_the_device_and_gives_the_cpus_face(demo, predictor, engine, heavy_step, monkeypatch):
    plan, patient = demo.plan.cut().move("mandible", forward=8, pitch=5), predictor.patient
    live, network = predictor.prepare(plan, engine), copy.deepcopy(load_network(RESPONSE_WEIGHTS, CPU))
    assert clouds_of(patient).neighbourhoods and patient.attachment(plan)
    with Accelerator() as accelerator:
        monkeypatch.setattr(network_module, "load_network", lambda *_: moved_to_device(network))
        chosen = NetworkEngine(RESPONSE_WEIGHTS) if engine == "network" else MechanicalEngine()
        response = chosen.response(patient, plan, DEVICE, silent)
    motions = live._motions(plan)
    assert heavy_step in accelerator.used
    assert np.abs(response.displacement(motions).value - live.response.displacement(motions).value).max() < 0.01


@pytest.mark.parametrize("engine", ["network", "mechanics"])
def test_a_gpu_that_fails_in_the_last_step_leaves_it_to_the_cpu_and_says_so(demo, predictor, monkeypatch, engine):
    plan = demo.plan.cut().move("mandible", forward=8)
    expected = predictor.prepare(plan, engine).predict(plan)
    interpolate, sample = Interpolator.interpolate, mechanics_module.mechanical_response

    def full_on_the_gpu(self, segments, sampled, device):
        if device != CPU:
            raise torch.OutOfMemoryError("CUDA out of memory")
        return interpolate(self, segments, sampled, device)

    monkeypatch.setattr("jawplan_models.device.best_device", lambda: DEVICE)
    monkeypatch.setattr(network_module, "load_network", lambda path, _: load_network(path, CPU))
    monkeypatch.setattr(mechanics_module, "mechanical_response", lambda *given: sample(*given[:3]))
    monkeypatch.setattr(Interpolator, "interpolate", full_on_the_gpu)
    chosen = NetworkEngine(RESPONSE_WEIGHTS) if engine == "network" else MechanicalEngine()
    face = predictor.prepare_with(plan, chosen).predict(plan)
    assert "so the CPU did" in face.warnings[0] and np.abs(face.vertices - expected.vertices).max() < 1e-3


@pytest.mark.skipif(torch.cuda.is_available(), reason="needs a device that fails")
def test_cpd_on_a_missing_gpu_falls_back_and_says_so(demo):
    points = demo.anatomy.envelope.vertices[::40]
    with pytest.warns(RuntimeWarning, match="so the CPU did"):
        warp = jawplan.fit_template(points, points + 1, device=DEVICE)
    np.testing.assert_array_equal(warp(points), jawplan.fit_template(points, points + 1)(points))
