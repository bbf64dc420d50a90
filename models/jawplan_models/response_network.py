"""P2P-Conv adapted to give the skin's response to a bone segment's motion.

Each skin point starts by following the bone near it, weighted by distance. The network corrects that with a 3 x 3
matrix on the motion of the bone beneath the point, and another on the segment's rotation. Millimetres, in the head's
axes about stomion.
"""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np
import torch
from scipy.spatial import KDTree
from torch import Tensor

from jawplan_models.p2p_conv import Neighbourhoods, P2PConv

HEAD_SIZE_MM = 90.0
LEVER_MM = 20.0
"""Rotation counts as the displacement that it causes at this arm."""
REACH_MM = (55.0, 95.0)
"""A segment's effect fades out between these distances."""
TRAITS = 4
VECTORS, SCALARS = 6, TRAITS + 11
FEATURES = 3 * VECTORS + SCALARS
FLIP = torch.tensor([-1.0, 1, 1])
CROSS = np.cross(np.eye(3)[:, None], np.eye(3)).transpose(0, 2, 1).astype(np.float32)
"""CROSS[k] @ v is axis k crossed with v."""


def new_network() -> P2PConv:
    return P2PConv(FEATURES, 18, bound=1.5)


@dataclass(frozen=True, eq=False)
class Points:
    positions: np.ndarray
    normals: np.ndarray
    apart: np.ndarray
    """A fourth coordinate that sets the lips apart."""
    traits: np.ndarray
    """(n, TRAITS) facts about the tissue there, of about unit size and the same in a mirror. The first is
    0 away from the lips."""

    def __getitem__(self, chosen: np.ndarray | slice) -> Points:
        return Points(self.positions[chosen], self.normals[chosen], self.apart[chosen], self.traits[chosen])

    @property
    def lifted(self) -> np.ndarray:
        return np.c_[self.positions, self.apart].astype(np.float32)


@dataclass(frozen=True, eq=False)
class Bone:
    """Points where bone holds the tissue, under one set of cuts."""

    points: Points
    area: np.ndarray
    sliding: np.ndarray
    strength: np.ndarray
    segment: np.ndarray
    """-1 on the fixed skull."""
    segment_count: int

    def __getitem__(self, at: np.ndarray) -> Bone:
        return Bone(
            self.points[at], self.area[at], self.sliding[at], self.strength[at], self.segment[at], self.segment_count
        )


@dataclass(frozen=True, eq=False)
class Inputs:
    """One subset of one head, for every segment. The skin's points come first in the cloud."""

    features: Tensor
    """(segments, points, FEATURES)"""
    share: Tensor
    """(segments, skin) the distance weights."""
    gate: Tensor
    """(segments, skin)"""
    anchors: Tensor
    """(segments, skin, 3) the part of each segment that each skin point follows."""

    @property
    def lip_freedom(self) -> Tensor:
        """(segments, skin) the size of the first trait."""
        return self.features[:, : self.share.shape[1], 3 * VECTORS].abs()


def neighbourhoods_of(positions: np.ndarray, skin_points: int) -> Neighbourhoods:
    return Neighbourhoods.of((positions / HEAD_SIZE_MM).astype(np.float32), skin_points)


def prepare(skin: Points, bone: Bone, all_bone: Bone) -> Inputs:
    """`bone` joins the cloud. The distance weights come from `all_bone`, which is the same for every subset."""
    count, segments = len(skin.positions), bone.segment_count
    shares, anchors = _distance_weights(skin, all_bone)
    positions = np.r_[skin.positions, bone.points.positions]
    features = np.zeros((segments, len(positions), FEATURES), np.float32)
    vectors, scalars = features[..., : 3 * VECTORS].reshape(segments, -1, VECTORS, 3), features[..., 3 * VECTORS :]
    vectors[:, :, 0] = positions / 45
    vectors[:, :, 1] = np.r_[skin.normals, bone.points.normals]
    scalars[..., :TRAITS] = np.r_[skin.traits, bone.points.traits]
    own = scalars[..., TRAITS:]
    own[:, :count, 0] = 1
    own[:, count:, 1], own[:, count:, 2] = bone.sliding, bone.strength * ~bone.sliding
    own[:, :count, 4:9] = 2 * shares
    holding = all_bone.strength > 0.3
    to_bone, _ = _towards(skin, all_bone.points[holding])
    vectors[:, :count, 2] = to_bone
    vectors[:, :count, 3] = _squashed(anchors - skin.positions)
    gate = np.zeros((segments, count), np.float32)
    for index in range(segments):
        own[index, count:, 3] = 2 * (bone.segment == index)
        distance = np.full(count, np.inf)
        for slot, kind in ((4, all_bone.sliding), (5, ~all_bone.sliding)):
            vectors[index, :count, slot], gap = _towards(
                skin, all_bone.points[holding & kind & (all_bone.segment == index)]
            )
            own[index, :count, 5 + slot] = 3 * np.exp(-gap / 20)
            distance = np.minimum(distance, gap)
        ramp = np.clip((REACH_MM[1] - distance) / (REACH_MM[1] - REACH_MM[0]), 0, 1)
        gate[index] = ramp * ramp * (3 - 2 * ramp)
    features[..., : 3 * VECTORS] = vectors.reshape(segments, -1, 3 * VECTORS)
    return Inputs(
        *(torch.from_numpy(np.ascontiguousarray(a, np.float32)) for a in (features, shares[..., 0], gate, anchors))
    )


def _squashed(offsets: np.ndarray) -> np.ndarray:
    return 2 * offsets / (15 + np.linalg.norm(offsets, axis=-1, keepdims=True))


def _towards(skin: Points, bone: Points) -> tuple[np.ndarray, np.ndarray]:
    if len(bone.positions) == 0:
        return np.zeros_like(skin.positions), np.full(len(skin.positions), np.inf)
    distance, nearest = KDTree(bone.lifted, balanced_tree=False, compact_nodes=False).query(skin.lifted, eps=0.02)
    return _squashed(bone.positions[nearest] - skin.positions), distance


def _distance_weights(skin: Points, bone: Bone) -> tuple[np.ndarray, np.ndarray]:
    """(segments, skin, 5) shares at three ranges and of the sliding holds at two, and (segments, skin, 3) anchors."""
    near = (
        torch.cdist(torch.from_numpy(skin.lifted), torch.from_numpy(bone.points.lifted))
        .square_()
        .add_(4)
        .reciprocal_()
        .mul_(100)
    )
    weight = bone.area * bone.strength
    member = (bone.segment[:, None] == np.arange(bone.segment_count)) * weight[:, None]
    moments = (member[:, :, None] * bone.points.positions[:, None]).reshape(len(member), -1)
    table = torch.from_numpy(np.c_[weight, member, member * bone.sliding[:, None], moments].astype(np.float32))
    wide = (near @ table).numpy()
    middle = (near.square_() @ table).numpy()
    tight = (near.square_() @ table).numpy()
    count = bone.segment_count
    whole, slid = slice(1, 1 + count), slice(1 + count, 1 + 2 * count)
    parts = ((middle, whole), (tight, whole), (wide, whole), (middle, slid), (tight, slid))
    shares = np.stack([(sums[:, columns] / sums[:, :1]).T for sums, columns in parts], axis=2)
    anchors = middle[:, 1 + 2 * count :].reshape(-1, count, 3) / np.maximum(middle[:, whole, None], 1e-20)
    return shares, anchors.swapaxes(0, 1)


def compact_response(network: P2PConv | None, neighbourhoods: Neighbourhoods, inputs: Inputs) -> Tensor:
    """(segments, skin, 3, 6): displacement for a unit shift and a unit turn. With no network, the weights alone."""
    device = inputs.share.device if network is None else network.output.weight.device
    response = inputs.share.to(device)[..., None, None] * torch.eye(3, 6, device=device)
    if network is not None:
        response = response + network(neighbourhoods, inputs.features.to(device, torch.float32)).unflatten(-1, (3, 6))
    return response * inputs.gate.to(device)[..., None, None]


def drive(motions: np.ndarray, anchors: np.ndarray) -> np.ndarray:
    """(segments, skin, 6): the shift and turn that a compact response acts on, from (segments, 3, 4) motions."""
    shifts = anchors @ motions[:, :, :3].swapaxes(1, 2) + motions[:, None, :, 3]
    turns = np.einsum("kab,sab->sk", CROSS, motions[:, :, :3]) * (LEVER_MM / 2)
    return np.concatenate([shifts, np.broadcast_to(turns[:, None], shifts.shape)], axis=2)


def expanded(compact: np.ndarray, anchors: np.ndarray) -> np.ndarray:
    """(skin, 3, segments, 12), acting on the entries of a transform minus the identity."""
    shift, turn = compact[..., :3], compact[..., 3:]
    linear = shift[..., None] * anchors[:, :, None, None] + (turn @ CROSS.reshape(3, 9)).reshape(*turn.shape, 3) * (
        LEVER_MM / 2
    )
    return np.concatenate([linear, shift[..., None]], axis=-1).reshape(*shift.shape[:3], 12).transpose(1, 2, 0, 3)


def compacted(response: np.ndarray, anchors: np.ndarray) -> np.ndarray:
    """The inverse of `expanded`: what the network should give."""
    entries = response.transpose(2, 0, 1, 3).reshape(*anchors.shape[:2], 3, 3, 4)
    shift = entries[..., 3]
    linear = entries[..., :3] - shift[..., None] * anchors[:, :, None, None]
    return np.concatenate([shift, linear.reshape(*shift.shape[:3], 9) @ CROSS.reshape(3, 9).T / LEVER_MM], axis=-1)


def mirrored(neighbourhoods: Neighbourhoods, inputs: Inputs) -> tuple[Neighbourhoods, Inputs]:
    """The same head with left and right swapped."""
    levels = tuple(
        replace(level, fine=level.fine * FLIP, coarse=level.coarse * FLIP) for level in neighbourhoods.levels
    )
    features = inputs.features * torch.cat([FLIP.repeat(VECTORS), torch.ones(SCALARS)])
    return replace(neighbourhoods, levels=levels), replace(inputs, features=features, anchors=inputs.anchors * FLIP)


def mirrored_response(compact: Tensor) -> Tensor:
    """Turns are axial vectors, and so change the other way from shifts."""
    return compact * (FLIP[:, None] * torch.cat([FLIP, -FLIP])).to(compact.device)
