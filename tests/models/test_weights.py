import pytest
import torch
from torch import nn

from jawplan_models.weights import load_weights, read_metadata, save_weights


def two_layers():
    return nn.Sequential(nn.Linear(512, 256), nn.Linear(256, 3))


def test_each_row_is_kept_to_half_a_step_of_its_own_scale(tmp_path):
    torch.manual_seed(0)
    saved, loaded, path = two_layers().requires_grad_(False), two_layers(), tmp_path / "weights.safetensors"
    saved[0].weight *= torch.linspace(0, 10, 256)[:, None]
    save_weights(saved, path, {"unit": "mm"})
    assert load_weights(loaded, path) == read_metadata(path) == {"unit": "mm"}
    assert ((loaded[0].weight - saved[0].weight).abs() <= saved[0].weight.abs().amax(1, keepdim=True) / 253).all()
    assert torch.equal(loaded[1].weight, saved[1].weight.half().float())
    assert list(tmp_path.iterdir()) == [path]


def test_wrong_damaged_and_diverged_weights_are_refused(tmp_path):
    path, network = tmp_path / "weights.safetensors", two_layers()
    save_weights(network, path)
    with pytest.raises(ValueError, match="for another network"):
        load_weights(nn.Linear(2, 2), path)
    path.write_bytes(path.read_bytes()[:1000])
    with pytest.raises(ValueError, match="damaged"):
        load_weights(network, path)
    nn.init.constant_(network[1].bias, float("nan"))
    with pytest.raises(ValueError, match="diverged"):
        save_weights(network, path)
