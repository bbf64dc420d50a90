import numpy as np
import pytest

from jawplan.geometry import queries
from jawplan.geometry.queries import SurfaceQueries


@pytest.fixture
def whole_and_split(demo, monkeypatch):
    whole = SurfaceQueries(demo.anatomy.mandible)
    for name, size in (("TREE_FACES", 2000), ("POINT_BATCH", 70), ("RAY_BATCH", 70)):
        monkeypatch.setattr(queries, name, size)
    return whole, SurfaceQueries(demo.anatomy.mandible)


def test_many_small_trees_find_what_one_does(whole_and_split):
    whole, split = whole_and_split
    assert len(whole._trees) == 1 and len(split._trees) > 4
    rng, vertices = np.random.default_rng(0), whole.surface.vertices
    points = rng.choice(vertices, 500) + rng.normal(0, 10, (500, 3))
    directions = rng.choice(vertices, 500) + rng.normal(0, 10, (500, 3)) - points
    lengths = whole.ray_lengths(points, directions)
    assert 100 < np.isfinite(lengths).sum() < 480
    np.testing.assert_allclose(split.ray_lengths(points, directions), lengths, atol=1e-3)
    np.testing.assert_allclose(
        np.linalg.norm(split.nearest(points) - points, axis=1), whole.distance(points), atol=1e-3
    )
    np.testing.assert_allclose(split.distance(points, limit=4), whole.distance(points).clip(max=4), atol=1e-3)
