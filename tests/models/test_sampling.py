import numpy as np
import pytest
from scipy.spatial import KDTree
from scipy.spatial.distance import cdist, pdist

from jawplan_models.sampling import farthest_points, poisson_disk, poisson_subsets


def square(count):
    return np.random.default_rng(0).uniform(0, [1, 1, 0], (count, 3))


def test_each_farthest_point_is_the_farthest_from_those_before_it():
    points = square(300) + 1000
    chosen = farthest_points(points, 40)
    for rank in range(1, 40):
        assert chosen[rank] == cdist(points, points[chosen[:rank]]).min(axis=1).argmax()


@pytest.mark.parametrize("sample", [farthest_points, poisson_disk])
def test_repeated_points_are_never_picked_by_the_same_index_twice(sample):
    assert len(set(sample(np.repeat(square(3), 20, axis=0), 10))) == 10
    assert len(set(sample(np.zeros((4, 3)), 2))) == 2


def test_poisson_disk_points_keep_apart_and_leave_no_holes():
    points = square(5000)
    sample = points[poisson_disk(points, 1000)]
    hexagonal_spacing = np.sqrt(2 / np.sqrt(3) / 1000)
    assert len(sample) == 1000
    assert pdist(sample).min() > 0.55 * hexagonal_spacing
    assert KDTree(sample).query(points)[0].max() < hexagonal_spacing


def test_density_follows_the_weights_and_not_the_input():
    points = square(12000) ** [1, 1.5, 1]
    sample = points[poisson_disk(points, 1000, weights=np.where(points[:, 0] < 0.5, 3.0, 1.0))]
    assert np.mean(sample[:, 0] < 0.5) == pytest.approx(0.75, abs=0.03)
    assert np.mean(sample[:, 1] < 0.5) == pytest.approx(0.5, abs=0.03)


def test_subsets_are_disjoint_even_and_repeatable():
    points = square(6000)
    subsets = poisson_subsets(points, 4, 300, np.random.default_rng(1))
    assert subsets.shape == (4, 300) and len(np.unique(subsets)) == 1200
    assert min(pdist(points[subset]).min() for subset in subsets) > 0.55 * np.sqrt(2 / np.sqrt(3) / 300)
    np.testing.assert_array_equal(subsets, poisson_subsets(points, 4, 300, np.random.default_rng(1)))


def test_bad_input_is_explained():
    with pytest.raises(ValueError, match="Cannot pick 12 of 10"):
        poisson_subsets(square(10), 3, 4, np.random.default_rng(0))
    with pytest.raises(ValueError, match="positive weight"):
        poisson_disk(square(10), 3, np.zeros(10))
