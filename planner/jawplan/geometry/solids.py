"""Closed surfaces: making them, and handing them to the boolean engine."""

from collections import defaultdict
from contextlib import suppress

import numpy as np
from manifold3d import Manifold, ManifoldError, Mesh64, OpType
from scipy import ndimage

from jawplan.geometry.samples import scatter
from jawplan.geometry.surface import Surface
from jawplan.geometry.volume import Volume, surface_of_mask, without_cavities

REBUILD_VOXEL_MM = 0.6


def to_solid(surface: Surface) -> Manifold:
    return Manifold(Mesh64(np.array(surface.vertices), surface.faces.astype(np.uint64)))


def to_surface(solid: Manifold) -> Surface:
    mesh = solid.to_mesh64()
    return Surface(np.array(mesh.vert_properties)[:, :3], np.array(mesh.tri_verts))


def united(first: Surface, second: Surface) -> Surface:
    """One solid from two, each of which may be several shells that touch."""
    shells = [shell for surface in (first, second) for shell in to_solid(surface).decompose() if shell.volume() > 0]
    return to_surface(Manifold.batch_boolean(shells, OpType.Add)).without_crumbs(0.002)


def capped(surface: Surface, longest_rim: float = np.inf) -> Surface:
    """Each hole closed by a fan from its centre. The original vertices come first."""
    edges, count = surface.boundary_edges, len(surface.vertices)
    if len(edges) == 0:
        return surface
    hole = _loop_of_each(edges)
    small = np.bincount(hole, np.linalg.norm(np.subtract(*surface.vertices[edges.T]), axis=1))[hole] < longest_rim
    edges, hole = edges[small], np.unique(hole[small], return_inverse=True)[1]
    sums = np.stack([np.bincount(hole, axis) for axis in surface.vertices[edges[:, 0]].T], axis=1)
    fans = np.c_[edges[:, ::-1], count + hole]
    return Surface(np.r_[surface.vertices, sums / np.bincount(hole)[:, None]], np.r_[surface.faces, fans])


def _loop_of_each(edges: np.ndarray) -> np.ndarray:
    """A number for each boundary edge's loop. Holes that touch at a vertex are separate loops."""
    leaving, loop = defaultdict(list), np.arange(len(edges))
    starts, ends = edges.T.tolist()
    for index, start in enumerate(starts):
        leaving[start].append(index)
    for vertex in starts:
        path: list[int] = []
        place: dict[int, int] = {}
        while leaving[vertex]:
            place[vertex] = len(path)
            path.append(leaving[vertex].pop())
            vertex = ends[path[-1]]
            if vertex in place:
                path, ring = path[: place[vertex]], path[place[vertex] :]
                loop[ring] = ring[0]
                for index in ring:
                    del place[starts[index]]
    return loop


def solid_mask(lattice: Volume, surface: Surface) -> np.ndarray:
    """The voxels of a surface that may have holes, bad edges or overlapping parts."""
    whole = capped(surface)
    components = whole.face_components
    areas = np.bincount(components, whole.face_areas)
    mask = np.zeros(lattice.values.shape, bool)
    # Part by part, since the crossings of overlapping parts would cancel.
    for component in np.argsort(-areas)[: min(64, int(np.sum(areas > 5)))]:
        part = whole.only(components == component)
        if part.volume > 0 or component == areas.argmax():
            mask |= lattice.inside(part)
    # Walls thinner than a voxel would vanish.
    samples = scatter(surface, lattice.spacing.min() / 2, 4_000_000)
    indices = np.rint(lattice.indices_of(samples.points - samples.normals * lattice.spacing.min() / 2)).astype(int)
    mask[tuple(np.clip(indices, 0, np.array(mask.shape) - 1).T)] = True
    return without_cavities(ndimage.binary_closing(mask) | mask)


def closed(surface: Surface) -> Surface:
    """The surface itself where it bounds a solid; else with its holes capped; else rebuilt through voxels."""
    whole = capped(surface)
    if whole.is_closed and whole.adjacency.max() == 1 and whole.volume > 0:
        return whole
    with suppress(ManifoldError):
        if (solid := to_solid(whole)).volume() > 0:
            return to_surface(solid)
    lattice = Volume.around(surface.vertices, REBUILD_VOXEL_MM, 3)
    return surface_of_mask(lattice, solid_mask(lattice, surface))
