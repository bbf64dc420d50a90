"""The cuts, as values in the scan's frame on the unoperated bone. Each frees one segment from another."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from jawplan.cache import digest
from jawplan.geometry.surface import Surface
from jawplan.geometry.transforms import about, rotation, transform_points, unit

Vector = tuple[float, float, float]
Kind = Literal["lefort1", "bsso", "chin", "segmental", "plane"]
TITLES = {
    "cranium": "Cranium",
    "jaws": "Both jaws",
    "maxilla": "Maxilla",
    "maxilla_front": "Front of maxilla",
    "maxilla_left": "Left maxilla",
    "maxilla_right": "Right maxilla",
    "mandible": "Mandible",
    "chin": "Chin",
    "ramus_left": "Left ramus",
    "ramus_right": "Right ramus",
}


def title_of(segment: str) -> str:
    return TITLES.get(segment, segment)


def _vector(values: ArrayLike) -> Vector:
    x, y, z = np.asarray(values, float).tolist()
    return x, y, z


@dataclass(frozen=True)
class Blade:
    """One flat stroke of the saw. `normal` points into the freed segment; `across` lies in the blade."""

    name: str
    origin: Vector
    normal: Vector
    across: Vector
    size: tuple[float, float]
    """Half its drawn extent along `across` and at right angles to it, in mm."""

    @staticmethod
    def at(name: str, origin: ArrayLike, normal: ArrayLike, across: ArrayLike, size: tuple[float, float]) -> Blade:
        normal = unit(normal)
        across = unit(np.cross(np.cross(normal, np.asarray(across)), normal))
        return Blade(name, _vector(origin), _vector(normal), _vector(across), (float(size[0]), float(size[1])))

    @property
    def axes(self) -> np.ndarray:
        """Columns: across, along, normal."""
        return np.stack([np.array(self.across), np.cross(self.normal, self.across), np.array(self.normal)], axis=1)

    def transformed(self, rigid: np.ndarray) -> Blade:
        turn = rigid[:3, :3]
        return Blade.at(
            self.name, transform_points(rigid, self.origin), turn @ self.normal, turn @ self.across, self.size
        )

    def moved(self, slide: float = 0.0, tilt: float = 0.0, lean: float = 0.0) -> Blade:
        """Turned by degrees about its `across` and its other edge, then slid by mm along its normal."""
        across, along, normal = self.axes.T
        motion = about(np.array(self.origin), rotation(along, lean) @ rotation(across, tilt))
        motion[:3, 3] += slide * normal
        return self.transformed(motion)


@dataclass(frozen=True)
class Cut:
    kind: Kind
    segment: str
    """The segment that it frees."""
    source: str
    """The segment that it is taken from."""
    blades: tuple[Blade, ...]
    limits: tuple[Blade, ...] = ()
    """Planes that keep the saw from bone further on, such as the other ramus."""
    rest: str = ""
    """A new name for what is left of `source`, which from then on only carries its pieces."""

    @property
    def identity(self) -> str:
        blades = np.array(
            [(*blade.origin, *blade.normal, *blade.across, *blade.size) for blade in self.blades + self.limits]
        )
        return digest(self.kind, self.segment, self.source, self.rest, blades)

    @property
    def centre(self) -> np.ndarray:
        return np.array(self.blades[0].origin)

    def transformed(self, rigid: np.ndarray) -> Cut:
        blades, limits = (tuple(blade.transformed(rigid) for blade in group) for group in (self.blades, self.limits))
        return replace(self, blades=blades, limits=limits)

    def with_blade(self, blade: Blade) -> Cut:
        return replace(self, blades=tuple(blade if old.name == blade.name else old for old in self.blades))


@dataclass(frozen=True)
class LoadedSegment:
    """A segment that was cut elsewhere."""

    segment: str
    source: str
    surface: Surface
    rest = ""

    @property
    def identity(self) -> str:
        return digest(self.segment, self.source, self.surface.identity)

    @property
    def centre(self) -> np.ndarray:
        return self.surface.vertices.mean(axis=0)

    def transformed(self, rigid: np.ndarray) -> LoadedSegment:
        return replace(self, surface=self.surface.transformed(rigid))


Osteotomy = Cut | LoadedSegment
