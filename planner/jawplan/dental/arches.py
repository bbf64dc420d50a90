"""The scans of the two rows of teeth, and the segments that carry them."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

import numpy as np
from scipy.spatial import cKDTree

from jawplan.case.case import Case
from jawplan.errors import FileError, PlanError
from jawplan.files.mesh import read_mesh
from jawplan.geometry.queries import SurfaceQueries, queries_of
from jawplan.geometry.registration import find_on
from jawplan.geometry.samples import Samples, outer_samples
from jawplan.geometry.solids import capped
from jawplan.geometry.surface import Surface
from jawplan.head.anatomy import Anatomy
from jawplan.head.surface_scans import Arch
from jawplan.head.teeth import BONES, CROWNS_MM, GUMS_MM, arch_line, near_line
from jawplan.osteotomy.plan import Plan

FEATURE_MM = 3.0
WORST_RESIDUAL_MM = 1.0
SMALL_HOLE_MM = 40.0


def teeth_of(anatomy: Anatomy, jaw: str) -> Surface:
    """Crowns and gums from the dental scan, or else from the CT."""
    return anatomy.cache.get("teeth", (anatomy, jaw), lambda: _teeth(anatomy, jaw))


def _teeth(anatomy: Anatomy, jaw: str) -> Surface:
    surface = anatomy.arches[jaw].surface if jaw in anatomy.arches else getattr(anatomy, BONES[jaw])
    teeth = near_line(surface, arch_line(anatomy.landmarks, jaw), GUMS_MM)
    if len(teeth.faces) < 100:
        raise PlanError(f"There are no {jaw} teeth by their landmarks; check those, or load a scan of the arch.")
    return teeth


def teeth_by_segment(plan: Plan, jaw: str) -> dict[str, Surface]:
    """As before surgery. Only a segmental plan has more than one."""
    return plan.anatomy.cache.get("teeth by segment", (plan.anatomy, plan.cuts, jaw), lambda: _by_segment(plan, jaw))


def _by_segment(plan: Plan, jaw: str) -> dict[str, Surface]:
    teeth = teeth_of(plan.anatomy, jaw)
    names = [name for name, role in plan.roles.items() if role.jaw == jaw and role.bears_teeth]
    # The gums' far edge may lie on the skull or a ramus, and does not go with the teeth.
    on_crowns = cKDTree(arch_line(plan.anatomy.landmarks, jaw)).query(teeth.face_centres)[0] < CROWNS_MM
    carried = on_crowns | np.isin(plan.layout.owners(BONES[jaw], teeth.face_centres), names)
    teeth = teeth if carried.all() else teeth.only(carried)
    if len(names) == 1:
        return {names[0]: teeth}
    nearest = np.argmin([queries_of(plan.pieces[name]).distance(teeth.face_centres) for name in names], axis=0)
    return {name: teeth.only(nearest == index) for index, name in enumerate(names) if index in nearest}


def planned_teeth(plan: Plan, jaw: str) -> Surface:
    return Surface.joined(part.transformed(plan.matrices[name]) for name, part in teeth_by_segment(plan, jaw).items())


def crown_samples(surface: Surface, landmarks: Mapping[str, np.ndarray], jaw: str) -> Samples:
    line = arch_line(landmarks, jaw)
    samples = outer_samples(near_line(surface, line, GUMS_MM), 0.6)
    return samples[cKDTree(line).query(samples.points)[0] < CROWNS_MM - 1]


def read_arch(path: Path | str) -> Surface:
    """Without its loose bits and small holes."""
    return capped(read_mesh(path, role="dental arch").without_crumbs(0.004), SMALL_HOLE_MM)


def with_arch(case: Case, path: Path | str, jaw: str | None = None) -> Case:
    """The case with a scan of one dental arch, or of its cast, laid on the CT's crowns.

    Args:
        case: the patient.
        path: a mesh in any pose, in mm, cm, inches or metres.
        jaw: "upper" or "lower"; by default the fit tells which.

    Example:
        >>> case = jawplan.with_arch(jawplan.demo_case(), "upper.stl")
        >>> case.anatomy.arches["upper"].residual < 0.1  # mm
        True
    """
    if jaw not in (None, *BONES):
        raise PlanError(f'"{jaw}" is not an arch; say upper or lower.')
    anatomy, scan = case.anatomy, read_arch(path)
    queries, fits = SurfaceQueries(scan), {}
    for side, bone in BONES.items():
        crowns = crown_samples(getattr(anatomy, bone), anatomy.landmarks, side)
        if bone not in anatomy.estimated and len(crowns) > 300:
            fits[side] = find_on(crowns, queries, FEATURE_MM)
    if not fits or (jaw is not None and jaw not in fits):
        raise FileError(path, "has no measured teeth in this case to be laid on", "open a CT that shows them")
    best = min(fits, key=lambda side: fits[side][1])
    matrix, residual = fits[best]
    if residual > WORST_RESIDUAL_MM:
        raise FileError(path, f"misses this patient's teeth by {residual:.1f} mm", "check that it is their arch")
    if jaw not in (None, best):
        raise FileError(path, f"fits the {best} teeth better than the {jaw}", f"load it as the {best} arch")
    arch = Arch(scan.transformed(np.linalg.inv(matrix)), residual)
    return case.with_anatomy(replace(anatomy, arches={**anatomy.arches, best: arch}))
