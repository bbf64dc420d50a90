import numpy as np
import pytest
import skfem
from skfem.helpers import ddot, div, sym_grad

from jawplan_models.elasticity import Grid, Slit, Springs, solve

GRID = Grid(np.array([0.0, 2, 3, 5, 8, 10]), np.array([0.0, 3, 4, 6, 9]), np.array([0.0, 1, 3, 4, 6, 9, 12]))
FULL = np.ones((np.prod(GRID.shape), 8))
BONDED = 1e3 * np.eye(3)


def face(axis, end, grid=GRID):
    """Quadrature points on one face of the grid."""
    points = grid.gauss_points().reshape(-1, 3)
    points = points[points[:, axis] == points[:, axis].min()]
    points[:, axis] = grid.lines[axis][end]
    return points


def springs_of(*groups):
    """Springs from (points, 3 x 3 stiffness, segment) groups."""
    return Springs(
        np.concatenate([points for points, _, _ in groups]),
        np.concatenate([np.tile(stiffness, (len(points), 1, 1)) for points, stiffness, _ in groups]),
        np.concatenate([np.full(len(points), segment) for points, _, segment in groups]),
        max(segment for _, _, segment in groups) + 1,
    )


def sliding(axis, stiffness=1e5):
    return np.diag(stiffness * np.eye(3)[axis])


def inside(count=200):
    return np.random.default_rng(0).uniform(0, [10, 9, 12], (count, 3))


def translation(field, points, segment, axis):
    return field.at(points)[:, :, segment, 4 * axis + 3]


def rigid_response(points):
    return np.einsum("ij,nk->nijk", np.eye(3), np.column_stack([points, np.ones(len(points))])).reshape(-1, 3, 12)


def small_rigid_motion():
    return np.array([[0, -0.03, 0.02, 1.0], [0.03, 0, -0.05, -2.0], [-0.02, 0.05, 0, 0.5]]).ravel()


def test_a_block_stretched_between_sliding_plates_narrows_by_poissons_ratio():
    rollers = [(face(axis, 0), sliding(axis), -1) for axis in range(3)]
    field = solve(GRID, FULL, 0.46, springs_of(*rollers, (face(2, -1), sliding(2), 0)))
    np.testing.assert_allclose(translation(field, inside(), 0, 2), inside() * [-0.46, -0.46, 1] / 12, atol=1e-4)


def test_sliding_springs_pass_on_no_tangential_motion():
    field = solve(GRID, FULL, 0.46, springs_of((face(2, -1), sliding(2), 0)), fixed=lambda nodes: nodes[:, 2] == 0)
    assert np.abs(translation(field, inside(), 0, 0)).max() < 1e-6
    np.testing.assert_allclose(translation(field, face(2, -1), 0, 2)[:, 2], 1, atol=1e-3)


def test_the_field_matches_scikit_fem_in_uneven_nearly_incompressible_tissue():
    poisson, spring = 0.46, np.array([[2.0, 0.5, 0], [0.5, 1, 0.2], [0, 0.2, 3]])
    shear, bulk = 1 / (2 * (1 + poisson)), 1 / (3 * (1 - 2 * poisson))

    def young(x, z):
        return 1.0 + 4 * (x > 3) + 2 * (z > 6)

    @skfem.BilinearForm
    def distortion(u, v, w):
        return young(w.x[0], w.x[2]) * 2 * shear * (ddot(sym_grad(u), sym_grad(v)) - div(u) * div(v) / 3)

    @skfem.BilinearForm
    def dilation(u, v, w):
        return young(w.x[0], w.x[2]) * bulk * div(u) * div(v)

    mesh, element = skfem.MeshHex.init_tensor(*GRID.lines), skfem.ElementVector(skfem.ElementHex1())
    basis = skfem.Basis(mesh, element, intorder=3)
    centre_only = skfem.Basis(mesh, element, quadrature=(np.full((3, 1), 0.5), np.ones(1)))
    anchors, motion = inside(30), np.random.default_rng(1).normal(size=(3, 4))
    probes = basis.probes(anchors.T).toarray()
    coupling = np.kron(spring, np.eye(len(anchors)))
    matrix = distortion.assemble(basis) + dilation.assemble(centre_only) + probes.T @ coupling @ probes
    load = probes.T @ coupling @ (anchors @ motion[:, :3].T + motion[:, 3]).T.ravel()
    free = basis.complement_dofs(basis.get_dofs(lambda x: x[2] == 0))
    expected = np.zeros(basis.N)
    expected[free] = np.linalg.solve(np.asarray(matrix)[np.ix_(free, free)], load[free])

    gauss = GRID.gauss_points()
    stiffness = young(gauss[..., 0], gauss[..., 2])
    field = solve(GRID, stiffness, poisson, springs_of((anchors, spring, 0)), lambda nodes: nodes[:, 2] == 0)
    np.testing.assert_allclose(field.at(mesh.p.T)[:, :, 0] @ motion.ravel(), expected[basis.nodal_dofs].T, atol=1e-3)


def test_a_rigid_motion_of_all_segments_carries_a_ragged_shell_far_from_the_origin_rigidly():
    rng = np.random.default_rng(2)
    centre = np.array([200.0, -300, 900])
    grid = Grid(*(middle + np.linspace(-30, 30, 15) for middle in centre))
    radius = np.linalg.norm(grid.gauss_points() - centre, axis=2)
    stiffness = ((radius > 15) & (radius < 26)) * 10 ** rng.uniform(-2, 0, radius.shape)
    directions = rng.normal(size=(2000, 3))
    directions /= np.linalg.norm(directions, axis=1, keepdims=True)
    bone = centre + 16 * directions
    field = solve(grid, stiffness, 0.46, springs_of((bone[:1000], BONDED, 0), (bone[1000:], BONDED, 1)), tolerance=1e-5)
    skin = centre + 28 * directions
    response = field.at(skin)
    assert response.shape == (2000, 3, 2, 12) and response.dtype == np.float32
    motion = small_rigid_motion()
    np.testing.assert_allclose(response.sum(axis=2) @ motion, rigid_response(skin) @ motion, atol=2e-3)


@pytest.mark.parametrize("height", [4.0, 4.1, 5.0])
def test_the_sides_of_a_slit_move_apart_freely(height):
    slit = Slit(side=lambda points: points[:, 2] > height, covers=lambda nodes: np.abs(nodes[:, 2] - height) <= 2)
    field = solve(GRID, FULL, 0.46, springs_of((face(2, 0), BONDED, -1), (face(2, -1), BONDED, 0)), slit=slit)
    points = np.concatenate([inside(), [[5, 5, height - 0.01], [5, 5, height + 0.01], [-0.5, 5, height - 0.01]]])
    np.testing.assert_allclose(translation(field, points, 0, 2), np.outer(points[:, 2] > height, [0, 0, 1]), atol=1e-3)


def test_a_slit_is_closed_beyond_the_nodes_that_it_covers():
    slit = Slit(side=lambda points: points[:, 2] > 5, covers=lambda nodes: nodes[:, 0] < 6)
    field = solve(GRID, FULL, 0.3, springs_of((face(2, 0), BONDED, -1), (face(2, -1), BONDED, 0)), slit=slit)
    above, below = (translation(field, np.array([[1, 4, z], [9, 4, z]]), 0, 2)[:, 2] for z in (5.001, 4.999))
    assert above[0] - below[0] > 0.8
    assert abs(above[1] - below[1]) < 1e-3


def test_islands_hinges_and_nearly_empty_cells_follow_the_tissue_beside_them():
    grid = Grid(*[np.arange(7.0)] * 3)
    stiffness = np.zeros((6, 6, 6, 8))
    stiffness[:3, :3, :3] = stiffness[3, 3, 2] = stiffness[4, 0, 0] = 1
    stiffness[0, 3, 0, 0] = 1e-9
    springs = springs_of((face(2, 0, grid), BONDED, 0), (np.array([[-5.0, 0, 0]]), BONDED, -1))
    field = solve(grid, stiffness.reshape(-1, 8), 0.46, springs)
    points = np.array([[3.9, 3.9, 2.5], [4.5, 0.5, 0.9], [0.9, 3.9, 0.9], [1, 1, 2]])
    motion = small_rigid_motion()
    np.testing.assert_allclose(field.at(points)[:, :, 0] @ motion, rigid_response(points) @ motion, atol=1e-3)


def test_tissue_that_is_free_to_slide_away_stays_with_its_segment():
    field = solve(GRID, FULL, 0.46, springs_of((face(2, 0), sliding(2, 10), 0)))
    np.testing.assert_allclose(translation(field, inside(), 0, 2), np.tile([0, 0, 1], (200, 1)), atol=1e-3)


def test_progress_rises_to_one_and_can_cancel():
    springs, seen = springs_of((face(2, 0), BONDED, 0)), []
    solve(GRID, FULL, 0.46, springs, checkpoint=seen.append)
    assert len(seen) > 10 and seen == sorted(seen) and seen[-1] == 1

    def cancel(done):
        if done > 0.5:
            raise InterruptedError

    with pytest.raises(InterruptedError):
        solve(GRID, FULL, 0.46, springs, checkpoint=cancel)


def test_bad_input_is_explained():
    springs = springs_of((face(2, 0), BONDED, 0))
    with pytest.raises(ValueError, match="increasing"):
        Grid(GRID.x[::-1], GRID.y, GRID.z)
    with pytest.raises(ValueError, match="Poisson"):
        solve(GRID, FULL, 0.5, springs)
    with pytest.raises(ValueError, match="somewhere positive"):
        solve(GRID, 0 * FULL, 0.4, springs)
    with pytest.raises(ValueError, match="No tissue can move"):
        solve(GRID, FULL, 0.4, springs_of((face(2, 0) - 50, BONDED, 0)))
