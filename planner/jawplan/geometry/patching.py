"""Filling what a mesh lacks from a whole mesh that lies on it, without moving any of its vertices."""

from collections import defaultdict
from math import dist

import numpy as np
from scipy.spatial import cKDTree

from jawplan.geometry.queries import queries_of
from jawplan.geometry.solids import capped
from jawplan.geometry.surface import Surface

WIDEST_SEAM_MM = 12.0
SMALL_HOLE_MM = 120.0
"""Holes left too narrow for a patch, and shorter round than this, are closed by a fan."""


def patched(measured: Surface, whole: Surface) -> Surface:
    """`measured`, its vertices first, sewn to the parts of `whole` that lie beyond its edges."""
    rim = measured.boundary_edges
    if len(rim) == 0:
        return measured
    patch = _beyond(measured, rim, whole)
    joined = Surface.joined([measured, patch])
    count = len(measured.vertices)
    if len(patch.faces):
        joined = Surface(
            joined.vertices, np.r_[joined.faces, _seam(joined.vertices, rim, patch.boundary_edges + count)]
        )
    return _eased(capped(joined, SMALL_HOLE_MM), count)


def _beyond(measured: Surface, rim: np.ndarray, whole: Surface) -> Surface:
    on_rim = np.zeros(len(measured.vertices))
    on_rim[rim] = 1
    located = queries_of(measured).closest(whole.vertices)
    distance = np.linalg.norm(located.of(measured.vertices) - whole.vertices, axis=1)
    past_edge = (located.of(on_rim) > 0.99) & (distance > 0.8)
    chosen = np.all((past_edge | (distance > 3))[whole.faces], axis=1)
    patch = whole.only(chosen)
    components = patch.face_components
    # A place where `whole` merely fits badly has no edge of the measurement beside it.
    votes = np.bincount(components, past_edge[whole.faces[chosen]].all(axis=1))
    return patch.only(((votes >= 3) & (votes > 0.3 * np.bincount(components)))[components])


def _seam(vertices: np.ndarray, rim: np.ndarray, patch_rim: np.ndarray) -> np.ndarray:
    """Triangles zipping the two edges together, always along the shorter diagonal."""
    onward, backward = defaultdict(list), defaultdict(list)
    for start, end in patch_rim.tolist():
        onward[start].append(end)
    for start, end in rim.tolist():
        backward[end].append(start)
    at = {vertex: vertices[vertex].tolist() for vertex in np.unique(np.r_[rim, patch_rim]).tolist()}
    gaps, nearest = cKDTree(vertices[rim[:, 1]]).query(vertices[patch_rim[:, 0]])
    triangles = []
    for start in np.argsort(gaps):
        inner, outer = int(patch_rim[start, 0]), int(rim[nearest[start], 1])
        if not (onward[inner] and backward[outer]):
            continue
        while True:
            along_patch = dist(at[onward[inner][-1]], at[outer]) if onward[inner] else np.inf
            along_rim = dist(at[inner], at[backward[outer][-1]]) if backward[outer] else np.inf
            if min(along_patch, along_rim) > WIDEST_SEAM_MM:
                break
            if along_patch < along_rim:
                triangles.append((following := onward[inner].pop(), inner, outer))
                inner = following
            else:
                triangles.append((outer, following := backward[outer].pop(), inner))
                outer = following
    return np.array(triangles, int).reshape(-1, 3)


def _eased(surface: Surface, fixed: int) -> Surface:
    """The first rings of added vertices relaxed, so that the seam shows no step."""
    links = surface.adjacency
    links = ((links + links.T) > 0).astype(float)
    nearness = (np.arange(len(surface.vertices)) < fixed).astype(float)
    for fall in (0.6, 0.4, 0.2):
        nearness = np.where((nearness == 0) & (links @ nearness > 0), fall, nearness)
    nearness[surface.boundary_edges] = 0
    ring = fixed + np.flatnonzero(nearness[fixed:])
    rows, vertices = links[ring], surface.vertices.copy()
    for _ in range(6):
        vertices[ring] += nearness[ring, None] * (rows @ vertices / rows.sum(axis=1)[:, None] - vertices[ring])
    return surface.with_vertices(vertices)
