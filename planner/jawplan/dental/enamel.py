"""The teeth's edges in a CT's own grey values. A threshold swells the crowns, but an edge's steepest fall stays put."""

import numpy as np
from scipy import ndimage

from jawplan.geometry.samples import Samples
from jawplan.geometry.surface import Surface
from jawplan.geometry.volume import Volume

REACH_MM, STEP_MM = 1.6, 0.2
BEYOND_MM = 1.2
"""Each profile runs on this far, to see what lies either side of its edge."""
TOOTH_HU = 1100.0
"""Above wafers and most bone, and below dentine."""
LEAST_FALL_HU = 500.0
METAL_HU, SATURATED_HU = 3600.0, 2800.0
GLARE_MM = 2.0
SMOOTHING_MM = 0.25


class EnamelEdges:
    reach = REACH_MM

    def __init__(self, scan: Volume) -> None:
        """`scan` is the part round the teeth, in HU."""
        self._scan = scan.blurred(SMOOTHING_MM)
        self._spline = ndimage.spline_filter(self._scan.values, output=np.float32, mode="nearest")
        # Many scanners clip just above enamel, so there whatever reaches the top is metal.
        metal = scan.values >= np.clip(0.99 * scan.values.max(), SATURATED_HU, METAL_HU)
        width = 2 * np.ceil(GLARE_MM / scan.spacing).astype(int) + 1
        self._glare = scan.holding(ndimage.maximum_filter(metal, tuple(width)))

    def rough_surface(self) -> Surface:
        return self._scan.contour(TOOTH_HU)

    def offsets(self, samples: Samples) -> np.ndarray:
        steps = np.arange(-REACH_MM - BEYOND_MM, REACH_MM + BEYOND_MM + STEP_MM / 2, STEP_MM)
        indices = self._scan.indices_of(samples.points[:, None] + steps[:, None] * samples.normals[:, None])
        values = ndimage.map_coordinates(self._spline, np.moveaxis(indices, -1, 0), mode="nearest", prefilter=False)
        falls = -np.gradient(values, axis=1)
        margin, rows = round(BEYOND_MM / STEP_MM), np.arange(len(samples))
        peak = margin + falls[:, margin:-margin].argmax(axis=1)
        before, at, after = (falls[rows, peak + shift] for shift in (-1, 0, 1))
        offsets = steps[peak] + STEP_MM * (before - after) / (2 * np.minimum(before - 2 * at + after, -1e-6))

        inner, outer = (values[rows, peak + shift] for shift in (-margin // 2, margin))
        is_edge = (at >= np.maximum(before, after)) & (inner > TOOTH_HU) & (inner - outer > LEAST_FALL_HU)
        offsets[~is_edge] = np.inf
        # Another tooth close in front hides an edge, or pulls it.
        ahead = steps > np.where(is_edge, offsets, 0)[:, None] + BEYOND_MM
        hidden = np.any(ahead & (steps < 2.2) & (values > TOOTH_HU), axis=1)
        offsets[hidden | (self._glare.at(samples.points, 1) > 0)] = np.nan
        return offsets
