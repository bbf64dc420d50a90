"""Where two pieces meet at a cut: the gap or overlap that a plan opens there, and how near the cut runs to harm."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import combinations

import numpy as np

from jawplan.geometry.queries import SurfaceQueries, queries_of
from jawplan.geometry.samples import Samples, scatter
from jawplan.geometry.subdivision import subdivided
from jawplan.geometry.surface import Surface
from jawplan.geometry.transforms import transform_points, unit
from jawplan.osteotomy.cuts import Cut, LoadedSegment, Osteotomy, title_of
from jawplan.osteotomy.plan import Plan

SPACING_MM = 0.6
SMALLEST_MM2 = 8.0
TOUCHING_MM, LOADED_TOUCHING_MM = 0.005, 0.4


@dataclass(frozen=True, eq=False)
class OsteotomyInterface:
    """One blade's face between two pieces, as before surgery."""

    title: str
    cut: Osteotomy
    blade: str
    """Empty for a cut of one blade."""
    segment: str
    other: str
    surface: Surface
    samples: Samples
    """Their normals point out of `other` and into `segment`."""
    to_canal: float | None
    to_roots: float | None
    """In mm: 0 where the cut runs through it, and None if the case has none on this jaw."""
    removed: np.ndarray | float = 0.0
    """How thick the bone is that has been taken from between the two, at each sample."""

    @property
    def facing_points(self) -> np.ndarray:
        """Where `segment` lies across from each sample."""
        return self.samples.points + np.reshape(self.removed, (-1, 1)) * self.samples.normals

    def widths(self, plan: Plan) -> np.ndarray:
        """Millimetres across the cut at each sample: a gap if positive, an overlap if negative."""
        relative = np.linalg.inv(plan.matrices[self.other]) @ plan.matrices[self.segment]
        return np.sum((transform_points(relative, self.facing_points) - self.samples.points) * self.samples.normals, 1)

    def extremes(self, plan: Plan) -> tuple[float, float]:
        """The widest gap and the deepest overlap."""
        widths = self.widths(plan)
        return max(float(widths.max()), 0.0), max(float(-widths.min()), 0.0)


def joints_of(plan: Plan) -> tuple[OsteotomyInterface, ...]:
    """The first call after a change of cuts takes a moment."""
    return tuple(each for each in saw_faces(plan) if each.segment in plan.segments)


def saw_faces(plan: Plan) -> tuple[OsteotomyInterface, ...]:
    """With those that bone is removed from."""
    anatomy = plan.anatomy
    key = anatomy.cranium, anatomy.mandible, anatomy.canal, anatomy.roots, *anatomy.canals.values(), plan.cuts
    return anatomy.cache.get("interfaces", key, lambda: _interfaces(plan))


def _interfaces(plan: Plan) -> tuple[OsteotomyInterface, ...]:
    anatomy, pieces, interfaces = plan.anatomy, plan.pieces | plan.cut_away, []
    canal, roots = (queries_of(part) if len(part.faces) else None for part in (anatomy.nerves, anatomy.whole_teeth))
    for pair in combinations(pieces, 2):
        if plan.bone_of(pair[0]) != plan.bone_of(pair[1]) or pair[0] not in plan.segments:
            continue
        cut, segment, other = _cut_between(plan, *pair)
        segment, other = (segment, other) if other in plan.segments else (other, segment)
        loaded = isinstance(cut, LoadedSegment)
        shared = _shared(pieces[other], pieces[segment], LOADED_TOUCHING_MM if loaded else TOUCHING_MM)
        for blade, surface in _by_blade(cut, shared).items():
            if surface.face_areas.sum() > SMALLEST_MM2:
                samples = scatter(surface, SPACING_MM)
                title = ", ".join(filter(None, (title_of(segment if cut.segment == "maxilla" else cut.segment), blade)))
                clearances = (
                    _clearance(canal, samples) if plan.bone_of(segment) == "mandible" else None,
                    _clearance(roots, samples),
                )
                interfaces.append(OsteotomyInterface(title, cut, blade, segment, other, surface, samples, *clearances))
    return (*interfaces, *_across_wedges(plan, interfaces))


def _across_wedges(plan: Plan, faces: list[OsteotomyInterface]) -> Iterator[OsteotomyInterface]:
    """Two pieces that had a removed one between them now meet each other."""
    for near, far in combinations((face for face in faces if face.segment not in plan.segments), 2):
        if near.segment == far.segment and near.other != far.other and isinstance(far.cut, Cut):
            points, normals = near.samples.points, near.samples.normals
            rate = normals @ far.cut.blades[0].normal
            if np.abs(rate).min() > 0.5:
                removed = np.abs(far.cut.blades[0].height(points) / rate)
                yield replace(near, title=title_of(far.other), cut=far.cut, segment=far.other, removed=removed)


def _cut_between(plan: Plan, first: str, second: str) -> tuple[Osteotomy, str, str]:
    """The earliest cut that parts two pieces, the one on its freed side, and the other."""
    sources = plan.layout.origins

    def comes_from(name: str, segment: str) -> bool:
        return name == segment or (name in sources and comes_from(sources[name], segment))

    return next(
        (cut, freed, other)
        for cut in plan.cuts
        for freed, other in ((first, second), (second, first))
        if comes_from(freed, cut.segment) and not comes_from(other, cut.segment)
    )


def _shared(piece: Surface, neighbour: Surface, touching: float) -> Surface:
    low, high = neighbour.vertices.min(axis=0) - 1, neighbour.vertices.max(axis=0) + 1
    near = piece.only(np.all((piece.vertices > low) & (piece.vertices < high), axis=1)[piece.faces].any(axis=1))
    if len(near.faces) == 0:
        return near
    # The triangles of a cut are long, and may run on past this neighbour.
    queries = SurfaceQueries(neighbour)
    near = near.only((queries.distance(near.vertices) < touching)[near.faces].any(axis=1))
    for _ in range(2 * bool(len(near.faces))):
        near = subdivided(near, curved=False)
    inward = near.face_centres + touching * unit(near.face_vectors) * (touching > TOUCHING_MM) / 2
    return near.only((queries.distance(inward) < touching) & (near.face_areas > 1e-4)) if len(inward) else near


def _by_blade(cut: Osteotomy, shared: Surface) -> dict[str, Surface]:
    if not isinstance(cut, Cut):
        return {"": shared}
    # The bone's own surface, where it runs out at the cut, also lies against the neighbour.
    normals = np.array([normal for blade in (*cut.blades, *cut.limits) for _, normal in blade.half_spaces])
    shared = shared.only(np.abs(unit(shared.face_vectors) @ normals.T).max(axis=1) > 0.99)
    if len(cut.blades) == 1:
        return {"": shared}
    centres = shared.face_centres
    nearest = np.argmin([np.abs(blade.height(centres)) for blade in (*cut.blades, *cut.limits)], axis=0)
    return {blade.name: shared.only(nearest == index) for index, blade in enumerate(cut.blades)}


def _clearance(part: SurfaceQueries | None, samples: Samples) -> float | None:
    if part is None:
        return None
    inside = samples.points[part.depths(samples.points, samples.normals[0]) > 0]
    return 0.0 if len(inside) else float(part.distance(samples.points).min())
