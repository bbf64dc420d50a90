"""Fitting the head model's pose and shape to what was measured."""

from dataclasses import dataclass
from itertools import chain

import numpy as np
from scipy.linalg import solve
from scipy.spatial.transform import Rotation

from jawplan.errors import AnatomyError
from jawplan.geometry.matching import Matcher, Observation, trust
from jawplan.geometry.samples import Samples, outer_samples
from jawplan.geometry.surface import Surface
from jawplan.geometry.transforms import affine, transform_points, unit
from jawplan.head_model.locate import candidates, half_turns, locate
from jawplan.head_model.model import CHANNELS, Head, HeadModel, Part, load_head_model
from jawplan_models.sampling import farthest_points
from jawplan_models.shape_model import ShapeModel, smooth_modes

SKIN_PROBES = 2200
MATCHED_MM = 5.0
LEAST_SHARE, CONFIRMED_SHARE, SURE_SHARE = 0.45, 0.6, 0.93
LIKELY_ADULT_SHARE = 0.5
"""Below this, an infant is looked for before anything is fitted."""
SAME_FIT_MM = 8.0
LEAST_RELIEF_MM = 1.2
"""How far nose and lips stand out of a smooth dome."""
MOST_SAMPLES = 60_000
OPENINGS_DEGREES = (0.0, 9.0, 19.0)
OPENING_SPREAD = np.array([0.2, 0.03])
"""Standard deviations of sin θ and 1 - cos θ."""
POSE_PRECISION = np.array([1e-3] * 3 + [1.0] * 3 + [300.0])
"""Damping of each step in translation, rotation and size."""


@dataclass(frozen=True, eq=False)
class Fit:
    head: Head
    """In the observation's frame."""
    closed: np.ndarray
    """The same points in the model's frame and size, with the mouth closed."""
    mismatch: np.ndarray
    """For each point, how far off the nearest like surface is, in mm; infinite where none was seen."""
    explained: dict[str, float]
    """For each observed channel, the share of its front, or of the model's, that the other matches."""

    seen: Observation

    def share_matched(self, points: np.ndarray) -> float:
        return float(np.mean(self.mismatch[points] < MATCHED_MM))

    def shows(self, channel: str) -> bool:
        """Whether the data has that part of a face. A ball would pass for a vault, but it has no nose or jaws."""
        model = self.head.model
        if self.explained.get(channel, 0) <= LEAST_SHARE:
            return False
        if channel != "skin":
            jaws = np.linalg.norm(model.shape.mean - model.landmarks["U1"], axis=1) < 55
            bones = (part for part in CHANNELS[channel] if part in (Part.CRANIUM, Part.MANDIBLE))
            return max(self.share_matched(jaws & (model.parts == part)) for part in bones) > LEAST_SHARE
        points = transform_points(np.linalg.inv(self.head.pose()), self.seen[channel].points) - model.landmarks["Sn"]
        x, y, z = points[np.linalg.norm(points, axis=1) < 45].T
        dome = np.stack([x**a * z**b for a in range(3) for b in range(3)], axis=1)
        return len(y) > 30 and bool(np.std(y - dome @ np.linalg.lstsq(dome, y)[0]) > LEAST_RELIEF_MM)


class _Search:
    """Gauss-Newton steps on the distances between planes, over pose, size and the coefficients of `shape`."""

    def __init__(self, model: HeadModel, shape: ShapeModel, seen: Observation, stride: int) -> None:
        rng = np.random.default_rng(0)
        chosen = {name: rng.permutation(model.channel(name)) for name in seen}
        chosen = {name: (at[:SKIN_PROBES] if name == "skin" else at)[::stride] for name, at in chosen.items()}
        probes = np.concatenate(list(chosen.values()))
        self._channels = np.repeat(list(chosen), [len(at) for at in chosen.values()])
        self._shape, self._normals = shape.marginal(probes), model.normals[probes]
        self._modes = np.ascontiguousarray(self._shape.modes.transpose(1, 2, 0))
        self._matchers = {name: Matcher(samples) for name, samples in seen.items()}
        # Measured points look for the model too, or a chin that stands out would be left unexplained.
        self._seekers = {name: s[: 2400 // stride] for name, s in seen.items()}
        self._stride = stride

    def run(
        self, pose: np.ndarray, coefficients: np.ndarray, tolerances: np.ndarray, noise: float
    ) -> tuple[np.ndarray, np.ndarray, float]:
        """The better pose and coefficients, and how much of the measurement they explain."""
        for tolerance in tolerances:
            current = Samples(self._shape.instance(coefficients), self._normals)
            probe, target, weight = self._pairs(current, pose, tolerance)
            points, normals = current.points[probe], unit(current.normals[probe] + 2 * target.normals)
            rigid = np.c_[normals, np.cross(points, normals), np.sum(points * normals, axis=1)]
            bending = (normals[:, None].astype(np.float32) @ self._modes[probe])[:, 0]
            root = np.sqrt(weight * self._stride) / (noise * tolerance)
            jacobian = (np.c_[rigid, bending] * root[:, None]).astype(np.float32)
            gaps = np.sum((target.points - points) * normals, axis=1) * root
            hessian = (jacobian.T @ jacobian).astype(float) + np.diag(np.r_[POSE_PRECISION, np.ones(len(coefficients))])
            step = solve(hessian, jacobian.T @ gaps - np.r_[np.zeros(7), coefficients], assume_a="sym")
            pose = pose @ affine(np.exp(step[6]) * Rotation.from_rotvec(step[3:6]).as_matrix(), step[:3])
            coefficients = coefficients + step[7:]
        return pose, coefficients, float(weight.sum())

    def _pairs(self, current: Samples, pose: np.ndarray, tolerance: float) -> tuple[np.ndarray, Samples, np.ndarray]:
        probes, points, normals, mismatches = [], [], [], []
        for name, matcher in self._matchers.items():
            own = np.flatnonzero(self._channels == name)
            placed, seekers = current[own].transformed(pose), self._seekers[name]
            outward, partner = matcher.match(placed.points, placed.normals, 2.5 * tolerance)
            inward, found = Matcher(placed).match(seekers.points, seekers.normals, 2.5 * tolerance)
            probes += [own, own[found]]
            points += [matcher.samples.points[partner], seekers.points]
            normals += [matcher.samples.normals[partner], seekers.normals]
            mismatches += [outward, inward]
        mismatch = np.concatenate(mismatches)
        paired = np.isfinite(mismatch)
        target = Samples(np.concatenate(points), np.concatenate(normals))[paired].transformed(np.linalg.inv(pose))
        return np.concatenate(probes)[paired], target, trust(mismatch[paired], tolerance)


def fit_head(
    model: HeadModel, seen: Observation, place: tuple[np.ndarray, float] | None = None, free_form: bool = True
) -> Fit:
    """The model's modes take up the head's build; `free_form` lets each jaw then go beyond what the model has seen."""
    if place is None and set(seen) == {"skin"}:
        return _best_of_skin(model, seen)
    return _fit_from(model, seen, *(place or locate(model, seen)), free_form)


def fit_face(skin: Surface) -> Head:
    """The built-in model on a surface scan in any pose."""
    samples = outer_samples(skin, 2.4, MOST_SAMPLES)
    if len(samples) < 300 or not (fit := _best_of_skin(load_head_model(), {"skin": samples})).shows("skin"):
        raise AnatomyError("does not look like a head", "choose a surface scan that shows the face")
    return fit.head


def _best_of_skin(model: HeadModel, seen: Observation) -> Fit:
    """Smooth skin also lies fairly well on the model upside down, and only the full fit tells the two apart."""
    fits: list[Fit] = []
    attempts = candidates(model, seen)
    first = [next(attempts)]
    if first[0][0] < LIKELY_ADULT_SHARE:
        first = sorted([*first, next(attempts)], key=lambda attempt: -attempt[0])
    for _, pose, youth in chain(first, attempts):
        fits.append(_fit_from(model, seen, pose, youth, free_form=False))
        # A face that lacks its nose and chin gets fewer votes than the back of the head.
        turns = half_turns(model.younger(youth), seen["skin"], pose) if len(fits) == 1 else iter(())
        while _skin_share(fits[-1]) <= SURE_SHARE and (turned := next(turns, None)) is not None:
            fits[-1] = max(fits[-1], _fit_from(model, seen, turned, youth, free_form=False), key=_skin_share)
        best = max(fits, key=_skin_share)
        alike = [np.linalg.norm(fit.head.points - best.head.points, axis=1).mean() < SAME_FIT_MM for fit in fits]
        share = _skin_share(best)
        if share > SURE_SHARE or (share > CONFIRMED_SHARE and sum(alike) > 1 and best.shows("skin")):
            break
    return best


def _skin_share(fit: Fit) -> float:
    return fit.explained.get("skin", 0)


def _fit_from(model: HeadModel, seen: Observation, pose: np.ndarray, youth: float, free_form: bool) -> Fit:
    adult, model = model, model.younger(youth)
    whole, seen = seen, {name: _near_head(model, samples, pose) for name, samples in seen.items()}
    seen = {name: samples for name, samples in seen.items() if len(samples)}
    opening = model.opening_modes * OPENING_SPREAD[:, None, None]
    shape = ShapeModel(model.shape.mean, opening).with_modes(_jaw_shifts(model), model.shape.modes)

    coarse, tries = _Search(model, shape, seen, stride=4), []
    for angle in np.radians(OPENINGS_DEGREES):
        start = np.zeros(len(shape.modes))
        start[:2] = np.array([np.sin(angle), 1 - np.cos(angle)]) / OPENING_SPREAD
        tries.append(coarse.run(pose, start, np.geomspace(12, 5, 9), noise=1.2))
    pose, coefficients, _ = max(tries, key=lambda found: found[2])
    pose, coefficients, _ = _Search(model, shape, seen, stride=2).run(
        pose, coefficients, np.geomspace(8, 4, 9).repeat(2), 0.8
    )
    points = shape.instance(coefficients)

    bone = {name: samples for name, samples in seen.items() if name != "skin"}
    if free_form and bone:
        loose = ShapeModel(points, _free_forms(model))
        settled, bends, _ = _Search(model, loose, bone, 1).run(
            pose, np.zeros(len(loose.modes)), np.geomspace(5, 3, 11), 0.6
        )
        anchors = model.channel("bone")
        points[anchors] = transform_points(np.linalg.inv(pose) @ settled, loose.instance(bends)[anchors])

    placed = Samples(points, model.normals).transformed(pose)
    mismatch, explained = np.full(len(points), np.inf), {}
    front = (model.shape.mean[:, 1] < model.landmarks["Po_L"][1]) & (model.shape.mean[:, 2] < model.landmarks["G"][2])
    for name, samples in seen.items():
        own = model.channel(name)
        mismatch[own] = np.minimum(
            mismatch[own], Matcher(samples).match(placed.points[own], placed.normals[own], 12)[0]
        )
        some = whole[name][:2000]
        inward = Matcher(placed[own]).match(some.points, some.normals, MATCHED_MM)[0]
        # The skin's vertices crowd round eyes and lips, which a scan may show badly.
        even = own[front[own]][farthest_points(model.shape.mean[own[front[own]]], 500)]
        explained[name] = float(max(np.mean(mismatch[even] < MATCHED_MM), np.mean(np.isfinite(inward))))
    return Fit(
        Head(adult, placed.points), points - np.tensordot(coefficients[:2], opening, 1), mismatch, explained, seen
    )


def _near_head(model: HeadModel, samples: Samples, pose: np.ndarray) -> Samples:
    local = transform_points(np.linalg.inv(pose), samples.points)
    low, high = model.skin.vertices.min(axis=0) - 25, model.skin.vertices.max(axis=0) + 25
    return samples[np.all((local > low) & (local < high), axis=1)][:MOST_SAMPLES]


def _jaw_shifts(model: HeadModel) -> np.ndarray:
    """Surgical patients' mandibles lie further forward, back or aside than the population's."""
    reach = np.clip((model.landmarks["Co_L"][1] - model.shape.mean[:, 1]) / 70, 0.2, 1)
    return np.diag([2.5, 4.0, 2.0])[:, None] * (model.jaw_share * reach)[:, None]


def _free_forms(model: HeadModel) -> np.ndarray:
    mean, anchors = model.shape.mean, model.channel("bone")
    parts, near_face = model.parts[anchors], mean[anchors, 2] < model.landmarks["Or_L"][2]
    upper, lower = parts < Part.MANDIBLE, parts >= Part.MANDIBLE
    bends = np.concatenate(
        [
            smooth_modes(mean[anchors], 38, 2.5 * upper, 55),
            smooth_modes(mean[anchors], 16, 1.5 * upper * near_face * (mean[anchors, 1] < -30), 45),
            smooth_modes(mean[anchors], 20, 2.5 * lower, 55),
        ]
    )
    modes = np.zeros((len(bends), *mean.shape), np.float32)
    modes[:, anchors] = bends
    return modes
