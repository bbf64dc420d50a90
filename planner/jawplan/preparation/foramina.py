"""The two openings of each mandibular canal, found as pits in the bone."""

import numpy as np
from scipy import ndimage

from jawplan.geometry.queries import queries_of
from jawplan.geometry.surface import Surface
from jawplan.geometry.transforms import unit
from jawplan.geometry.volume import Volume
from jawplan.head.canal import Canal

STEP_MM, REACH_MM, STAND_OFF_MM = 0.5, 12.0, 12.0
FACINGS = {"MeF": (0.83, -0.55, 0.0), "MaF": (-0.95, 0.3, 0.0)}
"""On the left side."""
SPREADS_MM = {"MeF": (4.5, 3.5), "MaF": (3.0, 4.0)}
"""Along the jaw, and up."""
LEAST_DEPTH_MM = 0.05
CORTEX_MM = np.linspace(0.5, 2.0, 4)


def find_foramen(
    stem: str, guess: np.ndarray, axes: np.ndarray, mandible: Surface, scan: Volume | None, is_sharp: bool
) -> tuple[np.ndarray, bool]:
    """The foramen, and whether a pit shows it. The columns of `axes` point outwards, back and up."""
    facing, up = unit(axes @ FACINGS[stem]), axes[:, 2]
    steps = np.arange(-REACH_MM, REACH_MM + STEP_MM, STEP_MM)
    along, above = np.meshgrid(steps, steps)
    origins = guess + along[..., None] * np.cross(up, facing) + above[..., None] * up + STAND_OFF_MM * facing
    depths = queries_of(mandible).ray_lengths(origins, -facing)
    met = depths < 2 * STAND_OFF_MM
    on_bone = ndimage.binary_erosion(ndimage.binary_fill_holes(met), iterations=round(3 / STEP_MM))
    if not on_bone.any():
        return guess, False
    if not is_sharp:
        return queries_of(mandible).nearest(guess[None])[0], False

    def blurred(values: np.ndarray, mm: float) -> np.ndarray:
        sums, weights = (ndimage.gaussian_filter(each, mm / STEP_MM) for each in (np.where(met, values, 0), 1.0 * met))
        return sums / np.maximum(weights, 1e-6)

    level = ndimage.median_filter(np.where(met, depths, blurred(depths, 3)), round(5 / STEP_MM) | 1)
    surface = origins - blurred(level, 0.8)[..., None] * facing
    lacking = np.clip(np.where(met, depths, np.inf) - level, -0.3, 1.5)
    if scan is not None:
        # Blur closes a small hole in the surface, but leaves it dark.
        cortex = scan.at(surface[..., None, :] - CORTEX_MM[:, None] * facing).mean(axis=-1)
        lacking += 2 * np.clip(1 - cortex / np.maximum(blurred(cortex, 3), 100), -0.2, 1)
    pits = (blurred(lacking, 0.9) - blurred(lacking, 2.5)) * on_bone
    wide, high = SPREADS_MM[stem]
    likely = pits * np.exp(-((along / wide) ** 2 + (above / high) ** 2) / 4)
    best = np.unravel_index(likely.argmax(), likely.shape)
    rivals = on_bone & (np.hypot(along - along[best], above - above[best]) > 4)
    if likely[best] < max(LEAST_DEPTH_MM, 1.4 * likely[rivals].max(initial=0)):
        return queries_of(mandible).nearest(guess[None])[0], False
    weights = np.maximum(pits - pits[best] / 2, 0) * ~rivals * on_bone
    return np.tensordot(weights, surface, 2) / weights.sum(), True


def mental_opening(points: np.ndarray, canal: Canal, mandible: Surface, axes: np.ndarray) -> np.ndarray | None:
    """Where the front end of a segmented canal, given by `points` on it, comes out through the outer plate."""
    front, facing = points[np.linalg.norm(points - canal.path[-1], axis=1) < 8], unit(axes @ FACINGS["MeF"])
    origins = front + STAND_OFF_MM * facing
    lengths = queries_of(mandible).ray_lengths(origins, -facing)
    at_surface = np.abs(lengths - STAND_OFF_MM) < 0.8
    return (origins[at_surface] - lengths[at_surface, None] * facing).mean(axis=0) if at_surface.any() else None
