"""Finding the head in any pose, among whatever else was scanned.

Pairs of oriented points vote for poses (Drost et al. 2010), which needs neither a starting guess nor a whole head.
"""

from collections.abc import Iterator

import numpy as np

from jawplan.geometry.samples import Samples
from jawplan.geometry.transforms import unit
from jawplan.head_model.matching import Matcher, Observation, trust
from jawplan.head_model.model import HeadModel
from jawplan_models.procrustes import procrustes
from jawplan_models.sampling import farthest_points

SPACING_MM = 9.0
REACH_MM = 125.0
ANGLE_BINS = 10
TURN_BINS = 24
BUCKET_SIZE = 16
VOTERS = 200
PROBES = 560
BONE_ATTEMPTS = tuple((0.0, size) for size in (1.0, 0.88, 1.1, 0.96, 1.03, 0.76))
SKIN_ATTEMPTS = ((0.0, 1.0), (1.0, 0.78), (0.5, 0.9), (1.0, 0.68), (0.0, 1.08), (0.0, 0.94), (0.0, 1.04), (0.0, 1.14))
"""Youth and size, tried in turn with fresh voters until one convinces."""


def locate(model: HeadModel, seen: Observation) -> tuple[np.ndarray, float]:
    """The similarity that puts the model on the observed head, and its youth: 0 for the mean, 1 for the infant."""
    convincing = 0.5 if set(seen) == {"skin"} else 0.42
    best = -1.0, np.eye(4), 0.0
    for candidate in candidates(model, seen):
        best = max(best, candidate, key=lambda found: found[0])
        if best[0] > convincing:
            break
    return best[1:]


def candidates(model: HeadModel, seen: Observation) -> Iterator[tuple[float, np.ndarray, float]]:
    """Each attempt's best: the share of the model that it explains, the similarity and the youth."""
    scene = {name: samples.merged(SPACING_MM * 0.8) for name, samples in seen.items()}
    matchers = {name: Matcher(samples.merged(3.5)) for name, samples in seen.items()}
    skin_only = set(seen) == {"skin"}
    ballots: dict[float, dict[str, _Ballot]] = {}
    for attempt, (youth, size) in enumerate(SKIN_ATTEMPTS if skin_only else BONE_ATTEMPTS):
        if youth not in ballots:
            ballots[youth] = {name: _Ballot(_telling_part(model.younger(youth), name)) for name in seen}
        voted = [ballot.poses(scene[name], size, attempt) for name, ballot in ballots[youth].items()]
        poses = np.concatenate([poses[: 120 // len(seen)] for poses in voted])
        for keep, rounds, stride, tolerance in ((16, 3, 5, 12.0), (3, 8, 2, 8.0), (1, 8, 1, 6.0)):
            thinned = {name: ballot.probes[::stride] for name, ballot in ballots[youth].items()}
            poses, scores = _settle(poses, thinned, matchers, rounds, tolerance, growing=skin_only and keep < 16)
            poses = poses[np.argsort(-scores)[:keep]]
        yield float(scores.max()), poses[0], youth


def _telling_part(model: HeadModel, channel: str) -> Samples:
    """Face, jaws and ears. One vault is much like another, and like a shoulder."""
    samples = model.samples(model.channel(channel))
    _, y, z = samples.points.T
    marks = model.landmarks
    chosen = (y < marks["Po_L"][1] + 25) & (z < marks["G"][2] + 20) & (z > marks["Me'"][2] - 8)
    return samples[chosen][farthest_points(samples.points[chosen], PROBES)]


def _frames(normals: np.ndarray) -> np.ndarray:
    """(n, 3, 3) rotations whose last row is the normal."""
    first = unit(np.cross(normals, (0.31, 0.57, 0.76)))
    return np.stack([first, np.cross(normals, first), normals], axis=1)


def _pairs(origins: Samples, others: Samples) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For each pair within reach: its origin, a key that no rigid motion changes, and its turn about the normal."""
    offsets = (others.points[None] - origins.points[:, None]).astype(np.float32)
    lengths = np.linalg.norm(offsets, axis=2)
    origin, other = np.nonzero((lengths > 2 * SPACING_MM) & (lengths < REACH_MM))
    local = (offsets @ _frames(origins.normals).swapaxes(1, 2).astype(np.float32))[origin, other]
    length = lengths[origin, other]
    key = (length / SPACING_MM).astype(np.int64)
    for cosine in (
        local[:, 2] / length,
        np.einsum("ijd,jd->ij", offsets, others.normals.astype(np.float32))[origin, other] / length,
        (origins.normals @ others.normals.T)[origin, other],
    ):
        key = key * ANGLE_BINS + (np.arccos(np.clip(cosine, -0.9999, 1)) / np.pi * ANGLE_BINS).astype(np.int64)
    return origin, key, np.arctan2(local[:, 1], local[:, 0])


class _Ballot:
    def __init__(self, probes: Samples) -> None:
        self.probes = probes
        origin, key, turn = _pairs(probes, probes)
        order = np.argsort(key + np.random.default_rng(0).random(len(key)))
        self._origin, self._turn = origin[order], turn[order]
        counts = np.bincount(key, minlength=(int(REACH_MM / SPACING_MM) + 1) * ANGLE_BINS**3)
        # A key that many pairs share says little, so only some of them vote.
        self._start, self._count = np.cumsum(counts) - counts, np.minimum(counts, BUCKET_SIZE)

    def poses(self, scene: Samples, size: float, seed: int) -> np.ndarray:
        """(k, 4, 4) model-to-scene transforms, most voted first."""
        scene = Samples(scene.points / size, scene.normals)[np.random.default_rng(seed).permutation(len(scene))[:6000]]
        voters = scene[: max(VOTERS, len(scene) // 14)]
        voter, key, turn = _pairs(voters, scene[: max(1200, len(scene) // 2)])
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


def _settle(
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
