from dataclasses import replace

import numpy as np
import pytest

import jawplan
from jawplan.errors import FileError
from jawplan.files.mesh import MeshConvention, read_mesh, write_mesh
from jawplan.geometry.queries import SurfaceQueries
from jawplan.geometry.solids import united
from jawplan.geometry.surface import Surface
from jawplan.geometry.transforms import affine, transform_points
from jawplan.geometry.volume import surface_of_mask
from jawplan.head_model.model import load_head_model
from jawplan.importing.corrections import with_bone_level
from jawplan.measuring.cephalometry import measure
from jawplan.measuring.changes import landmarks_after
from jawplan.preparation.flat_cuts import flat_faces
from jawplan.preparation.grey_values import Calibration, resized, volume_of
from jawplan.preparation.jaws import JawFinder
from jawplan.research.evaluation.landmarks import impossibilities
from jawplan.research.evaluation.preparation import mandible_gaps
from jawplan.research.head_model.demo import DEFORMITY, drawn_demo
from jawplan.research.head_model.people import openkbp_heads
from jawplan.research.synthetic import draw_head
from tests.shapes import assert_same_place, gaps, random_pose, write_scan


def write_meshes(folder, pose, convention=MeshConvention(), **meshes):  # noqa: B008
    for role, mesh in meshes.items():
        write_mesh(folder / f"{role}.ply", mesh.transformed(pose), convention)
    return {role: folder / f"{role}.ply" for role in meshes}


def unposed(case, pose):
    return {name: transform_points(np.linalg.inv(pose), point) for name, point in case.anatomy.landmarks.items()}


def mean_gap(first, second):
    return SurfaceQueries(second).distance(first.vertices).mean()


def test_a_scan_with_teeth_in_contact_gives_both_jaws_the_skin_and_the_landmarks(demo, from_scan):
    truth, found = demo.anatomy, from_scan.anatomy
    assert found.cranium.is_closed and found.mandible.is_closed
    assert max(mean_gap(found.mandible, truth.mandible), mean_gap(found.cranium, truth.cranium)) < 0.7
    assert mean_gap(found.face, truth.face) < 0.5
    errors = gaps(truth.landmarks, found.landmarks)
    assert np.mean(list(errors.values())) < 2 and max(errors[name] for name in errors.keys() - found.estimated) < 5
    assert measure(found.landmarks, found.head_frame)["Chin point"] > 1, "the chin lies to the patient's left"


def test_a_turned_scan_with_cbct_grey_values_gives_the_same_case(demo_scan, from_scan, tmp_path):
    pose, grey = random_pose(1), demo_scan.holding((0.6 * demo_scan.values + 900).astype(np.uint16))
    case = jawplan.import_scan(write_scan(tmp_path / "cbct.nrrd", grey, pose))
    assert max(gaps(unposed(case, pose), from_scan.anatomy.landmarks).values()) < 1
    assert case.anatomy.mandible.volume == pytest.approx(from_scan.anatomy.mandible.volume, rel=0.01)


@pytest.mark.parametrize("padding", [None, -3024, -2000, -1024])
def test_calibration_ignores_the_padding_round_the_scan(demo_scan, padding):
    values = demo_scan.values if padding is None else np.pad(demo_scan.values, 25, constant_values=padding)
    levels = Calibration(demo_scan.holding(values)).applied(demo_scan.holding(np.array([[[-1000, 30, 1000]]])))
    np.testing.assert_allclose(levels.values.ravel(), (-1000, 30, 1000), atol=40)


@pytest.mark.parametrize("limits", [(2.9, 9), (0.1, 0.8)])
def test_resizing_keeps_the_geometry(demo, demo_scan, limits):
    volume = resized(demo_scan, *limits)
    assert limits[0] <= volume.spacing.min() and volume.spacing.max() <= limits[1]
    centres = [
        np.average(v.points_of(v.values > -900), axis=0, weights=v.values[v.values > -900] + 1000.0)
        for v in (volume, demo_scan)
    ]
    np.testing.assert_allclose(*centres, atol=0.1)


@pytest.fixture(scope="module")
def streak_lengths(demo, demo_scan):
    """How far streaks stand off the bone at a plain threshold, and at ours."""
    everywhere = np.ones(demo_scan.values.shape, bool)
    x, y, z = (demo_scan.points_of(everywhere) - demo.anatomy.landmarks["L6_L"]).T
    rays = (np.abs(z + 1) < 2.5) & (np.cos(9 * np.arctan2(y, x)) > 0.6) & (np.hypot(x, y) < 22)
    streaked = demo_scan.holding(
        np.maximum(demo_scan.values, np.where(rays, 800, -2000).reshape(everywhere.shape)).astype(np.float32)
    )
    finder = JawFinder(draw_head(load_head_model(), np.random.default_rng(4), DEFORMITY, spread=0.3))
    bone = SurfaceQueries(Surface.joined(demo.plan.pieces.values()))

    def furthest(field):
        points = field.points_of((field.values > 0) & rays.reshape(everywhere.shape))
        return bone.height(points).max()

    return furthest(streaked.holding(streaked.values - 300)), furthest(finder.bone_field(streaked, 300, 1.5))


def test_metal_streaks_are_cut_back_to_stubs(streak_lengths):
    plain, ours = streak_lengths
    assert plain > 10 and ours < plain / 2


def test_metal_streaks_do_not_become_bone(streak_lengths):
    assert streak_lengths[1] < 4.5


def test_a_higher_threshold_gives_thinner_bone(from_scan):
    assert with_bone_level(from_scan, 600).anatomy.mandible.volume < 0.9 * from_scan.anatomy.mandible.volume


def test_meshes_in_any_pose_and_unit_give_the_same_landmarks_and_keep_their_own_surfaces(demo, tmp_path):
    anatomy, found = demo.anatomy, []
    for pose, convention in ((random_pose(1), MeshConvention()), (random_pose(2), MeshConvention("RAS", 1000.0))):
        case = jawplan.import_meshes(
            **write_meshes(
                tmp_path, pose, convention, skull=anatomy.cranium, mandible=anatomy.mandible, face=anatomy.skin
            )
        )
        assert case.convention == convention and not case.anatomy.rebuilt_face[: len(anatomy.skin.vertices)].any()
        measured = case.anatomy.face.vertices[: len(anatomy.skin.vertices)]
        np.testing.assert_allclose(measured, transform_points(pose, anatomy.skin.vertices), atol=1e-3)
        assert case.anatomy.mandible.volume == pytest.approx(anatomy.mandible.volume, rel=1e-4)
        found.append(unposed(case, pose))
    assert max(gaps(*found).values()) < 1


@pytest.mark.parametrize("fuse", [united, lambda *jaws: Surface.joined(jaws)], ids=["fused", "two shells"])
def test_jaws_in_one_file_are_told_apart_and_the_missing_face_is_marked(demo, tmp_path, fuse):
    case = jawplan.import_meshes(
        **write_meshes(tmp_path, np.eye(4), skull=fuse(demo.anatomy.cranium, demo.anatomy.mandible))
    )
    assert mean_gap(case.anatomy.mandible, demo.anatomy.mandible) < 0.4
    assert case.anatomy.mandible.volume == pytest.approx(demo.anatomy.mandible.volume, rel=0.05)
    assert case.anatomy.rebuilt_face.all() and {"face", "Prn"} <= case.anatomy.estimated and "no face" in case.notes[0]


def test_a_face_alone_gets_estimated_bone_that_can_be_cut(demo, tmp_path):
    case = jawplan.import_meshes(**write_meshes(tmp_path, random_pose(4), face=demo.anatomy.skin))
    assert {"cranium", "mandible", "U1"} <= case.anatomy.estimated
    assert len(case.plan.cut("lefort1", "bsso", "chin").pieces) == 6


@pytest.mark.parametrize("offset", [(0, 22, 0), (150, 0, 40)])
def test_a_face_in_another_frame_than_the_bone_is_noticed(demo, tmp_path, offset):
    anatomy = demo.anatomy
    paths = write_meshes(
        tmp_path,
        np.eye(4),
        skull=anatomy.cranium,
        mandible=anatomy.mandible,
        face=anatomy.envelope.transformed(affine(np.eye(3), offset)),
    )
    with pytest.raises(FileError, match=r"face\.ply .* lines? up with"):
        jawplan.import_meshes(**paths)


def test_the_edge_of_a_scanners_cylinder_is_not_taken_for_skin(demo, demo_scan):
    everywhere = np.ones(demo_scan.values.shape, bool)
    radius = np.linalg.norm(demo_scan.points_of(everywhere)[:, :2], axis=1).reshape(everywhere.shape)
    limit = -demo.anatomy.landmarks["Sn"][1] - 8
    skin = demo_scan.holding(np.where(radius < limit, np.minimum(demo_scan.values, 0), -1000)).blurred(1).contour(-500)
    off_skin = SurfaceQueries(demo.anatomy.skin).distance(skin.face_centres) > 4
    assert flat_faces(skin, 1.5)[off_skin & (skin.face_centres[:, 1] < -95)].mean() > 0.8
    assert not flat_faces(demo.anatomy.skin).any()


def test_the_built_in_patient_is_class_three_and_its_plan_corrects_that(demo, predictor):
    frame = demo.anatomy.head_frame
    before, after = (
        measure(demo.anatomy.landmarks, frame),
        measure(landmarks_after(demo.plan, predictor.predict(demo.plan)), frame),
    )
    assert before["ANB"] < -1 and before["Overjet"] < -3 and before["Chin point"] > 1.5
    assert 0 < after["ANB"] < 4.5 and 1 < after["Overjet"] < 4 and abs(after["Chin point"]) < 1
    assert after["Convexity"] > before["Convexity"] + 4
    assert SurfaceQueries(demo.anatomy.face).height(Surface.joined(demo.plan.pieces.values()).vertices).max() < 0


def test_the_visible_human_keeps_its_detail_loses_its_spine_and_gets_a_nose(visible_human):
    anatomy = visible_human.anatomy
    to_head = np.linalg.inv(anatomy.head_frame)
    marks = {name: transform_points(to_head, point) for name, point in anatomy.landmarks.items()}
    assert np.sum(~anatomy.rebuilt_face) > 100_000 and anatomy.face.face_components.max() == 0
    assert transform_points(to_head, anatomy.cranium.vertices)[:, 2].min() > marks["U1"][2] - 5
    assert SurfaceQueries(anatomy.envelope).distance(anatomy.face.vertices).max() < 15
    assert "Prn" in anatomy.estimated and "Pog'" not in anatomy.estimated
    assert 10 < marks["Sn"][1] - marks["Prn"][1] < 25
    assert marks["Co_L"][0] > 40 and anatomy.head_frame[0, 0] > 0.99


def test_a_real_label_map_is_split_by_its_labels(real_data, label_map):
    case, path = label_map, real_data / "scans" / "dental-segmentator-labels.nii.gz"
    labels = volume_of(image := jawplan.read_scan(path))
    labelled = surface_of_mask(labels, np.isin(labels.values, (2, 4, 5)))
    assert image.GetSpacing()[0] == 0.5 and mean_gap(case.anatomy.mandible, labelled) < 0.25
    assert np.abs(np.ptp(case.anatomy.mandible.vertices, axis=0) - np.ptp(labelled.vertices, axis=0)).max() < 1


def test_the_check_for_impossible_landmarks_sees_one(demo):
    marks = demo.anatomy.landmarks
    assert impossibilities(demo.anatomy) == []
    assert "ANS below A" in impossibilities(replace(demo.anatomy, landmarks=marks | {"A": marks["ANS"] + (0, 3, 4)}))


def test_a_real_open_mouth_with_tubes_is_closed(real_data):
    case = jawplan.import_scan(real_data / "scans" / "vtk-fullhead.nii.gz")
    closed, scanned = (
        measure(a.landmarks, a.head_frame) for a in (case.anatomy, case.with_mouth_closed(False).anatomy)
    )
    assert scanned["Overbite"] < -4 and -2 < closed["Overbite"] < 5
    assert case.plan.cut("lefort1", "bsso", "chin").landmark_segments["Co_L"] == "ramus_left"


def test_dirty_partial_meshes_in_metres_import_and_report_the_missing_cranium(artisynth):
    case = artisynth
    assert case.convention.mm_per_unit == 1000 and any(
        "cranium above the jaws is missing" in note for note in case.notes
    )
    plan = case.plan.cut("lefort1", "bsso", "chin").move("mandible", forward=5)
    assert (
        4
        < np.linalg.norm(jawplan.Predictor(case).predict(plan).landmarks["Pog'"] - case.anatomy.landmarks["Pog'"])
        < 5.5
    )


def test_a_brain_scan_is_refused_in_plain_words(real_data):
    with pytest.raises(FileError, match=r"ge-tilted\.zip ends about \d+ mm short of the chin; planning needs"):
        jawplan.import_scan(real_data / "scans" / "ge-tilted.zip")


def test_a_head_left_out_of_the_model_agrees_with_the_clinicians_mandible(real_data):
    scan = openkbp_heads(real_data, left_out=True)[0]
    assert scan not in openkbp_heads(real_data, left_out=False)
    assert max(mandible_gaps(jawplan.import_scan(scan).anatomy, scan.with_name("pt_002_mandible.nii.gz"))) < 2.5


def test_the_built_in_patient_is_what_the_head_model_draws(demo):
    drawn = drawn_demo()
    assert max(gaps(drawn.anatomy.landmarks, demo.anatomy.landmarks).values()) < 0.05
    assert_same_place(drawn.plan, demo.plan)
    assert mean_gap(drawn.anatomy.skin, demo.anatomy.skin) < 0.01


def test_a_maxilla_alone_in_centimetres_is_not_taken_for_a_skull_in_inches(real_data, tmp_path):
    maxilla = read_mesh(real_data / "artisynth" / "maxilla.obj")
    maxilla.with_vertices(maxilla.vertices / 10).to_pyvista().save(tmp_path / "maxilla.ply")
    case = jawplan.import_meshes(skull=tmp_path / "maxilla.ply")
    assert case.convention.mm_per_unit == 10 and "mandible" in case.anatomy.estimated
