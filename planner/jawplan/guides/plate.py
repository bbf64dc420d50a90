"""A guide's body: a plate on the bone as seen along its path, with drill holes, a label and perhaps a slot."""

from collections.abc import Callable, Sequence

import numpy as np
from scipy import ndimage

from jawplan.errors import PlanError
from jawplan.geometry.letters import PIXELS_PER_MM, RAISED_MM, letter_depths
from jawplan.geometry.relief import Relief, surface_of_field
from jawplan.geometry.solids import to_solid, to_surface
from jawplan.geometry.surface import Surface
from jawplan.geometry.volume import Volume
from jawplan.guides.guide import Hole

STEP_MM, THICKNESS_MM, CLEARANCE_MM, LOWEST_MM = 0.25, 2.5, 0.06, -34.0
HOLE_RADIUS_MM, SLOT_MM, BRIDGE_MM = 0.8, 1.0, 3.0
BAR_MM, STEEPEST = 4.6, 0.3
LEAST_GRIP = 0.04
"""Of the easiest slide or twist: the root mean square of the share of it that goes into the bone."""


class Plate:
    def __init__(self, relief: Relief, bone: Surface) -> None:
        self.relief, self.heights = relief, relief.heights(bone, LOWEST_MM)
        # Small pits are bridged, and nothing between two rays may stand higher than both.
        self.seat = ndimage.grey_closing(self.heights, round(3 / STEP_MM) | 1)
        fine = Relief(relief.frame, relief.half_size, STEP_MM / 2).heights(bone, LOWEST_MM)
        highest = ndimage.maximum_filter(fine, 3)[::2, ::2][: len(self.seat), : self.seat.shape[1]]
        self._bottom = np.maximum(self.seat, highest) + CLEARANCE_MM
        self.points, self.normals = relief.points(self.seat), relief.normals(self.seat, 1.0)

    @property
    def open_ground(self) -> np.ndarray:
        """Bone that faces the guide, and is not the far side of the nose or of a sinus."""
        wide = ndimage.grey_closing(self.seat[::4, ::4], (1, 31)).repeat(4, 0).repeat(4, 1)
        sunken = wide[: len(self.seat), : self.seat.shape[1]] - self.seat > 9
        return (self.normals[..., 2] > STEEPEST) & (self.seat > LOWEST_MM + 2) & ~sunken

    def grip(self, footprint: np.ndarray) -> float:
        """0 on a plane, a cylinder or a ball, where it could sit in more than one way."""
        touching = footprint & (self.seat - self.heights < 0.2)
        normals, arms = self.normals[touching], np.c_[self.relief.places[touching], self.seat[touching]]
        arms -= arms.mean(axis=0)
        rows = np.c_[normals, np.cross(arms, normals) / np.sqrt(np.mean(np.sum(arms**2, axis=1)))]
        return float(np.sqrt(max(np.linalg.eigvalsh(rows.T @ rows / len(rows))[0], 0)))

    def label_place(self, footprint: np.ndarray, label: str, on_top: bool) -> np.ndarray:
        """Millimetres inside a bar along the footprint's upper or lower edge."""
        x, y = np.moveaxis(self.relief.places, -1, 0)
        middle = y[footprint & (np.abs(x) < 5)]
        centre = middle.max() - BAR_MM / 2 if on_top else middle.min() + BAR_MM / 2
        return np.minimum(
            BAR_MM / 2 - np.abs(y - centre), letter_depths(label).shape[1] / PIXELS_PER_MM / 2 - np.abs(x)
        )

    def solid(
        self,
        footprint: np.ndarray,
        holes: Sequence[Hole],
        label: str,
        bar: np.ndarray,
        off_the_cut: Callable[[np.ndarray], np.ndarray] | None = None,
    ) -> Surface:
        """`off_the_cut` gives points' distances from the saw's plane, if there is to be a slot."""
        relief, outline = self.relief, self.relief.depth_in(footprint)
        reach = np.arange(-round(THICKNESS_MM / STEP_MM), round(THICKNESS_MM / STEP_MM) + 1) * STEP_MM
        ball = THICKNESS_MM**2 - reach**2 - reach[:, None] ** 2
        top = ndimage.grey_dilation(self._bottom, footprint=ball >= 0, structure=np.sqrt(ball.clip(0)))
        top = np.maximum(ndimage.gaussian_filter(top, 1 / STEP_MM), self._bottom + 0.8 * THICKNESS_MM)
        face, letters = top[bar > 0].max(), letter_depths(label)
        offsets = (relief.places - relief.places[bar > 0].mean(axis=0))[..., ::-1] * (-1, 1) * PIXELS_PER_MM
        inked = ndimage.map_coordinates(
            letters, np.moveaxis(offsets + np.array(letters.shape) / 2, -1, 0), order=1, cval=-1
        )
        top = np.where(bar > 0, face + RAISED_MM * np.clip(0.5 + inked / STEP_MM, 0, 1), top)
        bottom = np.where(outline > -STEP_MM, self._bottom, np.maximum(self._bottom, face - THICKNESS_MM))
        field = relief.between(bottom, top, np.maximum(outline, bar))
        if off_the_cut is not None:
            # Bridges at its ends and in the middle hold the two sides together; the cut is finished without the guide.
            free = np.minimum(outline - BRIDGE_MM, np.abs(relief.places[..., 0]) - BRIDGE_MM / 2)
            near = field.values > -0.5
            slot = np.maximum(
                off_the_cut(field.points_of(near)) - SLOT_MM / 2, -np.broadcast_to(free, near.shape)[near]
            )
            field.values[near] = np.minimum(field.values[near], slot)
        for hole in holes:
            _drill(field, hole)
        body = to_surface(to_solid(surface_of_field(field)).simplify(0.01)).without_crumbs()
        if any(np.linalg.norm(body.vertices - hole.point, axis=1).min() > 4 for hole in holes):
            raise PlanError("The guide would fall apart on this bone; move the cut, or lower the bone threshold.")
        return body


def _drill(field: Volume, hole: Hole) -> None:
    part = field.cropped(field.box_around(hole.point + np.outer((-2, 16), hole.axis), 2))
    offsets = part.points_of(np.ones(part.values.shape, bool)) - hole.point
    aside = np.linalg.norm(np.cross(offsets, hole.axis), axis=1).reshape(part.values.shape)
    np.minimum(part.values, aside - HOLE_RADIUS_MM, out=part.values)
