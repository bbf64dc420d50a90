"""From a plan to a face."""

from __future__ import annotations

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from threading import RLock
from typing import TYPE_CHECKING, TypeVar

import numpy as np
import torch

from jawplan.anatomy import Anatomy
from jawplan.errors import PlanError
from jawplan.geometry.queries import Locator, Spots
from jawplan.landmarks import on_skin
from jawplan.plan import Plan
from jawplan.prediction import ENGINES
from jawplan.prediction.contact import Contact, CutBone
from jawplan.prediction.face import PredictedFace
from jawplan.prediction.mechanics import POPULATION, Material, mechanical_response
from jawplan.prediction.network import Clouds, load_network
from jawplan.prediction.paper import PaperResponse
from jawplan.prediction.response import Carrier, Response
from jawplan.prediction.tissue import Grip, Tissue
from jawplan.prediction.uncertainty import KINDS, TissueSpread
from jawplan.progress import Progress, portion, silent
from jawplan_models.device import run_with_fallback
from jawplan_resources import RESPONSE_WEIGHTS, TRANSLATOR_WEIGHTS

if TYPE_CHECKING:
    from jawplan.case import Case

KEPT_RESPONSES = 5
T = TypeVar("T")


class Patient:
    """What prediction needs of one anatomy, whatever the cuts and the engine."""

    def __init__(self, anatomy: Anatomy) -> None:
        self.anatomy, self.tissue = anatomy, Tissue(anatomy)
        with ThreadPoolExecutor(1) as beside:
            holding = beside.submit(lambda: self.tissue.holds)
            self.carrier = run_with_fallback(lambda device: Carrier(self.tissue, device)).value
            holding.result()
        self.movable_at_rest = anatomy.face.vertices[self.carrier.movable]
        self.contact = Contact(self.tissue, self.carrier)
        self.grip, self.cut_bone = _kept_for_last_cuts(self.tissue.grip), _kept_for_last_cuts(self.contact.cut_bone)
        self.landmark_names = [name for name in anatomy.landmarks if on_skin(name)]
        self.landmark_points = np.array([anatomy.landmarks[name] for name in self.landmark_names])
        self.landmark_spots = Locator(anatomy.face).spots(np.array(list(map(anatomy.skin_point, self.landmark_names))))

    @cached_property
    def clouds(self) -> Clouds:
        return Clouds(self.tissue)


@dataclass(frozen=True, eq=False)
class LiveFace:
    """One engine's response to one set of cuts. A face takes milliseconds, or seconds with `paper`."""

    patient: Patient
    response: Response | PaperResponse
    bone: CutBone
    engine: str
    warnings: tuple[str, ...]

    def predict(self, plan: Plan) -> PredictedFace:
        patient = self.patient
        tissue, before, movable = patient.tissue, patient.anatomy.face, patient.carrier.movable
        motions = self._motions(plan)
        displacement = self.response.displacement(motions)
        patient.contact.apply(displacement, motions, self.bone)
        vertices = before.vertices.copy()
        moved = patient.movable_at_rest + displacement @ tissue.frame[:3, :3].T.astype(np.float32)
        # Rows are copied several times faster as single items.
        vertices.view("V24").put(movable, moved.view("V24"))
        spots = patient.landmark_spots
        landmarks = patient.landmark_points + (spots.of(vertices) - spots.of(before.vertices))
        deviation = np.zeros(len(vertices), np.float32)
        deviation[movable] = np.einsum("vd,vd->v", displacement, patient.carrier.normals)
        named = dict(zip(patient.landmark_names, landmarks, strict=True))
        return PredictedFace(vertices, before.faces, before, named, self.engine, deviation)

    def linear_at(self, spots: Spots) -> Callable[[Plan], np.ndarray]:
        """From a plan to how far a few spots of the face move before the contact step, far faster than `predict`."""
        if not isinstance(self.response, Response):
            raise PlanError("The paper engine has no response to plan from; choose another engine.")
        movable, segments = self.patient.carrier.movable, self.response.segments
        rows = np.searchsorted(movable, spots.corners).clip(max=len(movable) - 1)
        by_vertex = self.response.matrices.reshape(12 * len(segments), -1, 3)[:, rows]
        mixed = np.einsum("mncd,nc->mnd", by_vertex, spots.weights * (movable[rows] == spots.corners))
        matrix = (mixed @ self.patient.tissue.frame[:3, :3].T).reshape(len(mixed), -1)
        return lambda plan: (np.ravel(list(self._motions(plan).values())) @ matrix).reshape(-1, 3)

    def _motions(self, plan: Plan) -> dict[str, np.ndarray]:
        tissue = self.patient.tissue
        return {
            name: (tissue.from_scan @ (plan.matrices[name] - np.eye(4)) @ tissue.frame)[:3]
            for name in self.response.segments
        }


class Predictor:
    """Predicts faces for one case, and keeps each response while the cuts stay the same.

    With no `engine`, the network is used unless the anatomy or cuts are unlike those it was trained on.
    `weights` are the surgical network's, and `estimator` those behind the `paper` engine.
    """

    def __init__(
        self,
        case: Case | Anatomy,
        engine: str | None = None,
        weights: Path | str = RESPONSE_WEIGHTS,
        estimator: Path | str = TRANSLATOR_WEIGHTS,
    ) -> None:
        if engine not in (None, *ENGINES):
            raise PlanError(f'There is no engine called "{engine}"; choose from {", ".join(ENGINES)}.')
        self.anatomy = case if isinstance(case, Anatomy) else case.anatomy
        self.engine, self._weights = engine, Path(weights)
        self._estimator = Path(estimator)
        self._live: dict[tuple, LiveFace] = {}
        self._patient: Patient | None = None
        self._lock = RLock()

    def predict(self, plan: Plan) -> PredictedFace:
        return self.prepare(plan).predict(plan)

    def prepare(self, plan: Plan, engine: str | None = None, progress: Progress = silent) -> LiveFace:
        """The slow part of a prediction, done once for each set of cuts."""
        if not plan.anatomy.same_tissue(self.anatomy):
            raise PlanError("This plan was made on other anatomy; make a new Predictor from the plan's own case.")
        key = plan.cuts, engine or self.engine
        if (live := self._live.get(key)) is None:
            progress(0.0, "Preparing the soft tissue")
            engine, warnings = (key[1], ()) if key[1] else self.engine_for(plan)
            live = self._live.get((plan.cuts, engine)) or self._by_engine(plan, engine, portion(progress, 0.3, 1))
            with self._lock:
                kept = {
                    **self._live,
                    (plan.cuts, engine): live,
                    key: (live := replace(live, warnings=warnings + live.warnings)),
                }
                self._live = dict(list(kept.items())[-KEPT_RESPONSES:])
        return live

    def engine_for(self, plan: Plan) -> tuple[str, tuple[str, ...]]:
        """The automatic choice, with a sentence for the surgeon if it is not the network."""
        reason = _unfamiliar(self.patient.tissue, self.patient.grip(plan))
        return ("mechanics", (f"The mechanical engine is used, because {reason}.",)) if reason else ("network", ())

    def tissue_spread(self, plan: Plan, progress: Progress = silent) -> TissueSpread:
        """The uncertainty map for the plan's cuts. It takes one mechanical solution for each kind of tissue."""
        parts = (portion(progress, index / len(KINDS), (index + 1) / len(KINDS)) for index in range(len(KINDS)))
        return TissueSpread(
            tuple(self.with_material(plan, kind, part) for kind, part in zip(KINDS, parts, strict=True))
        )

    def with_material(self, plan: Plan, material: Material, progress: Progress = silent) -> LiveFace:
        """The mechanical engine, for any tissue."""
        tissue, grip = self.patient.tissue, self.patient.grip(plan)
        return self._live_face(
            plan, "mechanics", lambda device: mechanical_response(tissue, grip, material, device, progress)
        )

    def by_distance(self, plan: Plan) -> LiveFace:
        """Skin following nearby bone, weighted by distance: what the network starts from, kept for comparison."""
        return self._live_face(plan, "distance", lambda _: self.patient.clouds.response(self.patient.grip(plan), None))

    @property
    def patient(self) -> Patient:
        with self._lock:
            self._patient = self._patient or Patient(self.anatomy)
            return self._patient

    def _by_engine(self, plan: Plan, engine: str, progress: Progress) -> LiveFace:
        if engine == "mechanics":
            return self.with_material(plan, POPULATION, progress)
        if engine == "paper":
            tissue, carrier = self.patient.tissue, self.patient.carrier
            made = run_with_fallback(lambda device: PaperResponse(tissue, carrier, plan, self._estimator, device))
            return self._with_contact(plan, engine, made.value, made.warning)
        clouds, grip = self.patient.clouds, self.patient.grip(plan)
        return self._live_face(
            plan, engine, lambda device: clouds.response(grip, load_network(self._weights, device), progress)
        )

    def _live_face(self, plan: Plan, engine: str, sampled: Callable[[torch.device], np.ndarray]) -> LiveFace:
        outcome = run_with_fallback(sampled)
        response = self.patient.carrier.carry(plan.segments[1:], outcome.value)
        return self._with_contact(plan, engine, response, outcome.warning)

    def _with_contact(
        self, plan: Plan, engine: str, response: Response | PaperResponse, warning: str | None
    ) -> LiveFace:
        return LiveFace(self.patient, response, self.patient.cut_bone(plan), engine, (warning,) if warning else ())


def _kept_for_last_cuts(make: Callable[[Plan], T]) -> Callable[[Plan], T]:
    kept: tuple[tuple, T] | None = None

    def made(plan: Plan) -> T:
        nonlocal kept
        if (last := kept) is None or last[0] != plan.cuts:
            last = kept = plan.cuts, make(plan)
        return last[1]

    return made


def _unfamiliar(tissue: Tissue, grip: Grip) -> str | None:
    """Why the network should not be trusted here, judged by the ranges that it was trained over."""
    marks = tissue.marks
    if not 85 < marks["N"][2] - marks["Me"][2] < 165:
        return "this face is smaller or larger than any that the network was trained on"
    if np.linalg.norm(marks["U1"] - marks["L1"]) > 35:
        return "the mouth is wider open than any that the network was trained on"
    upper = (grip.segment >= 0) & ~tissue.holds.lower
    if np.any(tissue.holds.samples.points[upper, 2] > (marks["Or_L"][2] + marks["Or_R"][2]) / 2 + 3):
        return "a segment reaches above the orbital floor, and the network was trained on jaw surgery only"
    return None
