import numpy as np
import pytest
from scipy import sparse
from scipy.sparse.linalg import spsolve

from jawplan_models.cholesky import LatticeCholesky, solve_on_lattice


def lattice_system(shift, keep=0.8):
    """A random block Laplacian on a lattice with holes, plus `shift` on its diagonal."""
    rng = np.random.default_rng(0)
    lattice = rng.permutation(np.argwhere(rng.random((11, 10, 9)) < keep))
    coupled = np.triu(np.abs(lattice[:, None] - lattice).max(axis=2) == 1) * rng.uniform(0.1, 1, [len(lattice)] * 2)
    coupled += coupled.T
    laplacian = sparse.csr_array(np.diag(coupled.sum(axis=1) + shift) - coupled)
    matrix = sparse.bsr_array(sparse.kron(laplacian, np.array([[2.0, 1], [1, 3]])), blocksize=(2, 2))
    return matrix, lattice, rng.normal(size=(2 * len(lattice), 5))


def test_the_factor_alone_solves_a_well_conditioned_system():
    matrix, lattice, loads = lattice_system(1.0)
    np.testing.assert_allclose(LatticeCholesky(matrix, lattice).solve(loads), spsolve(matrix.tocsc(), loads), atol=1e-6)


@pytest.mark.parametrize("shift", [1e-2, 1e-4, 1e-8])
def test_accuracy_holds_where_float32_alone_would_lose_it(shift):
    matrix, lattice, loads = lattice_system(shift)
    expected = spsolve(matrix.tocsc(), loads)
    np.testing.assert_allclose(
        solve_on_lattice(matrix, lattice, loads, 2e-4), expected, atol=2e-4 * np.abs(expected).max()
    )


def test_a_singular_system_with_balanced_loads_is_solved():
    matrix, lattice, displacement = lattice_system(0.0, keep=0.5)
    loads = matrix @ displacement
    np.testing.assert_allclose(matrix @ solve_on_lattice(matrix, lattice, loads, 2e-4), loads, atol=1e-3)
