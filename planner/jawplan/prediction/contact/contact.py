"""The one step after the response that is not linear: lips don't cross, and skin stays outside teeth and bone.

Every part is idle at rest. They work in the tissue's frame, on the face's movable vertices.
"""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.spatial import cKDTree

from jawplan.geometry.transforms import dome, smoothstep, transform_points, unit
from jawplan.osteotomy.plan import Plan
from jawplan.prediction.contact.buried import BuriedBone, NearBone
from jawplan.prediction.contact.piercing import Piercing
from jawplan.prediction.contact.resting_face import RestingFace
from jawplan.prediction.contact.untangling import Untangler
from jawplan.prediction.tissue.response import Interpolator
from jawplan.prediction.tissue.soft_tissue import SoftTissue
from jawplan_models.sampling import farthest_points

STATIONS, CROSSED_MM = 25, 0.05
PADS, PROBES = 650, 1700
PAD_RADIUS_MM = 12.0
"""Each patch of skin meets the bone as a cap of this radius, so that it drapes smoothly over a tooth."""
RIM_PADS = 40
SPREAD_MM = 17.0
LIGHT_PUSH_MM = (2.0, 6.0)
LIGHT_STRETCH = np.array([1, 1, 1.8, 1])
"""A light push reaches less far up and down: it rolls a lip's rim, where a heavy one carries the whole lip."""
SQUEEZES = ((6.0, 0.6, 2.0), (3.0, 0.5, 0.5))
"""Tissue is squeezed to this many mm or this share of its depth, whichever is less, before it is pushed along; and the
push sets in over this many mm. Spreading lowers its peak, so a firmer one follows where the first fell short."""
GROUP_PADS = 41
"""Neighbouring pads share the few probes that lie under them."""
FAR_OFF_MM = -1e3
PIERCING_ROUNDS = (1.0,) + (0.4,) * 6
"""The first round gives bone its full cover. Later ones mend only what is left with under this share of it."""


@dataclass(frozen=True, eq=False)
class CutBone:
    """What contact needs of one set of cuts."""

    carriers: dict[str, np.ndarray]
    """The indices of the probes on each moving segment."""
    buried: BuriedBone


class Contact:
    def __init__(self, tissue: SoftTissue, interpolator: Interpolator) -> None:
        self._tissue, self._skin = tissue, RestingFace(tissue, interpolator)
        self._lips, self._bone = LipContact(tissue, interpolator), BoneContact(tissue, interpolator)
        self._piercing, self._untangler = Piercing(interpolator, self._skin), Untangler(tissue, interpolator)

    def cut_bone(self, plan: Plan) -> CutBone:
        tissue = self._tissue
        owner = tissue.segment_of(plan, transform_points(tissue.frame, self._bone.probes), self._bone.probe_is_lower)
        carriers = {name: np.flatnonzero(owner == index) for index, name in enumerate(plan.segments[1:])}
        return CutBone(carriers, BuriedBone(tissue, self._skin, plan))

    def apply(self, displacement: np.ndarray, motions: Mapping[str, np.ndarray], bone: CutBone) -> None:
        probes = self._bone.probes.copy()
        for name, own in bone.carriers.items():
            probes[own] += transform_points(motions[name], probes[own])
        self._bone.apply(displacement, probes)
        self._settle(displacement)
        near: NearBone | None = bone.buried.near_skin(displacement, motions)
        for share in PIERCING_ROUNDS:
            if near and len(near.points) and (near := self._piercing.apply(displacement, near, share)):
                self._settle(displacement)

    def _settle(self, displacement: np.ndarray) -> None:
        self._lips.apply(displacement)
        self._untangler.apply(displacement)
        # Opening a fold can bring the lips across each other again.
        if self._lips.overlap(displacement).max(initial=0) > CROSSED_MM:
            self._lips.apply(displacement)
            self._untangler.apply(displacement)


class LipContact:
    """Lips that would cross share the overlap, each giving way over its height."""

    def __init__(self, tissue: SoftTissue, interpolator: Interpolator) -> None:
        points, (self._upper, self._lower) = interpolator.points, interpolator.rims.T
        self._lips = np.flatnonzero(tissue.lips.freedom(points))
        height, across = tissue.lips.height(points), tissue.lips.across(points)
        stations = np.linspace(-1, 1, STATIONS)
        nearness = smoothstep(np.abs(across[:, None] - stations) / (stations[1] - stations[0]), 2, 0) / 2
        self._at_edges = nearness[self._upper]
        # At the corners the lips are one, so the push has to end there.
        share = np.where(height > 0, 0.5, -0.5) * smoothstep(np.abs(across), 1, 0.92)
        self._broad, self._narrow = (
            (nearness * (share * smoothstep(np.abs(height), reach, 0))[:, None])[self._lips].astype(np.float32)
            for reach in (22, 6)
        )
        self._slack = (points[self._upper, 2] - points[self._lower, 2]).clip(0, 0.05)

    def overlap(self, displacement: np.ndarray) -> np.ndarray:
        return np.maximum(displacement[self._lower, 2] - displacement[self._upper, 2] - self._slack, 0)

    def apply(self, displacement: np.ndarray) -> None:
        if (overlap := self.overlap(displacement)).any():
            # The whole lips take the usual overlap at each station, and their rims whatever that leaves.
            usual = overlap @ self._at_edges / (self._at_edges.sum(axis=0) + 1e-9)
            displacement[self._lips, 2] += self._broad @ usual
            left = np.max((self._at_edges > 0) * self.overlap(displacement)[:, None], axis=0)
            displacement[self._lips, 2] += self._narrow @ left


class BoneContact:
    """Skin that teeth or bone would come too near is pushed out along its normal."""

    def __init__(self, tissue: SoftTissue, interpolator: Interpolator) -> None:
        (bone, lower), points = tissue.bone_surface, interpolator.points
        marks, skin = tissue.marks, tissue.skin_subsets
        exposed = np.flatnonzero(tissue.skin.distance(bone.points) < 24)
        chosen = _spaced(bone.points, exposed[bone.points[exposed, 2] < marks["Or_L"][2] - 5], PROBES)
        self.probes, self.probe_is_lower = bone.points[chosen], lower[chosen]
        """Points on the teeth and bone that could reach the skin, and which of them are the mandible's."""

        depth, _ = cKDTree(self.probes).query(points, distance_upper_bound=26)
        candidates = np.flatnonzero(np.isfinite(depth))
        candidates = candidates[:: max(1, len(candidates) // 15_000)]
        # Each lip is pushed by itself, and its rim lies nearest to the teeth.
        apart, rims = interpolator.apart.data, interpolator.rims.ravel()
        pads = _spaced(apart, candidates, PADS)
        # A nostril's walls face each other, and would be pushed through one another.
        located = tissue.skin.closest(points[pads])
        outside = tissue.skin.openness(located.of(tissue.envelope.vertices), located.of(tissue.envelope.normals)) > 0.3
        self._pads = np.union1d(pads[outside], _spaced(apart, rims, RIM_PADS))
        self._pads = self._pads[cKDTree(points[self._pads]).indices]
        self._rest = points[self._pads]
        self._normals = unit(_blur(self._rest, skin.points, 7.0, 160) @ skin.normals)
        reaches = [_spreading(apart * stretch, self._pads) for stretch in (LIGHT_STRETCH, 1)]
        self._spread = (sparse.diags_array(1.2 * interpolator.fade) @ sparse.hstack(reaches)).tocsc()

        offsets = self.probes[None] - self._rest[:, None]
        height = np.einsum("pqd,pd->pq", offsets, self._normals)
        # Bone that already lies in front of a pad, as the chin does of the neck, is not under it.
        under = (height < 0) & (np.linalg.norm(offsets, axis=2) < 36)
        self._groups = []
        for group in (slice(start, start + GROUP_PADS) for start in range(0, len(under), GROUP_PADS)):
            probes = np.flatnonzero(under[group].any(axis=0))
            self._groups.append((group, probes, np.where(under[group][:, probes], 0, FAR_OFF_MM).astype(np.float32)))
        at_rest = self._nearness(self._rest, self.probes)
        self._limits = [(np.maximum(share * at_rest, -thinnest), knee) for thinnest, share, knee in SQUEEZES]

    def _nearness(self, pads: np.ndarray, probes: np.ndarray) -> np.ndarray:
        """For each pad, the most that any probe rises above its cap: n·d - (|d|² - (n·d)²) / 2R, as one product."""
        n, curvature = self._normals, 1 / (2 * PAD_RADIUS_MM)
        quadratic = curvature * (n[:, :, None] * n[:, None] - np.eye(3))
        pulled = np.einsum("pab,pb->pa", quadratic, pads)
        rows = np.c_[quadratic.reshape(-1, 9), n - 2 * pulled, np.sum((pulled - n) * pads, axis=1)]
        columns = np.c_[(probes[:, :, None] * probes[:, None]).reshape(-1, 9), probes, np.ones(len(probes))]
        rows, columns = rows.astype(np.float32), columns.astype(np.float32)
        return np.concatenate(
            [
                (rows[group] @ columns.take(near, axis=0).T + excluded).max(axis=1, initial=FAR_OFF_MM)
                for group, near, excluded in self._groups
            ]
        )

    def apply(self, displacement: np.ndarray, probes: np.ndarray) -> None:
        """`probes` are where the plan has put them."""
        nearness = self._nearness(self._rest + displacement[self._pads], probes)
        for limit, knee in self._limits:
            excess = np.maximum(nearness - limit, 0)
            if not excess.any():
                break
            push = np.where(excess < knee, excess**2 / (2 * knee), excess - knee / 2)
            heavy = smoothstep(push, *LIGHT_PUSH_MM)
            push = np.concatenate([push * (1 - heavy), push * heavy])
            pushed = np.flatnonzero(push)
            forces = push[pushed, None] * self._normals.take(pushed, axis=0, mode="wrap")
            change = self._spread[:, pushed] @ forces.astype(np.float32)
            displacement += change
            nearness = nearness - np.einsum("pd,pd->p", change[self._pads], self._normals)


def _spaced(points: np.ndarray, among: np.ndarray, count: int) -> np.ndarray:
    return among[farthest_points(points[among], min(count, len(among)))] if len(among) else among


def _spreading(points: np.ndarray, pads: np.ndarray) -> sparse.csc_array:
    """Each point's share of each pad's push. The reach is the same where pads crowd, or the lips would ripple."""
    tree = cKDTree(points, balanced_tree=False, compact_nodes=False)
    pairs = tree.sparse_distance_matrix(cKDTree(points[pads]), SPREAD_MM, output_type="ndarray")
    weights = dome(pairs["v"], SPREAD_MM)
    weights /= np.bincount(pairs["i"], weights)[pairs["i"]] + 0.02
    return sparse.csc_array((weights.astype(np.float32), (pairs["i"], pairs["j"])), (len(points), len(pads)))


def _blur(points: np.ndarray, sources: np.ndarray, sigma: float, count: int) -> sparse.csr_array:
    """Gaussian weights on each point's nearest sources, falling to zero at the last of them."""
    distances, nearest = cKDTree(sources).query(points, count + 1)
    weights = np.exp(-(distances**2) / (2 * sigma**2))
    weights = weights[:, :-1] - weights[:, -1:]
    rows = np.arange(len(points) + 1) * count
    return sparse.csr_array(
        (weights.astype(np.float32).ravel(), nearest[:, :-1].ravel(), rows), (len(points), len(sources))
    )
