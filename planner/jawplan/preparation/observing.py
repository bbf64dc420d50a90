"""What the head model is fitted to: the outsides of a scan's or a mesh's bone and skin."""

import numpy as np
from scipy import ndimage
from scipy.spatial import cKDTree

from jawplan.errors import AnatomyError
from jawplan.geometry.matching import Observation
from jawplan.geometry.samples import scatter
from jawplan.geometry.solids import capped
from jawplan.geometry.surface import NO_SURFACE, Surface
from jawplan.geometry.visibility import seen_from_outside
from jawplan.geometry.volume import Volume
from jawplan.preparation.flat_cuts import flat_faces
from jawplan.preparation.grey_values import BONE_LEVEL, SKIN_LEVEL

FEWEST_SAMPLES = 300
CURL_MM = 3.0
"""A surface curls over this distance as it nears a cut."""


def observe(surfaces: dict[str, Surface], voxel: float = 1.0, spacing: float = 1.4) -> Observation:
    """`surfaces` are named for the model's channels."""
    cut_off = Surface.joined(surface.only(flat_faces(surface, voxel)) for surface in surfaces.values())
    return outsides(surfaces, spacing, cut_off)


def observe_scan(calibrated: Volume, spacing: float, skin: bool = True) -> Observation:
    return outsides(outlines(calibrated, skin), spacing)


def outlines(calibrated: Volume, skin: bool = True) -> dict[str, Surface]:
    """By the model's channel, the outermost last."""
    levels = {"bone": BONE_LEVEL, "skin": SKIN_LEVEL} if skin else {"bone": BONE_LEVEL}
    return {name: calibrated.contour(level) for name, level in levels.items()}


def cut_off_by_edge(outline: Surface, voxel: float, head: Surface) -> Surface:
    """Where the scanner's field of view ends in the `head`, given roughly. `voxel` is before any resampling."""
    # Table and shoulders have flat sides too, and would take up the search.
    near = Volume.around(head.vertices, 6, 40)
    near = near.holding(ndimage.distance_transform_edt(~near.inside(capped(head)), 6))
    outline = outline.only((near.at(outline.vertices, 99) < 24)[outline.faces[:, 0]])
    return outline.only(flat_faces(outline, voxel))


def beside(cut_off: Surface, points: np.ndarray, margin: float = CURL_MM) -> np.ndarray:
    return np.isfinite(cKDTree(scatter(cut_off, 0.8).points).query(points, distance_upper_bound=margin)[0])


def outsides(surfaces: dict[str, Surface], spacing: float, cut_off: Surface = NO_SURFACE) -> Observation:
    seen = {name: seen_from_outside(surface, spacing) for name, surface in surfaces.items()}
    seen = {name: samples[~beside(cut_off, samples.points)] for name, samples in seen.items()}
    seen = {name: samples for name, samples in seen.items() if len(samples) >= FEWEST_SAMPLES}
    if not seen:
        raise AnatomyError("shows no bone or skin of a head's size", "open a scan or meshes of both jaws")
    return seen
