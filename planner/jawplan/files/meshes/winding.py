"""Makes faces agree with their neighbours and point out of the material."""

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from scipy.spatial import KDTree

from jawplan.geometry.surface import Surface
from jawplan.geometry.transforms import unit

FLAT = 1e-3
"""Volume over area to the power 1.5 (0.09 for a sphere) below which a loose piece has no inside to speak of."""
PROBES_PER_PIECE = 32
GRID_CELLS = 32
SURROUNDED = 0.4
"""Less than a half, because a skin that is cut open at the neck and crown still surrounds its airways."""


def wound_outward(surface: Surface) -> Surface:
    """The largest piece, and every piece outside the others, encloses a positive volume. Cavities stay inward."""
    surface = _flipped(surface, _disagreeing(surface))
    pieces, centres, vectors, areas = (
        surface.face_components,
        surface.face_centres,
        surface.face_vectors,
        surface.face_areas,
    )
    piece_areas = np.maximum(np.bincount(pieces, areas), np.finfo(float).tiny)
    # Measured from its own centre, an open piece has a volume too, positive when it bulges outward.
    middles = np.stack([np.bincount(pieces, areas * axis) for axis in centres.T], axis=1) / piece_areas[:, None]
    volumes = np.bincount(pieces, np.einsum("ij,ij->i", centres - middles[pieces], vectors)) / 3
    largest = np.argmax(np.abs(volumes))
    sign = -1 if volumes[largest] < -1e-9 * piece_areas[largest] ** 1.5 else 1
    inward = sign * volumes < -FLAT * piece_areas**1.5
    if inward.any():
        inward &= ~_enclosed(centres, sign * vectors, pieces, inward)
    return _flipped(surface, (inward ^ (sign < 0))[pieces])


def neighbouring_edges(surface: Surface) -> tuple[np.ndarray, np.ndarray]:
    """The two rows of `surface.edges` for each edge that exactly two faces share."""
    start, end = surface.edges.T
    keys = np.minimum(start, end).astype(np.int64) * len(surface.vertices) + np.maximum(start, end)
    order = np.argsort(keys)
    keys = keys[order]
    same = np.concatenate([[False], keys[1:] == keys[:-1], [False]])
    pairs = np.flatnonzero(same[1:-1] & ~same[:-2] & ~same[2:])
    return order[pairs], order[pairs + 1]


def _flipped(surface: Surface, which: np.ndarray) -> Surface:
    if not which.any():
        return surface
    return Surface(surface.vertices, np.where(which[:, None], surface.faces[:, ::-1], surface.faces))


def _disagreeing(surface: Surface) -> np.ndarray:
    """The faces wound against the greater part of their patch."""
    one, other = neighbouring_edges(surface)
    count, starts = len(surface.faces), surface.faces.ravel()
    clash = starts[one] == starts[other]
    if not clash.any():
        return np.zeros(count, bool)
    # Each face is a node twice, as it is and flipped. Joining those that agree gives each patch's two windings.
    rows = np.concatenate([one // 3, one // 3 + count])
    columns = np.concatenate([other // 3 + count * clash, other // 3 + count * ~clash])
    graph = coo_array((np.ones(len(rows), bool), (rows, columns)), shape=(2 * count, 2 * count))
    total, windings = connected_components(graph, directed=False)
    support = np.bincount(windings[:count], surface.face_areas, total)
    rank = np.argsort(np.argsort(support))
    return rank[windings[count:]] > rank[windings[:count]]


def _enclosed(centres: np.ndarray, vectors: np.ndarray, pieces: np.ndarray, asked: np.ndarray) -> np.ndarray:
    """Which of the `asked` pieces lie mostly inside the others."""
    is_wall = ~asked[pieces]
    walls, normals = centres[is_wall], vectors[is_wall]
    chances = PROBES_PER_PIECE / np.bincount(pieces)[pieces]
    probes = np.flatnonzero(~is_wall & (np.random.default_rng(0).random(len(pieces)) < chances))
    points = centres[probes]
    nearest = KDTree(walls, balanced_tree=False, compact_nodes=False).query(points, k=[1, 2, 3, 4], eps=0.1)[1]
    nearest = np.minimum(nearest, len(walls) - 1)
    behind = np.einsum("ijk,ijk->i", unit(points[:, None] - walls[nearest]), unit(normals[nearest])) < 0
    behind &= ((points >= walls.min(axis=0)) & (points <= walls.max(axis=0))).all(axis=1)
    # The nearest face is a sure guide only close to a wall, and the coarse winding number only away from one.
    in_doubt = (np.bincount(pieces[probes], behind - 0.5, len(asked)) <= 0)[pieces[probes]]
    behind[in_doubt] |= _winding_numbers(points[in_doubt], walls, normals) > SURROUNDED
    return np.bincount(pieces[probes], behind - 0.5, len(asked)) > 0


def _winding_numbers(points: np.ndarray, centres: np.ndarray, vectors: np.ndarray) -> np.ndarray:
    """The share of each point's view that the backs of the faces fill, with the faces pooled on a coarse grid."""
    side = max(np.ptp(centres, axis=0).max() / (GRID_CELLS - 1), 1e-12)
    cells = ((centres - centres.min(axis=0)) / side).astype(int) @ GRID_CELLS ** np.arange(3)
    counts = np.bincount(cells)
    sums = np.stack([np.bincount(cells, column) for column in (*centres.T, *vectors.T)], axis=1)[counts > 0]
    places, pooled = sums[:, :3] / counts[counts > 0, None], sums[:, 3:]
    numbers = np.empty(len(points))
    for index, point in enumerate(points):
        offsets = places - point
        distances = np.maximum(np.linalg.norm(offsets, axis=1), side / 2)
        numbers[index] = np.einsum("ij,ij,i", offsets, pooled, distances**-3) / (4 * np.pi)
    return numbers
