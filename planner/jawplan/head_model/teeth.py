"""The model's teeth, numbered, with roots of the usual length."""

from dataclasses import replace

import numpy as np

from jawplan.geometry.surface import Surface
from jawplan.geometry.transforms import affine, unit
from jawplan.head.dentition import CROWNS_MM, LANDMARK_TEETH, ROWS, Tooth
from jawplan.head_model.model import Head

LENGTHS_MM = {"upper": (23.5, 22, 26.5, 21.5, 21.5, 20, 19), "lower": (21.5, 22.5, 25.5, 22, 22, 21, 20)}
"""From the central incisor back. The model's own roots were stretched when its skull was set in its skin."""
EDGE_MM, APEX_MM = 0.6, 1.5


def model_teeth(head: Head) -> dict[int, Tooth]:
    """All 32. A wisdom tooth is a copy of the second molar, one place further back."""
    teeth = {}
    for jaw, row in ROWS.items():
        mean, fitted = head.model.bones[f"{jaw}_teeth"], head.bones[f"{jaw}_teeth"]
        parts = mean.face_components
        centres = np.array([mean.only(parts == part).vertices.mean(axis=0) for part in np.unique(parts)])
        round_arch = np.argsort(np.arctan2(centres[:, 0], centres[:, 1].max() + 10 - centres[:, 1]))
        for number, part in zip(row[1:-1], round_arch, strict=True):
            teeth[number] = _tooth(head, jaw, number, mean.only(parts == part), fitted.only(parts == part))
        for number in (row[0], row[-1]):
            first, second = teeth[number - 2], teeth[number - 1]
            onward = second.crown.vertices.mean(axis=0) - first.crown.vertices.mean(axis=0)
            teeth[number] = replace(second.transformed(affine(np.eye(3), 0.95 * onward)), number=number)
    return teeth


def _tooth(head: Head, jaw: str, number: int, mean: Surface, fitted: Surface) -> Tooth:
    lengthwise = np.linalg.svd(mean.vertices - mean.vertices.mean(axis=0), full_matrices=False)[2][0]
    heights = mean.vertices @ (lengthwise * np.sign(lengthwise[2]) * (1 if jaw == "lower" else -1))
    points, middle = fitted.vertices, np.median(heights)
    axis = unit(points[heights > middle].mean(axis=0) - points[heights < middle].mean(axis=0))
    tip = points[heights > heights.max() - EDGE_MM].mean(axis=0)
    if number % 10 == 6:
        cusp = next(name for name, numbers in LANDMARK_TEETH.items() if numbers == (number,))
        tip = points[np.linalg.norm(mean.vertices - head.model.landmarks[cusp], axis=1).argmin()]
    place, depth = number % 10 - 1, (tip - points) @ axis
    root = np.maximum(depth - CROWNS_MM[jaw][place], 0)
    points = points + np.outer(root / root.max() * (depth.max() - LENGTHS_MM[jaw][place]), axis)
    return Tooth(
        number, fitted.with_vertices(points), tip, points[heights < heights.min() + APEX_MM].mean(axis=0), axis
    )
