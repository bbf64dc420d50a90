"""From a placing of the bone to a face, once an engine has given its response to the cuts."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from jawplan.errors import OutOfDateError, PlanError
from jawplan.geometry.queries import SurfacePoints
from jawplan.osteotomy.cuts import Osteotomy
from jawplan.osteotomy.implants import Implant
from jawplan.osteotomy.plan import Plan
from jawplan.prediction.contact.contact import CutBone
from jawplan.prediction.engines.engine import SkinResponse
from jawplan.prediction.face import PredictedFace
from jawplan.prediction.patient_model import PatientModel
from jawplan.prediction.tissue.response import Response


@dataclass(frozen=True, eq=False)
class LiveFace:
    """One engine's response to one set of cuts. A face takes milliseconds, or seconds with `paper`."""

    patient: PatientModel
    cuts: tuple[Osteotomy, ...]
    response: SkinResponse
    bone: CutBone
    engine: str
    warnings: tuple[str, ...]
    implants: tuple[Implant, ...] = ()
    reshaped: np.ndarray | None = None
    """The displacement that implants and removed bone give, whatever moves."""

    def check_plan(self, plan: Plan) -> None:
        same_cuts = plan.cuts == self.cuts or [c.identity for c in plan.cuts] == [c.identity for c in self.cuts]
        same_cuts &= [each.surface.identity for each in plan.implants] == [i.surface.identity for i in self.implants]
        if not (same_cuts and plan.anatomy.same_tissue(self.patient.anatomy)):
            raise OutOfDateError("This response of the skin", "prepare it again with Predictor.prepare")

    def predict(self, plan: Plan) -> PredictedFace:
        """For any plan with these cuts on this anatomy."""
        self.check_plan(plan)
        patient = self.patient
        tissue, before, movable = patient.tissue, patient.anatomy.face, patient.interpolator.movable
        motions = self._motions(plan)
        outcome = self.response.displacement(motions)
        displacement = outcome.value if self.reshaped is None else outcome.value + self.reshaped
        patient.contact.apply(displacement, motions, self.bone)
        vertices = before.vertices.copy()
        moved = patient.movable_at_rest + displacement @ tissue.frame[:3, :3].T.astype(np.float32)
        # Rows are copied several times faster as single items.
        vertices.view("V24").put(movable, moved.view("V24"))
        located = patient.landmark_ties
        landmarks = patient.landmark_points + (located.of(vertices) - located.of(before.vertices))
        deviation = np.zeros(len(vertices), np.float32)
        deviation[movable] = np.einsum("vd,vd->v", displacement, patient.interpolator.normals)
        named = dict(zip(patient.landmark_names, landmarks, strict=True))
        warnings = self.warnings + outcome.warnings
        return PredictedFace(vertices, before.faces, before, named, self.engine, deviation, plan, warnings)

    def linear_at(self, located: SurfacePoints) -> Callable[[Plan], np.ndarray]:
        """From a plan to how far a few points of the face move before the contact step, far faster than `predict`."""
        if not isinstance(self.response, Response):
            raise PlanError("The paper engine has no response to plan from; choose another engine.")
        movable, segments = self.patient.interpolator.movable, self.response.segments
        rows = np.searchsorted(movable, located.corners).clip(max=len(movable) - 1)
        by_vertex = self.response.matrices.reshape(12 * len(segments), -1, 3)[:, rows]
        mixed = np.einsum("mncd,nc->mnd", by_vertex, located.weights * (movable[rows] == located.corners))
        matrix = (mixed @ self.patient.tissue.frame[:3, :3].T).reshape(len(mixed), -1)
        return lambda plan: (np.ravel(list(self._motions(plan).values())) @ matrix).reshape(-1, 3)

    def _motions(self, plan: Plan) -> dict[str, np.ndarray]:
        tissue = self.patient.tissue
        return {
            name: (tissue.from_scan @ (plan.matrices[name] - np.eye(4)) @ tissue.frame)[:3]
            for name in self.response.segments
        }
