"""The mouth as a cavity. No scan shows the vestibule, so it is drawn round the dental arches from the landmarks."""

from collections.abc import Mapping

import numpy as np
from scipy.interpolate import PchipInterpolator

from jawplan.geometry.samples import Samples
from jawplan.geometry.transforms import smoothstep, unit

LAST_MOLAR_RADIANS = np.radians(118)
BEHIND_FIRST_MOLARS_MM = 6.0


class Mouth:
    """In the tissue's frame. The wall is a radius about a vertical axis, for each bearing from the front and height."""

    def __init__(self, marks: Mapping[str, np.ndarray]) -> None:
        molars = np.mean([marks[name] for name in ("U6_L", "U6_R", "L6_L", "L6_R")], axis=0)
        self._axis = molars[:2] + (0, BEHIND_FIRST_MOLARS_MM)
        upper, lower = (self._arch(marks, jaw) for jaw in "UL")
        _, (a, b), (top, bottom) = self._polar(np.array([marks["A"], marks["B"]]))
        front = np.array([0, 0, 0.75, 1, 0.75, 0, 0])
        # Rings from the floor of the lower vestibule, over both rows of crowns, to the roof of the upper one.
        radii = [
            lower[1] + front * (b - lower[1, 3]) + (1 - front) * 4,
            lower[1] + 2 - 1.2 * front,
            upper[1] + 1.5,
            upper[1] + front * (a - upper[1, 3]) + (1 - front) * 2.5,
        ]
        crown = np.minimum(lower[2] - 4, upper[2] - 1)
        heights = [
            np.minimum(lower[2] + front * (bottom - 2 - lower[2, 3]) - (1 - front) * 12, crown - 5),
            crown,
            upper[2] + 4,
            np.maximum(upper[2] + front * (top - upper[2, 3]) + (1 - front) * 16, upper[2] + 10),
        ]
        bearings = np.maximum.accumulate((upper[0] + lower[0]) / 2) + np.arange(7) * 1e-3
        self._rings = PchipInterpolator(bearings, np.array([radii, heights]), axis=2)

    def _polar(self, points: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        x, y = (points[:, :2] - self._axis).T
        return np.arctan2(x, -y), np.hypot(x, y), points[:, 2]

    def _arch(self, marks: Mapping[str, np.ndarray], jaw: str) -> np.ndarray:
        """(3, 7) bearing, radius and height, from behind the right molars to behind the left."""
        teeth = np.array(self._polar(np.array([marks[jaw + tooth] for tooth in ("6_R", "3_R", "1", "3_L", "6_L")])))
        ends = [(sign * LAST_MOLAR_RADIANS, 1.2 * teeth[1, at], teeth[2, at] + 3) for sign, at in ((-1, 0), (1, -1))]
        return np.c_[ends[0], teeth, ends[1]]

    def _wall_at(self, bearing: np.ndarray, height: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        radii, heights = self._rings(np.clip(bearing, -LAST_MOLAR_RADIANS, LAST_MOLAR_RADIANS))
        steps = np.clip((height - heights[:-1]) / np.diff(heights, axis=0), 0, 1)
        return radii[0] + np.sum(np.diff(radii, axis=0) * steps, axis=0), heights[0], heights[-1]

    def depth(self, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Millimetres inside the wall, and between floor and roof; both are positive in the cavity."""
        bearing, radius, height = self._polar(points)
        wall, floor, roof = self._wall_at(bearing, height)
        return wall - radius, np.minimum(height - floor, roof - height)

    def wall(self, spacing: float) -> Samples:
        """Where lips and cheeks lie on teeth and gums."""
        turns = np.linspace(-LAST_MOLAR_RADIANS, LAST_MOLAR_RADIANS, round(2 * LAST_MOLAR_RADIANS * 31 / spacing))
        bearing, height = (grid.ravel() for grid in np.meshgrid(turns, np.arange(-70, 50, spacing) + spacing / 2))

        def place(bearing: np.ndarray, height: np.ndarray) -> np.ndarray:
            radius = self._wall_at(bearing, height)[0]
            return np.c_[self._axis + radius[:, None] * np.c_[np.sin(bearing), -np.cos(bearing)], height]

        points = place(bearing, height)
        round_arch = place(bearing + 0.1, height) - place(bearing - 0.1, height)
        # The step from upper to lower teeth is a gap that the lips bridge, not a slope that they lie on.
        upright = smoothstep(np.abs(height), 4, 12)[:, None]
        rising = (place(bearing, height + 2) - place(bearing, height - 2)) * upright + (0, 0, 4) * (1 - upright)
        return Samples(points, unit(np.cross(round_arch, rising)))[self.depth(points)[1] > 0]
