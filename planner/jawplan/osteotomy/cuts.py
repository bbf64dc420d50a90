"""The cuts, as values in the scan's frame on the unoperated bone. Each frees one segment from another."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike

from jawplan.cache import digest
from jawplan.geometry.surface import Surface
from jawplan.geometry.transforms import about, rotation, transform_points, unit

Vector = tuple[float, float, float]
Shape = int | tuple
"""The freed side: a blade's index, or "all" or "any" followed by shapes."""
FREE_KINDS = ("plane", "stepped", "drawn")
PALATAL_KINDS = ("segmental", "paramedian", "sarpe")

TITLES = {
    "cranium": "Cranium",
    "jaws": "Both jaws",
    "maxilla": "Maxilla",
    "maxilla_front": "Front of maxilla",
    "maxilla_left": "Left maxilla",
    "maxilla_right": "Right maxilla",
    "palate": "Middle of palate",
    "mandible": "Mandible",
    "condyle_left": "Left condyle",
    "condyle_right": "Right condyle",
    "chin": "Chin",
    "chin_wedge": "Wedge of chin",
    "mandible_front": "Lower front teeth",
    "ramus_left": "Left ramus",
    "ramus_right": "Right ramus",
}
"""In the order in which they are cut."""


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
    """Half its extent along `across` and at right angles to it, in mm."""
    fold: tuple[float, float] = (0.0, 0.0)
    """From so many mm each way along `across`, it slopes by so much into the freed segment."""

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
        moved = Blade.at(
            self.name, transform_points(rigid, self.origin), turn @ self.normal, turn @ self.across, self.size
        )
        return replace(moved, fold=self.fold)

    def flipped(self) -> Blade:
        return replace(self, normal=_vector(np.negative(self.normal)))

    @property
    def half_spaces(self) -> list[tuple[np.ndarray, np.ndarray]]:
        """Each a point and a normal. The freed side lies in all of them."""
        origin, normal, (start, slope) = np.array(self.origin), np.array(self.normal), self.fold
        wings = [(origin + side * start, unit(normal - side * slope)) for side in np.outer((1, -1), self.across)]
        return [(origin, normal), *(wings if slope else ())]

    def height(self, points: np.ndarray) -> np.ndarray:
        """Millimetres into the freed side."""
        return np.min([points @ normal - origin @ normal for origin, normal in self.half_spaces], axis=0)

    def moved(self, slide: float = 0.0, tilt: float = 0.0, lean: float = 0.0) -> Blade:
        """Turned by degrees about its `across` and its other edge, then slid by mm along its normal."""
        across, along, normal = self.axes.T
        motion = about(np.array(self.origin), rotation(along, lean) @ rotation(across, tilt))
        motion[:3, 3] += slide * normal
        return self.transformed(motion)


@dataclass(frozen=True)
class Cut:
    """A sheet of blades. The segment is whatever it separates from its source."""

    kind: str
    segment: str
    """The segment that it frees."""
    source: str
    """The segment that it is taken from."""
    blades: tuple[Blade, ...]
    limits: tuple[Blade, ...] = ()
    """Planes that keep the saw from bone further on, such as the other ramus."""
    rest: str = ""
    """A new name for what is left of `source`, which from then on only carries its pieces."""
    shape: Shape = ()
    """With none, the freed side of every blade."""
    goes_through: bool = True
    """The saw goes on beyond its blades through any bone that still joins what they have begun to part."""
    removes: bool = False
    """The freed bone is taken out."""

    @property
    def identity(self) -> str:
        rows = [(*b.origin, *b.normal, *b.across, *b.size, *b.fold) for b in self.blades + self.limits]
        choices = self.shape, self.goes_through, self.removes
        return digest(self.kind, self.segment, self.source, self.rest, str(choices), np.array(rows))

    @property
    def is_free(self) -> bool:
        """Whether the surgeon made it up, so that only its blades say where it is meant to cut."""
        return self.kind in FREE_KINDS

    @property
    def freed_side(self) -> Shape:
        return self.shape or ("all", *range(len(self.blades)))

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
    kind, rest, removes = "loaded", "", False

    @property
    def identity(self) -> str:
        return digest(self.segment, self.source, self.surface.identity)

    @property
    def centre(self) -> np.ndarray:
        return self.surface.vertices.mean(axis=0)

    def transformed(self, rigid: np.ndarray) -> LoadedSegment:
        return replace(self, surface=self.surface.transformed(rigid))


@dataclass(frozen=True)
class Join:
    """From here on, `source` is part of `into`."""

    source: str
    into: str
    kind, rest, removes = "join", "", False

    @property
    def segment(self) -> str:
        """No piece has this name; it only tells this step from the others."""
        return f"{title_of(self.source)} joined to {title_of(self.into)}"

    @property
    def identity(self) -> str:
        return digest(self.source, self.into)

    @property
    def centre(self) -> np.ndarray:
        return np.zeros(3)

    def transformed(self, rigid: np.ndarray) -> Join:
        return self


Osteotomy = Cut | LoadedSegment | Join
