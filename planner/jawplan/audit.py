"""After surgery: what each segment really did, from a later scan, beside what was planned."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from scipy.spatial import cKDTree
from scipy.spatial.transform import Rotation

from jawplan.case.case import Case
from jawplan.case.case_file import is_case, load
from jawplan.case.records import Audit
from jawplan.errors import FileError, PlanError
from jawplan.files.mesh import is_mesh
from jawplan.geometry.queries import SurfaceQueries
from jawplan.geometry.registration import register
from jawplan.geometry.samples import Samples, outer_samples, scatter
from jawplan.geometry.surface import Surface
from jawplan.geometry.transforms import affine, transform_points
from jawplan.head.anatomy import Anatomy
from jawplan.head.movement import Movement
from jawplan.osteotomy.cuts import title_of
from jawplan.osteotomy.joints import joints_of
from jawplan.osteotomy.plan import Plan
from jawplan.prediction import EngineName
from jawplan.prediction.face import PredictedFace
from jawplan.progress import Progress, portion, silent
from jawplan_models.procrustes import procrustes

if TYPE_CHECKING:
    from jawplan.prediction.predictor import Predictor

LIMIT_MM, LIMIT_DEGREES = 2.0, 4.0
UNOPERATED_MARKS = {
    "cranium": ("N", "S", "Or_L", "Or_R", "Po_L", "Po_R"),
    "mandible": ("Co_L", "Co_R", "Go_L", "Go_R", "L6_L", "L6_R"),
}
WORST_SKULL_MM, WORST_SEGMENT_MM = 0.7, 0.8
CLEAR_OF_CUT_MM = 2.0
MOST_SAMPLES, TRIAL_SAMPLES = 6000, 500
SEARCH_MM = 4.0


@dataclass(frozen=True)
class SegmentOutcome:
    """One segment's whole movement about its pivot, and how far that is from the plan."""

    segment: str
    planned: Movement
    achieved: Movement
    millimetres: float
    degrees: float
    residual: float
    out_of_date: bool
    """The plan has changed since the audit."""

    @property
    def verdict(self) -> str:
        if self.out_of_date:
            return "out of date"
        if self.residual > WORST_SEGMENT_MM:
            return "not found surely"
        return "within" if self.millimetres <= LIMIT_MM and self.degrees <= LIMIT_DEGREES else "OUTSIDE"


def with_audit(case: Case, later: Path | str | Case, progress: Progress = silent) -> Case:
    """The case with a record of what each segment really did, beside its current plan.

    Args:
        case: the patient, with the plan that was operated.
        later: the CT after surgery, a mesh of its skull, or a case made from either, in any pose. For a
            genioplasty alone, a mesh of the mandible will do.
        progress: called with the fraction done and the activity.

    Example:
        >>> from jawplan.audit import findings
        >>> case = jawplan.with_audit(jawplan.demo_case(), "after.jawplan")
        >>> [row.verdict for row in findings(case) if row.segment == "maxilla"]  # within 2 mm and 4 degrees
        ['within']
    """
    plan = case.plan
    if not plan.cuts:
        raise PlanError("This plan has no cuts to look for; choose the plan that was operated.")
    chin_only = all(plan.bone_of(cut.segment) == "mandible" for cut in plan.cuts) and not plan.layout.mandible_is_split
    needed = {"mandible"} if chin_only else {"cranium", "mandible"}
    if plan.anatomy.estimated & needed:
        raise PlanError("This case's bone is estimated, so no movement can be measured from it; open the earlier CT.")
    name = "The later scan" if isinstance(later, Case) else later
    after = (later if isinstance(later, Case) else _opened(Path(later), chin_only, portion(progress, 0, 0.8))).anatomy
    if after.estimated & needed:
        raise FileError(name, "does not show both skull and mandible", "open the whole scan after surgery")
    # With no skull to go by, the unoperated body of the mandible serves.
    reference = "mandible" if "cranium" in plan.anatomy.estimated | after.estimated else "cranium"
    bone = SurfaceQueries(
        after.mandible if reference == "mandible" else Surface.joined([after.cranium, after.mandible])
    )
    progress(0.8, "Registering on the unoperated bone")
    start = procrustes(_unoperated(plan.anatomy, reference), _unoperated(after, reference), scale=False)
    still = _untouched(plan, reference)
    # A narrower scan shows only part of it.
    still = still[bone.distance(transform_points(start, still.points)) < 8]
    placing, residual = register(still, bone, start, (5, 0.3))
    if not residual < WORST_SKULL_MM:
        what = "skull" if reference == "cranium" else reference
        raise FileError(name, f"misses this patient's {what} by {residual:.1f} mm", "check that it is the same person")
    pose = placing @ np.linalg.inv(plan.matrices[reference])
    found, residuals = {"cranium": pose, reference: placing}, {reference: residual}
    for segment in (name for name in plan.parents if name in plan.segments and name != reference):
        progress(0.9, f"Finding: {title_of(segment)}")
        starts = [pose @ plan.matrices[segment], pose]
        if (parent := plan.parents[segment]) in found:
            starts.append(found[parent] @ np.linalg.inv(plan.matrices[parent]) @ plan.matrices[segment])
        found[segment], residuals[segment] = _search(_untouched(plan, segment), bone, starts)
    back = np.linalg.inv(pose)
    planned = {name: plan.matrices[name] for name in plan.segments}
    achieved = {name: back @ matrix for name, matrix in found.items()}
    audit = Audit(plan.name, plan.cuts, planned, achieved, residuals, after.measured_skin.transformed(back), reference)
    return replace(case, audit=audit)


def audited_plans(case: Case) -> tuple[Plan, Plan]:
    """As planned and as achieved."""
    if case.audit is None:
        raise PlanError("This case has no scan after surgery; audit it first.")
    implants = (audited_plan(case) or case.plan).implants
    uncut = Plan(case.anatomy, case.audit.cuts, rami_follow=False, implants=implants)
    planned = replace(uncut.at_matrices(case.audit.planned), name=case.audit.plan_name)
    return planned, replace(uncut.at_matrices(case.audit.achieved), name="As operated")


def audited_plan(case: Case) -> Plan | None:
    """The case's plan that the audit was made against; None if that has since been changed or removed."""
    audit = case.audit
    return next((plan for plan in (case.plan, *case.plans) if audit is not None and audit.is_of(plan)), None)


def audit_heading(case: Case) -> str:
    """What the audit's figures are against."""
    assert case.audit is not None
    plan = audited_plan(case)
    if plan is None:
        return f"Out of date: {case.audit.plan_name} has changed since this audit. Audit it again"
    return f"Each segment against {plan.name}" + ("" if plan is case.plan else f", not against {case.plan.name}")


def audited_faces(case: Case, predictor: Predictor, engine: EngineName | None = None) -> dict[str, PredictedFace]:
    """Predicted from the plan, and from what was really done."""
    plans = zip(("As planned", "As operated"), audited_plans(case), strict=True)
    return {name: predictor.prepare(plan, engine).predict(plan) for name, plan in plans}


def findings(case: Case) -> list[SegmentOutcome]:
    plans, frame, rows = audited_plans(case), case.anatomy.head_frame, []
    assert case.audit is not None
    for segment in (name for name in plans[0].parents if name in plans[0].segments and name != case.audit.reference):
        pivot, (planned, achieved) = plans[0].pivot(segment), (plan.matrices[segment] for plan in plans)
        rows.append(
            SegmentOutcome(
                segment,
                Movement.from_matrix(planned, frame, pivot),
                Movement.from_matrix(achieved, frame, pivot),
                float(np.linalg.norm(transform_points(achieved - planned, pivot))),
                float(np.degrees(Rotation.from_matrix(achieved[:3, :3] @ planned[:3, :3].T).magnitude())),
                case.audit.residuals[segment],
                audited_plan(case) is None,
            )
        )
    return rows


def _opened(path: Path, may_be_mandible: bool, progress: Progress) -> Case:
    # Importing needs torch, which the window loads later than this module.
    from jawplan.importing.patient import import_meshes, import_scan

    if is_case(path):
        return load(path)
    if not is_mesh(path):
        return import_scan(path, progress=progress)
    if may_be_mandible:
        with suppress(FileError):
            return import_meshes(mandible=path, progress=progress)
    return import_meshes(skull=path, progress=progress)


def _unoperated(anatomy: Anatomy, bone: str) -> np.ndarray:
    return np.array([anatomy.landmarks[name] for name in UNOPERATED_MARKS[bone]])


def _untouched(plan: Plan, segment: str) -> Samples:
    """The segment's outside, away from the saw."""
    samples = outer_samples(plan.kept_pieces[segment], 0.7, 3 * MOST_SAMPLES)
    sawn = [
        scatter(interface.surface, 0.6).points
        for interface in joints_of(plan)
        if segment in (interface.segment, interface.other)
    ]
    if sawn:
        samples = samples[cKDTree(np.concatenate(sawn)).query(samples.points)[0] > CLEAR_OF_CUT_MM]
    return samples[:MOST_SAMPLES]


def _search(samples: Samples, bone: SurfaceQueries, starts: list[np.ndarray]) -> tuple[np.ndarray, float]:
    """Teeth repeat and bone is smooth, so several starts are tried."""
    starts = [*starts, *(affine(np.eye(3), SEARCH_MM * way) @ starts[-1] for way in np.r_[np.eye(3), -np.eye(3)])]
    tries = [register(samples[:TRIAL_SAMPLES], bone, start, (4, 0.5), 20) for start in starts]
    return register(samples, bone, min(tries, key=lambda found: found[1])[0], (0.8, 0.3), 15)
