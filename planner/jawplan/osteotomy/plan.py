"""The operation: which cuts are made and how each segment moves. Every change gives a new plan."""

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
from jawplan.head.landmarks import CONDYLES, NAMES, SIDES
from jawplan.head.movement import SHIFTS, TURNS, Movement
from jawplan.osteotomy import cutting, free_cuts, operations
from jawplan.osteotomy.cuts import TITLES, Cut, Join, Osteotomy, title_of
from jawplan.osteotomy.implants import Implant
from jawplan.osteotomy.operations import OPERATIONS, propose
from jawplan.osteotomy.pieces import Sawn, sawn
from jawplan.osteotomy.rami import sagittal_split, swing
from jawplan.osteotomy.riding import landmark_segments
from jawplan.osteotomy.roles import Role, Segments
from jawplan.osteotomy.splint_settings import SplintSettings
from jawplan.osteotomy.trimming import trimmed

PIVOTS = {
    "jaws": "U1",
    "maxilla": "U1",
    "maxilla_front": "U1",
    "maxilla_left": "U3_L",
    "maxilla_right": "U3_R",
    "mandible": "L1",
    "mandible_front": "L1",
    "chin": "Pog",
}
BITE_UNLOCKED = "The bite is no longer locked, because the change of cuts moved teeth; set it and lock it again."
MOST_SEATING_MM = 3.0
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
    trims_overlap: bool = False
    """Bone that would overlap at a cut is then taken off the freed piece."""
    grafts: frozenset[str] = frozenset()
    """The segments whose gaps are filled with a graft."""
    implants: tuple[Implant, ...] = field(default=(), repr=False)

    def cut(self, *names: str) -> Plan:
        """A fresh plan on the unoperated anatomy with these of `OPERATIONS`, such as "lefort1", "bsso", "chin"."""
        fresh = Plan(self.anatomy, name=self.name, splint_settings=self.splint_settings, accepted=self.accepted)
        fresh = fresh.with_cuts(*propose(self.anatomy, *names))._with_wedge_closed()
        return replace(fresh, notes=(BITE_UNLOCKED,)) if self.bite_locked else fresh

    def with_operation(self, operation: str) -> Plan:
        """Adds one of `OPERATIONS`, in place of any other way of cutting the same bone. Cuts that stay are kept."""
        plan = self._with_these_cuts(operations.with_operation(self.anatomy, self.cuts, operation))
        plan = plan._with_wedge_closed() if self.wedge is None else plan
        return plan.with_rami_following() if plan.layout.rami and not self.layout.rami else plan

    def without_operation(self, operation: str) -> Plan:
        return self._with_these_cuts(operations.without_operation(self.cuts, operation))

    @property
    def operations(self) -> tuple[str, ...]:
        """Those of `OPERATIONS` that the cuts make up."""
        return operations.operations_in(self.cuts)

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

    def with_blade_resized(self, segment: str, blade: str, length: float, depth: float) -> Plan:
        """A blade of a free cut, in mm. That cut then goes no further than its blades."""
        cut, old = cutting.blade_named(self.cuts, segment, blade)
        return self.with_cuts(free_cuts.resized(self._free_cut(segment), old, (length, depth)))

    def with_cut_put_back(self, segment: str) -> Plan:
        """The standard cut that frees `segment`, in its default place."""
        cut = next((cut for cut in self.cuts if cut.segment == segment), None)
        usual = operations.default_cut(self.anatomy, operations.step_of(cut) if cut else operations.usual_step(segment))
        return self.with_cuts(replace(usual, source=cut.source) if cut else usual)

    def with_plane(
        self, source: str, origin: ArrayLike, normal: ArrayLike, name: str | None = None, size: float | None = None
    ) -> Plan:
        """Splits `source` by a flat cut. What it frees on the side that `normal` points to becomes the segment `name`.

        It saws right through the bone that it meets within 25 mm of `origin`; or, with a `size`, only in that square.
        """
        cut = free_cuts.flat_cut(self.anatomy, self._new_name(source, name), source, origin, normal)
        return self.with_cuts(cut if size is None else free_cuts.resized(cut, cut.blades[0], (size, size)))

    def with_stepped_cut(
        self,
        source: str,
        origin: ArrayLike,
        normal: ArrayLike,
        towards: ArrayLike,
        step: float,
        name: str | None = None,
    ) -> Plan:
        """As `with_plane`, but the half that lies `towards` is set `step` mm further along `normal` than the other."""
        return self.with_cuts(
            free_cuts.stepped_cut(self._new_name(source, name), source, origin, normal, towards, step)
        )

    def with_drawn_cut(self, source: str, points: ArrayLike, direction: ArrayLike, name: str | None = None) -> Plan:
        """Along a line of points on the unoperated bone, sawn in `direction`. It frees the smaller side."""
        cut = free_cuts.drawn_cut(self._new_name(source, name), source, self.pieces[source], points, direction)
        owners = self.with_cuts(cut).layout.owners(self.bone_of(source), self.pieces[source].vertices[::50])
        return self.with_cuts(free_cuts.flipped(cut) if np.mean(owners == cut.segment) > 0.5 else cut)

    def with_cut_flipped(self, segment: str) -> Plan:
        """A free cut, so that it frees its other side."""
        return self.with_cuts(free_cuts.flipped(self._free_cut(segment)))

    def with_piece_removed(self, segment: str, removed: bool = True) -> Plan:
        """What a free cut frees is taken out, as a wedge or a shaved border is."""
        cut = self._free_cut(segment)
        if any(segment in (other.source, getattr(other, "into", "")) for other in self.cuts):
            raise PlanError(f"{title_of(segment)} is cut or joined further; remove that step first.")
        return self.with_cuts(replace(cut, removes=removed))

    def with_pieces_joined(self, first: str, second: str) -> Plan:
        """The one that was cut later becomes part of the other, where it lay before surgery."""
        if first == second or not {first, second} <= set(self.segments) or self.bone_of(first) != self.bone_of(second):
            raise PlanError(f"Only two pieces of one jaw can be joined; choose from {', '.join(self.segments)}.")
        into, source = sorted((first, second), key=self.segments.index)
        return self.with_cuts(Join(source, into))

    def with_piece_named(self, segment: str, name: str) -> Plan:
        """For a piece that is not a standard one."""
        name = " ".join(name.split())
        if segment in TITLES or segment not in self.layout.origins:
            raise PlanError(f'Only a piece of your own can be renamed, and "{title_of(segment)}" is none.')
        if name == segment:
            return self
        free_cuts.check_name(name, [other for other in self.layout.origins if other != segment])
        movements = {name if old == segment else old: each for old, each in self.movements.items()}
        pivots = {name if old == segment else old: each for old, each in self.pivots.items()}
        grafts = frozenset(name if old == segment else old for old in self.grafts)
        return replace(
            self, cuts=cutting.renamed(self.cuts, segment, name), movements=movements, pivots=pivots, grafts=grafts
        )

    def starting_point(self, source: str, normal: np.ndarray) -> np.ndarray:
        """On a piece, where a new cut that faces `normal` passes nearest to its middle."""
        offsets = (vertices := self.pieces[source].vertices) - vertices.mean(axis=0)
        return vertices[np.argmin(np.linalg.norm(offsets, axis=1) + 5 * np.abs(offsets @ normal))]

    def name_near(self, source: str, point: np.ndarray) -> str:
        """An anatomical name, not yet taken, for a piece to be cut from `source` there."""
        return free_cuts.name_near(self.anatomy, self.bone_of(source), point, list(self.layout.origins))

    def with_overlap_trimmed(self, trimmed: bool = True) -> Plan:
        return self if trimmed == self.trims_overlap else replace(self, trims_overlap=trimmed)

    def with_graft(self, segment: str, grafted: bool = True) -> Plan:
        """The gaps at the cut that frees `segment`, filled."""
        if segment not in self.layout.sources:
            raise PlanError(f'No cut frees "{title_of(segment)}"; graft one of {", ".join(self.layout.sources)}.')
        grafts = self.grafts | {segment} if grafted else self.grafts - {segment}
        return self if grafts == self.grafts else replace(self, grafts=grafts)

    def without_implant(self, name: str) -> Plan:
        return replace(self, implants=tuple(implant for implant in self.implants if implant.name != name))

    @property
    def wedge(self) -> float | None:
        """The height of the wedge that is taken from the chin, in mm."""
        blades = {cut.segment: cut.blades[0] for cut in self.cuts if isinstance(cut, Cut) and cut.kind == "wedge"}
        return float(blades["chin_wedge"].height(np.array(blades["chin"].origin))) if len(blades) == 2 else None

    def with_wedge(self, height: float) -> Plan:
        """That height instead, with the chin brought up to close it."""
        if self.wedge is None or not 1 <= height <= 15:
            raise PlanError('A wedge is 1 to 15 mm high, and needs the "chin_wedge" cut.')
        return self.with_blade_moved("chin", "level", slide=height - self.wedge)._with_wedge_closed()

    def _with_wedge_closed(self) -> Plan:
        if self.wedge is None:
            return self
        _, back, up = self.anatomy.head_frame[:3, :3].T @ cutting.blade_named(self.cuts, "chin", "level")[1].normal
        chin = self.movement("chin")
        return self.move("chin", replace(chin, up=round((self.wedge - chin.forward * back) / -up, 1)))

    def _new_name(self, source: str, name: str | None) -> str:
        if source not in self.segments:
            raise PlanError(f'There is no segment "{source}" to split; there are {", ".join(self.segments)}.')
        free_cuts.check_name(name := name or self.unused_name("piece"), list(self.layout.origins))
        return name

    def _free_cut(self, segment: str) -> Cut:
        for cut in self.cuts:
            if cut.segment == segment and isinstance(cut, Cut) and cut.is_free:
                return cut
        raise PlanError(f"{title_of(segment)} is not freed by a cut of your own; add a flat, stepped or drawn one.")

    def unused_name(self, stem: str) -> str:
        return next(f"{stem}_{n}" for n in range(1, len(self.cuts) + 2) if f"{stem}_{n}" not in self.layout.origins)

    def move(self, segment: str, movement: Movement | None = None, /, **words: float) -> Plan:
        """Sets the segment's own movement: forward, up and left in mm; roll, pitch and yaw in degrees."""
        self._check_movable(segment)
        movement = Movement.of(words) if movement is None else movement
        present = self.movement(segment)
        shifts = [abs(getattr(movement, word)) for word in SHIFTS if getattr(movement, word) != getattr(present, word)]
        # A piece of the surgeon's own may go further, and the check then stops it.
        if segment in self.layout.rami and segment in TITLES and max(shifts, default=0) > MOST_SEATING_MM:
            problem = f"A ramus stays seated in its joint, and shifts by {MOST_SEATING_MM:g} mm at most"
            raise PlanError(f"{problem}; turn it with roll, pitch or yaw.")
        if movement == present:
            return self
        if self.is_locked(segment):
            raise PlanError('The bite is locked; move both jaws ("jaws") as one, or unlock it.')
        return self.with_movements({segment: movement})

    def free_words(self, segment: str) -> tuple[str, ...]:
        """The ways in which it can be dragged. A condyle's small seating shift is only ever typed."""
        return TURNS if segment in self.layout.rami else SHIFTS + TURNS

    def with_movements(self, movements: Mapping[str, Movement]) -> Plan:
        """Several own movements at once, whatever is locked. A ramus that is given a turn stops following."""
        kept = {name: move for name, move in {**self.movements, **movements}.items() if move}
        rami = movements.keys() & set(self.layout.rami)
        follow = self.rami_follow and all(
            astuple(movements[name])[3:] == astuple(self.movement(name))[3:] for name in rami
        )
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
        cuts = tuple(cut.transformed(turn) if self.bone_of(cut.source) == "mandible" else cut for cut in self.cuts)
        picked = {name: pivot for name, pivot in self.pivots.items() if name in lower and not isinstance(pivot, str)}
        pivots = {**self.pivots, **{name: tuple(transform_points(turn, at).tolist()) for name, at in picked.items()}}
        implants = tuple(each.transformed(turn) if each.bone == "mandible" else each for each in self.implants)
        plan = replace(self, anatomy=anatomy, cuts=cuts, pivots=pivots, implants=implants)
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
        additions = [
            *["trimmed"] * self.trims_overlap,
            *sorted(self.grafts),
            *(i.surface.identity for i in self.implants),
        ]
        placings = rounded([self.matrices[name] for name in self.segments])
        return digest(self.anatomy.identity, *(cut.identity for cut in self.cuts), placings, *additions)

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
        return dict(self._sawn.pieces)

    @property
    def _sawn(self) -> Sawn:
        key = self.anatomy.cranium, self.anatomy.mandible, self.cuts
        return self.anatomy.cache.get("pieces", key, lambda: sawn(self.anatomy, self.cuts))

    @property
    def _trimmed(self) -> dict[str, tuple[Surface, Surface]]:
        if not self.trims_overlap:
            return {}
        return self.anatomy.cache.get(
            "trimmed", self.identity, lambda: trimmed(self.layout, self.cuts, self.pieces, self.matrices)
        )

    @property
    def kept_pieces(self) -> dict[str, Surface]:
        """As `pieces`, less any overlap that is trimmed."""
        return self.pieces | {name: kept for name, (kept, _) in self._trimmed.items()}

    @property
    def cut_away(self) -> dict[str, Surface]:
        """The bone that cuts remove, such as a wedge, in its unoperated position."""
        return dict(self._sawn.removed)

    @property
    def removed_bone(self) -> dict[str, Surface]:
        """That, and the overlap that is trimmed from each piece. With `kept_pieces` it makes up all the bone."""
        return self.cut_away | {f"{name} overlap": taken for name, (_, taken) in self._trimmed.items()}

    def planned_pieces(self) -> dict[str, Surface]:
        """Every segment where the plan puts it."""
        return {name: piece.transformed(self.matrices[name]) for name, piece in self.kept_pieces.items()}

    def carrier_of(self, implant: Implant) -> str:
        """The segment that an implant is fixed to."""
        return str(self.layout.owners(implant.bone, np.array([implant.anchor]))[0])

    def planned_implants(self) -> dict[str, Surface]:
        return {each.name: each.surface.transformed(self.matrices[self.carrier_of(each)]) for each in self.implants}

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
        if (
            segment == "mandible"
            and segment not in self.pivots
            and not self.layout.rami
            and len(joints := self._joints) == 1
        ):
            return joints[0]
        if segment in self.pivots or segment in PIVOTS:
            return self.pivots.get(segment) or PIVOTS[segment]
        is_a_jaw = segment in (*self.layout.upper_jaw, *self.layout.lower_jaw) and segment in self.roles
        return next((name for name in ("U1", "L1") if is_a_jaw and name in self.roles[segment].landmarks), None)

    @property
    def _joints(self) -> list[str]:
        """The condyles that no condylectomy takes."""
        removed = {cut.segment for cut in self.cuts if cut.removes}
        return [name for side, name in zip(SIDES, CONDYLES, strict=True) if f"condyle_{side}" not in removed]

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
        plan = replace(plan, pivots=pivots, grafts=self.grafts.intersection(plan.parents)).at_matrices(
            matrices | dict.fromkeys(new_rami, np.eye(4))
        )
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
            swung = Movement.from_matrix(turn, self.anatomy.head_frame, self.pivot(name))
            movements[name] = replace(swung, **{word: getattr(self.movement(name), word) for word in SHIFTS})
        return replace(self, movements={name: move for name, move in movements.items() if move})

    def _check_movable(self, segment: str) -> None:
        if segment in self.parents:
            return
        needs = {name: operation for operation, each in reversed(OPERATIONS.items()) for name in each.segments}
        needs |= {"jaws": "lefort1", "maxilla_right": "lefort1_two_piece"}
        if segment in needs and segment not in self.layout.origins:
            raise PlanError(f'{title_of(segment)} can\'t move before the bone is cut; make the "{needs[segment]}" cut.')
        raise PlanError(f'"{segment}" is not a segment that can move; choose from {", ".join(self.parents)}.')


def _same(first: np.ndarray, second: np.ndarray) -> bool:
    return bool(np.abs(first - second).max() < SAME_PLACE)
