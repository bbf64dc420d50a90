"""The `paper` engine: the face estimated from the planned skull, less that from the present one, by full CPD."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path

import numpy as np
import torch

from jawplan.estimation.estimate import MERGED_SUBSETS, load_translator
from jawplan.estimation.sides import Side
from jawplan.geometry.queries import SurfaceQueries
from jawplan.geometry.surface import Surface
from jawplan.geometry.transforms import transform_points
from jawplan.head_model.model import load_head_model
from jawplan.osteotomy.plan import Plan
from jawplan.prediction.patient_model import PatientModel
from jawplan.prediction.tissue.response import Interpolator
from jawplan.prediction.tissue.soft_tissue import SoftTissue
from jawplan.progress import Progress
from jawplan_models.cpd import fit_template
from jawplan_models.device import Outcome, run_with_fallback
from jawplan_models.translation import POINTS, Cloud

WIDTH_MM = 14.0


@dataclass(frozen=True)
class PaperEngine:
    weights: Path
    name = "paper"

    def response(self, patient: PatientModel, plan: Plan, device: torch.device, progress: Progress) -> PaperResponse:
        return PaperResponse(patient, plan, self.weights, device)


class PaperResponse:
    """Not linear: each plan takes the network and CPD again, so each can meet a failing GPU."""

    def __init__(self, patient: PatientModel, plan: Plan, weights: Path, device: torch.device) -> None:
        self.segments = plan.segments[1:]
        self._device = device
        self._route_on = cache(partial(_Route, patient.tissue, patient.interpolator, plan, weights))
        self._route_on(device)

    def displacement(self, motions: Mapping[str, np.ndarray]) -> Outcome[np.ndarray]:
        return run_with_fallback(lambda device: self._route_on(device).displacement(motions), self._device)


class _Route:
    def __init__(
        self, tissue: SoftTissue, interpolator: Interpolator, plan: Plan, weights: Path, device: torch.device
    ) -> None:
        anatomy, self.segments, self._interpolator, self._device = plan.anatomy, plan.segments[1:], interpolator, device
        side = Side.of(Surface.joined([anatomy.cranium, anatomy.mandible]), "bone", load_head_model())
        self._translator, self._subsets = load_translator(weights, device), side.subsets(MERGED_SUBSETS)
        self._to_tissue = tissue.from_scan @ side.frame
        points = transform_points(side.frame, self._subsets.points.reshape(-1, 3))
        lower = SurfaceQueries(anatomy.mandible).distance(points) < SurfaceQueries(anatomy.cranium).distance(points)
        self._owners = tissue.segment_of(plan, points, lower).reshape(-1, POINTS)
        # The patient's own face is the template, as the paper's discussion proposes.
        skin = transform_points(side.frame, side.region_samples(anatomy.envelope, 2 * POINTS).points)
        template, present = transform_points(tissue.from_scan, skin), self._estimated(self._subsets)
        self._onto_present = fit_template(template, present, device=device)
        self._template, self._points = self._onto_present(template), self._onto_present(interpolator.points)
        self._at_rest = self._carried_to(present)

    def _estimated(self, subsets: Cloud) -> np.ndarray:
        return transform_points(self._to_tissue, self._translator.merged("bone", subsets).reshape(-1, 3))

    def _carried_to(self, cloud: np.ndarray) -> np.ndarray:
        warp = fit_template(
            self._template, cloud, width_mm=WIDTH_MM, centres=300, initial_sigma_mm=5.0, device=self._device
        )
        return warp.displacement(self._points, np.float32)

    def displacement(self, motions: Mapping[str, np.ndarray]) -> np.ndarray:
        if not any(motion.any() for motion in motions.values()):
            return np.zeros_like(self._at_rest)
        points, normals = self._subsets.points.copy(), self._subsets.normals.copy()
        for index, name in enumerate(self.segments):
            own = self._owners == index
            matrix = (
                np.linalg.inv(self._to_tissue) @ (np.eye(4) + np.r_[motions[name], np.zeros((1, 4))]) @ self._to_tissue
            )
            points[own], normals[own] = transform_points(matrix, points[own]), normals[own] @ matrix[:3, :3].T
        planned = self._estimated(Cloud(points, normals, self._subsets.places))
        return (self._carried_to(planned) - self._at_rest) * self._interpolator.fade[:, None]
