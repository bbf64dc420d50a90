"""How far each side of the face stands out from the mirror image of the other."""

import numpy as np

from jawplan.geometry.queries import SurfaceQueries
from jawplan.geometry.surface import Surface
from jawplan.geometry.transforms import transform_points
from jawplan.head.anatomy import Anatomy
from jawplan.measuring.regions import facial_regions


def mirror_of(anatomy: Anatomy) -> np.ndarray:
    """4 x 4 in the scan's frame, about the midsagittal plane."""
    return anatomy.head_frame @ np.diag([-1.0, 1, 1, 1]) @ np.linalg.inv(anatomy.head_frame)


def asymmetry(anatomy: Anatomy, face: Surface) -> np.ndarray:
    """For each vertex in front of the ears, in mm; positive where its side is the fuller."""
    front = transform_points(np.linalg.inv(anatomy.head_frame), face.vertices)[:, 1] < 0
    heights = np.zeros(len(face.vertices))
    heights[front] = SurfaceQueries(face).rough_height(transform_points(mirror_of(anatomy), face.vertices[front]), 1.5)
    return heights


def asymmetry_by_region(anatomy: Anatomy, face: Surface) -> dict[str, float]:
    """The mean over measured skin, in mm."""
    sizes = np.abs(asymmetry(anatomy, face))
    return {name: float(sizes[region].mean()) for name, region in facial_regions(anatomy).items() if region.any()}
