"""One patient's soft tissue: its extent, and where bone holds it. Both engines work from this."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from jawplan.geometry.matching import Matcher
from jawplan.geometry.queries import SurfaceQueries
from jawplan.geometry.samples import Samples, scatter
from jawplan.geometry.surface import Surface
from jawplan.geometry.transforms import smoothstep, transform_points
from jawplan.head.anatomy import Anatomy
from jawplan.head.lips import Lips
from jawplan.head.orientation import frankfort_frame
from jawplan.osteotomy.plan import Plan
from jawplan.prediction.tissue.mouth import Mouth
from jawplan.prediction.tissue.reshaping import on_what_is_left, over_implants
from jawplan_models.sampling import poisson_subsets

THICKEST_MM = 34.0
"""Tissue deeper than this under the skin is left out."""
BOUNDARY_SPACING_MM = 2.2
FREE_OF_CUT_MM = (1.5, 3.5)
"""The surgeon lifts the tissue off the bone beside each cut."""
LOWER_LIP_RIM_MM = (5.5, 13.0)
SUBSETS, SKIN_POINTS = 5, 2304


@dataclass(frozen=True, eq=False)
class BoundaryConditions:
    """Places where bone acts on the tissue: bonded to it, or letting it slide."""

    samples: Samples
    sliding: np.ndarray
    lower: np.ndarray
    """True on the mandible."""
    on_bone: np.ndarray
    """The nearest point of that bone, in the scan's frame."""
    measured: np.ndarray
    """False where the bone itself was rebuilt."""


@dataclass(frozen=True, eq=False)
class Attachment:
    """What a set of cuts does to the boundary conditions."""

    segments: tuple[str, ...]
    """Those that can move."""
    segment: np.ndarray
    """Each boundary point's index into `segments`; -1 on the cranium."""
    strength: np.ndarray
    """From 0 beside a cut to 1."""


class SoftTissue:
    """Everything here is in the head's axes about stomion; `frame` takes it to the scan."""

    def __init__(self, anatomy: Anatomy) -> None:
        self.anatomy = anatomy
        self.frame = frankfort_frame(anatomy.landmarks)
        self.frame[:3, 3] = anatomy.landmarks["Sto"]
        self.from_scan = np.linalg.inv(self.frame)
        self.marks = {name: transform_points(self.from_scan, point) for name, point in anatomy.landmarks.items()}
        self.lips, self.mouth = Lips(self.marks, anatomy.lips.lift), Mouth(self.marks)
        self.envelope = anatomy.envelope.transformed(self.from_scan)
        self.skin = SurfaceQueries(self.envelope)
        # The tissue is held still at the ears, the nasion and well down the neck.
        self.back = (self.marks["Po_L"][1] + self.marks["Po_R"][1]) / 2 + 10
        self.top, self.bottom = self.marks["N"][2] - 2, self.marks["Me'"][2] - 38

    def inset(self, points: np.ndarray) -> np.ndarray:
        """Millimetres inside the region that can move."""
        return np.minimum(self.back - points[:, 1], np.minimum(self.top - points[:, 2], points[:, 2] - self.bottom))

    def cartilage(self, points: np.ndarray) -> np.ndarray:
        """1 in the septum and the bridge that it carries, 0 outside the nose."""
        tip, base, spine = self.marks["Prn"], self.marks["Sn"], self.marks["ANS"]
        x, y, z = points.T
        return (
            smoothstep(np.abs(x - tip[0]), 9, 3)
            * smoothstep(z, base[2] + 2, base[2] + 10)
            * smoothstep(y, spine[1] + 22, spine[1] + 14)
        )

    def muscle(self, points: np.ndarray) -> np.ndarray:
        """1 in the rim of the lips and from each corner of the mouth up to the cheekbone; 4 in the chin's pad."""
        share = smoothstep(np.abs(self.lips.height(points)), 12, 6) * smoothstep(
            np.abs(self.lips.across(points)), 1.5, 1.1
        )
        pad = (self.marks["Gn"] + self.marks["Pog'"]) / 2 - (0, 0, 1.5)
        share = np.maximum(share, 4 * smoothstep(np.linalg.norm((points - pad) * (0.6, 0.8, 1), axis=1), 13, 7))
        for ending, side in (("_L", 1), ("_R", -1)):
            corner = self.marks["Ch" + ending] + (3 * side, 5, 0)
            sling = self.marks["Or" + ending] + (12 * side, 8, -14) - corner
            along = np.clip((points - corner) @ sling / (sling @ sling), 0, 1)
            share = np.maximum(
                share, smoothstep(np.linalg.norm(points - corner - along[:, None] * sling, axis=1), 12, 6)
            )
        return share * smoothstep(points[:, 1], 60, 50)

    @cached_property
    def skin_subsets(self) -> Samples:
        """`SUBSETS` Poisson-disk samples of the skin, one after another; densest on the lips, nose and chin."""
        region = self.envelope.only(self.inset(self.envelope.face_centres) > -4)
        dense = scatter(region, np.sqrt(region.face_areas.sum() / 110_000))
        return dense[
            poisson_subsets(
                dense.points, SUBSETS, SKIN_POINTS, np.random.default_rng(0), self.density(dense.points)
            ).ravel()
        ]

    def density(self, points: np.ndarray) -> np.ndarray:
        return 1 + 3 * smoothstep(np.linalg.norm(points * (1, 0.8, 0.75), axis=1), 65, 25)

    @cached_property
    def _bones(self) -> tuple[SurfaceQueries, SurfaceQueries]:
        return SurfaceQueries(self.anatomy.cranium), SurfaceQueries(self.anatomy.mandible)

    def in_bone(self, points: np.ndarray, among: np.ndarray) -> np.ndarray:
        inside, placed = np.zeros(len(points), bool), transform_points(self.frame, points[among])
        inside[among] = np.any([bone.depths(placed, self.frame[:3, 2]) > 0 for bone in self._bones], axis=0)
        return inside

    @cached_property
    def bone_surface(self) -> tuple[Samples, np.ndarray]:
        """The outside of the bone under the tissue, and which samples are the mandible's."""
        upper = Surface.joined([self.anatomy.cranium, self.anatomy.rebuilt_bone])
        sides: list[Samples] = []
        for bone in (upper, self.anatomy.mandible):
            near = self.inset(transform_points(self.from_scan, bone.vertices)) > -6
            samples = scatter(bone.only(near[bone.faces[:, 0]]), BOUNDARY_SPACING_MM / 1.7).transformed(self.from_scan)
            samples = samples.merged(BOUNDARY_SPACING_MM)
            samples = samples[self.skin.distance(samples.points) < THICKEST_MM + 2]
            placed = samples.transformed(self.frame)
            own = self._bones[len(sides)]
            sides.append(samples[own.openness(placed.points + 0.5 * placed.normals, placed.normals) > 0.2])
        # A skull mesh may come with hyoid and spine, which the jaws' tissue is not tied to.
        lowest = min(self.marks[name][2] for name in ("U1", "U6_L", "U6_R")) - 8
        sides[0] = sides[0][sides[0].points[:, 2] > lowest]
        joined = Samples(np.r_[sides[0].points, sides[1].points], np.r_[sides[0].normals, sides[1].normals])
        return joined, np.arange(len(joined)) >= len(sides[0])

    @cached_property
    def boundary(self) -> BoundaryConditions:
        bone, lower = self.bone_surface
        inside_wall, inside_floor = self.mouth.depth(bone.points)
        # With a large overjet, the front teeth's edges overhang the step in the wall.
        towards_roots = np.outer(np.where(lower, -9, 9), (0, 0, 1))
        inside_wall = np.maximum(inside_wall, self.mouth.depth(bone.points + towards_roots)[0])
        x, _, z = (bone.points - self.marks["ANS"]).T
        in_nose = (
            (np.abs(x) < 11)
            & (z > 2)
            & (z < 0.55 * (self.top - self.marks["ANS"][2]))
            & (bone.points[:, 1] > self.marks["ANS"][1] - 3)
        )
        # The septum sits on the nasal spine in a sleeve, and slides on it.
        at_spine = np.linalg.norm((bone.points - self.marks["ANS"]) * (0.7, 1, 1), axis=1) < 11
        bonded = ~((inside_wall > -6) & (inside_floor > 0)) & ~in_nose & ~at_spine
        wall = self.mouth.wall(BOUNDARY_SPACING_MM)
        samples = Samples(np.r_[bone.points[bonded], wall.points], np.r_[bone.normals[bonded], wall.normals])
        lower = np.r_[lower[bonded], self.lips.height(wall.points) < 0]
        sliding = np.arange(len(samples)) >= bonded.sum()
        placed = transform_points(self.frame, samples.points)
        on_bone = np.empty_like(placed)
        for side, queries in zip((~lower, lower), self._bones, strict=True):
            on_bone[side] = queries.nearest(placed[side])
        return BoundaryConditions(
            samples, sliding, lower, on_bone, sliding | (np.linalg.norm(on_bone - placed, axis=1) < 3)
        )

    def attachment(self, plan: Plan) -> Attachment:
        boundary = self.boundary
        segment = np.where(
            boundary.measured, self.segment_of(plan, on_what_is_left(plan, boundary.on_bone), boundary.lower), -1
        )
        # The lower lip's rim stands clear of its own teeth, on the edge of the upper ones.
        height = self.lips.height(boundary.samples.points)
        strength = np.where(boundary.sliding & boundary.lower, smoothstep(-height, *LOWER_LIP_RIM_MM), 1.0)
        carrier = plan.landmark_segments["Pog"]
        chin = plan.segments.index(carrier) - 1 if not plan.roles[carrier].bears_teeth else None
        for side in (~boundary.lower, boundary.lower):
            for index in np.unique(segment[side]):
                own, others = side & (segment == index), side & (segment != index)
                # A chin is left on its pedicle of soft tissue, right up to the cut.
                if others.any() and index != chin:
                    # With the normals in the distance, the far side of a thin plate does not count as near.
                    gap, _ = Matcher(boundary.samples[others]).match(
                        boundary.samples.points[own], boundary.samples.normals[own], 12
                    )
                    # The incision is in the vestibule, so the lining is lifted twice as far.
                    gap = (gap - BOUNDARY_SPACING_MM / 2) / (1 + boundary.sliding[own])
                    strength[own] *= smoothstep(gap, *FREE_OF_CUT_MM)
        return Attachment(plan.segments[1:], segment, strength)

    def reshaping(self, plan: Plan) -> np.ndarray:
        """How far implants and the removal of bone shift each boundary point."""
        boundary = self.boundary
        shifts = on_what_is_left(plan, boundary.on_bone) - boundary.on_bone
        return (shifts + over_implants(plan, boundary.samples.transformed(self.frame))) @ self.frame[:3, :3]

    def segment_of(self, plan: Plan, on_bone: np.ndarray, lower: np.ndarray) -> np.ndarray:
        """For points on the uncut bone in the scan's frame: the index among the moving segments, or -1."""
        segment, best = np.where(lower, 0, -1), np.full(len(on_bone), 0.4)
        for index, name in enumerate(plan.segments[1:]):
            piece = plan.pieces[name].vertices
            near = np.all((on_bone > piece.min(axis=0) - 1) & (on_bone < piece.max(axis=0) + 1), axis=1)
            near = np.flatnonzero(near & (lower == (plan.bone_of(name) == "mandible")))
            gap = SurfaceQueries(plan.pieces[name]).distance(on_bone[near], 1)
            closer = gap < best[near]
            segment[near[closer]], best[near[closer]] = index, gap[closer]
        return segment
