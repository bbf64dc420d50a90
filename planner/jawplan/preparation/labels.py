"""What each label is, known by where it lies and what it encloses, since every program numbers them its own way."""

import numpy as np
from scipy import ndimage

from jawplan.errors import AnatomyError
from jawplan.geometry.queries import SurfaceQueries, queries_of
from jawplan.geometry.surface import NO_SURFACE, Surface
from jawplan.geometry.volume import Volume, surface_of_mask
from jawplan.head_model.model import Head
from jawplan.preparation.grey_values import AIR, BONE_LEVEL

LARGEST_TEETH_MM3, LARGEST_CANALS_MM3 = 45_000.0, 3500.0
SHORTEST_CANAL_MM = 20.0
LARGEST_SKULL_MM3, SMALLEST_FACE_MM3 = 1.3e6, 1.5e5
THICKEST_BONE_MM = 14.0
COARSE_MM = 1.5
DEEPEST_CANAL_MM, LEAST_LABEL_SHARE = 8.0, 0.9


def soft_tissue(labels: Volume) -> list[int]:
    """The labels that stand for the flesh: too large for a skull, or too thick for one and wrapped round the rest."""
    coarse, soft = _coarse(labels), []
    sizes = np.bincount(coarse.values.ravel()) * np.prod(coarse.spacing)
    for label in np.flatnonzero(sizes[1:] > SMALLEST_FACE_MM3) + 1:
        own = coarse.values == label
        core = ndimage.distance_transform_edt(own, coarse.spacing) > THICKEST_BONE_MM / 2
        wraps = _enclosure((coarse.values > 0) & ~own, own) > 0.6
        if sizes[label] > LARGEST_SKULL_MM3 or (wraps and core.sum() > 0.05 * own.sum()):
            soft.append(int(label))
    return soft


def not_bone(labels: Volume, head: Head) -> list[int]:
    """Tongue, airway and a shell of skin lie away from the model's bones. A sinus lies within the cranium's label."""
    coarse, others = _coarse(labels), []
    skeleton = SurfaceQueries(Surface.joined(bone for name, bone in head.bones.items() if name != "spine"))
    hard = SurfaceQueries(Surface.joined(head.bones[part] for part in ("mandible", "upper_teeth", "lower_teeth")))
    jaws = head.bones["mandible"].vertices, head.bones["cranium"].vertices
    for label in sorted(set(np.unique(coarse.values).tolist()) - {0, *soft_tissue(labels)}):
        own = coarse.values == label
        points = coarse.points_of(own)[:: 1 + own.sum() // 3000]
        # One label for a whole skeleton lies mostly elsewhere too, but it covers a jaw.
        covers = max(np.mean(coarse.holding(own.astype(np.float32)).at(jaw) > 0) for jaw in jaws)
        is_away = np.mean(skeleton.height(points) < 3) < 0.5
        is_cavity = np.mean(hard.height(points) < 3) < 0.5 and _enclosure(own, coarse.values > 0) > 0.7
        is_sinus = is_cavity and ndimage.distance_transform_edt(own, coarse.spacing).max() > THICKEST_BONE_MM / 2
        if covers < 0.25 and (is_away or is_sinus):
            others.append(label)
    return others


def _coarse(labels: Volume) -> Volume:
    steps = np.maximum(COARSE_MM // labels.spacing, 1).astype(int)
    values = labels.values[:: steps[0], :: steps[1], :: steps[2]].astype(np.int32)
    return Volume(values, labels.mm_from_index @ np.diag([*steps[::-1], 1]))


def _enclosure(inner: np.ndarray, outer: np.ndarray) -> float:
    """The share of the voxels round `inner` that belong to `outer`."""
    rim = ndimage.binary_dilation(inner) & ~inner
    return float(outer[rim].mean()) if rim.any() else 0.0


def are_teeth(points: np.ndarray, head: Head) -> bool:
    heights = [queries_of(head.bones[row]).height(points) for row in ("upper_teeth", "lower_teeth")]
    return bool(np.mean(np.minimum(*heights) < 3) > 0.7)


def is_canal(points: np.ndarray, head: Head) -> bool:
    in_jaw = np.mean(queries_of(head.bones["mandible"]).height(points) < 2)
    return bool(in_jaw > 0.8 and np.ptp(points, axis=0).max() > SHORTEST_CANAL_MM)


def roots_and_canal(labels: Volume, head: Head) -> tuple[Surface, Surface]:
    found = {"roots": [NO_SURFACE], "canal": [NO_SURFACE]}
    for label, box in enumerate(ndimage.find_objects(labels.values.astype(np.int32, copy=False)), 1):
        if box is None:
            continue
        part = labels.cropped(tuple(slice(max(axis.start - 2, 0), axis.stop + 2) for axis in box))
        mask = part.values == label
        volume = mask.sum() * np.prod(labels.spacing)
        if volume > LARGEST_TEETH_MM3:
            continue
        points = part.points_of(mask)[:: 1 + mask.sum() // 3000]
        if are_teeth(points, head):
            found["roots"].append(surface_of_mask(part, mask))
        elif volume < LARGEST_CANALS_MM3 and is_canal(points, head):
            found["canal"].append(surface_of_mask(part, mask, 0.5))
    return Surface.joined(found["roots"]), Surface.joined(found["canal"])


def check_labels(roots: Surface, canal: Surface, mandible: Surface, scan: Volume) -> None:
    """Labels from another scan would put the roots and canals in the wrong place."""
    if len(roots.faces):
        agree = scan.at(roots.vertices - roots.normals, AIR) > 2 * BONE_LEVEL
    else:
        agree = SurfaceQueries(mandible).distance(canal.vertices) < DEEPEST_CANAL_MM
    if agree.sum() <= LEAST_LABEL_SHARE * len(agree):
        raise AnatomyError("has no labelled teeth or canals that lie on the scan's", "give this scan's own label map")
