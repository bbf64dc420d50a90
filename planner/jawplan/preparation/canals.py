"""The mandibular canal between its foramina: traced where the scan shows it, and otherwise where it usually runs."""

from collections.abc import Mapping

import numpy as np
from scipy import ndimage
from scipy.interpolate import PchipInterpolator

from jawplan.geometry.chains import best_chain
from jawplan.geometry.queries import queries_of
from jawplan.geometry.surface import Surface
from jawplan.geometry.transforms import unit
from jawplan.geometry.volume import Volume
from jawplan.head.canal import Canal
from jawplan.head.provenance import Provenance

STATIONS = np.linspace(0, 1, 48)
"""From the mandibular foramen to the mental one."""
ABOVE_BORDER_MM = {0.45: 12.0, 0.65: 9.0, 0.85: 9.5}
FROM_INNER_PLATE = {0: 0.0, 0.06: 0.3, 0.2: 0.38, 0.55: 0.38, 0.78: 0.42, 0.92: 0.58, 1: 1.0}
"""As a share of the jaw's thickness."""
ESTIMATED_MARGIN_MM = 3.0
STEP_MM, REACH_MM = 0.5, 6.0
WALLS_MM = (1.6, 2.2)
CLEAR_HU = 70.0
"""A wall this much brighter than the lumen, nearly all round, shows the canal."""
STIFFNESS, TETHER = 0.12, 0.025
LEAST_TRACED_SHARE = 0.75


def usual_path(
    mandible: Surface, landmarks: Mapping[str, np.ndarray], side: str, axes: np.ndarray, size: float
) -> np.ndarray:
    """`side` is "_L" or "_R", and the columns of `axes` point outwards, back and up."""
    start, end = (landmarks[stem + side] @ axes for stem in ("MaF", "MeF"))
    path = start + np.outer(STATIONS, end - start)
    bone = mandible.vertices @ axes
    heights = {0.0: start[2], 1.0: end[2]}
    for station, above in ABOVE_BORDER_MM.items():
        middle = start + station * (end - start)
        slab = bone[(np.abs(bone[:, 1] - middle[1]) < 1.5) & (np.abs(bone[:, 0] - middle[0]) < 14)]
        if len(slab):
            heights[station] = slab[:, 2].min() + above * size
    path[:, 2] = PchipInterpolator(*zip(*sorted(heights.items()), strict=True))(STATIONS)
    queries, outward = queries_of(mandible), axes[:, 0]
    outer, inner = (
        way * (16 - queries.ray_lengths(path @ axes.T + way * 16 * outward, -way * outward)) for way in (1, -1)
    )
    share = np.interp(STATIONS, list(FROM_INNER_PLATE), list(FROM_INNER_PLATE.values()))
    through = np.isfinite(outer) & np.isfinite(inner) & (outer > inner)
    through[[0, -1]] = False
    aside = inner[through] + share[through] * (outer[through] - inner[through])
    path[:, 0] += ndimage.gaussian_filter1d(
        np.interp(STATIONS, np.r_[0, STATIONS[through], 1], np.r_[0, aside, 0]), 0.8
    )
    return path @ axes.T


def estimated_canal(path: np.ndarray) -> Canal:
    return Canal(path, np.full(len(path), ESTIMATED_MARGIN_MM), Provenance.ESTIMATED)


def traced_canal(path: np.ndarray, outward: np.ndarray, mandible: Surface, scan: Volume, ends_seen: bool) -> Canal:
    """The darkest walled tube near the usual `path`. `scan` is in HU."""
    along = unit(ndimage.gaussian_filter1d(np.gradient(path, axis=0), 3, axis=0))
    up = unit(np.cross(along, outward))
    across, steps = np.cross(up, along), np.arange(-REACH_MM, REACH_MM + STEP_MM / 2, STEP_MM)
    offsets = steps[:, None, None] * up[:, None, None] + steps[:, None] * across[:, None, None]
    sections = path[:, None, None] + offsets
    walls = np.array([_wall(scan, sections, across, up, along, radius) for radius in WALLS_MM]).max(axis=0)
    near = np.sum(offsets**2, axis=-1)
    in_bone = queries_of(mandible).height(sections.reshape(-1, 3)).reshape(near.shape) < -1
    clearness = np.clip(walls / CLEAR_HU, 0, 2) * in_bone
    # The foramina hold the ends.
    tether = TETHER + 0.5 * np.exp(-np.minimum(STATIONS, 1 - STATIONS) / 0.03)
    indices, _ = best_chain(list(clearness - ~in_bone - tether[:, None, None] * near), STIFFNESS)
    chosen = (np.arange(len(path)), *indices.T)
    seen = ndimage.median_filter(clearness[chosen], 7, mode="mirror") >= 1
    margins = ESTIMATED_MARGIN_MM * ndimage.gaussian_filter1d(1.0 - seen, 1.5)
    is_traced = ends_seen and seen.mean() >= LEAST_TRACED_SHARE
    traced = path + ndimage.gaussian_filter1d(offsets[chosen], 1.5, axis=0)
    return Canal(traced, margins, Provenance.MEASURED if is_traced else Provenance.ESTIMATED)


def _wall(
    scan: Volume, sections: np.ndarray, across: np.ndarray, up: np.ndarray, along: np.ndarray, radius: float
) -> np.ndarray:
    """How much brighter than each point the darkest quarter of a ring round it is. A corner of marrow scores 0."""
    angles = np.linspace(0, 2 * np.pi, 8, endpoint=False)[:, None, None]
    rings = radius * (np.cos(angles) * across + np.sin(angles) * up)
    lengthwise = np.array([-1.5, 0, 1.5])[:, None, None, None, None] * along[:, None, None]
    walls = np.array([scan.at(sections + ring[:, None, None] + lengthwise).mean(axis=0) for ring in rings])
    return np.sort(walls, axis=0)[:2].mean(axis=0) - scan.at(sections + lengthwise).mean(axis=0)


def canal_through(points: np.ndarray, usual: np.ndarray) -> Canal:
    """The middle line of a canal that was segmented, given as points on or in it."""
    way = unit(usual[-1] - usual[0])
    places = points @ way
    stations = np.linspace(places.min() + 1, places.max() - 1, len(STATIONS))
    gaps = np.abs(places - stations[:, None])
    weights = np.exp(-((gaps - gaps.min(axis=1, keepdims=True)) ** 2) / 2)
    path = weights @ points / weights.sum(axis=1, keepdims=True)
    return Canal(path, np.zeros(len(path)), Provenance.MEASURED)
