"""Finding a known shape in any pose, among whatever else was scanned.

Pairs of oriented points vote for poses (Drost et al. 2010), which needs neither a starting guess nor the whole shape.
"""

import numpy as np

from jawplan.geometry.matching import Matcher, Observation, trust
from jawplan.geometry.samples import Samples
from jawplan.geometry.transforms import unit
from jawplan_models.procrustes import procrustes

REACH_IN_SPACINGS = 125 / 9
ANGLE_BINS = 10
TURN_BINS = 24
BUCKET_SIZE = 16
VOTERS = 200


def _frames(normals: np.ndarray) -> np.ndarray:
    """(n, 3, 3) rotations whose last row is the normal."""
    first = unit(np.cross(normals, (0.31, 0.57, 0.76)))
    return np.stack([first, np.cross(normals, first), normals], axis=1)


def _pairs(origins: Samples, others: Samples, spacing: float) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For each pair within reach: its origin, a key that no rigid motion changes, and its turn about the normal."""
    offsets = (others.points[None] - origins.points[:, None]).astype(np.float32)
    lengths = np.linalg.norm(offsets, axis=2)
    origin, other = np.nonzero((lengths > 2 * spacing) & (lengths < REACH_IN_SPACINGS * spacing))
    local = (offsets @ _frames(origins.normals).swapaxes(1, 2).astype(np.float32))[origin, other]
    length = lengths[origin, other]
    key = (length / spacing).astype(np.int64)
    for cosine in (
        local[:, 2] / length,
        np.einsum("ijd,jd->ij", offsets, others.normals.astype(np.float32))[origin, other] / length,
        (origins.normals @ others.normals.T)[origin, other],
    ):
        key = key * ANGLE_BINS + (np.arccos(np.clip(cosine, -0.9999, 1)) / np.pi * ANGLE_BINS).astype(np.int64)
    return origin, key, np.arctan2(local[:, 1], local[:, 0])


class PoseVoting:
    def __init__(self, probes: Samples, spacing: float) -> None:
        self.probes, self._spacing = probes, spacing
        origin, key, turn = _pairs(probes, probes, spacing)
        order = np.argsort(key + np.random.default_rng(0).random(len(key)))
        self._origin, self._turn = origin[order], turn[order]
        counts = np.bincount(key, minlength=(int(REACH_IN_SPACINGS) + 1) * ANGLE_BINS**3)
        # A key that many pairs share says little, so only some of them vote.
        self._start, self._count = np.cumsum(counts) - counts, np.minimum(counts, BUCKET_SIZE)

    def poses(self, scene: Samples, size: float, seed: int) -> np.ndarray:
        """(k, 4, 4) model-to-scene transforms, most voted first."""
        scene = Samples(scene.points / size, scene.normals)[np.random.default_rng(seed).permutation(len(scene))[:6000]]
        voters = scene[: max(VOTERS, len(scene) // 14)]
        voter, key, turn = _pairs(voters, scene[: max(1200, len(scene) // 2)], self._spacing)
        counts = self._count[key]
        entry = np.arange(counts.sum()) + np.repeat(self._start[key] - np.cumsum(counts) + counts, counts)
        turns = np.rint((np.repeat(turn, counts) - self._turn[entry]) * (TURN_BINS / 2 / np.pi)).astype(int) % TURN_BINS
        cells = (np.repeat(voter, counts) * len(self.probes) + self._origin[entry]) * TURN_BINS + turns
        votes = np.bincount(cells, minlength=len(voters) * len(self.probes) * TURN_BINS).reshape(len(voters), -1)
        probe, turn_bin = np.divmod(votes.argmax(axis=1), TURN_BINS)
        cos, sin = np.cos(turn_bin * 2 * np.pi / TURN_BINS), np.sin(turn_bin * 2 * np.pi / TURN_BINS)
        spin = np.tile(np.eye(3), (len(voters), 1, 1))
        spin[:, 0, 0], spin[:, 0, 1], spin[:, 1, 0], spin[:, 1, 1] = cos, -sin, sin, cos
        rotations = _frames(voters.normals).swapaxes(1, 2) @ spin @ _frames(self.probes.normals[probe])
        poses = np.tile(np.eye(4), (len(voters), 1, 1))
        poses[:, :3, :3] = size * rotations
        poses[:, :3, 3] = size * (voters.points - np.einsum("kab,kb->ka", rotations, self.probes.points[probe]))
        return poses[np.argsort(-votes.max(axis=1) / np.sqrt(votes.sum(axis=1) + 1e3))]


def settle(
    poses: np.ndarray, probes: Observation, matchers: dict[str, Matcher], rounds: int, tolerance: float, growing: bool
) -> tuple[np.ndarray, np.ndarray]:
    """Closest-point rounds on all poses at once. Returns them with the share of the model that each explains."""
    source = np.concatenate([samples.points for samples in probes.values()])
    sizes = np.cbrt(np.linalg.det(poses[:, :3, :3]))[:, None, None]
    for _ in range(rounds):
        mismatches, targets = [], []
        for name, samples in probes.items():
            linear = poses[:, :3, :3].swapaxes(1, 2)
            points, normals = samples.points @ linear + poses[:, None, :3, 3], unit(samples.normals @ linear)
            mismatch, partner = matchers[name].match(points, normals, 2 * tolerance)
            mismatches.append(mismatch)
            targets.append(matchers[name].samples.points[partner])
        mismatch = np.concatenate(mismatches, axis=1) / sizes[:, 0]
        if growing:
            free = procrustes(source, np.concatenate(targets, axis=1), trust(mismatch, tolerance))
            sizes = np.clip(np.cbrt(np.linalg.det(free[:, :3, :3])), 0.55, 1.25)[:, None, None]
        poses = procrustes(sizes * source, np.concatenate(targets, axis=1), trust(mismatch, tolerance), scale=False)
        poses[:, :3, :3] *= sizes
    return poses, np.exp(-((mismatch / tolerance) ** 2)).mean(axis=1)
