from dataclasses import replace

import numpy as np
import pytest
import SimpleITK as sitk
from scipy.spatial.transform import Rotation

from jawplan.dental.splints import Splint
from jawplan.geometry.solids import capped
from jawplan.geometry.transforms import affine, transform_points
from jawplan.geometry.volume import Volume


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
    assert first.rulers == second.rulers and first.anatomy.arches.keys() == second.anatomy.arches.keys()
    for jaw, arch in first.anatomy.arches.items():
        np.testing.assert_array_equal(arch.surface.vertices, second.anatomy.arches[jaw].surface.vertices)
    for part in ("cranium", "mandible", "face", "envelope", "rebuilt_bone", "teeth", "roots", "canal"):
        np.testing.assert_array_equal(getattr(first.anatomy, part).vertices, getattr(second.anatomy, part).vertices)
        np.testing.assert_array_equal(getattr(first.anatomy, part).faces, getattr(second.anatomy, part).faces)
    np.testing.assert_array_equal(first.anatomy.rebuilt_face, second.anatomy.rebuilt_face)
    np.testing.assert_array_equal(first.anatomy.head_frame, second.anatomy.head_frame)
    assert max(gaps(first.anatomy.landmarks, second.anatomy.landmarks).values()) == 0
    assert first.anatomy.estimated == second.anatomy.estimated
    for one, other in zip(first.plans, second.plans, strict=True):
        assert replace(one, anatomy=other.anatomy) == other


def scan_of(skin, bones, teeth, spacing, noise=12):
    """A CT of these closed surfaces, with no model-only knowledge left in it."""
    lattice = Volume.around(skin.vertices, spacing, 8)
    fine = Volume.around(np.concatenate([bone.vertices for bone in bones]), spacing / 2, 4)
    dense = np.zeros(fine.values.shape, np.float32)
    for parts, density in ((bones, 970), (teeth, 2370)):
        for part in parts:
            dense[fine.inside(part)] = density
    body = lattice.holding(np.where(lattice.inside(capped(skin)), 30, -1000).astype(np.float32)).blurred(0.55 * spacing)
    box = lattice.box_around(fine.points_of(dense > 0)[::50], 4)
    part = lattice.cropped(box)
    points = part.points_of(np.ones(part.values.shape, bool))
    body.values[box] += fine.holding(dense).blurred(0.5 * spacing).at(points).reshape(part.values.shape)
    return body.holding((body.values + np.random.default_rng(0).normal(0, noise, body.values.shape)).astype(np.int16))


def segment_misses(case):
    """How far an audit puts each segment from where `case.plan` has it: mm at its pivot, and degrees."""
    misses = {}
    for name in case.plan.segments[1:]:
        found, true = case.audit.achieved[name], case.plan.matrices[name]
        turn = Rotation.from_matrix(found[:3, :3] @ true[:3, :3].T).magnitude()
        misses[name] = np.linalg.norm(transform_points(found - true, case.plan.pivot(name))), np.degrees(turn)
    return misses


def assert_same_place(first, second, segments=None):
    """No point of the head differs by a micrometre between two plans."""
    corners = first.anatomy.envelope.vertices[::500]
    for name in segments or first.segments:
        assert np.abs(transform_points(first.matrices[name] - second.matrices[name], corners)).max() < 1e-3, name


def stand_in_splints(plan):
    """For tests of what becomes of a splint's files."""
    mesh = plan.pieces["chin"]
    return [
        Splint(mesh.vertices, mesh.faces, stage, plan.splint_settings, mesh, mesh, None, None, 0, 0, plan)
        for stage in ("maxilla_first", "final")
    ]


def with_airway(case):
    """A tube of air behind the palate: 5 mm in radius at 30 mm below it, and 1 mm wider for each 8 mm from there."""
    anatomy, scan = case.anatomy, case.scan
    x, y, z = (
        (scan.points_of(np.ones(scan.values.shape, bool)) - anatomy.landmarks["PNS"]) @ anatomy.head_frame[:3, :3]
    ).T
    air = np.clip(0.5 + (5 + np.abs(z + 30) / 8 - np.hypot(x, y - 20)) / 1.5, 0, 1).reshape(scan.values.shape)
    flesh = np.where((np.hypot(x, y - 20) < 16).reshape(air.shape), 20, scan.values)
    return replace(case, scan=scan.holding((flesh - 1020 * air).astype(np.int16)))


def assert_whole(plan):
    """Closed pieces, which with the removed bone add up to the unoperated."""
    solids = plan.kept_pieces | plan.removed_bone
    assert all(solid.is_closed and solid.volume > 0 for solid in solids.values())
    for bone in ("cranium", "mandible"):
        own = (solid for name, solid in solids.items() if plan.bone_of(name.removesuffix(" overlap")) == bone)
        assert sum(solid.volume for solid in own) == pytest.approx(getattr(plan.anatomy, bone).volume, rel=1e-6)


def head_moves(plan, face=None):
    """Of the bone's landmarks, or of a face's: left, back and up."""
    after = face.landmarks if face else plan.planned_landmarks()
    return {name: (at - plan.anatomy.landmarks[name]) @ plan.anatomy.head_frame[:3, :3] for name, at in after.items()}
