"""Both biting surfaces as a dentist draws them, coloured by their distance from each other."""

from dataclasses import dataclass

import numpy as np

from jawplan.dental.arches import teeth_by_segment
from jawplan.dental.bite import occlusion_of
from jawplan.geometry.transforms import unit
from jawplan.head.teeth import BONES
from jawplan.osteotomy.plan import Plan

PIXELS, WIDTH_MM = 240, 78.0
PENETRATING_MM = -0.02
BANDS = (
    (PENETRATING_MM, (214, 40, 50), "through"),
    (0.1, (40, 170, 80), "to 0.1"),
    (0.5, (235, 205, 70), "0.5"),
    (1.0, (110, 175, 230), "1 mm"),
)
"""Each colour holds up to its distance in mm."""
TOOTH = (244, 240, 228)


@dataclass(frozen=True, eq=False)
class ContactMap:
    """The upper teeth from below, front up; the lower from above, front down. The patient's right is on the left."""

    pictures: dict[str, np.ndarray]
    """(PIXELS, PIXELS, 4) uint8 for each jaw."""
    points: dict[str, np.ndarray]
    """(PIXELS, PIXELS, 3): what each pixel shows, where it lies before surgery; NaN off the teeth."""
    rise: float
    """How far the lower teeth could close, straight up; negative if they penetrate."""

    def in_words(self) -> str:
        if not np.isfinite(self.rise):
            return "The teeth are not over each other."
        if self.rise < -0.05:
            return f"The teeth overlap: the jaws must open {-self.rise:.1f} mm to clear."
        return "The teeth touch without overlapping." if self.rise < 0.1 else f"The teeth are {self.rise:.1f} mm apart."


def contact_map(plan: Plan) -> ContactMap:
    rows, _ = occlusion_of(plan)
    across, down = np.meshgrid(*[np.linspace(-0.5, 0.5, PIXELS) * WIDTH_MM] * 2)
    pictures, points = {}, {}
    for jaw, way, own, other in zip(BONES, (1, -1), (rows.upper, rows.lower), (rows.lower, rows.upper), strict=True):
        origins = np.c_[across.ravel(), way * down.ravel() + 6, np.full(across.size, -60.0 * way)]
        hit, located = own.ray_hits(origins, np.array([0, 0, way]))
        at = located.of(own.surface.vertices)
        apart = other.depths(at, np.array([0, 0, way])) == 0
        near = np.abs(at[:, 2]) < 9
        gaps = np.full(len(at), np.inf)
        gaps[near] = other.distance(at[near]) * np.where(apart[near], 1, -1)
        colours = np.array([*(band[1] for band in BANDS), TOOTH])[np.searchsorted([band[0] for band in BANDS], gaps)]
        light = 0.5 + 0.5 * (unit(located.of(own.surface.normals)) @ unit((-0.3, -0.3 * way, -way))).clip(0)
        picture, before = np.zeros((across.size, 4), np.uint8), np.full((across.size, 3), np.nan)
        picture[hit] = np.c_[colours * light[:, None], np.full(len(at), 255)]
        before[hit] = located.of(np.concatenate([part.vertices for part in teeth_by_segment(plan, jaw).values()]))
        pictures[jaw], points[jaw] = picture.reshape(PIXELS, PIXELS, 4), before.reshape(PIXELS, PIXELS, 3)
    return ContactMap(pictures, points, rows.rise(np.eye(4)))
