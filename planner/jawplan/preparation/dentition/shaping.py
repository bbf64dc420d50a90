"""One of the model's teeth, turned and stretched onto the edges that the picture shows."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from jawplan.geometry.transforms import unit
from jawplan.head.dentition import Tooth
from jawplan.preparation.dentition.pictures import FINE_MM, TeethPicture

REACHES_MM = (2.2, 2.0, 1.6, 1.3, 1.0, 1.0)
STEPS = np.linspace(-1, 1, 11)
HALF_EDGE_MM = 0.6
SHIFT_MM, TURN_RADIANS, WIDTH_SHARE, ROOT_SHARE = 1.5, 0.14, 0.07, 0.03
"""How far a real tooth usually is from the first guess."""
END_SHARE = 0.7
EDGE_NOISE_MM = 0.57


class End(NamedTuple):
    spread_mm: float
    contrast: float
    """A difference that counts."""
    bonus: float
    """For each mm. A root that is too short fits too, and would let a saw through its tip."""


EDGE, APEX = End(1.2, 0.02, 0.0), End(2.0, 0.035, 0.025)


def shaped(tooth: Tooth, picture: TeethPicture) -> Tooth:
    start = np.r_[tooth.surface.vertices, [tooth.tip, tooth.apex]]
    modes, count = _modes(tooth, start), len(tooth.surface.vertices)
    seen = picture.shows_roots | (tooth.depth(tooth.surface.vertices) < tooth.crown_height - 1)
    weights, coefficients, points = np.zeros(count), np.zeros(len(modes)), start
    for reach in REACHES_MM:
        normals = tooth.surface.with_vertices(points[:count]).normals
        offsets, strength = _edges(picture, points[:count], normals, reach)
        weights = seen * strength / (1 + (2 * offsets / reach) ** 2) / EDGE_NOISE_MM**2
        rates = np.einsum("mnd,nd->nm", modes[:, :count], normals)
        hessian = rates.T @ (rates * weights[:, None]) + np.eye(len(modes))
        coefficients += np.linalg.solve(hessian, rates.T @ (weights * offsets) - coefficients)
        points = start + np.tensordot(coefficients, modes, 1)
    axis = unit(tooth.axis + np.cross(TURN_RADIANS * coefficients[3:6], tooth.axis))
    depth = tooth.depth(start)
    crown = np.maximum(1 - depth / tooth.crown_height, 0)
    if picture.voxel <= FINE_MM:
        points = _with_end_found(points, normals, crown, axis, EDGE, picture)
    if picture.shows_roots:
        root = np.maximum(depth - tooth.crown_height, 0) / (depth.max() - tooth.crown_height)
        points = _with_end_found(points, normals, root, -axis, APEX, picture)
    (tip, apex), surface = points[count:], tooth.surface.with_vertices(points[:count])
    # What no stretch explains is the tooth's own shape.
    offsets, strength = _edges(picture, surface.vertices, surface.normals, REACHES_MM[-1])
    links, sums = surface.adjacency, np.c_[seen * strength * offsets, seen * strength]
    for _ in range(4):
        sums = links @ sums / links.sum(axis=1)[:, None]
    relief = sums[:, :1] / (sums[:, 1:] + 0.03)
    surface = surface.with_vertices(surface.vertices + relief * surface.normals)
    return replace(tooth, surface=surface, tip=tip, apex=apex, axis=axis)


def _with_end_found(
    points: np.ndarray, normals: np.ndarray, share: np.ndarray, way: np.ndarray, end: End, picture: TeethPicture
) -> np.ndarray:
    """A thin end has few vertices, and overshoots where nothing holds it. So each length is tried in turn."""
    rows, shifts = np.flatnonzero(share[: len(normals)] > END_SHARE), end.spread_mm * np.linspace(-2.5, 2.5, 25)
    tried = points[rows] + shifts[:, None, None] * np.outer(share[rows], way)
    inner, outer = (picture.volume.at(tried + side * HALF_EDGE_MM * normals[rows]) for side in (-1, 1))
    score = np.mean(inner - outer, axis=1) + end.bonus * shifts
    votes = np.exp(score / end.contrast - (shifts / end.spread_mm) ** 2 / 2)
    return points + np.outer(share, way) * (votes @ shifts / votes.sum())


def _modes(tooth: Tooth, points: np.ndarray) -> np.ndarray:
    """(m, n, 3), each as large as is usual."""
    depth = tooth.depth(points)
    offsets = points - points[depth < tooth.crown_height].mean(axis=0)
    first = unit(np.cross(tooth.axis, (0.31, 0.57, 0.76)))
    second = np.cross(tooth.axis, first)
    stretches = (np.outer(first, first), np.outer(second, second), np.outer(first, second) + np.outer(second, first))
    return np.stack(
        [
            *(SHIFT_MM * np.broadcast_to(way, points.shape) for way in np.eye(3)),
            *(TURN_RADIANS * np.cross(way, offsets) for way in np.eye(3)),
            *(WIDTH_SHARE * offsets @ stretch for stretch in (*stretches, np.outer(tooth.axis, tooth.axis) / 2)),
            ROOT_SHARE * np.outer(np.maximum(depth - tooth.crown_height, 0), tooth.axis),
        ]
    )


def _edges(picture: TeethPicture, points: np.ndarray, normals: np.ndarray, reach: float) -> tuple[np.ndarray, ...]:
    """How far outside each point the picture falls most steeply from a tooth's brightness, and how clearly."""
    along = points[:, None] + reach * STEPS[:, None] * normals[:, None]
    inner, outer = (picture.volume.at(along + way * HALF_EDGE_MM * normals[:, None]) for way in (-1, 1))
    falls = np.maximum(inner - outer, 0) * np.minimum(inner, 1)
    votes = (falls * np.exp(-(STEPS**2) / 2)) ** 6
    return votes @ (reach * STEPS) / (votes.sum(axis=1) + 1e-12), np.minimum(falls.max(axis=1), 0.6) ** 2
