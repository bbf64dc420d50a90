"""One point-displacement network of P2P-Conv (Ma et al. 2023, figure 2b).

Layer normalisation stands in for batch normalisation, so an output never depends on the rest of its batch.
"""

from collections.abc import Callable
from functools import partial
from itertools import pairwise

import torch
from torch import Tensor, nn

from jawplan_models.neighbourhoods import Level, Neighbourhoods
from jawplan_models.pointconv import DepthwisePointConv, PointConv, dense_relu, he_linear

__all__ = ["Neighbourhoods", "P2PConv"]

ENCODER_WIDTHS = ((32, 32, 64), (64, 64, 128), (128, 128, 256), (256, 256, 512))
DECODER_WIDTHS = ((512, 512), (256, 256), (256, 128), (128, 128, 128))
HEAD_WIDTHS = (128, 64)


class P2PConv(nn.Module):
    """Maps features of about unit size on a cloud to outputs within ±`bound`. Untrained, it gives exactly zero."""

    geometry_of = Neighbourhoods.of

    def __init__(
        self,
        in_features: int,
        out_features: int,
        bound: float = 1.0,
        encoding: Callable[..., nn.Module] = PointConv,
        decoding: Callable[..., nn.Module] = DepthwisePointConv,
    ) -> None:
        super().__init__()
        self.in_features, self.out_features, self.bound = in_features, out_features, bound
        skips = [in_features, *(widths[-1] for widths in ENCODER_WIDTHS)]
        self.encoders = nn.ModuleList(map(partial(_Encoder, encoding), skips, ENCODER_WIDTHS))
        coarse = [skips.pop(), *(widths[-1] for widths in DECODER_WIDTHS)]
        self.decoders = nn.ModuleList(map(partial(_Decoder, decoding), coarse, reversed(skips), DECODER_WIDTHS))
        self.head = Perceptron((coarse[-1], *HEAD_WIDTHS))
        self.output = he_linear(HEAD_WIDTHS[-1], out_features, gain=0.0)

    def forward(self, neighbourhoods: Neighbourhoods, features: Tensor) -> Tensor:
        """From feature sets (batch, points, in_features), all on the one cloud, to (batch, queried, out_features)."""
        levels = neighbourhoods.to(features.device).levels
        expected = (len(levels[0].fine), self.in_features)
        if features.shape[1:] != expected:
            raise ValueError(f"Expected a batch of features of shape {expected}, but got {tuple(features.shape)}.")
        skips = [features.transpose(0, 1).contiguous()]
        for encoder, level in zip(self.encoders, levels, strict=True):
            skips.append(encoder(level, skips[-1]))
        decoded = skips.pop()
        for decoder, level in zip(self.decoders, reversed(levels), strict=True):
            decoded = decoder(level, decoded, skips.pop())
        return (self.bound * torch.tanh(self.output(self.head(decoded)) / self.bound)).transpose(0, 1)


class Perceptron(nn.Module):
    def __init__(self, widths: tuple[int, ...]) -> None:
        super().__init__()
        self.layers = nn.ModuleList(he_linear(inputs, outputs) for inputs, outputs in pairwise(widths))

    def forward(self, features: Tensor) -> Tensor:
        for layer in self.layers:
            features = dense_relu(layer, features)
        return features


class _Encoder(nn.Module):
    def __init__(self, layer: Callable[..., nn.Module], in_features: int, widths: tuple[int, int, int]) -> None:
        super().__init__()
        self.convolution = layer(in_features, widths)
        self.norm = nn.LayerNorm(widths[-1])

    def forward(self, level: Level, features: Tensor) -> Tensor:
        return self.norm(self.convolution(features, *level.around_coarse())).relu_()


class _Decoder(nn.Module):
    def __init__(
        self, layer: Callable[..., nn.Module], coarse_features: int, skip_features: int, widths: tuple[int, ...]
    ) -> None:
        super().__init__()
        self.convolution = layer(coarse_features)
        # One layer on the concatenation, split so that a narrow skip link starts with as much say as the wide rest.
        self.from_coarse = he_linear(coarse_features, widths[0], gain=0.5)
        self.from_skip = he_linear(skip_features, widths[0], bias=False)
        self.norm = nn.LayerNorm(widths[0])
        self.perceptron = Perceptron(widths)

    def forward(self, level: Level, coarse: Tensor, skip: Tensor) -> Tensor:
        context = self.convolution(level.interpolate(coarse), *level.around_fine())
        joined = self.from_coarse(context) + self.from_skip(skip[: len(context)])
        return self.perceptron(self.norm(joined).relu_())
