"""A mouth that was scanned open, and the turn about the condyles that closes it."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from jawplan.geometry.transforms import about, affine, rotation, smoothstep, transform_points, unit

FROM = ("Co_L", "Co_R", "Sn", "Sts", "Sti", "Ch_L", "Ch_R", "Pog'", "Me'", "Go_L", "Go_R")
SHUT_SHARE = 0.93
"""Of the gap between the lips. The rest keeps the skin that bridges it from collapsing."""


@dataclass(frozen=True, eq=False)
class Closure:
    degrees: float
    marks: Mapping[str, np.ndarray]
    """The landmarks `FROM`, as scanned."""
    patient_code: str
    applied: bool = False
    simulated: frozenset[str] = frozenset()
    """The landmarks of the skin that are estimated only because it is applied."""

    @property
    def matrix(self) -> np.ndarray:
        """Takes the mandible from open to closed."""
        left, right = self.marks["Co_L"], self.marks["Co_R"]
        return about(left, rotation(unit(left - right), -self.degrees))

    def skin_closed(self, points: np.ndarray) -> np.ndarray:
        """Each point swings about the hinge by a share of the turn, and never past another."""
        across, radius, angle = self._polar(points)
        return self._cartesian(across, radius, self._swung(across, radius, angle))

    def skin_opened(self, points: np.ndarray) -> np.ndarray:
        across, radius, angle = self._polar(points)
        low, width = angle.copy(), np.radians(self.degrees)
        for _ in range(36):
            width /= 2
            low += width * (self._swung(across, radius, low + width) < angle)
        return self._cartesian(across, radius, low)

    @property
    def _frame(self) -> np.ndarray:
        """Left, towards subnasale, and the way that the mouth opens."""
        left, right = self.marks["Co_L"], self.marks["Co_R"]
        axis = unit(left - right)
        down = unit(np.cross(axis, self.marks["Sn"] - left))
        origin = left + axis * ((self.marks["Sn"] - left) @ axis)
        return affine(np.stack([axis, np.cross(down, axis), down], axis=1), origin)

    def _polar(self, points: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        across, forward, down = transform_points(np.linalg.inv(self._frame), points).T
        return across, np.hypot(forward, down), np.arctan2(down, forward)

    def _cartesian(self, across: np.ndarray, radius: np.ndarray, angle: np.ndarray) -> np.ndarray:
        return transform_points(self._frame, np.stack([across, radius * np.cos(angle), radius * np.sin(angle)], -1))

    def _swung(self, across: np.ndarray, radius: np.ndarray, angle: np.ndarray) -> np.ndarray:
        """The gap between the lips takes up what it can of the turn, and lips and cheeks the rest."""
        turn = np.radians(self.degrees)
        xs, radii, angles = (
            dict(zip(self.marks, values, strict=True)) for values in self._polar(np.array([*self.marks.values()]))
        )
        aside = np.abs(2 * across - xs["Ch_L"] - xs["Ch_R"]) / max(xs["Ch_L"] - xs["Ch_R"], 10)
        gap = max(angles["Sti"] - angles["Sts"], 0) * smoothstep(aside, 1.25, 0.2) + 1e-9
        taken = np.minimum(SHUT_SHARE * gap, turn)
        top = (angles["Sts"] + angles["Sti"] - gap) / 2
        widening = 0.22 * smoothstep(aside, 0.8, 2.6)
        broad = smoothstep((angle + widening) / (angles["Pog'"] + 1.5 * widening), 0, 1)
        within = np.clip((angle - top) / gap, 0, 1)
        # Inside the gap only the gap closes, or the two would add up to a fold.
        at_edges = [
            smoothstep((edge + widening) / (angles["Pog'"] + 1.5 * widening), 0, 1) for edge in (top, top + gap)
        ]
        spared = np.clip(broad - at_edges[0], 0, at_edges[1] - at_edges[0])
        broad = (broad - spared) / np.maximum(1 - at_edges[1] + at_edges[0], 1e-6)
        border = np.interp(radius, (radii["Go_L"], radii["Me'"]), (angles["Go_L"], angles["Me'"])) + 0.08
        held = smoothstep(angle - border, 0.55, 0) * smoothstep(radius, 20, 55)
        return angle - held * (taken * within + (turn - taken) * broad)
