import pytest
import torch

from jawplan_models import pointconv
from jawplan_models.pointconv import DepthwisePointConv, PointConv

POINTS, BATCH, CENTRES, NEIGHBOURS, CHANNELS = 20, 2, 7, 5, 4


@pytest.fixture
def inputs(monkeypatch):
    """Features, neighbours, offsets and sparsity, with chunks so small that there are several."""
    monkeypatch.setattr(pointconv, "ENCODER_CHUNK_VALUES", 130)
    monkeypatch.setattr(pointconv, "DECODER_CHUNK_VALUES", 130)
    torch.manual_seed(0)
    return (
        torch.randn(POINTS, BATCH, CHANNELS, dtype=torch.float64, requires_grad=True),
        torch.randint(POINTS, (CENTRES, NEIGHBOURS)),
        torch.randn(CENTRES, NEIGHBOURS, 3, dtype=torch.float64),
        torch.rand(CENTRES, NEIGHBOURS, dtype=torch.float64),
    )


def mean_over_neighbours(term):
    means = [sum(term(c, b, k) for k in range(NEIGHBOURS)) / NEIGHBOURS for c in range(CENTRES) for b in range(BATCH)]
    return torch.stack(means).view(CENTRES, BATCH, -1)


def assert_same_values_and_gradients(actual, expected, variables):
    torch.testing.assert_close(actual, expected)
    probe = torch.randn_like(expected)
    torch.testing.assert_close(*(torch.autograd.grad(output, variables, probe) for output in (actual, expected)))


def test_pointconv_is_the_density_weighted_sum_of_outer_products(inputs):
    features, neighbours, offsets, sparsity = inputs
    layer = PointConv(CHANNELS, (6, 8, 3)).double()

    def term(centre, item, k):
        first = torch.cat([layer.from_offsets.weight, layer.from_features.weight], dim=1)
        joined = torch.cat([offsets[centre, k], features[neighbours[centre, k], item]])
        value = layer.hidden((first @ joined + layer.from_offsets.bias).relu()).relu()
        scale = layer.density_net(sparsity[centre, k, None])
        return torch.outer(layer.weight_net(offsets[centre, k]).relu(), scale * value).flatten()

    expected = layer.output(mean_over_neighbours(term))
    assert_same_values_and_gradients(layer(*inputs), expected, [features, *layer.parameters()])


def test_depthwise_pointconv_weights_each_channel_by_the_offset(inputs):
    features, neighbours, offsets, _ = inputs
    layer = DepthwisePointConv(CHANNELS).double()

    def term(centre, item, k):
        return layer.to_weights(layer.hidden(offsets[centre, k]).relu()) * features[neighbours[centre, k], item]

    actual = layer(features, neighbours, offsets)
    assert_same_values_and_gradients(actual, mean_over_neighbours(term), [features, *layer.parameters()])
