import numpy as np
import pytest
import pyvista as pv
from scipy.spatial.transform import Rotation

from jawplan_models.laplace_beltrami import Refinement, cotangent_laplacian
from jawplan_models.procrustes import procrustes
from jawplan_models.shape_model import ShapeModel


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def test_procrustes_recovers_a_similarity_and_never_mirrors(rng):
    points, turn = rng.normal(size=(30, 3)), Rotation.random(rng=rng).as_matrix()
    matrix = procrustes(points, 1.7 * points @ turn.T + (4, 5, 6))
    np.testing.assert_allclose(matrix[:3], np.c_[1.7 * turn, (4, 5, 6)], atol=1e-9)
    assert np.linalg.det(procrustes(points, points * (-1, 1, 1))) > 0


def test_the_posterior_is_the_conditional_gaussian(rng):
    model, seen, sigma = ShapeModel(rng.normal(size=(9, 3)), rng.normal(size=(5, 9, 3))), np.array([1, 4]), 0.7
    positions = rng.normal(size=(2, 3))
    q = model.modes.reshape(5, -1).T.astype(float)
    covariance, rows = q @ q.T, (3 * seen[:, None] + np.arange(3)).ravel()
    gain = covariance[:, rows] @ np.linalg.inv(covariance[np.ix_(rows, rows)] + sigma**2 * np.eye(6))
    posterior = model.posterior(seen, positions, sigma)
    np.testing.assert_allclose(
        posterior.mean.ravel(), model.mean.ravel() + gain @ (positions - model.mean[seen]).ravel(), atol=1e-5
    )
    np.testing.assert_allclose(
        posterior.variance, np.diag(covariance - gain @ covariance[rows]).reshape(9, 3).sum(axis=1), atol=1e-4
    )


def test_principal_components_keep_the_sample_covariance(rng):
    shapes = rng.normal(size=(6, 5, 3))
    rows = ShapeModel.from_shapes(shapes).modes.reshape(5, -1)
    np.testing.assert_allclose(rows.T @ rows, np.cov(shapes.reshape(6, -1).T), atol=1e-5)
    assert np.all(np.diff(np.linalg.norm(rows, axis=1)) < 0)


def test_the_laplacian_of_a_sphere_sums_to_its_mean_curvature():
    sphere = pv.Icosphere(radius=10, nsub=3)
    curvature = np.linalg.norm(
        cotangent_laplacian(np.array(sphere.points, float), sphere.regular_faces) @ sphere.points, axis=1
    )
    assert curvature.sum() == pytest.approx(2 / 10 * sphere.area, rel=0.01)


@pytest.mark.parametrize("stiffness", [0.3, 1.0, 5.0])
def test_refinement_solves_the_stacked_least_squares_problem(rng, stiffness):
    sphere = pv.Icosphere(radius=10, nsub=2)
    shape, faces = np.array(sphere.points, float), sphere.regular_faces
    observed, positions = shape[:, 2] > 0, 1.2 * shape + rng.normal(size=shape.shape)
    laplacian = stiffness * cotangent_laplacian(shape, faces).toarray()
    expected = np.linalg.lstsq(
        np.r_[laplacian, np.eye(len(shape))[observed]], np.r_[laplacian @ shape, positions[observed]]
    )[0]
    np.testing.assert_allclose(Refinement(shape, faces, observed, stiffness).towards(positions), expected, atol=1e-5)
