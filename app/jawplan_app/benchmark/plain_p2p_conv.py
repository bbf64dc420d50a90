"""P2P-Conv as it is usually written: whole tensors, all distances, and a Python loop for the sampling.

It reads a `P2PConv`'s weights and gives the same output, so it is both the baseline for speed and a check.
"""

from typing import Any

import torch
from torch import Tensor, relu

from jawplan_models.neighbourhoods import COARSE_POINTS, DECODER_NEIGHBOURS, DENSITY_RADII, ENCODER_NEIGHBOURS


def _farthest(points: Tensor, count: int) -> Tensor:
    latest, gaps, chosen = (points - points.mean(0)).square().sum(1).argmax(), torch.full((len(points),), torch.inf), []
    for _ in range(count):
        chosen.append(latest)
        gaps = torch.minimum(gaps, (points - points[latest]).square().sum(1))
        latest = gaps.argmax()
    return points[torch.stack(chosen)]


def _squares(first: Tensor, second: Tensor) -> Tensor:
    return torch.cdist(first, second).square()


def plain_forward(network: Any, points: Tensor, features: Tensor) -> Tensor:
    """From one cloud (n, 3) and its features (n, in) to (n, out)."""
    spread = _farthest(points.double(), COARSE_POINTS[0]).float()
    clouds, skips = [points, *(spread[:count] for count in COARSE_POINTS)], [features]
    for encoder, fine, coarse, radius in zip(network.encoders, clouds, clouds[1:], DENSITY_RADII, strict=False):
        layer, groups = encoder.convolution, _squares(coarse, fine).topk(ENCODER_NEIGHBOURS, largest=False).indices
        density = torch.exp((-_squares(fine, fine) / (2 * radius**2)).clamp(min=-30)).sum(1)[groups]
        offsets = (fine[groups] - coarse[:, None]) / radius
        values = relu(layer.hidden(relu(layer.from_features(skips[-1][groups]) + layer.from_offsets(offsets))))
        values = values * layer.density_net((density.amin(1, keepdim=True) / density)[..., None])
        summed = relu(layer.weight_net(offsets)).transpose(1, 2) @ values / ENCODER_NEIGHBOURS
        skips.append(relu(encoder.norm(layer.output(summed.flatten(1)))))
    decoded = skips.pop()
    for decoder, fine, coarse, radius in zip(
        network.decoders, clouds[-2::-1], clouds[::-1], DENSITY_RADII[::-1], strict=False
    ):
        parents = _squares(fine, coarse).topk(3, largest=False).indices
        closeness = 1 / ((coarse[parents] - fine[:, None]).square().sum(2) + 1e-10)
        spread = (decoded[parents] * (closeness / closeness.sum(1, keepdim=True))[..., None]).sum(1)
        layer, peers = decoder.convolution, _squares(fine, fine).topk(DECODER_NEIGHBOURS, largest=False).indices
        context = (spread[peers] * layer.to_weights(relu(layer.hidden((fine[peers] - fine[:, None]) / radius)))).mean(1)
        decoded = decoder.perceptron(relu(decoder.norm(decoder.from_coarse(context) + decoder.from_skip(skips.pop()))))
    return network.bound * torch.tanh(network.output(network.head(decoded)) / network.bound)
