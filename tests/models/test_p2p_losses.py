import numpy as np
import pytest
import torch

from jawplan_models import p2p_losses as losses
from jawplan_models.linear_maps import LowRankRegression, pca_regression, sparse_representation
from jawplan_models.translation import ARCHITECTURES


def distance(x, y):
    return torch.sqrt(((x - y) ** 2).sum() + 1e-30)


def equation_3(predicted, target):
    there = sum(min(distance(x, y) for y in predicted) for x in target)
    return (there + sum(min(distance(x, y) for x in target) for y in predicted)) / len(predicted)


def equation_4(predicted, target, k=16):
    total = 0
    for x in target:
        own, other = (sorted(distance(x, y) for y in cloud)[:k] for cloud in (target, predicted))
        total = total + sum(abs(a - b) for a, b in zip(own, other, strict=True))
    return total / (k * len(predicted))


def equation_6(face, bone, to_bone, to_face):
    forth = [torch.cat([x, x + move]) for x, move in zip(face, to_bone, strict=True)]
    back = [torch.cat([y + move, y]) for y, move in zip(bone, to_face, strict=True)]
    return equation_3(forth, back)


@pytest.fixture
def clouds():
    return [torch.tensor(cloud, requires_grad=True) for cloud in np.random.default_rng(0).normal(size=(4, 24, 3))]


def assert_same(fast, slow, inputs):
    torch.testing.assert_close(fast, slow)
    for ours, direct in zip(*(torch.autograd.grad(loss, inputs) for loss in (fast, slow)), strict=True):
        torch.testing.assert_close(ours, direct)


@pytest.mark.parametrize(("fast", "slow"), [(losses.shape_loss, equation_3), (losses.density_loss, equation_4)])
def test_the_geometric_losses_and_their_gradients_are_the_papers(clouds, fast, slow):
    assert_same(fast(*clouds[:2]), slow(*clouds[:2]), clouds[:1])


def test_the_cross_regularisation_and_the_total_are_the_papers(clouds):
    face, bone, to_bone, to_face = clouds
    cross = losses.cross_loss(face, bone, bone + to_face, face + to_bone)
    assert_same(cross, equation_6(*clouds), clouds[2:])
    pairs = ((bone + to_face, face), (face + to_bone, bone))
    total = sum(equation_3(*pair) + 0.3 * equation_4(*pair) for pair in pairs) + 0.1 * equation_6(*clouds)
    assert_same(losses.total_loss(face, bone, bone + to_face, face + to_bone), total, clouds[2:])
    assert losses.cross_loss(face, bone, face, bone) == 0


@pytest.mark.parametrize("name", ["P2P-Net", "SpiderCNN"])
def test_the_rival_networks_learn_and_do_not_depend_on_the_points_order(name):
    torch.manual_seed(0)
    cloud = np.random.default_rng(0).uniform(-0.6, 0.6, (1100, 3)).astype(np.float32)
    network, features = ARCHITECTURES[name](3, 3), torch.tensor(cloud)[None]
    geometry, optimiser, errors = network.geometry_of(cloud), torch.optim.Adam(network.parameters(), 1e-3), []
    for _ in range(10):
        optimiser.zero_grad()
        (loss := (network(geometry, features) - features).square().mean()).backward()
        optimiser.step()
        errors.append(loss.item())
    assert errors[-1] < 0.8 * errors[0]
    backwards = network(network.geometry_of(cloud[::-1].copy()), features.flip(1)).flip(1)
    torch.testing.assert_close(backwards, network(geometry, features), atol=1e-4, rtol=0)


@pytest.mark.parametrize("method", [pca_regression, sparse_representation])
def test_the_linear_rivals_recover_a_linear_relation(method):
    rng = np.random.default_rng(0)
    causes = rng.normal(size=(45, 4))
    sources, targets = (causes @ rng.normal(size=(4, 90)) + rng.normal(5, 0.05, (45, 90)) for _ in range(2))
    assert np.std(method(sources[:40], targets[:40], sources[40:]) - targets[40:]) < 0.15 * np.std(targets)


def test_the_kept_regression_gives_the_full_ones_answers():
    rng = np.random.default_rng(0)
    causes = rng.normal(size=(45, 4))
    sources, targets = (causes @ rng.normal(size=(4, size)) + rng.normal(5, 0.05, (45, size)) for size in (90, 120))
    for people in (10, 40):
        (kept := LowRankRegression(90, 120)).fit(sources[:people], targets[:people])
        full = pca_regression(sources[:people], targets[:people], sources[40:])
        np.testing.assert_allclose(kept.predict(sources[40:]), full, atol=0.02)
