import copy

import numpy as np
import pytest
import torch

import jawplan
from jawplan.prediction.mechanics import mechanical_response
from jawplan.prediction.network import load_network
from jawplan.prediction.response import Carrier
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
def test_each_engine_works_on_the_device_and_gives_the_cpus_face(demo, predictor, engine, heavy_step):
    plan, patient = demo.plan.cut().move("mandible", forward=8, pitch=5), predictor.patient
    live, network = predictor.prepare(plan, engine), copy.deepcopy(load_network(RESPONSE_WEIGHTS, CPU))
    grip, _ = patient.grip(plan), patient.clouds.neighbourhoods
    with Accelerator() as accelerator:
        if engine == "network":
            sampled = patient.clouds.response(grip, moved_to_device(network))
        else:
            sampled = mechanical_response(patient.tissue, grip, device=DEVICE)
        response = Carrier(patient.tissue, DEVICE).carry(plan.segments[1:], sampled)
    motions = live._motions(plan)
    assert heavy_step in accelerator.used
    assert np.abs(response.displacement(motions) - live.response.displacement(motions)).max() < 0.01
