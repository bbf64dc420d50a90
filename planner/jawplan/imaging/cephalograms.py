"""Radiographs worked out from the scan, in parallel projection and so at true size, before surgery and as planned."""

from collections.abc import Mapping

import numpy as np
from scipy import ndimage

from jawplan.case.case import Case
from jawplan.geometry.solids import capped
from jawplan.geometry.surface import Surface
from jawplan.geometry.transforms import transform_points
from jawplan.geometry.volume import Volume
from jawplan.imaging.slices import PLANES
from jawplan.osteotomy.plan import Plan

VIEWS = {"Lateral": PLANES["Sagittal"], "Frontal": PLANES["Coronal"]}
VOXEL_MM, PIXEL_MM, SOFT_VOXEL_MM = 0.8, 0.5, 1.25
SOLID_HU = 900.0
BONE_HALF, SOFT_HALF = 26_000.0, 22.0
"""So many HU mm of bone, and mm of flesh, give half of the brightness that each can."""


class Cephalograms:
    """Each piece's bone is lifted out of the scan once, and can then be shown in any place."""

    def __init__(self, case: Case) -> None:
        anatomy, plan = case.anatomy, case.plan
        self._to_head = np.linalg.inv(anatomy.head_frame)
        marks = transform_points(self._to_head, list(anatomy.landmarks.values()))
        self._low = marks.min(axis=0) - (28, 20, 22)
        self._high = marks.max(axis=0) + (28, 35, 25)
        self._bone = {name: self._voxels(case, piece, plan.bone_of(name)) for name, piece in plan.pieces.items()}

    def _voxels(self, case: Case, piece: Surface, bone: str) -> tuple[np.ndarray, np.ndarray]:
        piece = piece.transformed(self._to_head)
        lattice = Volume.around(piece.vertices.clip(self._low, self._high), VOXEL_MM, 1)
        points = transform_points(case.anatomy.head_frame, lattice.points_of(lattice.inside(piece)))
        if case.scan is None:
            return points, np.full(len(points), SOLID_HU)
        scanned = transform_points(np.linalg.inv(case.anatomy.closing), points) if bone == "mandible" else points
        return points, case.scan.at(scanned, SOLID_HU).clip(100)

    def corner(self, view: str) -> np.ndarray:
        """Of its picture, in mm right and down from the head's origin."""
        return np.minimum(VIEWS[view].axes @ self._low, VIEWS[view].axes @ self._high)

    def pictures(self, plan: Plan | None, face: Surface) -> dict[str, np.ndarray]:
        """For each of `VIEWS`, from 0 to 1, with pixels of `PIXEL_MM`. With no plan, before surgery."""
        matrices: Mapping[str, np.ndarray] = plan.matrices if plan else dict.fromkeys(self._bone, np.eye(4))
        points = np.concatenate(
            [transform_points(self._to_head @ matrices[name], at) for name, (at, _) in self._bone.items()]
        )
        density = np.concatenate([values for _, values in self._bone.values()])
        lattice = Volume.around(np.array([self._low, self._high]), SOFT_VOXEL_MM, 0)
        flesh = lattice.points_of(lattice.inside(capped(face.transformed(self._to_head))))
        pictures = {}
        for view in VIEWS:
            bone = self._projected(view, points, density, VOXEL_MM)
            soft = self._projected(view, flesh, np.ones(len(flesh)), SOFT_VOXEL_MM)
            pictures[view] = np.clip(0.95 * bone / (bone + BONE_HALF) + 0.24 * soft / (soft + SOFT_HALF), 0, 1)
        return pictures

    def _projected(self, view: str, points: np.ndarray, values: np.ndarray, voxel: float) -> np.ndarray:
        """The sum along each ray, times mm."""
        axes = VIEWS[view].axes
        columns, rows = np.ceil(np.abs(axes @ (self._high - self._low)) / PIXEL_MM).astype(int)
        x, y = ((points @ axes.T - self.corner(view)) / PIXEL_MM - 0.5).T
        inside = (x >= 0) & (y >= 0) & (x < columns - 1) & (y < rows - 1)
        (right, column), (down, row) = np.modf(x[inside]), np.modf(y[inside])
        first, total = (row * columns + column).astype(np.intp), np.zeros(rows * columns)
        for step, share in ((0, 1 - right), (1, right)):
            total += np.bincount(first + step, values[inside] * share * (1 - down), len(total))
            total += np.bincount(first + step + columns, values[inside] * share * down, len(total))
        return ndimage.gaussian_filter(total.reshape(rows, columns), 0.6 * voxel / PIXEL_MM) * voxel**3 / PIXEL_MM**2
