"""One patient before surgery, in millimetres and the scan's own LPS frame."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache

import numpy as np
from numpy.typing import ArrayLike

from jawplan.errors import PlanError
from jawplan.geometry.queries import Locator
from jawplan.geometry.surface import NO_SURFACE, Surface
from jawplan.landmarks import NAMES, on_skin
from jawplan.lips import SHEET_LANDMARKS, Lips
from jawplan.records import Arch, Photo

FURTHEST_CORRECTION_MM = 35.0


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
    """The landmarks, and which of "cranium", "mandible" and "face", that come from the head model alone."""
    teeth: Surface = NO_SURFACE
    """Where the bone's surface is tooth, if that is known. It only colours the picture."""
    skin_colours: np.ndarray | None = None
    """(n, 3) uint8 for the vertices of `skin`, if it has a complexion."""
    roots: Surface = NO_SURFACE
    canal: Surface = NO_SURFACE
    """The whole teeth and the nerve canals, if a label map shows them."""
    arches: Mapping[str, Arch] = field(default_factory=dict)
    """The "upper" and "lower" dental scans, where there are any."""
    photo: Photo | None = None

    @property
    def measured_skin(self) -> Surface:
        return self.skin.only(~self.rebuilt_skin[self.skin.faces].any(axis=1))

    @cached_property
    def _mouth(self) -> tuple[Lips, Surface, np.ndarray]:
        return _parted(self.skin, tuple(tuple(self.landmarks[name].tolist()) for name in SHEET_LANDMARKS))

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
        """Where on `face` a landmark of the skin is tied. Stomion lies in the slit, and goes with the upper lip."""
        point = self.landmarks[landmark]
        return point + (0.5 - self.lips.height(point)) * self.lips.up if landmark == "Sto" else point

    def with_landmarks(self, placed: Mapping[str, ArrayLike], on_surface: bool = False) -> Anatomy:
        """Landmarks put where the surgeon says; those of the skin go to its nearest point, unless `on_surface`."""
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
        if not on_surface and (names := [name for name in moved if on_skin(name)]):
            moved |= zip(names, Locator(self.skin).nearest(np.array([moved[name] for name in names])), strict=True)
        return replace(self, landmarks={**self.landmarks, **moved}, estimated=self.estimated - moved.keys())

    def same_tissue(self, other: Anatomy) -> bool:
        """Whether they differ at most in the head's orientation, which no prediction depends on."""
        parts = ("cranium", "mandible", "skin", "landmarks")
        return self is other or all(_alike(getattr(self, part), getattr(other, part)) for part in parts)

    def with_head_frame(self, head_frame: np.ndarray) -> Anatomy:
        return replace(self, head_frame=head_frame)


@lru_cache(maxsize=3)
def _parted(skin: Surface, points: tuple[tuple[float, ...], ...]) -> tuple[Lips, Surface, np.ndarray]:
    """Kept, so that turning the head or moving another landmark leaves the very same face."""
    lips = Lips.in_crease(dict(zip(SHEET_LANDMARKS, np.array(points), strict=True)), skin)
    return lips, *lips.part(skin)


def _alike(first: Surface | Mapping, second: Surface | Mapping) -> bool:
    if first is second:
        return True
    one, other = (
        part.vertices if isinstance(part, Surface) else np.array([part[name] for name in NAMES])
        for part in (first, second)
    )
    return np.array_equal(one, other)
