"""Face from bone and bone from face: the bidirectional network of Ma et al. 2023.

Each direction moves a cloud onto the other surface. It starts from the mean head's own displacement, so that what
little data there is goes into learning how people differ. Millimetres, in the cloud's own aligned frame.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Literal

import numpy as np
import torch
from scipy.spatial import KDTree
from torch import Tensor, nn

from jawplan_models.linear_maps import LowRankRegression
from jawplan_models.p2p_conv import P2PConv
from jawplan_models.p2p_net import P2PNet
from jawplan_models.parallel import in_parallel
from jawplan_models.spiderconv import DepthwiseSpiderConv, SpiderConv

Kind = Literal["face", "bone"]
OTHER: dict[Kind, Kind] = {"face": "bone", "bone": "face"}
ARCHITECTURES: dict[str, Callable[..., P2PConv | P2PNet]] = {
    "P2P-Net": P2PNet,
    "SpiderCNN": partial(P2PConv, encoding=SpiderConv, decoding=DepthwiseSpiderConv),
    "P2P-Conv": P2PConv,
}
POINTS = 4096
HEAD_SIZE_MM = 90.0
UNIT_MM, REACH_MM = 8.0, 40.0
WAVELENGTHS_MM = np.array([100.0, 50.0, 25.0])
FEATURES = 15 + 6 * len(WAVELENGTHS_MM)
MIRROR = np.array([-1, 1, 1], np.float32)


@dataclass(frozen=True, eq=False)
class Cloud:
    """Each array is (..., 3)."""

    points: np.ndarray
    normals: np.ndarray
    places: np.ndarray
    """Where each point would lie on the mean head."""

    def __getitem__(self, chosen: int | slice) -> Cloud:
        return Cloud(self.points[chosen], self.normals[chosen], self.places[chosen])

    def mirrored(self) -> Cloud:
        return Cloud(self.points * MIRROR, self.normals * MIRROR, self.places * MIRROR)


def spread_from(sources: np.ndarray, values: np.ndarray, points: np.ndarray, count: int = 6) -> np.ndarray:
    """`values` at the `sources`, blended at each of the `points` from its nearest."""
    distances, nearest = KDTree(sources, balanced_tree=False).query(points, count + 1)
    weights = (distances[..., -1:] - distances[..., :-1]) ** 2 + 1e-9
    return np.einsum("...k,...kd->...d", weights / weights.sum(axis=-1, keepdims=True), values[nearest[..., :-1]])


class Direction(nn.Module):
    mean_points: Tensor
    mean_moves: Tensor

    def __init__(self, architecture: str) -> None:
        super().__init__()
        self.network = ARCHITECTURES[architecture](FEATURES, 3, bound=REACH_MM / UNIT_MM)
        self.register_buffer("mean_points", torch.zeros(POINTS, 3))
        self.register_buffer("mean_moves", torch.zeros(POINTS, 3))

    def forward(self, cloud: Cloud) -> Tensor:
        """The (n, 3) points of one cloud, moved onto the other surface (Eqs. 1 and 2)."""
        mean_points, device = self.mean_points.cpu().numpy(), self.mean_points.device
        usual, centre = spread_from(mean_points, self.mean_moves.cpu().numpy(), cloud.places), mean_points.mean(axis=0)
        phases = (cloud.places[:, :, None] * (2 * np.pi / WAVELENGTHS_MM)).reshape(len(usual), -1)
        features = np.column_stack(
            [
                (cloud.points - centre) / 45,
                (cloud.places - centre) / 45,
                (cloud.points - cloud.places) / 3,
                cloud.normals,
                usual / 15,
                np.sin(phases) / 2,
                np.cos(phases) / 2,
            ]
        )
        geometry = self.network.geometry_of(((cloud.points - centre) / HEAD_SIZE_MM).astype(np.float32))
        correction = self.network(geometry, torch.tensor(features[None], dtype=torch.float32, device=device))[0]
        return torch.tensor(cloud.points + usual, dtype=torch.float32, device=device) + UNIT_MM * correction


class Translator(nn.Module):
    def __init__(self, architecture: str, bone_regression: LowRankRegression) -> None:
        super().__init__()
        self.architecture, self.bone_regression = architecture, bone_regression
        self.from_face, self.from_bone = Direction(architecture), Direction(architecture)

    def reading(self, kind: Kind) -> Direction:
        return self.from_face if kind == "face" else self.from_bone

    def start_from(self, face: np.ndarray, bone: np.ndarray) -> None:
        """Sets the starting displacements from `POINTS` even samples of each of the mean head's surfaces."""
        plan = _transport(torch.tensor(face, dtype=torch.float32), torch.tensor(bone, dtype=torch.float32)).numpy()
        for direction, shares, source, target in (
            (self.from_face, plan, face, bone),
            (self.from_bone, plan.T, bone, face),
        ):
            # The mean of a point's partners lies off their surface, so it is put back on it.
            goals = spread_from(target, target, shares @ target / shares.sum(axis=1, keepdims=True))
            direction.mean_points.copy_(torch.from_numpy(source))
            direction.mean_moves.copy_(torch.from_numpy(goals - source))

    def merged(self, kind: Kind, subsets: Cloud) -> np.ndarray:
        """The dense prediction: (subsets, n, 3) from clouds of one head. Every other one is read in a mirror."""
        direction = self.reading(kind)

        def part(index: int) -> np.ndarray:
            cloud = subsets[index].mirrored() if index % 2 else subsets[index]
            return direction(cloud).cpu().numpy() * (MIRROR if index % 2 else 1)

        return np.stack(in_parallel(part, range(len(subsets.points)), direction.mean_points.device))


def _transport(first: Tensor, second: Tensor, blur_mm: float = 7.0, slack: float = 0.9) -> Tensor:
    """How much of each point goes to each, by Sinkhorn's scaling. `slack` lets far-flung parts stay unpaired."""
    kernel = torch.cdist(first, second).square_().div_(-2 * blur_mm**2).clamp_(min=-60).exp_()
    rows = columns = torch.ones(len(first))
    for _ in range(80):
        rows = (kernel @ columns) ** -slack
        columns = (rows @ kernel) ** -slack
    return kernel.mul_(rows[:, None]).mul_(columns)
