"""One point-displacement network of P2P-Net (Yin et al. 2018), on PointNet++: the paper's starting point."""

from dataclasses import dataclass

import numpy as np
import torch
from scipy.spatial import KDTree
from torch import Tensor, nn

from jawplan_models.neighbourhoods import interpolated, interpolation
from jawplan_models.p2p_conv import DECODER_WIDTHS, HEAD_WIDTHS, Perceptron
from jawplan_models.pointconv import gather, he_linear
from jawplan_models.sampling import farthest_points

CENTRES = (1024, 384, 128)
BALL_RADII = (0.1, 0.2, 0.4)
NEIGHBOURS = 64
ENCODER_WIDTHS = ((64, 64, 128), (128, 128, 256), (256, 256, 512), (512, 512, 1024))


@dataclass(frozen=True, eq=False)
class Balls:
    """One level. A ball's members are listed flat, since most balls hold far fewer than `NEIGHBOURS`."""

    count: int
    centres: Tensor
    members: Tensor
    offsets: Tensor
    parents: Tensor
    parent_weights: Tensor

    @staticmethod
    def between(fine: np.ndarray, coarse: np.ndarray, radius: float, most: int) -> "Balls":
        distances, nearest = KDTree(fine).query(coarse, most, distance_upper_bound=radius)
        centres, ranks = np.nonzero(np.isfinite(distances))
        members = nearest[centres, ranks]
        offsets = (fine[members] - coarse[centres]) / min(radius, 1.0)
        parents, weights = interpolation(fine, coarse)
        tensor = torch.from_numpy
        return Balls(len(coarse), tensor(centres), tensor(members), tensor(offsets), parents, weights)


class P2PNet(nn.Module):
    """Called as `P2PConv` is."""

    def __init__(self, in_features: int, out_features: int, bound: float = 1.0) -> None:
        super().__init__()
        self.bound = bound
        skips = [in_features, *(widths[-1] for widths in ENCODER_WIDTHS)]
        self.encoders = nn.ModuleList(_normalised(n + 3, w) for n, w in zip(skips, ENCODER_WIDTHS, strict=False))
        coarse = [skips.pop(), *(widths[-1] for widths in DECODER_WIDTHS)]
        self.decoders = nn.ModuleList(
            _normalised(n + skip, widths) for n, skip, widths in zip(coarse, skips[::-1], DECODER_WIDTHS, strict=False)
        )
        self.head = Perceptron((coarse[-1], *HEAD_WIDTHS))
        self.output = he_linear(HEAD_WIDTHS[-1], out_features, gain=0.0)

    @staticmethod
    def geometry_of(points: np.ndarray) -> list[Balls]:
        spread = points[farthest_points(points, CENTRES[0])]
        clouds = [points, *(spread[:count] for count in CENTRES), np.zeros((1, 3), np.float32)]
        return list(map(Balls.between, clouds, clouds[1:], (*BALL_RADII, np.inf), (*[NEIGHBOURS] * 3, CENTRES[-1])))

    def forward(self, levels: list[Balls], features: Tensor) -> Tensor:
        device, skips = features.device, [features.transpose(0, 1)]
        for encoder, balls in zip(self.encoders, levels, strict=True):
            offsets = balls.offsets.to(device)[:, None].expand(-1, len(features), -1)
            values = encoder(torch.cat([gather(skips[-1], balls.members.to(device)), offsets], dim=2))
            owners = balls.centres.to(device)[:, None, None].expand_as(values)
            pooled = values.new_zeros(balls.count, *values.shape[1:])
            skips.append(pooled.scatter_reduce(0, owners, values, "amax"))
        decoded = skips.pop()
        for decoder, balls in zip(self.decoders, reversed(levels), strict=True):
            spread = interpolated(decoded, balls.parents.to(device), balls.parent_weights.to(device))
            decoded = decoder(torch.cat([spread, skips.pop()], dim=2))
        return (self.bound * torch.tanh(self.output(self.head(decoded)) / self.bound)).transpose(0, 1)


def _normalised(inputs: int, widths: tuple[int, ...]) -> nn.Module:
    return nn.Sequential(he_linear(inputs, widths[0]), nn.LayerNorm(widths[0]), nn.ReLU(), Perceptron(widths))
