"""The centre of the pituitary fossa, which lies on no surface."""

from collections.abc import Callable

import numpy as np
from scipy import ndimage

REACH_MM, STEP_MM = 8.0, 0.5
RADII_MM = np.arange(3.5, 6.6, 0.5)
ARC = np.radians(np.linspace(-115, 115, 21))
"""From straight down. The fossa is open above."""
SLAB_MM = (-3.0, -1.5, 0.0, 1.5, 3.0)
LEAST_SCORE = 0.35


def find_sella(
    guess: np.ndarray, axes: np.ndarray, solid: Callable[[np.ndarray], np.ndarray]
) -> tuple[np.ndarray, bool]:
    """The middle of the best-walled round hollow near `guess`, and whether it is clear.

    `solid` is 1 at points in bone or in the sinus under it, and 0 in soft tissue. `axes` are left, back and up.
    """
    steps = np.arange(-REACH_MM - 10, REACH_MM + 10 + STEP_MM / 2, STEP_MM)
    plane = guess + steps[:, None, None] * axes[:, 1] + steps[:, None] * axes[:, 2]
    section = np.mean([solid(plane + offset * axes[:, 0]) for offset in SLAB_MM], axis=0)
    walls = ndimage.maximum_filter(section, 3)
    near = np.flatnonzero(np.abs(steps) <= REACH_MM)
    centres = np.stack(np.meshgrid(near, near, indexing="ij"))[..., None]
    ring = np.stack([np.sin(ARC), -np.cos(ARC)])[:, None, None] / STEP_MM

    def on_ring(image: np.ndarray, radius: float, sense: int = 1) -> np.ndarray:
        return ndimage.map_coordinates(image, centres + sense * radius * ring, order=1)

    scores = []
    for radius in RADII_MM:
        wall = np.maximum(on_ring(walls, radius), 0.8 * on_ring(walls, radius + 1))
        within = [on_ring(section, share * (radius - 1), sense) for share in (0.4, 1) for sense in (1, -1)]
        scores.append(np.sqrt(wall).mean(axis=-1) - 1.5 * np.mean(within, axis=(0, -1)))
    places = plane[np.ix_(near, near)]
    score = np.max(scores, axis=0) - np.sum((places - guess) ** 2, axis=-1) / 600
    weights = np.exp((score - score.max()) / 0.03)
    centre = np.tensordot(weights, places, 2) / weights.sum()
    spread = np.sqrt(np.sum(weights * np.sum((places - centre) ** 2, axis=-1)) / weights.sum())
    return (centre, True) if score.max() > LEAST_SCORE and spread < 2 else (guess, False)
