"""One patient before surgery, in millimetres and the scan's own LPS frame."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from jawplan.cache import Cache, digest
from jawplan.errors import PlanError
from jawplan.geometry.queries import queries_of
from jawplan.geometry.surface import NO_SURFACE, Surface
from jawplan.head.canal import Canal
from jawplan.head.closure import Closure
from jawplan.head.dentition import Dentition, present, surface_of
from jawplan.head.landmarks import NAMES, on_mandible, on_skin
from jawplan.head.lips import SHEET_LANDMARKS, Lips
from jawplan.head.movement import Movement
from jawplan.head.orientation import PLANE_LANDMARKS, frame_turned_by, frankfort_frame, turn_of_frame
from jawplan.head.provenance import Provenance
from jawplan.head.surface_scans import Arch, Photo

FURTHEST_CORRECTION_MM = 35.0
SNAP_TO_BONE_MM, FURTHEST_CANAL_MM = 6.0, 12.0
LIP_OF = {"Sts": 1, "Sto": 1, "Sti": -1}
OFF_THE_SURFACE = ("S", "U1A", "L1A")


@dataclass(frozen=True, eq=False)
class Anatomy:
    cranium: Surface
    """Closed, with the upper teeth."""
    mandible: Surface
    """Closed, with the lower teeth."""
    skin: Surface
    """The measured skin and whatever was rebuilt to complete it."""
    rebuilt_skin: np.ndarray
    """True at the vertices of `skin` that were not measured."""
    envelope: Surface
    """The head model's skin fitted to the patient's: a clean outline of the soft tissue."""
    rebuilt_bone: Surface
    """The head model's cranium where the data had none. It holds the tissue and is never cut."""
    landmarks: Mapping[str, np.ndarray]
    head_frame: np.ndarray
    """4 x 4; its columns are the head's left, back, up and origin."""
    estimated: frozenset[str] = frozenset()
    """Every landmark that is neither measured nor placed, and which of "cranium", "mandible" and "face" aren't."""
    teeth: Surface = NO_SURFACE
    """Bone that lies in or on this is drawn white."""
    skin_colours: np.ndarray | None = None
    """(n, 3) uint8 for the vertices of `skin`, if it has a complexion."""
    roots: Surface = NO_SURFACE
    canal: Surface = NO_SURFACE
    """The whole teeth and the nerve canals, as far as they were measured."""
    arches: Mapping[str, Arch] = field(default_factory=dict)
    """The "upper" and "lower" dental scans, where there are any."""
    photo: Photo | None = None
    voxel_mm: float | None = None
    """The longest side of the scan's voxels, if it came from one."""
    absent: frozenset[str] = frozenset()
    """Those of `estimated` that lie on a tooth which the patient lacks."""
    placed: frozenset[str] = frozenset()
    """The landmarks that the surgeon has placed."""
    dentition: Dentition = field(default_factory=dict)
    """All 32 places by FDI number, or none in a case that was saved before teeth were told apart."""
    canals: Mapping[str, Canal] = field(default_factory=dict)
    """The "left" and the "right", measured or not."""
    closure: Closure | None = None
    """If the mouth was scanned open."""
    cache: Cache = field(default_factory=Cache, repr=False)
    """Shared with every corrected copy of this anatomy, and gone with the last of them."""

    @cached_property
    def identity(self) -> str:
        """Of bone, skin and landmarks. No result depends on the head's orientation."""
        points = np.array([self.landmarks[name] for name in NAMES], float)
        return digest(self.cranium.identity, self.mandible.identity, self.skin.identity, points)

    @property
    def patient_code(self) -> str:
        """Tells patients apart without naming them. No correction of bone or landmarks changes it."""
        return self.closure.patient_code if self.closure else self.envelope.identity[:12]

    def provenance(self, *landmarks: str) -> Provenance:
        """Of a landmark, or the least sure of several."""
        kinds = {Provenance.ABSENT: self.absent, Provenance.ESTIMATED: self.estimated}
        unsure = next((kind for kind, names in kinds.items() if not names.isdisjoint(landmarks)), None)
        return unsure or (Provenance.MEASURED if self.placed.isdisjoint(landmarks) else Provenance.PLACED)

    @property
    def closing(self) -> np.ndarray:
        """Takes the mandible from where it was scanned to where it is."""
        return self.closure.matrix if self.closure and self.closure.applied else np.eye(4)

    @cached_property
    def guessed_canals(self) -> Surface:
        return Surface.joined(canal.surface for canal in self.canals.values() if not canal.provenance.is_sure)

    @cached_property
    def guessed_roots(self) -> Surface:
        return surface_of(tooth for tooth in present(self.dentition) if not tooth.root_measured)

    @cached_property
    def nerves(self) -> Surface:
        """Both canals, measured or not."""
        return Surface.joined([self.canal, self.guessed_canals])

    @cached_property
    def whole_teeth(self) -> Surface:
        """With their roots, measured or not."""
        return Surface.joined([self.roots, self.guessed_roots])

    @property
    def measured_skin(self) -> Surface:
        return self.skin.only(~self.rebuilt_skin[self.skin.faces].any(axis=1))

    @cached_property
    def _mouth(self) -> tuple[Lips, Surface, np.ndarray]:
        # Kept, so that turning the head or moving another landmark leaves the very same face.
        key = self.skin, np.array([self.landmarks[name] for name in SHEET_LANDMARKS]).tobytes()
        return self.cache.get("parted lips", key, self._parted, keep=3)

    def _parted(self) -> tuple[Lips, Surface, np.ndarray]:
        lips = Lips.in_crease(self.landmarks, self.skin)
        return lips, *lips.part(self.skin)

    @property
    def lips(self) -> Lips:
        return self._mouth[0]

    @property
    def face(self) -> Surface:
        """`skin` with a hairline slit between the lips, so that they can move apart. Predictions have its vertices."""
        return self._mouth[1]

    @cached_property
    def rebuilt_face(self) -> np.ndarray:
        """True at the vertices of `face` that were not measured."""
        return np.r_[self.rebuilt_skin, self.rebuilt_skin[self._mouth[2]].any(axis=1).repeat(2)]

    @property
    def face_colours(self) -> np.ndarray | None:
        if self.skin_colours is None:
            return None
        return np.r_[self.skin_colours, self.skin_colours[self._mouth[2].ravel()]]

    @property
    def lip_edges(self) -> np.ndarray:
        """(k, 2) vertices of `face` that face each other across the slit: upper, lower."""
        return np.arange(len(self.skin.vertices), len(self.face.vertices)).reshape(-1, 2)

    def skin_point(self, landmark: str) -> np.ndarray:
        """Where on `face` a landmark of the skin is tied. One that lies in the slit goes with its own lip."""
        point = self.landmarks[landmark]
        if landmark not in LIP_OF:
            return point
        way = LIP_OF[landmark]
        return point + way * max(0.5 - way * self.lips.height(point), 0) * self.lips.up

    def with_landmarks(self, placed: Mapping[str, ArrayLike], snap: bool = False) -> Anatomy:
        """Landmarks put where the surgeon says. The head's planes follow them, and keep the surgeon's own turn.

        Those of the skin go to its nearest point. With `snap`, so do those of bone that are near their own bone.
        """
        moved = {name: np.array(point, float) for name, point in placed.items()}
        if unknown := [name for name in moved if name not in NAMES]:
            raise PlanError(f"There is no landmark called {unknown[0]}; the landmarks are {', '.join(NAMES)}.")
        if unplaced := [name for name, point in moved.items() if point.shape != (3,) or not np.isfinite(point).all()]:
            raise PlanError(f"Landmark {unplaced[0]} needs three coordinates in millimetres.")
        if far := [
            name
            for name, point in moved.items()
            if np.linalg.norm(point - self.landmarks[name]) > FURTHEST_CORRECTION_MM
        ]:
            raise PlanError(
                f"Landmark {far[0]} is over {FURTHEST_CORRECTION_MM:g} mm from where it was; check its side and frame."
            )
        moved = {name: self._on_its_surface(name, point, snap) for name, point in moved.items()}
        moved_away = {name for name, point in moved.items() if not np.allclose(point, self.landmarks[name], 0, 1e-4)}
        if not moved_away and self.estimated.isdisjoint(moved):
            return self
        landmarks = {**self.landmarks, **{name: moved[name] for name in moved_away}}
        head_frame = self.head_frame
        if moved_away & PLANE_LANDMARKS:
            head_frame = frankfort_frame(landmarks) @ np.linalg.inv(frankfort_frame(self.landmarks)) @ head_frame
        return replace(
            self,
            landmarks=landmarks,
            head_frame=head_frame,
            estimated=self.estimated.difference(moved),
            absent=self.absent.difference(moved),
            placed=self.placed | moved_away | self.estimated.intersection(moved),
        )

    def with_landmark_confirmed(self, name: str) -> Anatomy:
        """The surgeon has looked at it, and would put it just there."""
        if name in self.placed:
            return self
        return replace(
            self, estimated=self.estimated - {name}, absent=self.absent - {name}, placed=self.placed | {name}
        )

    def with_canal_through(self, point: np.ndarray) -> Anatomy:
        gaps = {side: np.linalg.norm(canal.path - point, axis=1).min() for side, canal in self.canals.items()}
        if not gaps:
            raise PlanError("This case was saved before nerve canals were traced; import its scan again.")
        side = min(gaps, key=lambda side: gaps[side])
        if not gaps[side] < FURTHEST_CANAL_MM:
            raise PlanError(f"That is over {FURTHEST_CANAL_MM:g} mm from either canal; click nearer to one.")
        canals = {**self.canals, side: self.canals[side].through(point)}
        sure = Surface.joined(canal.surface for canal in canals.values() if canal.provenance.is_sure)
        return replace(self, canals=canals, canal=sure)

    @property
    def doubtful_landmarks(self) -> list[str]:
        """Those that are worth a look in the slices. Sella always is, since no surface shows it."""
        doubted = (self.estimated - self.absent) | ({"S"} - self.placed)
        return [name for name in NAMES if name in doubted and not (on_skin(name) and "face" in self.estimated)]

    def _on_its_surface(self, name: str, point: np.ndarray, snap: bool) -> np.ndarray:
        if on_skin(name):
            return queries_of(self.skin).nearest(point[None])[0]
        if not snap or name in OFF_THE_SURFACE:
            return point
        nearest = queries_of(self.mandible if on_mandible(name) else self.cranium).nearest(point[None])[0]
        return nearest if np.linalg.norm(nearest - point) < SNAP_TO_BONE_MM else point

    def same_tissue(self, other: Anatomy) -> bool:
        return self is other or self.identity == other.identity

    @property
    def head_turn(self) -> Movement:
        """The surgeon's turn of the head from its Frankfort and midsagittal planes."""
        return turn_of_frame(self.landmarks, self.head_frame)

    def with_head_turn(self, turn: Movement) -> Anatomy:
        return self.with_head_frame(frame_turned_by(self.landmarks, turn))

    def with_head_frame(self, head_frame: np.ndarray) -> Anatomy:
        return self if np.allclose(head_frame, self.head_frame, 0, 1e-7) else replace(self, head_frame=head_frame)
