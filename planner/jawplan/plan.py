"""The operation: which cuts are made and how each segment moves. Every change gives a new plan."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import astuple, dataclass, field, replace
from functools import cached_property, lru_cache

import numpy as np
from numpy.typing import ArrayLike

from jawplan.anatomy import Anatomy
from jawplan.errors import PlanError
from jawplan.geometry.surface import Surface
from jawplan.landmarks import NAMES, on_mandible, on_skin
from jawplan.movement import SHIFTS, Movement
from jawplan.osteotomy.cuts import TITLES, Blade, Cut, LoadedSegment, Osteotomy, title_of
from jawplan.osteotomy.pieces import divide
from jawplan.osteotomy.placement import OPERATIONS, propose
from jawplan.osteotomy.rami import swing

PIVOTS = {
    **dict.fromkeys(("jaws", "maxilla", "maxilla_front"), "U1"),
    "maxilla_left": "U3_L",
    "maxilla_right": "U3_R",
    "mandible": "L1",
    "chin": "Pog",
    "ramus_left": "Co_L",
    "ramus_right": "Co_R",
}
TOOTH_BEARING = ("maxilla", "maxilla_front", "maxilla_left", "maxilla_right", "mandible")
RAMI = OPERATIONS["bsso"]
Pivot = str | tuple[float, float, float]
"""A landmark's name, or a point on the unoperated anatomy."""


@dataclass(frozen=True)
class Plan:
    anatomy: Anatomy = field(repr=False)
    cuts: tuple[Osteotomy, ...] = field(default=(), repr=False)
    movements: Mapping[str, Movement] = field(default_factory=dict)
    """Each segment's own, relative to its parent."""
    pivots: Mapping[str, Pivot] = field(default_factory=dict)
    """Only those that differ from the default."""
    name: str = "Plan 1"
    bite_locked: bool = False
    """The jaws then move only as one."""
    rami_follow: bool = False
    """Each ramus then swings about its condyle to fit the mandible."""
    notes: tuple[str, ...] = ()
    """What a proposed plan could not reach. They go with the first change."""

    def cut(self, *operations: str) -> Plan:
        """A fresh plan on the unoperated anatomy with these of `OPERATIONS`, such as "lefort1", "bsso", "chin"."""
        cuts = (cut for operation in operations for cut in propose(self.anatomy, operation))
        return Plan(self.anatomy, name=self.name).with_cuts(*cuts)

    def with_cuts(self, *cuts: Osteotomy) -> Plan:
        """Adds each cut, or replaces the one that frees the same segment. Movements stay."""
        merged = {cut.segment: cut for cut in (*self.cuts, *cuts)}
        # The standard cuts come first and in one order, so that the order of clicks changes nothing.
        order = [name for name in TITLES if name in merged and name != "mandible"]
        order += [name for name in merged if name == "mandible"] + [name for name in merged if name not in TITLES]
        return replace(self, cuts=tuple(merged[name] for name in order), notes=())

    def with_plane(self, source: str, origin: ArrayLike, normal: ArrayLike, name: str | None = None) -> Plan:
        """Splits `source` by a free plane. The part that `normal` points into becomes a segment riding on it."""
        if source not in self.segments:
            raise PlanError(f'There is no segment "{source}" to split; there are {", ".join(self.segments)}.')
        name = name or self.unused_name("piece")
        if name.casefold() in {taken.casefold() for taken in (*TITLES, *self.segments)}:
            raise PlanError(f'The name "{name}" is taken; give the new segment another.')
        if not np.linalg.norm(np.asarray(normal)) > 0:
            raise PlanError("A free plane needs a direction; give a normal that is not zero.")
        axes = self.anatomy.head_frame[:3, :3].T
        across = axes[np.abs(axes @ np.asarray(normal)).argmin()]
        return self.with_cuts(Cut("plane", name, source, (Blade.at("plane", origin, normal, across, (35, 35)),)))

    def unused_name(self, stem: str) -> str:
        return next(f"{stem}_{n}" for n in range(1, len(self.cuts) + 2) if f"{stem}_{n}" not in self.segments)

    def without_cuts(self, *segments: str) -> Plan:
        """Undoes the cuts that free these segments, and any made in them."""
        gone, kept = {*segments, *(cut.segment for cut in self.cuts if cut.rest in segments)}, []
        for cut in self.cuts:
            if cut.segment in gone or (cut.source in gone and cut.source != "mandible"):
                gone |= {cut.segment, cut.rest}
            else:
                kept.append(cut)
        locked = self.bite_locked and gone.isdisjoint(TOOTH_BEARING)
        plan = replace(self, cuts=tuple(kept), bite_locked=locked, notes=())
        return replace(
            plan,
            movements={name: move for name, move in self.movements.items() if name in plan.parents},
            pivots={name: pivot for name, pivot in self.pivots.items() if name in plan.parents},
        )

    def move(self, segment: str, movement: Movement | None = None, /, **words: float) -> Plan:
        """Sets the segment's own movement: forward, up and left in mm; roll, pitch and yaw in degrees."""
        self._check_movable(segment)
        movement = Movement.of(words) if movement is None else movement
        if segment in RAMI and any(getattr(movement, word) for word in SHIFTS):
            raise PlanError("A ramus stays seated in its joint; turn it with roll, pitch or yaw.")
        if self.is_locked(segment):
            raise PlanError('The bite is locked; move both jaws ("jaws") as one, or unlock it.')
        return (self.with_rami_following(False) if segment in RAMI else self)._with(segment, movement)

    def placed(self, segment: str, matrix: np.ndarray) -> Plan:
        """With the segment taken by this transform from where it lies before surgery, whatever is locked."""
        return self._with_own_matrix(segment, np.linalg.inv(self.matrices[self.parents[segment]]) @ matrix)

    def is_locked(self, segment: str) -> bool:
        return self.bite_locked and segment in TOOTH_BEARING

    def with_bite_locked(self, locked: bool = True) -> Plan:
        return replace(self, bite_locked=locked)

    def with_rami_following(self, follow: bool = True) -> Plan:
        """When they stop following, the rami stay where they are."""
        rami = {} if follow else {name: move for name in RAMI if name in self.parents and (move := self.movement(name))}
        others = {name: move for name, move in self.movements.items() if name not in RAMI}
        return replace(self, movements=others | rami, rami_follow=follow)

    def partly(self, share: float) -> Plan:
        """That share of the way from before surgery to as planned."""
        movements = {name: Movement(*(share * np.array(astuple(move)))) for name, move in self.movements.items()}
        return replace(self, movements=movements)

    def on(self, anatomy: Anatomy) -> Plan:
        """The same plan on corrected anatomy. A new pivot or head position must not shift a locked bite."""
        plan = replace(self, anatomy=anatomy)
        for segment in self.movements.keys() & TOOTH_BEARING if self.bite_locked else ():
            plan = plan._with_own_matrix(segment, self._own_matrix(segment))
        return plan

    def with_pivot(self, segment: str, pivot: str | ArrayLike) -> Plan:
        """The same position of the bone, told about another landmark or point."""
        self._check_movable(segment)
        if segment in RAMI:
            raise PlanError("A ramus turns about its own condyle; move landmark Co to change its pivot.")
        if isinstance(pivot, str) and pivot not in NAMES:
            raise PlanError(f'There is no landmark "{pivot}" to turn about; choose from {", ".join(NAMES)}.')
        plan = replace(
            self,
            pivots={
                **self.pivots,
                segment: pivot if isinstance(pivot, str) else tuple(np.asarray(pivot, float).tolist()),
            },
        )
        return plan._with_own_matrix(segment, self._own_matrix(segment))

    def movement(self, segment: str) -> Movement:
        if self.rami_follow and segment in RAMI and segment in self.parents:
            return Movement.from_matrix(self.matrices[segment], self.anatomy.head_frame, self.pivot(segment))
        return self.movements.get(segment, Movement())

    @property
    def moved(self) -> dict[str, Movement]:
        """Each movement that is not nil, parents first, with those of rami that follow."""
        return {name: movement for name in self.parents if (movement := self.movement(name))}

    def pivot_name(self, segment: str) -> str | None:
        """None for a picked point, and for a free piece, which turns about its cut."""
        pivot = self.pivots.get(segment, PIVOTS.get(segment))
        return pivot if isinstance(pivot, str) else None

    def pivot(self, segment: str) -> np.ndarray:
        pivot = self.pivots.get(segment, PIVOTS.get(segment))
        if pivot is not None:
            return self.anatomy.landmarks[pivot] if isinstance(pivot, str) else np.array(pivot)
        cut = next(cut for cut in self.cuts if cut.segment == segment)
        return cut.surface.vertices.mean(axis=0) if isinstance(cut, LoadedSegment) else np.array(cut.blades[0].origin)

    @cached_property
    def segments(self) -> tuple[str, ...]:
        names = ("cranium", "mandible", *(name for cut in self.cuts for name in (cut.segment, cut.rest)))
        groups = {cut.source for cut in self.cuts if cut.rest}
        return tuple(name for name in dict.fromkeys(names) if name and name not in groups)

    @cached_property
    def parents(self) -> dict[str, str]:
        """What each thing that can move rides on, parents first."""
        parents = {"jaws": "cranium", "maxilla": "jaws"} if any(cut.segment == "maxilla" for cut in self.cuts) else {}
        parents["mandible"] = "jaws" if parents else "cranium"
        for cut in self.cuts:
            parents.setdefault(cut.segment, "cranium" if cut.segment in RAMI else cut.source)
            parents |= {cut.rest: cut.source} if cut.rest else {}
        return parents

    @cached_property
    def matrices(self) -> dict[str, np.ndarray]:
        """From unoperated to planned position in the scan's frame, for every segment and for "jaws"."""
        matrices = {"cranium": np.eye(4)}
        for name, parent in self.parents.items():
            if self.rami_follow and name in RAMI:
                cut = next(cut for cut in self.cuts if cut.segment == name)
                matrices[name] = swing(cut, self.pivot(name), matrices["mandible"])
            else:
                matrices[name] = matrices[parent] @ self._own_matrix(name)
        return matrices

    @property
    def pieces(self) -> dict[str, Surface]:
        """Every segment, closed and in its unoperated position. The first call after a change of cuts saws them."""
        return dict(_sawn(self.anatomy.cranium, self.anatomy.mandible, self.cuts))

    def planned_pieces(self) -> dict[str, Surface]:
        return {name: piece.transformed(self.matrices[name]) for name, piece in self.pieces.items()}

    def bone_of(self, segment: str) -> str:
        """ "cranium" or "mandible"."""
        sources = {name: cut.source for cut in self.cuts for name in (cut.segment, cut.rest)}
        while segment not in ("cranium", "mandible"):
            segment = sources[segment]
        return segment

    @property
    def landmark_segments(self) -> dict[str, str]:
        """The segment that carries each landmark of bone or tooth."""
        return _carriers(self.anatomy, self.cuts)

    def planned_landmarks(self) -> dict[str, np.ndarray]:
        """Those of bone and tooth; a prediction has the skin's too."""
        carriers = self.landmark_segments
        points = np.array([self.anatomy.landmarks[name] for name in carriers])
        matrices = np.array([self.matrices[segment] for segment in carriers.values()])
        return dict(
            zip(carriers, np.einsum("nab,nb->na", matrices[:, :3, :3], points) + matrices[:, :3, 3], strict=True)
        )

    def _with(self, segment: str, movement: Movement) -> Plan:
        movements = {**self.movements, segment: movement}
        return replace(self, movements={name: move for name, move in movements.items() if move}, notes=())

    def _with_own_matrix(self, segment: str, matrix: np.ndarray) -> Plan:
        return self._with(segment, Movement.from_matrix(matrix, self.anatomy.head_frame, self.pivot(segment)))

    def _own_matrix(self, segment: str) -> np.ndarray:
        return self.movement(segment).matrix(self.anatomy.head_frame, self.pivot(segment))

    def _check_movable(self, segment: str) -> None:
        if segment in self.parents:
            return
        needs = {name: operation for operation, names in reversed(OPERATIONS.items()) for name in names}
        needs |= {"jaws": "lefort1", "maxilla_right": "lefort1_two_piece"}
        if segment in needs:
            raise PlanError(f'{title_of(segment)} can\'t move before the bone is cut; make the "{needs[segment]}" cut.')
        raise PlanError(f'"{segment}" is not a segment that can move; choose from {", ".join(self.parents)}.')


@lru_cache(maxsize=4)
def _sawn(cranium: Surface, mandible: Surface, cuts: tuple[Osteotomy, ...]) -> dict[str, Surface]:
    pieces = {"cranium": cranium, "mandible": mandible}
    for cut in cuts:
        if cut.source not in pieces:
            raise PlanError(f"{title_of(cut.source)} is already in pieces; remove {title_of(cut.segment)} first.")
        if isinstance(cut, LoadedSegment) and cut.segment == cut.source:
            pieces[cut.segment] = cut.surface
        else:
            pieces[cut.segment], pieces[cut.source] = divide(pieces[cut.source], cut)
        if len(pieces[cut.source].faces) == 0:
            raise PlanError(
                f"{title_of(cut.segment)} is all that was left of {title_of(cut.source)}; remove one of them."
            )
        if cut.rest:
            pieces[cut.rest] = pieces.pop(cut.source)
    return pieces


@lru_cache(maxsize=4)
def _carriers(anatomy: Anatomy, cuts: tuple[Osteotomy, ...]) -> dict[str, str]:
    plan = Plan(anatomy, cuts)
    names = [name for name in anatomy.landmarks if not on_skin(name)]
    points = np.array([anatomy.landmarks[name] for name in names])
    bones = np.array(["mandible" if on_mandible(name) else "cranium" for name in names])
    gaps = []
    for segment, piece in plan.pieces.items():
        lengths = np.sum(piece.vertices**2, axis=1)
        nearest = np.array([np.min(lengths - piece.vertices @ (2 * point)) for point in points])
        gaps.append(np.where(bones == plan.bone_of(segment), nearest, np.inf))
    segments = list(plan.pieces)
    carriers = {name: segments[index] for name, index in zip(names, np.argmin(gaps, axis=0), strict=True)}
    # Where the scan lacks the upper skull, the nearest bone to its landmarks may be the maxilla.
    return carriers | {
        name: "cranium" for name in ("S", "N", "Or_L", "Or_R", "Po_L", "Po_R") if name in anatomy.estimated
    }
