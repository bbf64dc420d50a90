"""Teeth and nerve canals in a label map, known by where they lie, since every program numbers them its own way."""

import numpy as np
from scipy import ndimage

from jawplan.geometry.queries import SurfaceQueries
from jawplan.geometry.surface import NO_SURFACE, Surface
from jawplan.geometry.volume import Volume, surface_of_mask
from jawplan.head_model.model import Head

LARGEST_TEETH_MM3, LARGEST_CANALS_MM3 = 45_000.0, 3500.0
SHORTEST_CANAL_MM = 20.0


def roots_and_canal(labels: Volume, head: Head) -> tuple[Surface, Surface]:
    teeth = SurfaceQueries(Surface.joined([head.bones["upper_teeth"], head.bones["lower_teeth"]]))
    mandible, found = SurfaceQueries(head.bones["mandible"]), {"roots": [NO_SURFACE], "canal": [NO_SURFACE]}
    for label, box in enumerate(ndimage.find_objects(labels.values.astype(np.int32, copy=False)), 1):
        if box is None:
            continue
        part = labels.cropped(tuple(slice(max(axis.start - 2, 0), axis.stop + 2) for axis in box))
        mask = part.values == label
        volume = mask.sum() * np.prod(labels.spacing)
        if volume > LARGEST_TEETH_MM3:
            continue
        points = part.points_of(mask)[:: 1 + mask.sum() // 3000]
        in_teeth, in_jaw = (np.mean(bone.height(points) < reach) for bone, reach in ((teeth, 3), (mandible, 2)))
        if in_teeth > 0.7:
            found["roots"].append(surface_of_mask(part, mask))
        elif in_jaw > 0.8 and volume < LARGEST_CANALS_MM3 and np.ptp(points, axis=0).max() > SHORTEST_CANAL_MM:
            found["canal"].append(surface_of_mask(part, mask, 0.5))
    return Surface.joined(found["roots"]), Surface.joined(found["canal"])
