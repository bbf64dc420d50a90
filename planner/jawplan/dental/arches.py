"""The scans of the two rows of teeth, and the segments that carry them."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np
from scipy.spatial import cKDTree

from jawplan.errors import PlanError
from jawplan.files.mesh import read_mesh
from jawplan.geometry.queries import queries_of
from jawplan.geometry.samples import Samples, outer_samples, scatter
from jawplan.geometry.solids import capped
from jawplan.geometry.surface import Surface
from jawplan.head.anatomy import Anatomy
from jawplan.head.dentition import present
from jawplan.head.mouth import FEWEST_TEETH
from jawplan.head.teeth import BONES, CROWNS_MM, GUMS_MM, arch_line, near_line
from jawplan.osteotomy.plan import Plan

FEATURE_MM = 3.0
SMALL_HOLE_MM = 40.0


def teeth_of(anatomy: Anatomy, jaw: str) -> Surface:
    """Crowns and gums from the dental scan, or else from the CT."""
    return anatomy.cache.get("teeth", (anatomy, jaw), lambda: _teeth(anatomy, jaw))


def _teeth(anatomy: Anatomy, jaw: str) -> Surface:
    if jaw not in anatomy.arches and anatomy.dentition and len(present(anatomy.dentition, jaw)) < FEWEST_TEETH:
        raise PlanError(f"The {jaw} jaw has too few teeth to bite on; load a scan of its denture, or move it by hand.")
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


def crown_samples(surface: Surface, landmarks: Mapping[str, np.ndarray], jaw: str, hidden_too: bool = False) -> Samples:
    line = arch_line(landmarks, jaw)
    samples = (scatter if hidden_too else outer_samples)(near_line(surface, line, GUMS_MM), 0.6)
    return samples[cKDTree(line).query(samples.points)[0] < CROWNS_MM - 1]


def read_arch(path: Path | str, role: str = "dental arch") -> Surface:
    """Without its loose bits and small holes."""
    return capped(read_mesh(path, role=role).without_crumbs(0.004), SMALL_HOLE_MM)
