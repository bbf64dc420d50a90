"""From a plan to a face."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from threading import RLock
from typing import TYPE_CHECKING

import numpy as np
import torch

from jawplan.anatomy import Anatomy
from jawplan.errors import PlanError
from jawplan.geometry.queries import Locator
from jawplan.geometry.transforms import transform_points
from jawplan.landmarks import on_skin
from jawplan.plan import Plan
from jawplan.prediction import ENGINES
from jawplan.prediction.contact import BoneContact, LipContact
from jawplan.prediction.face import PredictedFace
from jawplan.prediction.mechanics import POPULATION, Material, mechanical_response
from jawplan.prediction.network import Clouds, load_network
from jawplan.prediction.response import Carrier, Response
from jawplan.prediction.tissue import Grip, Tissue
from jawplan.prediction.uncertainty import KINDS, TissueSpread
from jawplan.progress import Progress, portion, silent
from jawplan_models.device import run_with_fallback
from jawplan_resources import RESPONSE_WEIGHTS

if TYPE_CHECKING:
    from jawplan.case import Case

KEPT_RESPONSES = 3


class Patient:
    """What prediction needs of one anatomy, whatever the cuts and the engine."""

    def __init__(self, anatomy: Anatomy) -> None:
        self.anatomy, self.tissue = anatomy, Tissue(anatomy)
        self.carrier = run_with_fallback(lambda device: Carrier(self.tissue, device)).value
        points, movable = self.carrier.points, self.carrier.movable
        self.lips, self.bone = LipContact(self.tissue, points, movable), BoneContact(self.tissue, points)
        self.landmark_names = [name for name in anatomy.landmarks if on_skin(name)]
        self.landmark_points = np.array([anatomy.landmarks[name] for name in self.landmark_names])
        # Stomion lies in the slit, and goes with the upper lip.
        nudged = self.landmark_points + np.outer([name == "Sto" for name in self.landmark_names], 0.5 * anatomy.lips.up)
        self.landmark_spots = Locator(anatomy.face).spots(nudged)

    @cached_property
    def clouds(self) -> Clouds:
        return Clouds(self.tissue)


@dataclass(frozen=True, eq=False)
class LiveFace:
    """One engine's response to one set of cuts. Making a face from it takes milliseconds."""

    patient: Patient
    response: Response
    probe_carriers: dict[str, np.ndarray]
    engine: str
    warnings: tuple[str, ...]

    def predict(self, plan: Plan) -> PredictedFace:
        patient = self.patient
        tissue, before, movable = patient.tissue, patient.anatomy.face, patient.carrier.movable
        motions = {
            name: (tissue.from_scan @ (plan.matrices[name] - np.eye(4)) @ tissue.frame)[:3]
            for name in self.response.segments
        }
        displacement = self.response.displacement(motions)
        patient.bone.apply(displacement, motions, self.probe_carriers)
        patient.lips.apply(displacement)
        vertices = before.vertices.copy()
        vertices[movable] += displacement @ tissue.frame[:3, :3].T
        spots = patient.landmark_spots
        landmarks = patient.landmark_points + (spots.of(vertices) - spots.of(before.vertices))
        deviation = np.zeros(len(vertices), np.float32)
        deviation[movable] = np.einsum("vd,vd->v", displacement, patient.carrier.normals)
        named = dict(zip(patient.landmark_names, landmarks, strict=True))
        return PredictedFace(vertices, before.faces, before, named, self.engine, deviation)


class Predictor:
    """Predicts faces for one case, and keeps each response while the cuts stay the same.

    With no `engine`, the network is used unless the anatomy or cuts are unlike those it was trained on.
    """

    def __init__(self, case: Case | Anatomy, engine: str | None = None, weights: Path | str = RESPONSE_WEIGHTS) -> None:
        if engine not in (None, *ENGINES):
            raise PlanError(f'There is no engine called "{engine}"; choose from {", ".join(ENGINES)}.')
        self.anatomy = case if isinstance(case, Anatomy) else case.anatomy
        self.engine, self._weights = engine, Path(weights)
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
            live = self._respond(plan, key[1], progress)
            with self._lock:
                self._live = dict([*self._live.items(), (key, live)][-KEPT_RESPONSES:])
        return live

    def tissue_spread(self, plan: Plan, progress: Progress = silent) -> TissueSpread:
        """The uncertainty map for the plan's cuts. It takes one mechanical solution for each kind of tissue."""
        steps = np.linspace(0, 1, len(KINDS) + 1)
        return TissueSpread(
            tuple(
                self.with_material(plan, kind, portion(progress, a, b))
                for kind, a, b in zip(KINDS, steps, steps[1:], strict=False)
            )
        )

    def with_material(self, plan: Plan, material: Material, progress: Progress = silent) -> LiveFace:
        """The mechanical engine for tissue other than the population's."""
        return self._respond(plan, "mechanics", progress, material)

    @property
    def patient(self) -> Patient:
        with self._lock:
            self._patient = self._patient or Patient(self.anatomy)
            return self._patient

    def _respond(self, plan: Plan, engine: str | None, progress: Progress, material: Material = POPULATION) -> LiveFace:
        progress(0.0, "Preparing the soft tissue")
        patient = self.patient
        tissue = patient.tissue
        progress(0.2, "Cutting the bone")
        grip = tissue.grip(plan)
        warnings = []
        if engine is None:
            reason = _unfamiliar(tissue, plan, grip)
            engine = "mechanics" if reason else "network"
            warnings += [f"The mechanical engine is used, because {reason}."] if reason else []

        def sampled(device: torch.device) -> np.ndarray:
            if engine == "mechanics":
                return mechanical_response(tissue, grip, material, device, portion(progress, 0.3, 0.9))
            return patient.clouds.response(grip, load_network(self._weights, device), portion(progress, 0.3, 0.9))

        outcome = run_with_fallback(sampled)
        progress(0.9, "Carrying the prediction to the face")
        probes = transform_points(tissue.frame, patient.bone.probes)
        owner = tissue.segment_of(plan, probes, patient.bone.probe_is_lower)
        carriers = {name: np.flatnonzero(owner == index) for index, name in enumerate(grip.segments)}
        warnings += [outcome.warning] if outcome.warning else []
        return LiveFace(patient, patient.carrier.carry(grip.segments, outcome.value), carriers, engine, tuple(warnings))


def _unfamiliar(tissue: Tissue, plan: Plan, grip: Grip) -> str | None:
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
