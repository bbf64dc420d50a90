"""Sawing only the part of a large bone that a cut can touch. The solid modeller's time goes with the mesh's size."""

from dataclasses import dataclass

import numpy as np
from scipy.spatial import cKDTree

from jawplan.geometry.solids import capped
from jawplan.geometry.surface import Surface

HalfSpace = tuple[np.ndarray, np.ndarray]
"""A point, and a normal pointing in."""
MARGIN_MM = 1.5
LOOSE_SHARE = 0.05
APEX_MM = 3e4
"""So far off that the lids run as good as straight along `away`."""


@dataclass(frozen=True, eq=False)
class Crop:
    bone: Surface
    near: np.ndarray
    """The faces that may reach into the cut's space."""
    closed: Surface
    """Those, with each hole drawn out to an apex."""

    @staticmethod
    def of(bone: Surface, spaces: list[HalfSpace], away: np.ndarray) -> Crop:
        """For a cut within all the `spaces`. `away` must lead into none of them, so that the lids stay clear of it."""
        outside = np.zeros(len(bone.vertices), np.uint16)
        for bit, (origin, normal) in enumerate(spaces):
            outside |= (bone.vertices @ normal < origin @ normal - MARGIN_MM).astype(np.uint16) << bit
        near = np.bitwise_and.reduce(outside[bone.faces.T]) == 0
        # What the cut may loosen is taken whole.
        parts = bone.only(~near).face_components
        sizes = np.bincount(parts)
        near[~near] = sizes[parts] < LOOSE_SHARE * sizes.max(initial=0)
        patch = bone.only(near)
        closed = capped(patch)
        closed.vertices[len(patch.vertices) :] += APEX_MM * away
        return Crop(bone, near, closed)

    def is_lid(self, surface: Surface) -> np.ndarray:
        return (np.abs(surface.vertices - self.bone.vertices[0]).max(axis=1) > APEX_MM / 4)[surface.faces].any(axis=1)

    def restored(self, rest: Surface) -> Surface:
        """What the cut left of `closed`, with the rest of the bone back in the lids' place."""
        kept, far = rest.only(~self.is_lid(rest)), self.bone.only(~self.near)
        rim = np.unique(kept.boundary_edges)
        shared = np.zeros(len(self.bone.vertices), bool)
        shared[self.bone.faces[~self.near]] = True
        numbers = np.cumsum(shared) - 1
        seam = np.unique(self.bone.faces[self.near][shared[self.bone.faces[self.near]]])
        renumbered = np.arange(len(kept.vertices)) + len(far.vertices)
        renumbered[rim] = numbers[seam[cKDTree(self.bone.vertices[seam]).query(kept.vertices[rim])[1]]]
        whole = Surface(np.r_[far.vertices, kept.vertices], np.r_[far.faces, renumbered[kept.faces]])
        return whole.only(slice(None))
