"""Even, well-shaped triangles of a chosen size from a dense closed mesh (Botsch and Kobbelt 2004, in batches)."""

from collections.abc import Callable

import numpy as np

from jawplan.geometry.queries import SurfaceQueries
from jawplan.geometry.surface import Surface
from jawplan.geometry.transforms import unit

EdgeLength = Callable[[np.ndarray], np.ndarray]


def remeshed(dense: Surface, edge_length: float | EdgeLength) -> Surface:
    """Still closed, and of the same topology. `edge_length` is in mm, and may depend on position."""
    wanted = edge_length if callable(edge_length) else lambda points: np.full(len(points), edge_length)
    original, rng, mesh = SurfaceQueries(dense), np.random.default_rng(0), dense
    for share in (0.4, 0.55, 0.7, 0.75, 0.75, 0.75):
        while True:
            count = len(mesh.vertices)
            mesh = _collapsed(mesh, share * wanted(mesh.vertices), rng)
            if len(mesh.vertices) > 0.98 * count:
                break
        for _ in range(3):
            mesh = _flipped(mesh, rng)
        mesh = mesh.with_vertices(original.nearest(_relaxed(mesh)))
    return mesh


def _first_at_vertices(groups: np.ndarray, priority: np.ndarray, count: int) -> np.ndarray:
    first = np.full(count, np.inf)
    np.minimum.at(first, groups.ravel(), priority.repeat(groups.shape[1]))
    return first


def _collapsed(mesh: Surface, shortest: np.ndarray, rng: np.random.Generator) -> Surface:
    edges, links, count = mesh.edges, mesh.adjacency, len(mesh.vertices)
    edges = edges[edges[:, 0] < edges[:, 1]]
    ratio = np.linalg.norm(np.subtract(*mesh.vertices[edges.T]), axis=1) / shortest[edges].mean(axis=1)
    # Edges over a crease stay shorter, which keeps thin walls from caving in.
    ratio *= 1 + 0.5 * (1 - np.sum(np.multiply(*mesh.normals[edges.T]), axis=1))
    edges, priority = edges[ratio < 1], ratio[ratio < 1] + 0.5 * rng.random(np.sum(ratio < 1))
    vertices, renamed = mesh.vertices.copy(), np.arange(count)
    for _ in range(3):
        first = _first_at_vertices(edges, priority, count)
        nearby = np.minimum.reduceat(first[links.indices], links.indptr[:-1])
        won = np.all(nearby[edges] >= priority[:, None], axis=1)
        a, b = edges[won].T
        keeps_topology = (links[a] * links[b]).sum(axis=1) == 2
        a, b = a[keeps_topology], b[keeps_topology]
        vertices[a], renamed[b] = (vertices[a] + vertices[b]) / 2, a
        free = ~won & ~np.any((links @ np.bincount(np.r_[a, b], minlength=count))[edges], axis=1)
        edges, priority = edges[free], priority[free]
    faces = renamed[mesh.faces]
    return Surface(vertices, faces).only(np.all(faces != np.roll(faces, 1, axis=1), axis=1))


def _flipped(mesh: Surface, rng: np.random.Generator) -> Surface:
    """Edges turned where that brings the vertices nearer to six neighbours each."""
    edges, count, links = mesh.edges.astype(np.int64), len(mesh.vertices), mesh.adjacency
    opposite = mesh.faces[:, [2, 0, 1]].ravel()
    one, other = np.argsort(edges.min(axis=1) * count + edges.max(axis=1), kind="stable").reshape(-1, 2).T
    quads = np.c_[edges[one], opposite[one], opposite[other]]
    excess = np.diff(links.indptr)[quads] - 6
    a, b, c, d = mesh.vertices[quads.T]
    stays_flat = np.sum(unit(np.cross(d - a, c - a)) * unit(np.cross(c - b, d - b)), axis=1) > 0.6
    better = np.sum((excess + (-1, -1, 1, 1)) ** 2, axis=1) < np.sum(excess**2, axis=1)
    chosen = np.flatnonzero(better & stays_flat & (links[quads[:, 2], quads[:, 3]] == 0))
    priority = rng.random(len(chosen))
    chosen = chosen[
        np.all(_first_at_vertices(quads[chosen], priority, count)[quads[chosen]] == priority[:, None], axis=1)
    ]
    faces = mesh.faces.copy()
    faces[one[chosen] // 3], faces[other[chosen] // 3] = quads[chosen][:, [0, 3, 2]], quads[chosen][:, [1, 2, 3]]
    return Surface(mesh.vertices, faces)


def _relaxed(mesh: Surface) -> np.ndarray:
    links = mesh.adjacency
    pull = links @ mesh.vertices / links.sum(axis=1)[:, None] - mesh.vertices
    return mesh.vertices + 0.8 * (pull - mesh.normals * np.sum(pull * mesh.normals, axis=1, keepdims=True))
