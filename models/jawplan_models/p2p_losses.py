"""The losses of P2P-Net and P2P-Conv (Ma et al. 2023, Eqs. 3 to 7). They need no correspondence between the clouds."""

import torch
from torch import Tensor

from jawplan_models.nearest import nearest_points
from jawplan_models.pointconv import gather

DENSITY_NEIGHBOURS = 16
DENSITY_WEIGHT = 0.3
CROSS_WEIGHT = 0.1


def nearest_distances(queries: Tensor, cloud: Tensor, count: int = 1) -> Tensor:
    """(queries, count) distances to the nearest points of `cloud`, nearest first, with their gradient."""
    _, nearest = nearest_points(queries, cloud, count)
    return torch.linalg.vector_norm(gather(cloud, nearest) - queries[:, None], dim=2)


def shape_loss(predicted: Tensor, target: Tensor) -> Tensor:
    """Eq. 3."""
    return nearest_distances(target, predicted).mean() + nearest_distances(predicted, target).mean()


def density_loss(predicted: Tensor, target: Tensor) -> Tensor:
    """Eq. 4. A target point is its own nearest neighbour, as in P2P-Net."""
    wanted, found = (nearest_distances(target, cloud, DENSITY_NEIGHBOURS) for cloud in (target, predicted))
    return (wanted - found).abs().mean()


def cross_loss(face: Tensor, bone: Tensor, predicted_face: Tensor, predicted_bone: Tensor) -> Tensor:
    """Eq. 6, whose second pair is printed in the wrong order: both 6-D points run from face to bone."""
    return shape_loss(torch.cat([face, predicted_bone], dim=1), torch.cat([predicted_face, bone], dim=1))


def total_loss(face: Tensor, bone: Tensor, predicted_face: Tensor, predicted_bone: Tensor) -> Tensor:
    """Eqs. 5 and 7."""
    loss = CROSS_WEIGHT * cross_loss(face, bone, predicted_face, predicted_bone)
    for predicted, target in ((predicted_face, face), (predicted_bone, bone)):
        loss = loss + shape_loss(predicted, target) + DENSITY_WEIGHT * density_loss(predicted, target)
    return loss
