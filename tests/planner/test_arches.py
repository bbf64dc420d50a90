from dataclasses import replace

import numpy as np
import pytest

import jawplan
from jawplan.dental.arches import read_arch
from jawplan.errors import FileError, PlanError
from jawplan.files.mesh import write_mesh
from jawplan.geometry.queries import SurfaceQueries
from jawplan.geometry.transforms import transform_points
from jawplan.research.dental_scans import Scanner, scanned, true_densities
from tests.shapes import random_pose

MIRROR = np.diag([-1.0, 1, 1, 1])


@pytest.fixture(scope="module")
def in_ct(real_teeth):
    """A 0.7 mm CT of real teeth, with two metal crowns and a wafer."""
    scanner = Scanner(0.7, 50, crowns=2, wafer=True, clipped=True)
    return scanned(real_teeth, true_densities(real_teeth.anatomy), scanner, np.random.default_rng(7))


def written(surface, folder, matrix=None):
    write_mesh(path := folder / "arch.ply", surface.transformed(random_pose(1) if matrix is None else matrix))
    return path


def miss(found, true, case):
    crowns = np.linalg.norm(true.vertices - case.anatomy.landmarks["U1"], axis=1) < 45
    return SurfaceQueries(found).distance(true.vertices[crowns]).max()


def test_a_noisy_arch_scan_in_any_pose_and_unit_is_laid_on_its_own_jaw(demo, tmp_path):
    arch = demo.anatomy.arches["lower"].surface
    noisy = arch.with_vertices(arch.vertices + np.random.default_rng(0).normal(0, 0.03, arch.vertices.shape))
    noisy.transformed(np.diag([0.1, 0.1, 0.1, 1]) @ random_pose(1)).to_pyvista().save(path := tmp_path / "scan.ply")
    found = jawplan.with_arch(demo, path).anatomy.arches["lower"]
    assert 0 < found.residual < 0.1 and np.linalg.norm(found.surface.vertices - noisy.vertices, axis=1).max() < 0.1
    with pytest.raises(FileError, match="fits the lower teeth better than the upper"):
        jawplan.with_arch(demo, path, "upper")


def test_a_mesh_that_is_no_arch_is_refused(demo, three_cuts, tmp_path):
    with pytest.raises(FileError, match="misses this patient's teeth"):
        jawplan.with_arch(demo, written(three_cuts.pieces["chin"], tmp_path))


@pytest.mark.parametrize("jaw", ["upper", "lower"])
def test_the_patients_own_arch_is_confirmed_and_lies_true_despite_metal_and_a_wafer(real_teeth, in_ct, tmp_path, jaw):
    true = real_teeth.anatomy.arches[jaw].surface
    arch = jawplan.with_arch(in_ct, written(true, tmp_path)).anatomy.arches[jaw]
    assert not arch.doubt and miss(arch.surface, true, in_ct) < 0.2
    assert np.nanmedian(np.abs(arch.deviation)) < 0.2


@pytest.mark.parametrize(
    ("matrix", "cause"), [(MIRROR, "mirror image"), (np.diag([1.05, 1.05, 1.05, 1]), "too large|misses")]
)
def test_the_patients_own_arch_is_refused_if_mirrored_or_enlarged(real_teeth, in_ct, tmp_path, matrix, cause):
    with pytest.raises(FileError, match=cause):
        jawplan.with_arch(in_ct, written(real_teeth.anatomy.arches["lower"].surface, tmp_path, matrix))


@pytest.mark.parametrize("jaw", ["upper", "lower"])
def test_another_persons_cast_is_refused_on_a_real_patient(label_map, real_data, jaw):
    with pytest.raises(FileError, match="misses this patient's teeth"):
        jawplan.with_arch(label_map, real_data / "artisynth" / f"{jaw}-cast.obj")


def test_an_arch_that_the_ct_cannot_confirm_gives_no_splint_until_it_is_accepted(demo, tmp_path):
    coarse = demo.with_anatomy(replace(demo.anatomy, voxel_mm=2.5))
    case = jawplan.with_arch(coarse, written(demo.anatomy.arches["upper"].surface, tmp_path))
    case.save(tmp_path / "case.jawplan")
    with pytest.raises(PlanError, match="unconfirmed_upper_arch"):
        jawplan.make_splint(jawplan.load(tmp_path / "case.jawplan").plan)
    assert not any(finding.stands for finding in jawplan.check(jawplan.with_accepted(case, "unconfirmed_upper_arch")))


def test_rough_pairs_of_points_align_an_arch_but_do_not_pass_a_strangers(real_teeth, in_ct, demo, tmp_path):
    names, rng = ("U6_R", "U1", "U6_L"), np.random.default_rng(0)
    on_ct = np.array([real_teeth.anatomy.landmarks[name] for name in names])
    true = real_teeth.anatomy.arches["upper"].surface
    path = written(true, tmp_path)
    on_scan = transform_points(random_pose(1), on_ct) + rng.normal(0, 0.7, (3, 3))
    assert SurfaceQueries(read_arch(path)).distance(on_scan).max() < 3
    arch = jawplan.with_arch(in_ct, path, "upper", (on_scan, on_ct)).anatomy.arches["upper"]
    assert not arch.doubt and miss(arch.surface, true, in_ct) < 0.2
    on_stranger = transform_points(random_pose(1), np.array([demo.anatomy.landmarks[name] for name in names]))
    path = written(demo.anatomy.arches["upper"].surface, tmp_path)
    with pytest.raises(FileError, match="misses this patient's teeth"):
        jawplan.with_arch(in_ct, path, "upper", (on_stranger, on_ct))
