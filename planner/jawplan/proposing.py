"""Planning from the face: the smallest bone movements that bring the skin, or the cephalometry, to what is asked."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import astuple, dataclass, replace
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike
from scipy.optimize import lsq_linear

from jawplan.errors import PlanError
from jawplan.geometry.queries import SurfacePoints
from jawplan.geometry.surface import Surface
from jawplan.head.landmarks import describe, on_skin
from jawplan.head.movement import LARGEST_SHIFT_MM, LARGEST_TURN_DEGREES, Movement
from jawplan.head.provenance import Provenance
from jawplan.measuring.cephalometry import MEASURES, measure, provenance_of_measures
from jawplan.measuring.rulers import skin_tie
from jawplan.osteotomy.cuts import title_of
from jawplan.osteotomy.plan import Plan

if TYPE_CHECKING:
    from jawplan.prediction.live_face import LiveFace

TOLERANCE_MM = 0.5
"""A point of the face within this of its place has reached it."""
SURGERY_MM = 9.0
"""Moving a tooth or the chin this far costs as much as missing one wish by its tolerance."""
FACE_PROBES = 500
ROUNDS = 4
COSTED = ("U1", "U6_L", "U6_R", "L1", "L6_L", "L6_R", "Pog")


@dataclass(frozen=True)
class Pin:
    """A point of the present face, and where it should be. Both are in the scan's frame."""

    name: str
    point: tuple[float, float, float]
    target: tuple[float, float, float]


@dataclass(frozen=True)
class Limits:
    """The most that a segment may move on any one axis, counted with what it rides on, the chin apart."""

    jaw_mm: float = 10.0
    chin_mm: float = 8.0
    degrees: float = 8.0

    def __post_init__(self) -> None:
        if not (0 <= self.jaw_mm <= 25 and 0 <= self.chin_mm <= 25 and 0 <= self.degrees <= 25):
            raise PlanError("Each limit must lie between 0 and 25; give millimetres and degrees.")


def pin_at(plan: Plan, landmark: str, target: ArrayLike) -> Pin:
    if landmark not in plan.anatomy.landmarks or not on_skin(landmark):
        names = ", ".join(filter(on_skin, plan.anatomy.landmarks))
        raise PlanError(f'"{landmark}" is not a landmark of the skin; choose from {names}.')
    x, y, z = plan.anatomy.skin_point(landmark)
    a, b, c = np.asarray(target, float) + (x, y, z) - plan.anatomy.landmarks[landmark]
    return Pin(describe(landmark), (x, y, z), (a, b, c))


def propose_plan(
    plan: Plan,
    live: LiveFace,
    pins: Sequence[Pin] = (),
    face: Surface | None = None,
    norms: bool = False,
    limits: Limits | None = None,
    keep_bite: bool = True,
) -> Plan:
    """The smallest movements, with the same cuts, that give what is asked. Its `notes` say what was not reached.

    Args:
        plan: its cuts and its bite are the start.
        live: `Predictor.prepare(plan)`.
        pins: points of the face and where each should be, in mm; see `pin_at`.
        face: a whole wished face, with the vertices of the present one.
        norms: asks for the cephalometric norms and for symmetry.
        limits: the most that each segment may move, in mm and degrees.
        keep_bite: the jaws stay to each other as `plan` has them.

    Example:
        >>> from jawplan.proposing import pin_at
        >>> case = jawplan.demo_case()
        >>> plan = case.plan.cut("chin")
        >>> pin = pin_at(plan, "Pog'", case.anatomy.landmarks["Pog'"] + (0, -3, 0))
        >>> jawplan.propose_plan(plan, jawplan.Predictor(case).prepare(plan), [pin]).movement("chin").forward > 2
        True
    """
    live.check_plan(plan)
    wishes, limits = _Wishes(plan, live, pins, face, norms), limits or Limits()
    keep_bite |= plan.bite_locked
    free = [name for name in plan.parents if name not in plan.layout.rami]
    free = [name for name in free if (not plan.layout.carries_teeth(name) if keep_bite else name != "jaws")]
    if not free:
        raise PlanError("With the bite kept, these cuts leave nothing to move; add a Le Fort I or a genioplasty.")
    if not keep_bite and "jaws" in plan.parents:
        plan = plan.at_matrices(plan.matrices | {"jaws": np.eye(4)})

    def plan_at(values: np.ndarray) -> Plan:
        return plan.with_movements(
            {name: Movement(*row) for name, row in zip(free, values.reshape(-1, 6), strict=True)}
        )

    low, high = np.concatenate([_bounds(plan, name, limits) for name in free], axis=1)
    values = np.clip(np.concatenate([astuple(plan.movement(name)) for name in free]), low, high)
    for _ in range(ROUNDS):
        misses = wishes.misses_near(plan_at(values))
        here = misses(plan_at(values))
        rates = np.stack(
            [(misses(plan_at(values + 0.01 * step)) - here) / 0.01 for step in np.eye(len(values))], axis=1
        )
        step = lsq_linear(rates, -here, (low - values, high - values + 1e-9), "bvls").x
        values = values + step
        if np.abs(step).max() < 0.1:
            break
    result = plan_at(np.clip(values.round(1), low, high) + 0.0)
    at_limit = np.minimum(values - low, high - values).reshape(-1, 6).min(axis=1) < 0.01
    notes = wishes.unmet(result)
    notes += [
        f"{title_of(name)}: at the limit set." for name, held in zip(free, at_limit, strict=True) if held and notes
    ]
    return replace(result, notes=tuple(notes) or ("Everything asked for was reached.",))


def _bounds(plan: Plan, name: str, limits: Limits) -> np.ndarray:
    """(2, 6). Both jaws as one may go only as far as leaves each of them, with its own movement, within the limits."""
    most = np.array(
        [limits.jaw_mm if name == "jaws" or plan.layout.carries_teeth(name) else limits.chin_mm] * 3
        + [limits.degrees] * 3
    )
    if name != "jaws":
        return np.array([-most, most])
    own = np.array([astuple(plan.movement(jaw)) for jaw in (*plan.layout.upper_jaw, *plan.layout.lower_jaw)])
    low, high = (-most - own).max(axis=0), (most - own).min(axis=0)
    if np.any(low > high):
        raise PlanError("The bite alone needs more movement than these limits allow; widen them.")
    largest = np.repeat([LARGEST_SHIFT_MM, LARGEST_TURN_DEGREES], 3) - 1
    return np.array([low, high]).clip(-largest, largest)


class _Wishes:
    """Each as a row of misses, in units of its own tolerance."""

    def __init__(self, plan: Plan, live: LiveFace, pins: Sequence[Pin], face: Surface | None, norms: bool) -> None:
        if not (pins or norms or face is not None):
            raise PlanError("Nothing is asked of the face; drag a point of it, or ask for the norms.")
        before, patient = plan.anatomy.face, live.patient
        if face is not None and face.vertices.shape != before.vertices.shape:
            raise PlanError("The wished face must have the present one's vertices; start from face_before.ply.")
        self._live, self._pins, self._face, self._norms = live, pins, face, norms
        provenance = provenance_of_measures(plan.anatomy)
        self._aims = {
            n: kind.aim for n, kind in MEASURES.items() if kind.aim and provenance[n] is not Provenance.ABSENT
        }
        located = [patient.landmark_ties, *(skin_tie(before, pin.point) for pin in pins)]
        goals = [np.subtract(pin.target, pin.point)[None] for pin in pins]
        weights = [1 / TOLERANCE_MM] * len(pins)
        if face is not None:
            probes = patient.interpolator.movable[:: max(1, len(patient.interpolator.movable) // FACE_PROBES)]
            located.append(SurfacePoints(probes[:, None].repeat(3, axis=1), np.full((len(probes), 3), 1 / 3)))
            goals.append(face.vertices[probes] - before.vertices[probes])
            weights += [1 / TOLERANCE_MM] * len(probes)
        self._located = SurfacePoints(
            *(np.concatenate([getattr(s, part) for s in located]) for part in ("corners", "weights"))
        )
        self._goals, self._weights = np.concatenate([np.empty((0, 3)), *goals]), np.array(weights)[:, None]
        self._linear, self._rest = live.linear_at(self._located), self._located.of(before.vertices)

    def _moves(self, plan: Plan) -> np.ndarray:
        return self._located.of(self._live.predict(plan).vertices) - self._rest

    def _measures(self, plan: Plan, bone: Mapping[str, np.ndarray], moves: np.ndarray) -> dict[str, float]:
        patient = self._live.patient
        skin = zip(patient.landmark_names, patient.landmark_points + moves[: len(patient.landmark_names)], strict=True)
        return measure({**bone, **dict(skin)}, plan.anatomy.head_frame)

    def misses_near(self, plan: Plan) -> Callable[[Plan], np.ndarray]:
        """The response is linear, and what contact adds to it at `plan` is held fixed."""
        contact, marks = self._moves(plan) - self._linear(plan), plan.anatomy.landmarks

        def misses(near: Plan) -> np.ndarray:
            moves, bone = self._linear(near) + contact, near.planned_landmarks()
            rows = [((moves[len(moves) - len(self._goals) :] - self._goals) * self._weights).ravel()]
            if self._norms:
                values = self._measures(near, bone, moves)
                rows.append([(values[name] - aim) / near for name, (aim, near) in self._aims.items()])
            rows += [(bone[name] - marks[name]) / SURGERY_MM / np.sqrt(2) for name in COSTED]
            # A chin or fragment that is turned, or set against its parent, is surgery that no landmark shows.
            own = (near.movement(name) for name, parent in near.parents.items() if parent not in ("cranium", "jaws"))
            rows += [np.array(list(vars(movement).values())) * (1, 1, 1, 2, 2, 2) / SURGERY_MM for movement in own]
            return np.concatenate(rows)

        return misses

    def unmet(self, plan: Plan) -> list[str]:
        moves = self._moves(plan)
        gaps = np.linalg.norm(moves[len(moves) - len(self._goals) :] - self._goals, axis=1)
        notes = [
            f"The {pin.name} stays {gap:.1f} mm from where it was asked."
            for pin, gap in zip(self._pins, gaps, strict=False)
            if gap > TOLERANCE_MM
        ]
        if self._face is not None and (worst := gaps[len(self._pins) :].max()) > 2 * TOLERANCE_MM:
            notes.append(f"The face stays up to {worst:.1f} mm from the one asked for.")
        for name, value in self._measures(plan, plan.planned_landmarks(), moves).items() if self._norms else ():
            kind = MEASURES[name]
            if kind.aim and name in self._aims and abs(value - kind.aim[0]) > kind.aim[1]:
                notes.append(f"{name} reaches {kind.in_words(value)}, not {kind.in_words(kind.aim[0])}.")
        return notes
