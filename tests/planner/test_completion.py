import h5py
import numpy as np
import pytest

from jawplan.completion.method import complete
from jawplan.completion.skin_model import SkinModel
from jawplan.completion.statismo import read_statismo, write_statismo
from jawplan.errors import FileError
from jawplan.files.mesh import read_mesh
from jawplan.geometry.queries import SurfaceQueries
from jawplan.geometry.samples import scatter
from jawplan.head_model.fit import fit_face
from jawplan.research.evaluation.completion import hide_band, seam_gap
from tests.shapes import random_pose


def assert_completed(partial, hidden, result):
    whole, rebuilt, spread = result.whole()
    np.testing.assert_array_equal(whole.vertices[~rebuilt], partial.vertices)
    assert SurfaceQueries(partial).distance(result.refined.vertices[result.observed]).mean() < 0.3
    assert SurfaceQueries(whole).distance(scatter(hidden, 2).points).mean() < 3
    assert seam_gap(result, result.refined) < seam_gap(result, result.pasted)
    assert spread[rebuilt].min() > 0 and whole.face_components.max() == 0


def test_a_hidden_band_of_an_adult_is_rebuilt_in_any_pose(demo):
    pose = random_pose(0)
    partial, hidden = (part.transformed(pose) for part in hide_band(demo.anatomy.envelope, np.array([0, 0, 1.0]), 130))
    assert_completed(partial, hidden, complete(partial))


def test_a_scaphocephalic_infant_keeps_its_shape_and_gets_a_neck(real_data):
    head = read_mesh(real_data / "head-scans" / "infant-sagittal.ply")
    partial, hidden = hide_band(head, np.array([0, -1.0, 0]))
    result = complete(partial)
    assert_completed(partial, hidden, result)
    assert np.ptp(result.refined.vertices[result.observed, 2]) == pytest.approx(np.ptp(partial.vertices[:, 2]), abs=2)
    assert result.refined.vertices[:, 1].min() < head.vertices[:, 1].min() - 5


def test_a_users_own_model_goes_through_a_statismo_file_and_completes(demo, tmp_path):
    built_in, rng = SkinModel.built_in(), np.random.default_rng(0)
    heads = [built_in.mean.with_vertices(built_in.shape.draw(rng)).transformed(random_pose(seed)) for seed in range(6)]
    write_statismo(path := tmp_path / "own.h5", own := SkinModel.from_meshes(heads))
    with h5py.File(path) as file:
        np.testing.assert_allclose(file["model/pcaBasis"][:].T @ file["model/pcaBasis"][:], np.eye(5), atol=1e-3)
        assert file["representer/cells"].shape == (3, len(built_in.faces))
    np.testing.assert_allclose(read_statismo(path).shape.modes, own.shape.modes, atol=1e-3)
    partial, hidden = hide_band(demo.anatomy.envelope, np.array([0, 0, 1.0]))
    assert_completed(partial, hidden, complete(partial, read_statismo(path)))
    path.write_bytes(path.read_bytes()[:5000])
    with pytest.raises(FileError, match=r"own\.h5 is damaged"):
        read_statismo(path)


def test_a_head_without_nose_or_chin_is_not_fitted_back_to_front(visible_human):
    anatomy = visible_human.anatomy
    head, up = anatomy.measured_skin, anatomy.head_frame[:3, 2]
    partial, _ = hide_band(head, up, (head.vertices @ up).max() - anatomy.landmarks["Pog'"] @ up - 6)
    assert np.linalg.norm(fit_face(partial).landmarks["Sto"] - anatomy.landmarks["Sto"]) < 6
