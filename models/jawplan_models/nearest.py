"""Nearest neighbours, on whichever device the points are."""

import torch
from scipy.spatial import KDTree
from torch import Tensor

GPU_PAIRS = 2**28
"""Distances held at a time, so that memory stays linear in the clouds."""


def nearest_points(queries: Tensor, cloud: Tensor, count: int) -> tuple[Tensor, Tensor]:
    """Distances and indices (queries, count), nearest first, with no gradient."""
    queries, cloud = queries.detach(), cloud.detach()
    if cloud.device.type == "cpu":
        tree = KDTree(cloud.numpy(), balanced_tree=False)
        distances, indices = tree.query(queries.numpy(), range(1, count + 1), workers=torch.get_num_threads())
        return torch.from_numpy(distances).to(cloud.dtype), torch.from_numpy(indices)
    found = [torch.cdist(some, cloud).topk(count, largest=False) for some in queries.split(GPU_PAIRS // len(cloud))]
    return torch.cat([part.values for part in found]), torch.cat([part.indices for part in found])
