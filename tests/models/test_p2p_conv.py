import numpy as np
import pytest
import torch
from scipy.spatial.distance import cdist

from jawplan_models.p2p_conv import Neighbourhoods, P2PConv
from jawplan_models.training import Settings, train
from jawplan_models.weights import load_weights, save_weights

QUERIED = 512


@pytest.fixture(scope="module")
def cloud():
    """Skin on the unit sphere, then bone inside it."""
    points = np.random.default_rng(0).normal(size=(1536, 3))
    points /= np.linalg.norm(points, axis=1, keepdims=True)
    points[QUERIED:] *= 0.7
    return points


@pytest.fixture(scope="module")
def neighbourhoods(cloud):
    return Neighbourhoods.of(cloud, QUERIED)


@pytest.fixture(scope="module")
def network():
    torch.manual_seed(0)
    network = P2PConv(2, 3, bound=2.0).requires_grad_(False)
    network.output.weight.normal_(std=0.1)
    return network


@pytest.fixture
def features(cloud):
    return torch.randn(2, len(cloud), 2, generator=torch.Generator().manual_seed(0))


def test_levels_hold_the_nearest_points_and_the_kernel_density(cloud, neighbourhoods):
    assert [len(level.coarse) for level in neighbourhoods.levels] == [1024, 256, 64, 32]
    level = neighbourhoods.levels[0]
    np.testing.assert_allclose(level.density, np.exp(-cdist(cloud, cloud, "sqeuclidean") / 0.02).sum(1), rtol=1e-4)
    nearest = np.sort(cdist(level.coarse, cloud), axis=1)[:, :32]
    np.testing.assert_allclose(0.1 * level.around_coarse()[1].norm(dim=2), nearest, atol=1e-5)
    np.testing.assert_allclose(
        level.interpolate(level.coarse[:, None])[level.groups[:, 0].long(), 0], level.coarse, atol=1e-4
    )


def test_an_untrained_network_gives_exactly_zero(neighbourhoods, features):
    assert torch.equal(P2PConv(2, 5)(neighbourhoods, features), torch.zeros(2, QUERIED, 5))


def test_an_output_depends_on_neither_its_batch_nor_how_many_points_are_queried(
    cloud, neighbourhoods, network, features
):
    together = network(neighbourhoods, features)
    assert together.std() > 0.1 and together.abs().max() <= 2
    torch.testing.assert_close(
        network(Neighbourhoods.of(cloud), features[1:])[0, :QUERIED], together[1], atol=1e-4, rtol=0
    )


def test_the_network_stays_on_its_device(neighbourhoods, features):
    network = P2PConv(2, 3).to("meta")
    output = network(neighbourhoods, features.to("meta"))
    output.sum().backward()
    assert output.is_meta and all(parameter.grad.is_meta for parameter in network.parameters())


def test_a_saved_network_is_small_and_gives_nearly_the_same_output(neighbourhoods, network, features, tmp_path):
    save_weights(network, tmp_path / "network.safetensors")
    loaded = P2PConv(2, 3, bound=2.0)
    load_weights(loaded, tmp_path / "network.safetensors")
    expected = network(neighbourhoods, features)
    assert (tmp_path / "network.safetensors").stat().st_size < 8e6
    assert (loaded(neighbourhoods, features) - expected).std() < 0.02 * expected.std()


def test_the_skin_learns_to_follow_a_mark_that_only_the_bone_carries(cloud, neighbourhoods):
    torch.manual_seed(0)
    network = P2PConv(1, 1)

    def loss(rng, step):
        side = torch.tensor(np.tanh(4 * cloud @ rng.normal(size=3)), dtype=torch.float32)[None, :, None]
        on_bone = side * (torch.arange(len(cloud)) >= QUERIED)[:, None]
        return (network(neighbourhoods, on_bone) - side[:, :QUERIED] / 2).square().mean()

    before = loss(np.random.default_rng(99), 0).item()
    train(network, loss, Settings(steps=40, warm_up_steps=5))
    assert loss(np.random.default_rng(99), 0).item() < 0.2 * before


def test_bad_input_is_explained(cloud, neighbourhoods, network, features):
    with pytest.raises(ValueError, match="needs 1024 to"):
        Neighbourhoods.of(cloud[:100])
    with pytest.raises(ValueError, match="features of shape"):
        network(neighbourhoods, features[:, :100])
