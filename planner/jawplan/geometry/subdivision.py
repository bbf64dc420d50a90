"""Finer, rounder meshes."""

import numpy as np
from scipy import sparse

from jawplan.geometry.surface import Surface
from jawplan.geometry.transforms import lengths
from jawplan_models.laplace_beltrami import cotangent_laplacian


def subdivided(surface: Surface, curved: bool = True) -> Surface:
    """Each triangle in four. The old vertices come first and stay put; curved edges follow their ends' normals."""
    count = len(surface.vertices)
    ends = np.sort(surface.edges, axis=1).astype(np.int64)
    keys, middle = np.unique(ends[:, 0] * count + ends[:, 1], return_inverse=True)
    start, end = np.divmod(keys, count)
    span = surface.vertices[end] - surface.vertices[start]
    midpoints = surface.vertices[start] + span / 2
    if curved:
        for normals, sign in ((surface.normals[start], -1), (surface.normals[end], 1)):
            midpoints += sign * normals * np.sum(span * normals, axis=1, keepdims=True) / 8
    (a, b, c), (ab, bc, ca) = surface.faces.T, count + middle.reshape(-1, 3).T
    faces = np.stack([a, ab, ca, b, bc, ab, c, ca, bc, ab, bc, ca], axis=1).reshape(-1, 3)
    return Surface(np.r_[surface.vertices, midpoints], faces)


def evened(surface: Surface) -> Surface:
    """Vertices slid along the surface towards their neighbours' middle, which rids a contour of its slivers."""
    links, vertices, normals = surface.adjacency, surface.vertices.copy(), surface.normals
    free = np.ones((len(vertices), 1))
    free[surface.boundary_edges] = 0
    for _ in range(3):
        pull = links @ vertices / np.maximum(links.sum(axis=1), 1)[:, None] - vertices
        vertices += 0.7 * free * (pull - normals * np.sum(pull * normals, axis=1, keepdims=True))
    return surface.with_vertices(vertices)


def without_ripple(skin: Surface) -> Surface:
    """Damps only the roughness from one vertex to the next, such as voxels and rounding leave."""
    laplacian = cotangent_laplacian(skin.vertices, skin.faces)
    steps = sparse.diags_array(0.6 / laplacian.diagonal()) @ laplacian
    vertices = skin.vertices.copy()
    at_edge = np.unique(skin.faces[np.isin(skin.faces, skin.boundary_edges).any(axis=1)])
    for _ in range(8):
        moves = np.sum((steps @ (steps @ vertices)) * skin.normals, axis=1)
        moves[at_edge] = 0
        vertices -= moves[:, None] * skin.normals
    return skin.with_vertices(vertices)


def without_terraces(surface: Surface, most_mm: float, plain: np.ndarray) -> Surface:
    """Ripples are filtered out without shrinking the rest, and no vertex moves further than `most_mm`.

    Where the skin runs along the slices its terraces are wide, so a wider filter takes the share `plain` of a vertex.
    """
    mesh = surface.to_pyvista()
    narrow, wide = (
        mesh.smooth_taubin(n_iter=rounds, pass_band=band, boundary_smoothing=False, normalize_coordinates=True).points
        for rounds, band in ((20, 0.06), (45, 0.004))
    )
    moves = narrow + plain[:, None] * (wide - narrow) - surface.vertices
    shares = np.minimum(most_mm / np.maximum(lengths(moves), 1e-9), 1)
    return surface.with_vertices(surface.vertices + moves * shares[:, None])
