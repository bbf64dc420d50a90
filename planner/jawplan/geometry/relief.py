"""Bone as seen from one direction. What is built on that has no undercut, so it comes off along the same line."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import ndimage

from jawplan.geometry.queries import SurfaceQueries
from jawplan.geometry.surface import Surface
from jawplan.geometry.transforms import affine, transform_points, unit
from jawplan.geometry.volume import Volume

STAND_OFF_MM = 80.0


def facing_frame(origin: np.ndarray, outward: np.ndarray, upright: np.ndarray) -> np.ndarray:
    """4 x 4; its columns are right and up for whoever looks at the surface, and towards them."""
    right = unit(np.cross(upright, outward))
    return affine(np.stack([right, np.cross(unit(outward), right), unit(outward)], axis=1), origin)


@dataclass(frozen=True, eq=False)
class Relief:
    """A grid about the origin of `frame`, in its first two axes. Pictures on it have their lowest row first."""

    frame: np.ndarray
    half_size: tuple[float, float]
    step: float

    @cached_property
    def places(self) -> np.ndarray:
        return np.stack(np.meshgrid(*(np.arange(-half, half, self.step) for half in self.half_size)), axis=-1)

    def heights(self, solid: Surface, lowest: float) -> np.ndarray:
        """Of the first bone under each place; `lowest` where there is none above that."""
        local = solid.transformed(np.linalg.inv(self.frame))
        near = np.all(np.abs(local.vertices[:, :2]) < np.add(self.half_size, 25), axis=1) & (
            local.vertices[:, 2] > lowest - 15
        )
        if not (faces := near[local.faces].any(axis=1)).any():
            return np.full(self.places.shape[:2], lowest)
        origins = np.dstack([self.places, np.full(self.places.shape[:2], STAND_OFF_MM)])
        return np.maximum(
            STAND_OFF_MM - SurfaceQueries(local.only(faces)).ray_lengths(origins, np.array([0, 0, -1.0])), lowest
        )

    def points(self, heights: np.ndarray) -> np.ndarray:
        return transform_points(self.frame, np.dstack([self.places, heights]))

    def normals(self, heights: np.ndarray, blur_mm: float) -> np.ndarray:
        """In the grid's own axes."""
        rise, run = np.gradient(ndimage.gaussian_filter(heights, blur_mm / self.step), self.step)
        return unit(np.dstack([-run, -rise, np.ones(heights.shape)]))

    def depth_in(self, mask: np.ndarray) -> np.ndarray:
        """Millimetres inside a smoothed outline of the mask."""
        inside, outside = (ndimage.distance_transform_edt(own, self.step) for own in (mask, ~mask))
        return ndimage.gaussian_filter(inside - outside, 0.6 / self.step)

    def between(self, bottom: np.ndarray, top: np.ndarray, outline: np.ndarray) -> Volume:
        """Positive in the solid."""
        covered = outline > -self.step
        levels = np.arange(bottom[covered].min() - 1, top[covered].max() + 1, self.step, dtype=np.float32)[
            :, None, None
        ]
        bottom, top, outline = (picture.astype(np.float32) for picture in (bottom, top, outline))
        values = np.minimum(np.minimum(levels - bottom, top - levels), outline)
        return Volume(values, self.frame @ affine(np.eye(3) * self.step, (*self.places[0, 0], levels.min())))


def surface_of_field(field: Volume) -> Surface:
    return field.holding(field.values.clip(-1, 1)).padded(-1).contour(0).without_crumbs()
