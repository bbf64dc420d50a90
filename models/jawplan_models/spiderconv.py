"""SpiderConv layers (Xu et al. 2018), to stand in for PointConv's in the paper's comparison.

A filter is a step function of a neighbour's rank times a cubic in its offset.
"""

from itertools import combinations_with_replacement

import torch
from torch import Tensor, nn

from jawplan_models.neighbourhoods import DECODER_NEIGHBOURS, ENCODER_NEIGHBOURS
from jawplan_models.pointconv import dense_relu, gather, he_linear

TAYLOR_CHANNELS = 3
STEPS = 8
"""The encoder's neighbours share a step in this many rings."""
MONOMIALS = [list(axes) for degree in (1, 2, 3) for axes in combinations_with_replacement(range(3), degree)]


def _monomials(offsets: Tensor) -> Tensor:
    return torch.stack([offsets[..., axes].prod(dim=-1) for axes in MONOMIALS], dim=-1)


def _taylor(channels: int) -> nn.Linear:
    layer = nn.Linear(len(MONOMIALS), channels)
    nn.init.ones_(layer.bias)
    return layer


class SpiderConv(nn.Module):
    """Called as `PointConv` is, but blind to density."""

    def __init__(self, in_features: int, widths: tuple[int, int, int]) -> None:
        super().__init__()
        self.first, self.second = he_linear(in_features, widths[0]), he_linear(widths[0], widths[1])
        self.taylor = _taylor(TAYLOR_CHANNELS)
        self.steps = he_linear(STEPS * TAYLOR_CHANNELS * widths[1], widths[2])

    def forward(self, features: Tensor, neighbours: Tensor, offsets: Tensor, sparsity: Tensor) -> Tensor:
        values = gather(dense_relu(self.second, dense_relu(self.first, features)), neighbours)
        rings = (STEPS, ENCODER_NEIGHBOURS // STEPS)
        filters = self.taylor(_monomials(offsets)).unflatten(1, rings) / rings[1]
        return self.steps(torch.einsum("prkt,prkbc->pbrtc", filters, values.unflatten(1, rings)).flatten(2))


class DepthwiseSpiderConv(nn.Module):
    """Called as `DepthwisePointConv` is."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.taylor = _taylor(channels)
        self.steps = nn.Parameter(torch.ones(DECODER_NEIGHBOURS, channels))

    def forward(self, features: Tensor, neighbours: Tensor, offsets: Tensor) -> Tensor:
        filters = self.taylor(_monomials(offsets)) * (self.steps / DECODER_NEIGHBOURS)
        return (gather(features, neighbours) * filters[:, :, None]).sum(dim=1)
