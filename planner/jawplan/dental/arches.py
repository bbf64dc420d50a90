"""The two rows of teeth: where they run, their scans, and the segments that carry them."""

from collections.abc import Mapping
from dataclasses import replace
from functools import lru_cache
from pathlib import Path

import numpy as np
from scipy.interpolate import CubicSpline
from scipy.spatial import cKDTree

from jawplan.anatomy import Anatomy
from jawplan.case import Case
from jawplan.errors import FileError, PlanError
from jawplan.files.mesh import read_mesh
from jawplan.geometry.queries import Locator
from jawplan.geometry.registration import find_on
from jawplan.geometry.samples import Samples, outer_samples
from jawplan.geometry.solids import capped
from jawplan.geometry.surface import Surface
from jawplan.geometry.transforms import affine, unit
from jawplan.osteotomy.cuts import Osteotomy
from jawplan.plan import Plan
from jawplan.records import Arch

BONES = {"upper": "cranium", "lower": "mandible"}
TEETH = ("6_R", "3_R", "1", "3_L", "6_L")
LAST_MOLAR_MM = 15.0
"""From the first molar's cusp to the back of the second."""
CROWNS_MM, GUMS_MM = 8.0, 13.0
"""How far they reach from the line of the cusps."""
FEATURE_MM = 3.0
WORST_RESIDUAL_MM = 1.0
SMALL_HOLE_MM = 40.0


def cusps(landmarks: Mapping[str, np.ndarray], jaw: str) -> np.ndarray:
    return np.array([landmarks[jaw[0].upper() + tooth] for tooth in TEETH])


def arch_line(landmarks: Mapping[str, np.ndarray], jaw: str) -> np.ndarray:
    """(n, 3) along the middle of the biting surfaces, from the right second molar to the left."""
    line = cusps(landmarks, jaw)
    # The molars' landmarks are on their outer cusps.
    line[[0, -1]] += np.outer((1, -1), 2.5 * unit(line[-1] - line[0]))
    backwards = unit(line[[0, -1]].mean(axis=0) - line[2])
    ends = line[[0, -1]] + LAST_MOLAR_MM * unit(unit(line[[0, -1]] - line[[1, -2]]) + backwards)
    line = np.r_[ends[:1], line, ends[1:]]
    along = np.r_[0, np.cumsum(np.linalg.norm(np.diff(line, axis=0), axis=1) + 1e-6)]
    return CubicSpline(along, line, bc_type="natural")(np.linspace(0, along[-1], 120))


def occlusal_frame(landmarks: Mapping[str, np.ndarray], jaw: str) -> np.ndarray:
    """4 x 4; its columns are the arch's left, back, up and middle."""
    line = cusps(landmarks, jaw)
    left, molars = unit(line[-1] - line[0]), line[[0, -1]].mean(axis=0)
    up = unit(np.cross(left, molars - line[2]))
    return affine(np.stack([left, np.cross(up, left), up], axis=1), 0.7 * molars + 0.3 * line[2])


def near_line(surface: Surface, line: np.ndarray, reach: float) -> Surface:
    near = np.all((surface.vertices > line.min(axis=0) - reach) & (surface.vertices < line.max(axis=0) + reach), axis=1)
    near[near] = cKDTree(line).query(surface.vertices[near])[0] < reach
    return surface.only(near[surface.faces].any(axis=1))


@lru_cache(maxsize=4)
def teeth_of(anatomy: Anatomy, jaw: str) -> Surface:
    """Crowns and gums from the dental scan, or else from the CT."""
    surface = anatomy.arches[jaw].surface if jaw in anatomy.arches else getattr(anatomy, BONES[jaw])
    teeth = near_line(surface, arch_line(anatomy.landmarks, jaw), GUMS_MM)
    if len(teeth.faces) < 100:
        raise PlanError(f"There are no {jaw} teeth by their landmarks; check those, or load a scan of the arch.")
    return teeth


def teeth_by_segment(plan: Plan, jaw: str) -> dict[str, Surface]:
    """As before surgery. Only a segmental plan has more than one."""
    return _by_segment(plan.anatomy, plan.cuts, jaw)


@lru_cache(maxsize=4)
def _by_segment(anatomy: Anatomy, cuts: tuple[Osteotomy, ...], jaw: str) -> dict[str, Surface]:
    plan, teeth = Plan(anatomy, cuts), teeth_of(anatomy, jaw)
    names = list(dict.fromkeys(plan.landmark_segments[jaw[0].upper() + tooth] for tooth in TEETH))
    if len(names) == 1:
        return {names[0]: teeth}
    nearest = np.argmin([Locator(plan.pieces[name]).distance(teeth.face_centres) for name in names], axis=0)
    return {name: teeth.only(nearest == index) for index, name in enumerate(names)}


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
    """A scan of one arch or its cast, in any pose, laid on the CT's crowns. With no `jaw`, the fit tells which."""
    if jaw not in (None, *BONES):
        raise PlanError(f'"{jaw}" is not an arch; say upper or lower.')
    anatomy, scan = case.anatomy, read_arch(path)
    locator, fits = Locator(scan), {}
    for side, bone in BONES.items():
        crowns = crown_samples(getattr(anatomy, bone), anatomy.landmarks, side)
        if bone not in anatomy.estimated and len(crowns) > 300:
            fits[side] = find_on(crowns, locator, FEATURE_MM)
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
