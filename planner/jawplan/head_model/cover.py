"""Keeping a model head's bone under its skin."""

import numpy as np

from jawplan.geometry.queries import SurfaceQueries
from jawplan.head_model.model import Head

THINNEST_COVER_MM = 3.0


def covered(head: Head) -> Head:
    """The skin let out wherever bone would come too near it."""
    anchors, skin = head.points[head.model.channel("bone")], head.skin
    links = skin.adjacency
    for _ in range(3):
        queries = SurfaceQueries(skin)
        short = queries.height(anchors) + THINNEST_COVER_MM
        lift = np.zeros(len(skin.vertices))
        np.maximum.at(lift, queries.closest(anchors[short > 0]).corners.ravel(), short[short > 0].repeat(3))
        moves = lift[:, None] * skin.normals
        needed = lift > 0
        for step in range(40):
            moves = links @ moves / links.sum(axis=1)[:, None]
            if step < 30:
                moves[needed] = (lift[:, None] * skin.normals)[needed]
        skin = skin.with_vertices(skin.vertices + moves)
    return head.with_skin(skin.vertices)
