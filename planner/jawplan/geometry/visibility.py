"""Which parts of a large surface can be seen from outside, by depth maps. Casting rays would first need a tree."""

import numpy as np

from jawplan.geometry.samples import Samples, scatter
from jawplan.geometry.surface import Surface

VIEWS = 48
CELL_IN_SPACINGS = 2.2
LEAST_FACING = 0.62
LEAST_SHARE = 0.2


def seen_from_outside(surface: Surface, spacing: float, limit: int = 200_000) -> Samples:
    """As `outer_samples`, but blind to gaps under about twice the `spacing`."""
    samples = scatter(surface, spacing, limit)
    if len(samples) < 4:
        return samples
    cell = CELL_IN_SPACINGS * np.sqrt(surface.face_areas.sum() / len(samples))
    centred = samples.points - samples.points.mean(axis=0)
    # In the shape's own axes, so that its pose changes nothing.
    axes = np.linalg.eigh(centred.T @ centred)[1]
    axes *= np.where(np.sum((centred @ axes) ** 3, axis=0) < 0, -1, 1)
    points, normals = ((each @ axes).T.astype(np.float32) for each in (centred / cell, samples.normals))
    faced, seen = np.zeros((2, len(samples)), np.uint8)
    for view in _views():
        across, along, height = view @ points
        rows, columns = ((each - each.min()).astype(np.int32) for each in (across, along))
        cells = rows * (columns.max() + 1) + columns
        highest = np.full(cells.max() + 1, -np.inf, np.float32)
        np.maximum.at(highest, cells, height)
        facing = np.flatnonzero((cosine := view[2] @ normals) > LEAST_FACING)
        slope = np.sqrt(np.maximum(cosine[facing] ** -2 - 1, 0))
        faced[facing] += 1
        seen[facing] += highest[cells[facing]] - height[facing] < slope + 0.4
    return samples[seen > LEAST_SHARE * faced]


def _views() -> np.ndarray:
    """(VIEWS, 3, 3): evenly over the sphere, the last row of each pointing to the viewer."""
    heights, turns = np.linspace(-1, 1, 2 * VIEWS + 1)[1::2], np.arange(VIEWS) * np.pi * (3 - np.sqrt(5))
    radii = np.sqrt(1 - heights**2)
    towards = np.c_[radii * np.cos(turns), radii * np.sin(turns), heights]
    across = np.c_[-np.sin(turns), np.cos(turns), 0 * turns]
    return np.stack([across, np.cross(towards, across), towards], axis=1).astype(np.float32)
