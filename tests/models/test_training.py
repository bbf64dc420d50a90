"""Run as a script, this file is one of the processes that torchrun starts."""

import os
import socket
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import torch
from torch import nn

from jawplan_models.training import Settings, process_rank, train
from jawplan_models.weights import read_tensors, write_tensors

SETTINGS = Settings(steps=60, learning_rate=0.03, warm_up_steps=5, checkpoint_every=10)


def new_network(seed=0):
    torch.manual_seed(seed)
    return nn.Sequential(nn.Linear(3, 16), nn.Tanh(), nn.Linear(16, 1))


def loss_of(network):
    def loss(rng, step):
        inputs = torch.tensor(rng.normal(size=(32, 3)), dtype=torch.float32)
        return (network(inputs)[:, 0] - inputs[:, 0] + inputs[:, 2]).square().mean()

    return loss


def test_the_rate_warms_up_then_decays_to_its_floor():
    rates = np.array([SETTINGS.rate_at(step) for step in range(60)])
    np.testing.assert_allclose(rates[[0, 4, 32, 59]], 0.03 * np.array([0.2, 1, 0.51, 0.02]))


def test_soap_outruns_adamw_where_the_inputs_are_correlated():
    mixing = torch.linalg.qr(torch.randn(8, 8, generator=torch.Generator().manual_seed(0))).Q
    mixing = torch.logspace(0, -2, 8)[:, None] * mixing

    def last_loss(soap):
        torch.manual_seed(0)
        layer, losses = nn.Linear(8, 8, bias=False), {}

        def loss(rng, step):
            causes = torch.tensor(rng.normal(size=(256, 8)), dtype=torch.float32)
            return (layer(causes @ mixing) - 0.02 * causes).square().mean()

        train(layer, loss, replace(SETTINGS, steps=300, soap=soap, weight_decay=0.0), report=losses.__setitem__)
        return losses[300]

    assert last_loss(soap=True) < 0.1 * last_loss(soap=False)


@pytest.mark.parametrize("settings", [SETTINGS, replace(SETTINGS, soap=True)], ids=["adamw", "soap"])
def test_an_interrupted_run_resumes_to_the_very_same_weights(tmp_path, settings):
    whole, losses = new_network(), {}
    train(whole, loss_of(whole), settings, report=losses.__setitem__)
    assert losses[60] < 0.05 * losses[1]

    def interrupt(step, _):
        if step == 27:
            raise KeyboardInterrupt

    first, second, resumed, path = new_network(), new_network(seed=1), {}, tmp_path / "checkpoint.safetensors"
    with pytest.raises(KeyboardInterrupt):
        train(first, loss_of(first), settings, path, interrupt)
    train(second, loss_of(second), settings, path, resumed.__setitem__)
    assert resumed == {step: losses[step] for step in range(21, 61)}
    torch.testing.assert_close(second.state_dict(), whole.state_dict(), atol=0, rtol=0)
    with pytest.raises(ValueError, match="was trained with"):
        train(second, loss_of(second), replace(settings, seed=5), path)


def test_a_gradient_that_is_not_finite_stops_training_before_it_spoils_the_weights():
    network = new_network()
    with pytest.raises(FloatingPointError, match="step 1 "):
        train(network, lambda rng, step: loss_of(network)(rng, step) * float("nan"), SETTINGS)
    torch.testing.assert_close(network.state_dict(), new_network().state_dict())


def test_two_processes_train_as_one_would_on_both_their_examples(tmp_path):
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    torchrun = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node=2", "--master-addr=127.0.0.1"]
    loopback = {"GLOO_SOCKET_IFNAME": "lo0" if sys.platform == "darwin" else "lo", "OMP_NUM_THREADS": "1"}
    subprocess.run(
        [*torchrun, f"--master-port={port}", __file__, tmp_path], check=True, timeout=300, env=os.environ | loopback
    )

    network = new_network()

    def mean_loss(_, step):
        return sum(loss_of(network)(np.random.default_rng([SETTINGS.seed, step, rank]), step) for rank in range(2)) / 2

    train(network, mean_loss, SETTINGS)
    for rank in range(2):
        torch.testing.assert_close(read_tensors(tmp_path / f"{rank}.safetensors")[0], dict(network.state_dict()))


if __name__ == "__main__":
    own, folder = new_network(seed=process_rank()), Path(sys.argv[1])
    train(own, loss_of(own), SETTINGS, folder / "checkpoint.safetensors")
    write_tensors(own.state_dict(), folder / f"{process_rank()}.safetensors", {})
