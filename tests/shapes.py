import numpy as np
import SimpleITK as sitk
from scipy.spatial.transform import Rotation

from jawplan.geometry.transforms import affine


def random_pose(seed):
    rng = np.random.default_rng(seed)
    return affine(Rotation.random(rng=rng).as_matrix(), rng.uniform(-300, 300, 3))


def write_scan(path, volume, pose=None):
    matrix = volume.mm_from_index if pose is None else pose @ volume.mm_from_index
    image = sitk.GetImageFromArray(volume.values)
    spacing = np.linalg.norm(matrix[:3, :3], axis=0)
    image.SetSpacing(spacing.tolist())
    image.SetDirection((matrix[:3, :3] / spacing).ravel().tolist())
    image.SetOrigin(matrix[:3, 3].tolist())
    sitk.WriteImage(image, str(path))
    return path


def gaps(first, second, names=None):
    return {name: float(np.linalg.norm(first[name] - second[name])) for name in names or first}


def assert_same_case(first, second):
    assert (first.label, first.notes, first.convention, first.current) == (
        second.label,
        second.notes,
        second.convention,
        second.current,
    )
    for part in ("cranium", "mandible", "face", "envelope", "rebuilt_bone", "teeth"):
        np.testing.assert_array_equal(getattr(first.anatomy, part).vertices, getattr(second.anatomy, part).vertices)
        np.testing.assert_array_equal(getattr(first.anatomy, part).faces, getattr(second.anatomy, part).faces)
    np.testing.assert_array_equal(first.anatomy.rebuilt_face, second.anatomy.rebuilt_face)
    np.testing.assert_array_equal(first.anatomy.head_frame, second.anatomy.head_frame)
    assert max(gaps(first.anatomy.landmarks, second.anatomy.landmarks).values()) == 0
    assert first.anatomy.estimated == second.anatomy.estimated
    for one, other in zip(first.plans, second.plans, strict=True):
        assert (one.name, one.cuts, one.movements, one.pivots) == (
            other.name,
            other.cuts,
            other.movements,
            other.pivots,
        )
