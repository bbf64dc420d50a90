import numpy as np
import pycpd
import pytest
from scipy.spatial import KDTree
from scipy.spatial.distance import cdist

from jawplan_models.cpd import INDEPENDENT_POINTS, CoherentField, fit_template


def bumpy_head(count, seed):
    directions = np.random.default_rng(seed).normal(size=(count, 3))
    directions /= np.linalg.norm(directions, axis=1, keepdims=True)
    x, y, z = directions.T[:, :, None]
    return directions * [70, 90, 105] * (1 + 0.1 * np.sin(6 * x) * np.cos(5 * z) + 0.06 * np.sin(7 * y))


def deformed(points):
    return points + 6 * np.sin(points[:, [1, 2, 0]] / 45) + [4, -4, 3]


def distances(first, second):
    return np.linalg.norm(first - second, axis=1)


def test_with_every_approximation_off_the_fit_is_pycpds():
    template, target = bumpy_head(120, 0), deformed(bumpy_head(150, 1))
    reference = pycpd.DeformableRegistration(
        X=target, Y=template, alpha=len(target) / INDEPENDENT_POINTS / 4, beta=30, max_iterations=12, tolerance=0
    )
    reference.sigma2 = 20.0**2
    exact = {"broad_flexibility_mm": 0, "outlier_share": 0, "blur": 0, "evenness": 1, "centres": 120, "neighbours": 120}
    warp = fit_template(template, target, width_mm=30, flexibility_mm=2, iterations=12, initial_sigma_mm=20, **exact)
    np.testing.assert_allclose(warp(template), reference.register()[0], atol=1e-4)


def test_the_defaults_recover_a_ten_millimetre_deformation_among_outliers():
    template, unseen = bumpy_head(6000, 0), bumpy_head(1000, 2)
    clutter = np.random.default_rng(3).uniform(-130, 130, (200, 3))
    progress = []
    warp = fit_template(template, np.vstack([deformed(bumpy_head(7000, 1)), clutter]), checkpoint=progress.append)
    assert distances(unseen, deformed(unseen)).mean() > 9
    assert distances(warp(unseen), deformed(unseen)).mean() < 3
    assert KDTree(deformed(bumpy_head(400_000, 4))).query(warp(unseen))[0].mean() < 0.5
    assert progress == sorted(progress) and progress[-1] == 1


def test_a_partial_target_does_not_drag_the_rest_of_the_template_onto_itself():
    template, target = bumpy_head(6000, 0), bumpy_head(6000, 1)
    moved = fit_template(template, target[target[:, 1] < 0] + [3, 3, 0])(template)
    assert distances(moved, template + [3, 3, 0]).mean() < 5


def test_known_correspondences_give_the_gaussian_process_mean():
    rng = np.random.default_rng(0)
    points, query = rng.uniform(0, [400, 20], (2, 900, 2)) + 1000
    values = rng.normal(size=(900, 5))
    kernel = np.exp(-cdist(np.vstack([points, query]), points, "sqeuclidean") / (2 * 3.0**2))
    expected = kernel[900:] @ np.linalg.solve(kernel[:900] + 0.1 * np.eye(900), values)
    warp = CoherentField(points, 3.0, 0.1, centres=points).fit(values)
    np.testing.assert_allclose(warp.displacement(query), expected, atol=1e-3)


def test_a_fourth_coordinate_keeps_a_jump_sharp_and_each_side_free_of_ripples():
    rng = np.random.default_rng(0)

    def sheet(count, half_width):
        flat = rng.uniform(-half_width, half_width, (count, 2))
        return np.column_stack([flat, np.full(count, 900), 50 * (flat[:, 1] > 0)])

    def truth(points):
        return np.column_stack([points[:, 3] / 50, np.sin(points[:, 0] / 15)])

    points, query = sheet(4000, 50), sheet(5000, 45)
    values = CoherentField(points, 7.0, 1e-4, 700).fit(truth(points)).displacement(query, np.float32)
    assert values.dtype == np.float32
    np.testing.assert_allclose(values, truth(query), atol=0.01)


def test_a_field_fades_far_from_its_points_and_accepts_repeated_points_and_empty_queries():
    warp = CoherentField(np.zeros((5, 3)), 20.0, 1e-6, 10).fit(np.ones((5, 3)))
    np.testing.assert_allclose(warp(np.array([[0.0, 0, 0]])), 1, atol=1e-5)
    np.testing.assert_array_equal(warp.displacement(np.array([[500.0, 0, 0]])), 0)
    assert warp(np.empty((0, 3))).shape == (0, 3)


def test_bad_input_is_explained():
    points = bumpy_head(20, 0)
    with pytest.raises(ValueError, match="target points must be finite"):
        fit_template(points, points * np.nan)
    with pytest.raises(ValueError, match=r"shape \(n, 3\)"):
        fit_template(points, points[:, :2])
    with pytest.raises(ValueError, match="width_mm must be positive"):
        fit_template(points, points, width_mm=0)
    with pytest.raises(ValueError, match=r"shape \(20, c\)"):
        CoherentField(points, 20, 1, 5).fit(points[:3])
