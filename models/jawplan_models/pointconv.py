"""PointConv layers (Wu et al. 2019) for several feature sets on one cloud.

Features are laid out (points, batch, channels): a gather then copies long rows, and whatever depends on geometry
alone is computed once for the whole batch.
"""

from typing import Any

import torch
from torch import Tensor, nn

WEIGHT_CHANNELS = 32
DENSITY_CHANNELS = 16
# Gathered values that a CPU thread handles at a time, so that they stay in its cache.
ENCODER_CHUNK_VALUES = 2**19
DECODER_CHUNK_VALUES = 2**18


def he_linear(inputs: int, outputs: int, gain: float = 1.0, bias: bool = True) -> nn.Linear:
    """A linear layer that, with `gain` 1 and a ReLU, keeps the size of its input."""
    layer = nn.Linear(inputs, outputs, bias=bias)
    nn.init.normal_(layer.weight, std=gain * (2 / inputs) ** 0.5)
    if bias:
        nn.init.zeros_(layer.bias)
    return layer


def dense_relu(layer: nn.Module, values: Tensor) -> Tensor:
    """`relu(layer(values))`. Working in place on a matrix, not on a view of one, spares autograd two copies."""
    return layer(values.flatten(0, -2)).relu_().unflatten(0, values.shape[:-1])


def gather(values: Tensor, indices: Tensor) -> Tensor:
    """`values[indices]`, by an operation whose gradient is far cheaper."""
    return values.index_select(0, indices.flatten()).unflatten(0, indices.shape)


class PointConv(nn.Module):
    """output = Linear(mean over neighbours of WeightNet(offset) ⊗ DensityNet(sparsity) · MLP(offset, features))"""

    def __init__(self, in_features: int, widths: tuple[int, int, int]) -> None:
        super().__init__()
        self.from_features = he_linear(in_features, widths[0], bias=False)
        self.from_offsets = he_linear(3, widths[0], gain=0.5)
        self.hidden = he_linear(widths[0], widths[1])
        self.weight_net = nn.Linear(3, WEIGHT_CHANNELS)
        self.density_net = nn.Sequential(
            nn.Linear(1, DENSITY_CHANNELS), nn.ReLU(), nn.Linear(DENSITY_CHANNELS, 1), nn.Sigmoid()
        )
        self.output = he_linear(WEIGHT_CHANNELS * widths[1], widths[2], gain=2.0)

    def forward(self, features: Tensor, neighbours: Tensor, offsets: Tensor, sparsity: Tensor) -> Tensor:
        """From features (points, batch, in) to (centres, batch, widths[2]).

        `neighbours` (centres, k) indexes the points; `offsets` (centres, k, 3) and the inverse density `sparsity`
        (centres, k) describe them.
        """
        weights = dense_relu(self.weight_net, offsets) * (self.density_net(sparsity[..., None]) / neighbours.shape[1])
        # The first layer is linear, so it is applied to each point once and not to each of its appearances.
        projected, placed = self.from_features(features), self.from_offsets(offsets)
        size = _chunk_size(projected, neighbours, ENCODER_CHUNK_VALUES)
        sums = []
        for near, place, weight in zip(neighbours.split(size), placed.split(size), weights.split(size), strict=True):
            first = projected.index_select(0, near.flatten()).add_(place.flatten(0, 1)[:, None]).relu_()
            summed = weight.transpose(1, 2) @ dense_relu(self.hidden, first).view(*near.shape, -1)
            sums.append(summed.unflatten(2, (features.shape[1], -1)).transpose(1, 2))
        return self.output(torch.cat(sums).flatten(2))


class DepthwisePointConv(nn.Module):
    """output = mean over neighbours of WeightNet(offset) · features, channel by channel."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.hidden = nn.Linear(3, WEIGHT_CHANNELS)
        self.to_weights = he_linear(WEIGHT_CHANNELS, channels)
        # Starting near a plain mean lets the coarse levels reach the output from the first step.
        nn.init.ones_(self.to_weights.bias)

    def forward(self, features: Tensor, neighbours: Tensor, offsets: Tensor) -> Tensor:
        """From features (points, batch, channels) to (centres, batch, channels); the rest as in `PointConv`."""
        hidden = nn.functional.pad(dense_relu(self.hidden, offsets), (0, 1), value=1.0)
        matrix = torch.cat([self.to_weights.weight.T, self.to_weights.bias[None]]) / neighbours.shape[1]
        return _WeightedGather.apply(features.contiguous(), neighbours, hidden, matrix)


class _WeightedGather(torch.autograd.Function):
    """`(features[neighbours] * (hidden @ matrix)[:, :, None]).sum(1)`, without ever holding either factor whole."""

    @staticmethod
    def forward(ctx: Any, features: Tensor, neighbours: Tensor, hidden: Tensor, matrix: Tensor) -> Tensor:
        ctx.save_for_backward(features, neighbours, hidden, matrix)
        output = features.new_empty(len(neighbours), *features.shape[1:])
        size = _chunk_size(features, neighbours, DECODER_CHUNK_VALUES)
        for near, codes, sums in zip(neighbours.split(size), hidden.split(size), output.split(size), strict=True):
            torch.sum(gather(features, near).mul_((codes @ matrix)[:, :, None]), dim=1, out=sums)
        return output

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, None, Tensor, Tensor]:
        features, neighbours, hidden, matrix = ctx.saved_tensors
        to_features, to_hidden, to_matrix = map(torch.zeros_like, (features, hidden, matrix))
        size = _chunk_size(features, neighbours, DECODER_CHUNK_VALUES)
        chunks = (tensor.split(size) for tensor in (neighbours, hidden, to_hidden, gradient[:, None]))
        for near, codes, to_codes, incoming in zip(*chunks, strict=True):
            products = gather(features, near).mul_(incoming)
            to_weights = products.sum(dim=2)
            torch.matmul(to_weights, matrix.T, out=to_codes)
            to_matrix.addmm_(codes.flatten(0, 1).T, to_weights.flatten(0, 1))
            torch.mul((codes @ matrix)[:, :, None], incoming, out=products)
            to_features.index_add_(0, near.flatten(), products.flatten(0, 1))
        return to_features, None, to_hidden, to_matrix


def _chunk_size(features: Tensor, neighbours: Tensor, values: int) -> int:
    """How many centres gather about `values` numbers; on a GPU, all of them."""
    if features.device.type != "cpu":
        return len(neighbours)
    return max(1, values * torch.get_num_threads() // (neighbours.shape[1] * features[0].numel()))
