"""The pharynx as scanned, from the level of the hard palate down to that of menton."""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from jawplan.case.case import Case
from jawplan.geometry.surface import Surface
from jawplan.geometry.transforms import transform_points
from jawplan.geometry.volume import Volume
from jawplan.preparation.grey_values import AIR, SOFT_TISSUE

VOXEL_MM = 0.75
HALF_WIDTH_MM, DEPTH_MM = 28.0, 60.0
SMALLEST_MM3, SHORTEST_MM = 250.0, 15.0
NO_SCAN = "The airway needs a CT or CBCT; this case was made from meshes or labels."
NOT_SEEN = "The scan shows no open airway behind the palate."
NO_FORECAST = "As scanned: it varies with posture and breathing. Its change with surgery is not predicted."


@dataclass(frozen=True, eq=False)
class Airway:
    surface: Surface
    """In the scan's frame."""
    depths: np.ndarray
    """Of each level, in mm below the posterior nasal spine."""
    areas: np.ndarray
    """Of the level sections there, in mm²."""
    narrowest_at: np.ndarray
    """In the scan's frame."""

    @property
    def volume(self) -> float:
        """In mm³."""
        return float(self.areas.sum() * VOXEL_MM)

    @property
    def narrowest(self) -> tuple[float, float]:
        """Its area and its depth."""
        return float(self.areas.min()), float(self.depths[self.areas.argmin()])

    def in_words(self) -> str:
        area, depth = self.narrowest
        size = f"Volume {self.volume / 1000:.1f} cm³ over {self.depths[-1] - self.depths[0]:.0f} mm."
        narrowest = f"Narrowest section {area:.0f} mm²," if area else "It is closed"
        return f"{size} {narrowest} {depth:.0f} mm below the hard palate."


def airway_of(case: Case) -> Airway | None:
    """None with no scan, or if it shows none."""
    if case.scan is None:
        return None
    return case.anatomy.cache.get("airway", (case.scan, case.anatomy), lambda: _airway(case), keep=1)


def why_no_airway(case: Case) -> str:
    return NO_SCAN if case.scan is None else NOT_SEEN


def _airway(case: Case) -> Airway | None:
    assert case.scan is not None
    frame = case.anatomy.head_frame
    spine, chin = transform_points(np.linalg.inv(frame), [case.anatomy.landmarks[name] for name in ("PNS", "Me")])
    ends = spine + np.array([(-HALF_WIDTH_MM, 0, chin[2] - spine[2]), (HALF_WIDTH_MM, DEPTH_MM, 0)])
    lattice = Volume.around(ends, VOXEL_MM, 0).transformed(frame)
    values = case.scan.resampled(lattice, AIR).blurred(0.4).values
    share = np.clip((SOFT_TISSUE - values) / (SOFT_TISSUE - AIR), 0, 1)
    # What lies beyond the field of view reads as air too, but is not enclosed by flesh.
    flat = ndimage.generate_binary_structure(3, 1) & np.array([False, True, False])[:, None, None]
    patches, _ = ndimage.label(share > 0.5, flat)
    air = (patches > 0) & ~np.isin(patches, np.r_[patches[:, -1].ravel(), patches[..., [0, -1]].ravel()])
    parts, _ = ndimage.label(air)
    sizes = np.bincount(parts.ravel()) * VOXEL_MM**3
    on_midline = np.unique(parts[..., np.abs(np.arange(air.shape[2]) * VOXEL_MM - HALF_WIDTH_MM) < 10])
    air &= np.isin(parts, on_midline[sizes[on_midline] > SMALLEST_MM3])
    levels = np.flatnonzero(air.any(axis=(1, 2)))
    if len(levels) * VOXEL_MM < SHORTEST_MM:
        return None
    # Where the field of view ends aslant, the last levels are incomplete.
    levels = np.arange(levels[0] + (2 if levels[0] else 0), levels[-1] + 1)[::-1]
    areas = air[levels].sum(axis=(1, 2)) * VOXEL_MM**2
    narrowest = levels[areas.argmin()]
    nearby = air & (np.abs(np.arange(len(air)) - narrowest) < 12)[:, None, None]
    place = np.r_[np.argwhere(air[narrowest] if areas.min() else nearby.any(axis=0)).mean(axis=0)[::-1], narrowest]
    surface = lattice.holding(np.where(ndimage.binary_dilation(air), share, 0)).padded(0).contour(0.5)
    depths = spine[2] - ends[0, 2] - levels * VOXEL_MM
    return Airway(surface, depths, areas, transform_points(lattice.mm_from_index, place))
