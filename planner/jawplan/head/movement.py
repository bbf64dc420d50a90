"""A rigid move in the surgeon's words."""

import math
from dataclasses import asdict, dataclass, fields, replace

import numpy as np

from jawplan.errors import PlanError
from jawplan.geometry.transforms import about, rotation, transform_points

SHIFTS = ("forward", "up", "left")
TURNS = ("roll", "pitch", "yaw")
LARGEST_SHIFT_MM = 50.0
LARGEST_TURN_DEGREES = 60.0
DIRECTIONS = {
    "forward": ("forward", "back"),
    "up": ("up", "down"),
    "left": ("left", "right"),
    "roll": ("right side down", "left side down"),
    "pitch": ("counter-clockwise", "clockwise"),
    "yaw": ("front to the left", "front to the right"),
}
"""What a positive and a negative value mean."""
AXES = {
    "forward": (0, -1, 0),
    "up": (0, 0, 1),
    "left": (1, 0, 0),
    "roll": (0, -1, 0),
    "pitch": (-1, 0, 0),
    "yaw": (0, 0, 1),
}
"""In the oriented head; turns are right-handed about theirs."""


def amount_in_words(word: str, value: float) -> str:
    """Such as "4.0 mm forward" or "3.0° clockwise"."""
    amount = f"{abs(value):.1f}" + (" mm" if word in SHIFTS else "°")
    return amount if abs(value) < 0.05 else f"{amount} {DIRECTIONS[word][int(value < 0)]}"


@dataclass(frozen=True)
class Movement:
    """A rigid move in the oriented head: roll, pitch and yaw about fixed axes through a pivot, then the shift.

    Args:
        forward, up, left: in mm, the patient's own. Negative reverses each.
        roll: in degrees; the patient's right side drops.
        pitch: in degrees; the front rises.
        yaw: in degrees; the front swings to the patient's left.

    Example:
        >>> print(jawplan.Movement(forward=-4, pitch=3))
        4.0 mm back, 3.0° counter-clockwise
    """

    forward: float = 0.0
    up: float = 0.0
    left: float = 0.0
    roll: float = 0.0
    pitch: float = 0.0
    yaw: float = 0.0

    def __post_init__(self) -> None:
        for word, value in list(vars(self).items()):
            limit, measure = (LARGEST_SHIFT_MM, " mm") if word in SHIFTS else (LARGEST_TURN_DEGREES, "°")
            if not math.isfinite(value) or abs(value) > limit:
                raise PlanError(f"{word}={value:g} is more than a jaw can move; give at most {limit:g}{measure}.")
            object.__setattr__(self, word, float(value))

    @staticmethod
    def of(words: dict[str, float]) -> Movement:
        if unknown := sorted(words.keys() - {field.name for field in fields(Movement)}):
            raise PlanError(f'"{unknown[0]}" is not a movement; use {", ".join(SHIFTS + TURNS)}, negative to reverse.')
        return Movement(**words)

    def plus(self, word: str, amount: float) -> Movement:
        """One word changed by a drag or a nudge, to the tenth that the surgeon reads."""
        return replace(self, **{word: round(getattr(self, word) + amount, 1)})

    def __bool__(self) -> bool:
        return any(vars(self).values())

    def __str__(self) -> str:
        parts = [amount_in_words(word, value) for word, value in asdict(self).items() if abs(value) >= 0.05]
        return ", ".join(parts) or "not moved"

    def matrix(self, head_frame: np.ndarray, pivot: np.ndarray) -> np.ndarray:
        """4 x 4 in the scan's frame, in which `pivot` is given too."""
        if not self:
            return np.eye(4)
        axes = head_frame[:3, :3]
        turn = np.eye(3)
        for word in TURNS:
            turn = rotation(AXES[word], getattr(self, word)) @ turn if getattr(self, word) else turn
        matrix = about(pivot, axes @ turn @ axes.T)
        matrix[:3, 3] += axes @ (self.left, -self.forward, self.up)
        return matrix

    @staticmethod
    def from_matrix(matrix: np.ndarray, head_frame: np.ndarray, pivot: np.ndarray) -> Movement:
        axes = head_frame[:3, :3]
        turn = axes.T @ matrix[:3, :3] @ axes
        roll, pitch = np.arctan2(turn[2, 0], turn[2, 2]), -np.arcsin(np.clip(turn[2, 1], -1, 1))
        turns = np.degrees([roll, pitch, np.arctan2(-turn[0, 1], turn[1, 1])])
        left, back, up = axes.T @ (transform_points(matrix, pivot) - pivot)
        return Movement(*np.round([-back, up, left, *turns], 9) + 0.0)
