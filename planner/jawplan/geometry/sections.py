"""Where a surface meets a plane."""

import numpy as np
from manifold3d import triangulate

from jawplan.geometry.surface import NO_SURFACE, Surface
from jawplan.geometry.transforms import unit


def _crossed_edges(faces: np.ndarray, heights: np.ndarray) -> np.ndarray:
    """(k, 2, 2): for each face that the plane crosses, the edge that runs down through it and the one that runs up."""
    above = (heights > 0).view(np.uint8)
    faces = faces[(above[faces[:, 0]] + above[faces[:, 1]] + above[faces[:, 2]]) % 3 != 0]
    edges = np.stack([faces, faces[:, [1, 2, 0]]], axis=-1)
    start, end = above[edges[..., 0]], above[edges[..., 1]]
    return np.stack([edges[start > end], edges[start < end][:, ::-1]], axis=1)


def _on_plane(vertices: np.ndarray, heights: np.ndarray, edges: np.ndarray) -> np.ndarray:
    a, b = edges[..., 0], edges[..., 1]
    return vertices[a] + (vertices[b] - vertices[a]) * (heights[a] / (heights[a] - heights[b]))[..., None]


def section(vertices: np.ndarray, faces: np.ndarray, heights: np.ndarray) -> np.ndarray:
    """(k, 2, 3) line segments, from each vertex's height above the plane."""
    return _on_plane(vertices, heights, _crossed_edges(faces, heights))


def cut_face(closed: Surface, origin: np.ndarray, normal: np.ndarray) -> Surface:
    """The filled section of a solid, facing along `normal`."""
    heights = closed.vertices @ normal - origin @ normal
    edges = _crossed_edges(closed.faces, heights)
    starts, ends = (edges.astype(np.int64) @ (len(heights), 1)).T.tolist()
    segment_from, loops = dict(zip(starts, range(len(starts)), strict=True)), []
    while segment_from:
        loop = [segment_from.popitem()[1]]
        while ends[loop[-1]] in segment_from:
            loop.append(segment_from.pop(ends[loop[-1]]))
        loops += [loop] * (len(loop) > 2)
    if not loops:
        return NO_SURFACE
    points = _on_plane(closed.vertices, heights, edges[:, 0])
    across = unit(np.cross(normal, (0.31, 0.57, 0.76)))
    flat = points @ np.c_[across, np.cross(normal, across)]
    return Surface(points[np.concatenate(loops)], triangulate([flat[loop] for loop in loops]))
