"""Laying a scan of an arch on the CT's teeth, and judging whether it is this patient's and sits right."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike
from scipy import ndimage
from scipy.spatial import cKDTree

from jawplan.case.case import Case
from jawplan.dental.arches import FEATURE_MM, crown_samples, read_arch
from jawplan.dental.enamel import REACH_MM, EnamelEdges
from jawplan.errors import FileError, PlanError
from jawplan.geometry.edge_fitting import EdgeFit, Edges, SurfaceEdges, deviation_at, fit_to_edges, rounding_of
from jawplan.geometry.judging import Comparison, Tolerances
from jawplan.geometry.queries import queries_of
from jawplan.geometry.registration import find_on, from_pairs, register
from jawplan.geometry.samples import Samples, scatter
from jawplan.geometry.surface import Surface
from jawplan.geometry.transforms import transform_points
from jawplan.head.surface_scans import Arch
from jawplan.head.teeth import BONES, CROWNS_MM, GUMS_MM, arch_line, near_line, occlusal_frame

CROWN_HEIGHT_MM = 5.0
"""Below this the gums may begin, which a CT does not show."""
TEETH_IN_A_ROW = 14
SAMPLES, FEWEST_SAMPLES, FEWEST_ON_A_TOOTH = 3000, 300, 30
TOLERANCES = Tolerances(confirmed=0.2, refused=0.4, swell=0.45, scale=0.01)
FEWEST_TEETH = 6
TOOTH_OFF_MM = 0.35
COARSEST_VOXEL_MM = 1.5
FURTHEST_BY_HAND_MM = 1.0
Pairs = tuple[ArrayLike, ArrayLike]


@dataclass(frozen=True, eq=False)
class ArchFit:
    samples: Samples
    """Of the scan's crowns, in its own frame."""
    rounding: np.ndarray
    teeth: np.ndarray
    """Each sample's place in the row, from the right."""
    edges: EdgeFit

    @property
    def by_tooth(self) -> dict[int, float]:
        """The residual of each tooth that the CT shows clearly."""
        seen = {tooth: (self.teeth == tooth) & self.edges.visible for tooth in range(TEETH_IN_A_ROW)}
        offsets = np.abs(self.edges.offsets)
        return {tooth: float(np.median(offsets[own])) for tooth, own in seen.items() if own.sum() >= FEWEST_ON_A_TOOTH}

    @property
    def is_well_seen(self) -> bool:
        """Enough teeth, and some behind the canine on each side, so that the arch can't rock."""
        teeth = list(self.by_tooth)
        return len(teeth) >= FEWEST_TEETH and min(teeth) < 4 and max(teeth) >= TEETH_IN_A_ROW - 4


class Crowns:
    """One jaw's crowns, as the case shows them."""

    def __init__(self, case: Case, jaw: str) -> None:
        anatomy = case.anatomy
        self.jaw = jaw
        self._line = arch_line(anatomy.landmarks, jaw)
        self._frame = occlusal_frame(anatomy.landmarks, jaw)
        self._towards_roots = self._frame[:3, 2] * (1 if jaw == "upper" else -1)
        self.surface, self.edges = _shown_by(case, jaw, self._line)
        rough = crown_samples(self.surface, anatomy.landmarks, jaw, hidden_too=True)
        heights = (rough.points - self._line[cKDTree(self._line).query(rough.points)[1]]) @ self._towards_roots
        self.rough = rough[(heights > -2) & (rough.normals @ self._towards_roots < 0.3)]

    def search(self, scan: Surface) -> np.ndarray:
        """From the scan to the CT, roughly."""
        return np.linalg.inv(find_on(self.rough, queries_of(scan), FEATURE_MM)[0])

    def nearer(self, scan: Surface, start: np.ndarray) -> np.ndarray:
        """From a start that may be millimetres off."""
        return np.linalg.inv(register(self.rough[:1500], queries_of(scan), np.linalg.inv(start), (4, 0.5), 20)[0])

    def mirrored_start(self, scan: Surface, matrix: np.ndarray) -> np.ndarray:
        """A reflection that lays the scan's mirror image on the teeth."""
        return self.nearer(scan, self._frame @ np.diag([-1.0, 1, 1, 1]) @ np.linalg.inv(self._frame) @ matrix)

    def fit(self, scan: Surface, start: np.ndarray) -> ArchFit:
        near = near_line(scan, transform_points(np.linalg.inv(start), self._line), GUMS_MM)
        dense = scatter(near, 0.4)
        if len(dense) < FEWEST_SAMPLES:
            return ArchFit(dense[:0], np.empty(0), np.empty(0), EdgeFit(start, np.empty(0), 0.0))
        placed = dense.transformed(start)
        aside, station = cKDTree(self._line).query(placed.points)
        heights = (placed.points - self._line[station]) @ self._towards_roots
        tips = np.full(len(self._line), np.inf)
        np.minimum.at(tips, station[aside < CROWNS_MM], heights[aside < CROWNS_MM])
        tips = ndimage.minimum_filter1d(tips, 9, mode="nearest")
        facing_out = placed.normals @ self._towards_roots < 0.3
        chosen = np.flatnonzero((aside < CROWNS_MM) & (heights < tips[station] + CROWN_HEIGHT_MM) & facing_out)[
            :SAMPLES
        ]
        samples = dense[chosen]
        rounding = rounding_of(samples, dense.points) if len(chosen) else np.empty(0)
        teeth = station[chosen] * TEETH_IN_A_ROW // len(self._line)
        return ArchFit(samples, rounding, teeth, fit_to_edges(samples, rounding, self.edges, start))


def with_arch(case: Case, path: Path | str, jaw: str | None = None, pairs: Pairs | None = None) -> Case:
    """The case with a scan of one dental arch, or of its cast, laid on the CT's teeth.

    Another person's, a mis-scaled or a mirrored one is refused. Where the CT can't tell, `jawplan.check` has a stop.

    Args:
        case: the patient.
        path: a mesh in any pose, in mm, cm, inches or metres.
        jaw: "upper" or "lower"; by default the fit tells which.
        pairs: three or more points on the scan as `read_arch` gives it, and their partners on the CT, in mm.
            They replace the search, and need `jaw`.

    Example:
        >>> case = jawplan.with_arch(jawplan.demo_case(), "upper.stl")
        >>> case.anatomy.arches["upper"].residual < 0.1  # mm
        True
    """
    if jaw not in BONES and (jaw is not None or pairs is not None):
        raise PlanError(f'"{jaw}" is not an arch; say upper or lower.')
    scan = read_arch(path)
    crowns, fit = _best_jaw(case, scan, path, jaw) if pairs is None else _by_hand(case, scan, path, str(jaw), pairs)
    doubt = _judged(case, scan, path, crowns, fit, by_hand=pairs is not None)
    if jaw not in (None, crowns.jaw):
        raise FileError(path, f"fits the {crowns.jaw} teeth better than the {jaw}", f"load it as the {crowns.jaw} arch")
    deviation = deviation_at(scan, fit.samples, fit.edges.offsets, REACH_MM, within=0.8)
    arch = Arch(scan.transformed(fit.edges.matrix), min(fit.edges.residual, REACH_MM), doubt, deviation)
    return case.with_anatomy(replace(case.anatomy, arches={**case.anatomy.arches, crowns.jaw: arch}))


def _shown_by(case: Case, jaw: str, line: np.ndarray) -> tuple[Surface, Edges]:
    """The teeth's rough surface, and their exact edges."""
    if (scan := case.dental_scan or case.scan) is not None:
        scan = scan.transformed(case.anatomy.closing) if jaw == "lower" else scan
        part = scan.cropped(scan.box_around(line, GUMS_MM))
        if min(part.values.shape) > 3:
            edges = EnamelEdges(part)
            return edges.rough_surface(), edges
    bone = getattr(case.anatomy, BONES[jaw])
    surface = near_line(bone, line, GUMS_MM + 2)
    return surface, SurfaceEdges(queries_of(surface if len(surface.faces) else bone), REACH_MM)


def _measured_crowns(case: Case, jaw: str) -> Crowns | None:
    if BONES[jaw] in case.anatomy.estimated:
        return None
    crowns = Crowns(case, jaw)
    return crowns if len(crowns.rough) > FEWEST_SAMPLES else None


def _no_teeth(path: Path | str) -> FileError:
    return FileError(path, "has no measured teeth in this case to be laid on", "open a CT that shows them")


def _best_jaw(case: Case, scan: Surface, path: Path | str, asked: str | None) -> tuple[Crowns, ArchFit]:
    tries = []
    for jaw in sorted(BONES, key=lambda jaw: jaw != asked):
        if (crowns := _measured_crowns(case, jaw)) is None:
            if jaw == asked:
                raise _no_teeth(path)
            continue
        fit = crowns.fit(scan, crowns.search(scan))
        tries.append((crowns, fit))
        if fit.is_well_seen and _misfit(fit) < TOLERANCES.confirmed:
            break
    if not tries:
        raise _no_teeth(path)
    return min(tries, key=lambda found: _misfit(found[1]))


def _by_hand(case: Case, scan: Surface, path: Path | str, jaw: str, pairs: Pairs) -> tuple[Crowns, ArchFit]:
    start = from_pairs(*pairs)
    if (crowns := _measured_crowns(case, jaw)) is None:
        raise _no_teeth(path)
    fit = min((crowns.fit(scan, each) for each in (start, crowns.nearer(scan, start))), key=_misfit)
    if fit.is_well_seen and _misfit(fit) <= TOLERANCES.refused:
        return crowns, fit
    # The CT has nothing better to offer than the surgeon's own points.
    return crowns, replace(fit, edges=EdgeFit(start, crowns.edges.offsets(fit.samples.transformed(start)), 0.0))


def _misfit(fit: ArchFit) -> float:
    return max(fit.edges.residual, abs(fit.edges.swell) / 3) + TOLERANCES.refused * (not fit.is_well_seen)


def _judged(case: Case, scan: Surface, path: Path | str, crowns: Crowns, fit: ArchFit, by_hand: bool) -> str:
    """Refuses what is shown to be wrong, and otherwise gives any doubt."""
    if len(fit.samples) < FEWEST_SAMPLES:
        raise FileError(path, "misses this patient's teeth", "check that it is their arch")
    if (case.anatomy.voxel_mm or 0) > COARSEST_VOXEL_MM:
        return "the CT is too coarse to show the teeth's shapes"
    mirrored = crowns.fit(scan, crowns.mirrored_start(scan, fit.edges.matrix))
    comparison = Comparison(scan, fit.samples, fit.rounding, crowns.edges, fit.edges, mirrored.edges)
    if (fit.is_well_seen or mirrored.is_well_seen) and (flaw := comparison.flaw(TOLERANCES)):
        raise FileError(path, flaw, "export it again from the scanner's own program")
    is_foreign = comparison.miss > FURTHEST_BY_HAND_MM if by_hand else comparison.is_foreign(TOLERANCES)
    if is_foreign and fit.by_tooth:
        remedy = "check that it is their arch" + ("" if by_hand else ", and if it is, align it by points")
        raise FileError(path, f"misses this patient's teeth by {comparison.miss:.1f} mm", remedy)
    if not fit.is_well_seen:
        return f"metal or the other jaw leaves only {len(fit.by_tooth)} of its teeth clear in the CT"
    off = sum(residual > TOOTH_OFF_MM for residual in fit.by_tooth.values())
    return comparison.doubt(TOLERANCES) or (f"{off} of its teeth are not where the CT has them" if off > 1 else "")
