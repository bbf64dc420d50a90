"""The operation: which cuts are made and how each segment moves. Every change gives a new plan."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import astuple, dataclass, field, replace
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from jawplan.cache import digest
from jawplan.errors import OutOfDateError, PlanError
from jawplan.geometry.surface import Surface
from jawplan.geometry.transforms import rounded, transform_points
from jawplan.head.anatomy import Anatomy
from jawplan.head.landmarks import NAMES
from jawplan.head.movement import SHIFTS, TURNS, Movement
from jawplan.osteotomy import cutting
from jawplan.osteotomy.cuts import Osteotomy, title_of
from jawplan.osteotomy.pieces import sawn
from jawplan.osteotomy.placement import OPERATIONS, propose
from jawplan.osteotomy.rami import sagittal_split, swing
from jawplan.osteotomy.riding import landmark_segments
from jawplan.osteotomy.roles import Role, Segments
from jawplan.osteotomy.splint_settings import SplintSettings

PIVOTS = {
    "jaws": "U1",
    "maxilla": "U1",
    "maxilla_front": "U1",
    "maxilla_left": "U3_L",
    "maxilla_right": "U3_R",
    "mandible": "L1",
    "chin": "Pog",
}
BITE_UNLOCKED = "The bite is no longer locked, because the change of cuts moved teeth; set it and lock it again."
SAME_PLACE = 1e-6
"""Matrices that differ by less differ only by rounding."""
Pivot = str | tuple[float, float, float]
"""A landmark's name, or a point on the unoperated anatomy."""


@dataclass(frozen=True)
class Plan:
    """The cuts on one anatomy, and where each segment goes. Start from `case.plan`.

    Each method returns a new plan, or this very one if nothing changes. Bone moves only by `move`, `placed` and the
    bite's functions: any other change alters the numbers instead. Lengths are in mm and angles in degrees.

    Example:
        >>> plan = jawplan.demo_case().plan.cut("lefort1", "bsso").move("jaws", forward=4, pitch=2)
        >>> print(plan.movement("jaws"))
        4.0 mm forward, 2.0° counter-clockwise
        >>> plan.roles["ramus_left"].condyles
        ('Co_L',)
    """

    anatomy: Anatomy = field(repr=False)
    cuts: tuple[Osteotomy, ...] = field(default=(), repr=False)
    movements: Mapping[str, Movement] = field(default_factory=dict)
    """Each segment's own, relative to its parent."""
    pivots: Mapping[str, Pivot] = field(default_factory=dict)
    """Only those that differ from the default."""
    name: str = "Plan 1"
    bite_locked: bool = False
    """The jaws then move only as one."""
    rami_follow: bool = True
    """Each ramus then swings about its condyle whenever the mandible moves."""
    notes: tuple[str, ...] = ()
    """What the last change has to tell, such as what a proposal could not reach. They go with the next."""
    splint_settings: SplintSettings = SplintSettings()
    accepted: Mapping[str, str] = field(default_factory=dict, repr=False)
    """For each finding that the surgeon has accepted, its cause as it then was."""

    def cut(self, *operations: str) -> Plan:
        """A fresh plan on the unoperated anatomy with these of `OPERATIONS`, such as "lefort1", "bsso", "chin"."""
        cuts = (cut for operation in operations for cut in propose(self.anatomy, operation))
        fresh = Plan(self.anatomy, name=self.name, splint_settings=self.splint_settings, accepted=self.accepted)
        fresh = fresh.with_cuts(*cuts)
        return replace(fresh, notes=(BITE_UNLOCKED,)) if self.bite_locked else fresh

    def with_operation(self, operation: str) -> Plan:
        """Adds one of `OPERATIONS`, or changes a Le Fort I's pieces or a split's sides. Cuts that stay are kept."""
        plan = self._with_these_cuts(cutting.with_operation(self.anatomy, self.cuts, operation))
        return plan.with_rami_following() if plan.layout.rami and not self.layout.rami else plan

    def without_operation(self, operation: str) -> Plan:
        return self.without_cuts(*cutting.segments_of(operation))

    @property
    def operations(self) -> tuple[str, ...]:
        """Those of `OPERATIONS` that the cuts make up."""
        return cutting.operations_in(self.cuts)

    def with_cuts(self, *cuts: Osteotomy) -> Plan:
        """Adds each cut, or replaces the one that frees the same segment."""
        return self._with_these_cuts(cutting.merged(self.cuts, cuts))

    def without_cuts(self, *segments: str) -> Plan:
        """Undoes the cuts that free these segments, and any made in them."""
        return self._with_these_cuts(cutting.without(self.cuts, segments))

    def with_blade_moved(self, segment: str, blade: str, slide: float = 0, tilt: float = 0, lean: float = 0) -> Plan:
        """One blade of the cut that frees `segment`, slid into it by mm, or turned by degrees about its two edges."""
        cut, old = cutting.blade_named(self.cuts, segment, blade)
        return self.with_cuts(cut.with_blade(old.moved(slide, tilt, lean))) if slide or tilt or lean else self

    def with_cut_put_back(self, segment: str) -> Plan:
        """The standard cut that frees `segment`, in its default place."""
        return self.with_cuts(cutting.default_cut(self.anatomy, segment))

    def with_plane(self, source: str, origin: ArrayLike, normal: ArrayLike, name: str | None = None) -> Plan:
        """Splits `source` by a free plane. The part that `normal` points into becomes the segment `name`."""
        name = name or self.unused_name("piece")
        return self.with_cuts(cutting.free_plane(self.anatomy, self.segments, source, origin, normal, name))

    def with_plane_through_middle(self, source: str, direction: ArrayLike) -> Plan:
        """A free plane to start from, facing `direction` in the oriented head."""
        middle = self.pieces[source].vertices.mean(axis=0)
        return self.with_plane(source, middle, self.anatomy.head_frame[:3, :3] @ np.asarray(direction))

    def unused_name(self, stem: str) -> str:
        return next(f"{stem}_{n}" for n in range(1, len(self.cuts) + 2) if f"{stem}_{n}" not in self.segments)

    def move(self, segment: str, movement: Movement | None = None, /, **words: float) -> Plan:
        """Sets the segment's own movement: forward, up and left in mm; roll, pitch and yaw in degrees."""
        self._check_movable(segment)
        movement = Movement.of(words) if movement is None else movement
        present = self.movement(segment)
        if segment in self.layout.rami and any(getattr(movement, w) not in (0, getattr(present, w)) for w in SHIFTS):
            raise PlanError("A ramus stays seated in its joint; turn it with roll, pitch or yaw.")
        if movement == present:
            return self
        if self.is_locked(segment):
            raise PlanError('The bite is locked; move both jaws ("jaws") as one, or unlock it.')
        return self.with_movements({segment: movement})

    def free_words(self, segment: str) -> tuple[str, ...]:
        """The ways in which the surgeon may move it."""
        return TURNS if segment in self.layout.rami else SHIFTS + TURNS

    def with_movements(self, movements: Mapping[str, Movement]) -> Plan:
        """Several own movements at once, whatever is locked. A ramus that is given one stops following."""
        kept = {name: move for name, move in {**self.movements, **movements}.items() if move}
        follow = self.rami_follow and movements.keys().isdisjoint(self.layout.rami)
        plan = replace(self, movements=kept, rami_follow=follow, notes=())
        jaw = self.layout.lower_jaw[0]
        return plan if _same(plan.matrices[jaw], self.matrices[jaw]) else plan._swung(self.layout.rami)

    def placed(self, segment: str, matrix: np.ndarray) -> Plan:
        """With the segment taken by this transform from where it lies before surgery, whatever is locked."""
        return self.with_movements({segment: self.at_matrices({segment: matrix}).movement(segment)})

    def at_matrices(self, matrices: Mapping[str, np.ndarray]) -> Plan:
        """With these segments exactly there, and the others riding along. Numbers that still hold are kept."""
        frame, whole, movements = self.anatomy.head_frame, {"cranium": np.eye(4)}, {}
        for name, parent in self.parents.items():
            movement, pivot = self.movement(name), self.pivot(name)
            if name in matrices:
                own = np.linalg.inv(whole[parent]) @ matrices[name]
                if not _same(own, movement.matrix(frame, pivot)):
                    movement = Movement() if _same(own, np.eye(4)) else Movement.from_matrix(own, frame, pivot)
            whole[name] = whole[parent] @ movement.matrix(frame, pivot)
            if movement:
                movements[name] = movement
        return replace(self, movements=movements)

    def with_bite_changed(self, motion: np.ndarray) -> Plan:
        """The lower teeth moved against the upper by a 4 x 4 in the scan's frame.

        The mandible goes to the maxilla, unless only the maxilla is cut free: then that comes to the mandible.
        """
        if self.bite_locked:
            raise PlanError("The bite is locked; unlock it to set another.")
        plan, jaw = self, self.layout.lower_jaw
        if self.layout.upper_jaw and not self.layout.mandible_is_split:
            jaw, motion = self.layout.upper_jaw, np.linalg.inv(motion)
        for name in jaw:
            plan = plan.placed(name, motion @ self.matrices[name])
        return plan

    def is_locked(self, segment: str) -> bool:
        return self.bite_locked and segment in self.parents and self.layout.carries_teeth(segment)

    def with_bite_locked(self, locked: bool = True) -> Plan:
        """Locked, the teeth keep their places against each other, and only "jaws" moves them."""
        return self if locked == self.bite_locked else replace(self, bite_locked=locked)

    def was_unlocked_from(self, earlier: Plan) -> bool:
        """Whether a change of cuts has just undone the lock, as `notes` then says."""
        return earlier.bite_locked and self.notes == (BITE_UNLOCKED,) and self.name == earlier.name

    def with_rami_following(self, follow: bool = True) -> Plan:
        """When they stop following, the rami stay where they are."""
        return self if follow == self.rami_follow else replace(self, rami_follow=follow)._swung(self.layout.rami)

    def with_splint_settings(self, settings: SplintSettings) -> Plan:
        return self if settings == self.splint_settings else replace(self, splint_settings=settings)

    def reset(self) -> Plan:
        """The same cuts, with all bone back where it was."""
        if not (self.movements or self.bite_locked):
            return self
        return replace(self, movements={}, bite_locked=False, rami_follow=True, notes=())

    def partly(self, share: float) -> Plan:
        """That share of the way from before surgery to as planned."""
        movements = {name: Movement(*(share * np.array(astuple(move)))) for name, move in self.movements.items()}
        return replace(self, movements=movements)

    def on(self, anatomy: Anatomy) -> Plan:
        """The same position of the bone, told in the corrected anatomy's axes and about its landmarks."""
        return self if anatomy is self.anatomy else replace(self, anatomy=anatomy).at_matrices(self.matrices)

    def on_turned_mandible(self, anatomy: Anatomy, turn: np.ndarray) -> Plan:
        """The same cuts in a mandible that now starts elsewhere. If it was moved, its planned place stays."""
        lower = {name for name in self.parents if name != "jaws" and self.bone_of(name) == "mandible"}
        cuts = tuple(cut.transformed(turn) if cut.segment in lower else cut for cut in self.cuts)
        picked = {name: pivot for name, pivot in self.pivots.items() if name in lower and not isinstance(pivot, str)}
        pivots = {**self.pivots, **{name: tuple(transform_points(turn, at).tolist()) for name, at in picked.items()}}
        plan = replace(self, anatomy=anatomy, cuts=cuts, pivots=pivots)
        if not self.bite_locked and _same(self.matrices[self.layout.lower_jaw[0]], np.eye(4)):
            return plan
        return plan.at_matrices({name: self.matrices[name] @ np.linalg.inv(turn) for name in lower})

    def with_pivot(self, segment: str, pivot: str | ArrayLike) -> Plan:
        """The same position of the bone, told about another landmark, or a point on the unoperated anatomy."""
        self._check_movable(segment)
        if isinstance(pivot, str) and pivot not in NAMES:
            raise PlanError(f'There is no landmark "{pivot}" to turn about; choose from {", ".join(NAMES)}.')
        chosen: Pivot = pivot if isinstance(pivot, str) else tuple(np.asarray(pivot, float).tolist())
        if chosen == self._pivot(segment):
            return self
        if segment in self.layout.rami:
            raise PlanError("A ramus turns about its own condyle; move landmark Co to change its pivot.")
        return replace(self, pivots={**self.pivots, segment: chosen}).at_matrices(self.matrices)

    def movement(self, segment: str) -> Movement:
        """Its own, on top of its parent's."""
        return self.movements.get(segment, Movement())

    @property
    def moved(self) -> dict[str, Movement]:
        """Each movement that is not nil, parents first."""
        return {name: movement for name in self.parents if (movement := self.movement(name))}

    def pivot_name(self, segment: str) -> str | None:
        """None for a picked point, and for a piece that turns about its cut."""
        pivot = self._pivot(segment)
        return pivot if isinstance(pivot, str) else None

    def pivot(self, segment: str) -> np.ndarray:
        pivot = self._pivot(segment)
        if pivot is None:
            return next(cut.centre for cut in self.cuts if segment in (cut.segment, cut.rest))
        return self.anatomy.landmarks[pivot] if isinstance(pivot, str) else np.array(pivot)

    def reading_point(self, segment: str) -> np.ndarray:
        """Where the surgeon reads its movement, whichever pivot is chosen: the default one."""
        return replace(self, pivots={}).pivot(segment)

    def reading_landmark(self, segment: str) -> str | None:
        return replace(self, pivots={}).pivot_name(segment)

    @cached_property
    def layout(self) -> Segments:
        key = self.anatomy.identity, self.cuts
        return self.anatomy.cache.get("segments", key, lambda: Segments(self.anatomy, self.cuts), keep=8)

    @property
    def segments(self) -> tuple[str, ...]:
        return self.layout.names

    @property
    def roles(self) -> Mapping[str, Role]:
        """Each segment's jaw, and whether it bears teeth or a condyle."""
        return self.layout.roles

    @property
    def parents(self) -> Mapping[str, str]:
        """What each thing that can move rides on, parents first."""
        return self.layout.parents

    @cached_property
    def matrices(self) -> dict[str, np.ndarray]:
        """From unoperated to planned position in the scan's frame, for every segment and for "jaws"."""
        matrices = {"cranium": np.eye(4)}
        for name, parent in self.parents.items():
            matrices[name] = matrices[parent] @ self.movement(name).matrix(self.anatomy.head_frame, self.pivot(name))
        return matrices

    @cached_property
    def identity(self) -> str:
        """Of the anatomy, the cuts and where the bone goes, to a micrometre. Names, pivots and locks don't count."""
        placings = rounded([self.matrices[name] for name in self.segments])
        return digest(self.anatomy.identity, *(cut.identity for cut in self.cuts), placings)

    @cached_property
    def code(self) -> str:
        """Six characters that mark what is printed or made from this plan. The dental scans count too."""
        arches = self.anatomy.arches
        return digest(self.identity, *(arches[jaw].surface.identity for jaw in sorted(arches)))[:6].upper()

    def check_made(self, result: str, made_from: Plan, remedy: str) -> None:
        """Refuses a `result` that was made from another plan."""
        if made_from is not self and made_from.identity != self.identity:
            raise OutOfDateError(result, remedy)

    @property
    def pieces(self) -> dict[str, Surface]:
        """Every segment, closed and in its unoperated position. The first call after a change of cuts saws them."""
        key = self.anatomy.cranium, self.anatomy.mandible, self.cuts
        return dict(self.anatomy.cache.get("pieces", key, lambda: sawn(self.anatomy, self.cuts)))

    def planned_pieces(self) -> dict[str, Surface]:
        """Every segment where the plan puts it."""
        return {name: piece.transformed(self.matrices[name]) for name, piece in self.pieces.items()}

    def title(self, segment: str) -> str:
        return title_of(segment)

    def bone_of(self, segment: str) -> str:
        """Either "cranium" or "mandible"."""
        return self.layout.bone_of(segment)

    @property
    def landmark_segments(self) -> dict[str, str]:
        """The segment that carries each landmark of bone or tooth."""
        key = self.anatomy.identity, self.anatomy.estimated, self.cuts
        return self.anatomy.cache.get("riders", key, lambda: landmark_segments(self.anatomy, self.layout, self.pieces))

    def planned_landmarks(self) -> dict[str, np.ndarray]:
        """Those of bone and tooth; a prediction has the skin's too."""
        segments = self.landmark_segments
        points = np.array([self.anatomy.landmarks[name] for name in segments])
        matrices = np.array([self.matrices[segment] for segment in segments.values()])
        planned = np.einsum("nab,nb->na", matrices[:, :3, :3], points) + matrices[:, :3, 3]
        return dict(zip(segments, planned, strict=True))

    def _pivot(self, segment: str) -> Pivot | None:
        if segment in self.layout.rami:
            return self.roles[segment].condyles[0]
        if segment in self.pivots or segment in PIVOTS:
            return self.pivots.get(segment) or PIVOTS[segment]
        is_a_jaw = segment in (*self.layout.upper_jaw, *self.layout.lower_jaw) and segment in self.roles
        return next((name for name in ("U1", "L1") if is_a_jaw and name in self.roles[segment].landmarks), None)

    def _with_these_cuts(self, cuts: tuple[Osteotomy, ...]) -> Plan:
        """The bone stays where it is planned. A new piece starts on its source, and a new ramus in its joint."""
        if cuts == self.cuts:
            return self
        plan = replace(self, cuts=cuts, notes=())
        matrices = dict(self.matrices)
        for name, source in plan.layout.sources.items():
            matrices.setdefault(name, matrices.get(source, np.eye(4)))
        new_rami = [name for name in plan.layout.rami if name not in self.layout.rami]
        pivots = {name: pivot for name, pivot in self.pivots.items() if name in plan.parents}
        plan = replace(plan, pivots=pivots).at_matrices(matrices | dict.fromkeys(new_rami, np.eye(4)))
        recut = {cut.segment for cut in cuts if cut not in self.cuts}
        plan = plan._swung(tuple(name for name in plan.layout.rami if name in recut or name in new_rami))
        if self.bite_locked and not _same(plan._cusps_against_first(), self._cusps_against_first()):
            return replace(plan, bite_locked=False, notes=(BITE_UNLOCKED,))
        return plan

    def _cusps_against_first(self) -> np.ndarray:
        """The bite: each tooth's transform, as seen from the first."""
        matrices = np.array([self.matrices[name] for name in self.layout.tooth_segments])
        return np.linalg.inv(matrices[0]) @ matrices

    def _swung(self, rami: tuple[str, ...]) -> Plan:
        if not (self.rami_follow and rami):
            return self
        movements, mandible = dict(self.movements), self.matrices[self.layout.lower_jaw[0]]
        for name in rami:
            cut = next((cut for cut in self.cuts if cut.segment == name), None)
            split = sagittal_split(self.anatomy, cut, self.roles[name].condyles[0])
            turn = swing(split, self.pivot(name), mandible)
            movements[name] = Movement.from_matrix(turn, self.anatomy.head_frame, self.pivot(name))
        return replace(self, movements={name: move for name, move in movements.items() if move})

    def _check_movable(self, segment: str) -> None:
        if segment in self.parents:
            return
        needs = {name: operation for operation, names in reversed(OPERATIONS.items()) for name in names}
        needs |= {"jaws": "lefort1", "maxilla_right": "lefort1_two_piece"}
        if segment in needs:
            raise PlanError(f'{title_of(segment)} can\'t move before the bone is cut; make the "{needs[segment]}" cut.')
        raise PlanError(f'"{segment}" is not a segment that can move; choose from {", ".join(self.parents)}.')


def _same(first: np.ndarray, second: np.ndarray) -> bool:
    return bool(np.abs(first - second).max() < SAME_PLACE)
