"""The teeth under their FDI numbers: 11 is the upper right central incisor, 36 the lower left first molar."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace

import numpy as np

from jawplan.geometry.solids import capped
from jawplan.geometry.surface import Surface
from jawplan.geometry.transforms import transform_points, unit
from jawplan.head.provenance import Provenance

ROWS = {
    "upper": (*range(18, 10, -1), *range(21, 29)),
    "lower": (*range(48, 40, -1), *range(31, 39)),
}
"""From the patient's right to their left."""
CROWNS_MM = {"upper": (10.5, 9, 10, 8.5, 8, 7.5, 7, 6.5), "lower": (9, 9.5, 10.5, 8.5, 8, 7.5, 7, 7)}
"""Their usual heights, from the central incisor back."""
LANDMARK_TEETH = {
    "U1": (11, 21),
    "U1A": (11, 21),
    "L1": (41, 31),
    "L1A": (41, 31),
    "U3_R": (13,),
    "U3_L": (23,),
    "L3_R": (43,),
    "L3_L": (33,),
    "U6_R": (16,),
    "U6_L": (26,),
    "L6_R": (46,),
    "L6_L": (36,),
}
NECK_MM = 1.5
"""From the crown to the crest of the bone."""
APICES = ("U1A", "L1A")


def jaw_of(number: int) -> str:
    return "upper" if number < 30 else "lower"


@dataclass(frozen=True, eq=False)
class Tooth:
    """An absent one keeps the place where it would stand."""

    number: int
    surface: Surface
    """Closed, with its roots."""
    tip: np.ndarray
    """The middle of the incisal edge, the canine's point, or the foremost outer cusp."""
    apex: np.ndarray
    axis: np.ndarray
    """A unit vector from the roots to the crown."""
    provenance: Provenance = Provenance.ESTIMATED
    root_measured: bool = False

    @property
    def is_present(self) -> bool:
        return self.provenance is not Provenance.ABSENT

    @property
    def crown_height(self) -> float:
        return CROWNS_MM[jaw_of(self.number)][self.number % 10 - 1]

    def depth(self, points: np.ndarray) -> np.ndarray:
        """Millimetres from the biting surface towards the apex."""
        return (self.tip - points) @ self.axis

    @property
    def crown(self) -> Surface:
        return capped(self.surface.only(self.depth(self.surface.face_centres) < self.crown_height))

    @property
    def root_points(self) -> np.ndarray:
        return self.surface.vertices[self.depth(self.surface.vertices) > self.crown_height + NECK_MM]

    def transformed(self, matrix: np.ndarray) -> Tooth:
        tip, apex = transform_points(matrix, [self.tip, self.apex])
        axis = unit(matrix[:3, :3] @ self.axis)
        return replace(self, surface=self.surface.transformed(matrix), tip=tip, apex=apex, axis=axis)


Dentition = Mapping[int, Tooth]


def present(dentition: Dentition, jaw: str | None = None) -> list[Tooth]:
    return [tooth for tooth in dentition.values() if tooth.is_present and jaw in (None, jaw_of(tooth.number))]


def surface_of(teeth: Iterable[Tooth]) -> Surface:
    return Surface.joined(tooth.surface for tooth in teeth)
