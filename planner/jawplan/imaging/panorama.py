"""The mandible unrolled along its own curve, from joint to joint, and sections across it."""

from functools import cached_property

import numpy as np
from scipy import ndimage
from scipy.interpolate import splev, splprep
from scipy.spatial import cKDTree

from jawplan.case.case import Case
from jawplan.geometry.queries import queries_of
from jawplan.geometry.transforms import transform_points, unit
from jawplan.head.teeth import occlusal_frame
from jawplan.imaging.slices import scans_of, values_at

PIXEL_MM, SECTION_PIXEL_MM = 0.3, 0.15
SLAB_MM = np.linspace(-7, 7, 11)
SECTION_HALF_MM = np.array([16.0, 24.0])
BEYOND_JOINT_MM = 10.0
SOLID_HU = 1100.0


class Panorama:
    """A place on it is so many mm along the curve from the patient's right, down, and outwards from the curve.

    Points are in the scan's frame, with the mouth as `case` has it.
    """

    def __init__(self, case: Case) -> None:
        self._case, anatomy = case, case.anatomy
        marks = anatomy.landmarks
        self._frame = occlusal_frame(marks, "lower")
        self._to_scan = np.linalg.inv(anatomy.closing)
        local = {name: transform_points(np.linalg.inv(self._frame), point) for name, point in marks.items()}
        sides = [self._guides(local, side) for side in ("_R", "_L")]
        guides = np.array([*sides[0], (local["L1"] + local["L1A"])[:2] / 2, *sides[1][::-1]])
        spline = splprep(guides.T, s=2.0 * len(guides))[0]
        dense = np.array(splev(np.linspace(0, 1, 2000), spline)).T
        lengths = np.r_[0, np.cumsum(np.linalg.norm(np.diff(dense, axis=0), axis=1))]
        self._stations = np.arange(0, lengths[-1], PIXEL_MM)
        self._curve = np.stack([np.interp(self._stations, lengths, axis) for axis in dense.T], axis=1)
        self._outwards = unit(np.gradient(self._curve, axis=0)) @ np.array([[0, -1], [1, 0]])
        self._top = max(local["Co_L"][2], local["Co_R"][2]) + 8
        self.size = np.array([self._stations[-1], self._top - local["Me"][2] + 8])

    @staticmethod
    def _guides(local: dict[str, np.ndarray], side: str) -> list[np.ndarray]:
        """From behind the joint to the canine, midway between the teeth and the nerve."""
        joint, entry, molar, canine, exit_ = (local[stem + side][:2] for stem in ("Co", "MaF", "L6", "L3", "MeF"))
        ramus = entry + 3 * np.sign(entry) * (1, 0)
        behind = joint + BEYOND_JOINT_MM * unit(joint - molar)
        return [behind, ramus, (ramus + molar) / 2, (2 * molar + exit_) / 3, canine * 0.96]

    def points_at(self, along: np.ndarray, down: np.ndarray, outwards: np.ndarray) -> np.ndarray:
        index = np.clip(np.rint(np.asarray(along) / PIXEL_MM).astype(int), 0, len(self._curve) - 1)
        flat = self._curve[index] + np.asarray(outwards)[..., None] * self._outwards[index]
        x, y, z = np.broadcast_arrays(flat[..., 0], flat[..., 1], self._top - np.asarray(down))
        return transform_points(self._frame, np.stack([x, y, z], axis=-1))

    def places_of(self, points: np.ndarray) -> np.ndarray:
        """(n, 3): along, down and outwards."""
        local = transform_points(np.linalg.inv(self._frame), points)
        index = cKDTree(self._curve).query(local[:, :2])[1]
        outwards = np.sum((local[:, :2] - self._curve[index]) * self._outwards[index], axis=1)
        return np.c_[self._stations[index], self._top - local[:, 2], outwards]

    @cached_property
    def picture(self) -> np.ndarray:
        """In HU, with pixels of `PIXEL_MM`: the mean through a slab round the curve, with its edges sharpened."""
        step = 1 if scans_of(self._case) else 3
        along, down = self._stations[::step], np.arange(0, self.size[1], step * PIXEL_MM)[:, None]
        mean = np.mean([self._values(self.points_at(along, down, depth)).clip(0, 3000) for depth in SLAB_MM], axis=0)
        mean = ndimage.zoom(mean, step, order=1) if step > 1 else mean
        return 1.35 * mean + 0.8 * (mean - ndimage.gaussian_filter(mean, 2 / PIXEL_MM)) - 300

    def section(self, along: float, down: float) -> np.ndarray:
        """In HU, `SECTION_HALF_MM` each way about that place, with the outside of the jaw on the right."""
        across, height = (np.arange(-half, half, SECTION_PIXEL_MM) + SECTION_PIXEL_MM / 2 for half in SECTION_HALF_MM)
        return self._values(self.points_at(np.array(along), down + height[:, None], across))

    def _values(self, points: np.ndarray) -> np.ndarray:
        if scans_of(self._case):
            return values_at(self._case, transform_points(self._to_scan, points))
        anatomy, flat = self._case.anatomy, points.reshape(-1, 3)
        up = self._frame[:3, 2]
        solids = (surface for surface in (anatomy.mandible, anatomy.cranium, anatomy.roots) if len(surface.faces))
        inside = sum(queries_of(solid).depths(flat, up) > 0 for solid in solids)
        return SOLID_HU * np.reshape(inside, points.shape[:-1]).astype(np.float32)
