"""Finding the head in any pose, among whatever else was scanned."""

from collections.abc import Iterator
from itertools import product

import numpy as np

from jawplan.geometry.matching import Matcher, Observation
from jawplan.geometry.samples import Samples
from jawplan.geometry.transforms import about
from jawplan.geometry.voting import PoseVoting, settle
from jawplan.head_model.model import HeadModel
from jawplan_models.sampling import farthest_points

SPACING_MM = 9.0
PROBES = 560
CONVINCING_SHARE = 0.42
BONE_ATTEMPTS = tuple((0.0, size) for size in (1.0, 0.88, 1.1, 0.96, 1.03, 0.76))
SKIN_ATTEMPTS = ((0.0, 1.0), (1.0, 0.78), (0.5, 0.9), (1.0, 0.68), (0.0, 1.08), (0.0, 0.94), (0.0, 1.04), (0.0, 1.14))
"""Youth and size, tried in turn with fresh voters until one convinces."""


def locate(model: HeadModel, seen: Observation) -> tuple[np.ndarray, float]:
    """The similarity that puts the model on the observed head, and its youth: 0 for the mean, 1 for the infant."""
    best = -1.0, np.eye(4), 0.0
    for candidate in candidates(model, seen):
        best = max(best, candidate, key=lambda found: found[0])
        if best[0] > CONVINCING_SHARE:
            break
    return best[1:]


def candidates(model: HeadModel, seen: Observation) -> Iterator[tuple[float, np.ndarray, float]]:
    """Each attempt's best: the share of the model that it explains, the similarity and the youth."""
    scene = {name: samples.merged(SPACING_MM * 0.8) for name, samples in seen.items()}
    matchers = {name: Matcher(samples.merged(3.5)) for name, samples in seen.items()}
    skin_only = set(seen) == {"skin"}
    votings: dict[float, dict[str, PoseVoting]] = {}
    for attempt, (youth, size) in enumerate(SKIN_ATTEMPTS if skin_only else BONE_ATTEMPTS):
        if youth not in votings:
            votings[youth] = {name: PoseVoting(_telling_part(model.younger(youth), name), SPACING_MM) for name in seen}
        voted = [voting.poses(scene[name], size, attempt) for name, voting in votings[youth].items()]
        poses = np.concatenate([poses[: 120 // len(seen)] for poses in voted])
        yield *_narrowed(poses, {name: voting.probes for name, voting in votings[youth].items()}, matchers), youth


def half_turns(model: HeadModel, skin: Samples, pose: np.ndarray) -> Iterator[np.ndarray]:
    """The best pose half a turn from this one, about each of the head's axes."""
    probes, matchers = {"skin": _telling_part(model, "skin")}, {"skin": Matcher(skin.merged(3.5))}
    between_ears = (model.landmarks["Po_L"] + model.landmarks["Po_R"]) / 2
    shifts = np.array(list(product([0], (-25, 0, 25), range(-40, 41, 20))))
    for signs in ((1, -1, -1), (-1, -1, 1), (-1, 1, -1)):
        turns = np.tile(about(between_ears, np.diag(signs)), (len(shifts), 1, 1))
        turns[:, :3, 3] += shifts
        yield _narrowed(pose @ turns, probes, matchers)[1]


def _narrowed(poses: np.ndarray, probes: Observation, matchers: dict[str, Matcher]) -> tuple[float, np.ndarray]:
    for keep, rounds, stride, tolerance in ((16, 3, 5, 12.0), (3, 8, 2, 8.0), (1, 8, 1, 6.0)):
        thinned = {name: samples[::stride] for name, samples in probes.items()}
        poses, scores = settle(poses, thinned, matchers, rounds, tolerance, set(probes) == {"skin"} and keep < 16)
        poses = poses[np.argsort(-scores)[:keep]]
    return float(scores.max()), poses[0]


def _telling_part(model: HeadModel, channel: str) -> Samples:
    """Face, jaws and ears. One vault is much like another, and like a shoulder."""
    samples = model.samples(model.channel(channel))
    _, y, z = samples.points.T
    marks = model.landmarks
    chosen = (y < marks["Po_L"][1] + 25) & (z < marks["G"][2] + 20) & (z > marks["Me'"][2] - 8)
    return samples[chosen][farthest_points(samples.points[chosen], PROBES)]
