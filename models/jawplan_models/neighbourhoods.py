"""Everything that P2P-Conv needs to know about a cloud's geometry, computed once."""

from dataclasses import dataclass, fields

import numpy as np
import torch
from scipy.spatial import KDTree
from torch import Tensor

from jawplan_models.sampling import farthest_points

COARSE_POINTS = (1024, 256, 64, 32)
DENSITY_RADII = (0.1, 0.2, 0.4, 0.8)
ENCODER_NEIGHBOURS = 32
DECODER_NEIGHBOURS = 16
INTERPOLATED_NEIGHBOURS = 3
MOST_POINTS = np.iinfo(np.int16).max


@dataclass(frozen=True, eq=False)
class Level:
    """How a finer cloud and the next coarser one are linked. Indices are int16, so that many clouds fit in memory."""

    radius: float
    fine: Tensor  # (fine, 3)
    coarse: Tensor  # (coarse, 3)
    density: Tensor  # (fine,)
    groups: Tensor  # (coarse, 32) into the fine points
    parents: Tensor  # (fine, 3) into the coarse points
    parent_weights: Tensor  # (fine, 3)
    peers: Tensor  # (queried, 16) into the fine points

    @classmethod
    def between(cls, fine: np.ndarray, coarse: np.ndarray, radius: float, queried: int) -> "Level":
        tree = KDTree(fine)
        parents, parent_weights = interpolation(fine, coarse)
        return cls(
            radius,
            torch.tensor(fine),
            torch.tensor(coarse),
            density=_kernel_density(torch.tensor(fine), radius),
            groups=torch.tensor(tree.query(coarse, ENCODER_NEIGHBOURS)[1], dtype=torch.int16),
            parents=parents,
            parent_weights=parent_weights,
            peers=torch.tensor(tree.query(fine[:queried], DECODER_NEIGHBOURS)[1], dtype=torch.int16),
        )

    def to(self, device: torch.device) -> "Level":
        return Level(self.radius, *(getattr(self, field.name).to(device) for field in fields(self)[1:]))

    def around_coarse(self) -> tuple[Tensor, Tensor, Tensor]:
        """The neighbours, offsets in radii, and inverse densities (at most 1 in each group) for `PointConv`."""
        groups = self.groups.long()
        density = self.density[groups]
        offsets = (self.fine[groups] - self.coarse[:, None]) / self.radius
        return groups, offsets, density.amin(dim=1, keepdim=True) / density

    def around_fine(self) -> tuple[Tensor, Tensor]:
        """The neighbours and offsets in radii for `DepthwisePointConv`."""
        peers = self.peers.long()
        return peers, (self.fine[peers] - self.fine[: len(peers), None]) / self.radius

    def interpolate(self, features: Tensor) -> Tensor:
        return interpolated(features, self.parents, self.parent_weights)


@dataclass(frozen=True, eq=False)
class Neighbourhoods:
    """A cloud's four levels, finest first: about 0.4 MB for 4,096 points."""

    levels: tuple[Level, ...]

    @classmethod
    def of(cls, points: np.ndarray, queried: int | None = None) -> "Neighbourhoods":
        """For points (n, 3) of about unit radius, of which the first `queried` (by default all) need an output."""
        points = np.asarray(points, dtype=np.float32)
        if points.shape[1:] != (3,) or not COARSE_POINTS[0] <= len(points) <= MOST_POINTS:
            raise ValueError(f"P2P-Conv needs {COARSE_POINTS[0]} to {MOST_POINTS} points in 3-D, not {points.shape}.")
        queried = len(points) if queried is None else queried
        if not 0 < queried <= len(points):
            raise ValueError(f"Cannot query {queried} of {len(points)} points.")
        spread = points[farthest_points(points, COARSE_POINTS[0])]
        clouds = [points, *(spread[:count] for count in COARSE_POINTS)]
        outputs = (queried, *COARSE_POINTS)
        return cls(tuple(map(Level.between, clouds, clouds[1:], DENSITY_RADII, outputs)))

    def to(self, device: torch.device) -> "Neighbourhoods":
        return Neighbourhoods(tuple(level.to(device) for level in self.levels))


def interpolation(fine: np.ndarray, coarse: np.ndarray) -> tuple[Tensor, Tensor]:
    """Each fine point's nearest coarse ones, and their weights by inverse squared distance."""
    distances, parents = KDTree(coarse).query(fine, range(1, min(INTERPOLATED_NEIGHBOURS, len(coarse)) + 1))
    closeness = 1 / (distances**2 + 1e-10)
    weights = closeness / closeness.sum(axis=1, keepdims=True)
    return torch.tensor(parents, dtype=torch.int16), torch.tensor(weights, dtype=torch.float32)


def interpolated(features: Tensor, parents: Tensor, weights: Tensor) -> Tensor:
    """From (coarse, batch, channels) to (fine, batch, channels)."""
    mixed = torch.nn.functional.embedding_bag(
        parents.long(), features.flatten(1), per_sample_weights=weights, mode="sum"
    )
    return mixed.unflatten(1, features.shape[1:])


def _kernel_density(points: Tensor, radius: float) -> Tensor:
    """The sum (n,) over all points of a Gaussian whose standard deviation is `radius`."""
    scaled = (points - points.mean(dim=0)) / radius
    halves, ones = -scaled.square().sum(dim=1, keepdim=True) / 2, torch.ones(len(points), 1)
    rows, columns = torch.cat([scaled, halves, ones], dim=1), torch.cat([scaled, ones, halves], dim=1).T.contiguous()
    # The clamp avoids subnormal numbers, which are slow.
    return torch.cat([(chunk @ columns).clamp_(-30, 0).exp_().sum(dim=1) for chunk in rows.split(64)])
