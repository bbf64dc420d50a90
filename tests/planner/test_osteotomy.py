from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from manifold3d import Manifold

import jawplan
from jawplan.errors import FileError, PlanError
from jawplan.files.mesh import write_mesh
from jawplan.geometry.queries import SurfaceQueries
from jawplan.geometry.solids import closed, to_solid, to_surface
from jawplan.geometry.surface import Surface
from jawplan.geometry.transforms import affine, transform_points
from jawplan.importing.corrections import with_bone_painted, with_loaded_segment
from jawplan.osteotomy.plan import Plan
from jawplan.research.training.surgeries import random_cuts
from tests.shapes import assert_whole, random_pose

CARRIERS = {
    "U1": "maxilla",
    "U6_L": "maxilla",
    "ANS": "maxilla",
    "N": "cranium",
    "Or_R": "cranium",
    "L1": "mandible",
    "L6_R": "mandible",
}
CARRIERS |= {
    "B": "mandible",
    "Pog": "chin",
    "Me": "chin",
    "Co_L": "ramus_left",
    "Go_L": "ramus_left",
    "Co_R": "ramus_right",
}


@pytest.mark.parametrize("head", ["demo", "visible_human"])
def test_the_standard_cuts_leave_closed_pieces_with_the_right_landmarks(request, head):
    plan = request.getfixturevalue(head).plan.cut("lefort1", "bsso", "chin")
    assert_whole(plan)
    assert {name: plan.landmark_segments[name] for name in CARRIERS} == CARRIERS
    for name in ("mandible", "chin", "ramus_left", "ramus_right"):
        assert plan.pieces[name].without_crumbs().volume > 0.98 * plan.pieces[name].volume


def test_a_le_fort_leaves_bone_above_it_that_hangs_on_the_maxilla_alone(demo):
    foot = demo.anatomy.landmarks["A"] + (0, 1, 0)
    tip = foot + (0, -30, 30)
    spur = Manifold.batch_hull([Manifold.cube((3, 3, 3), True).translate(end) for end in (foot, tip)])
    cranium = to_surface(to_solid(demo.anatomy.cranium) + spur)
    plan = Plan(replace(demo.anatomy, cranium=cranium)).cut("lefort1")
    assert_whole(plan)
    assert (
        SurfaceQueries(plan.pieces["cranium"]).distance(tip[None])
        < 2
        < SurfaceQueries(plan.pieces["maxilla"]).distance(tip[None])
    )


def test_the_sagittal_split_leaves_two_overlapping_plates_and_every_tooth_on_the_jaw(three_cuts):
    anatomy, pieces = three_cuts.anatomy, three_cuts.pieces
    blade = next(
        blade
        for cut in three_cuts.cuts
        if cut.segment == "ramus_left"
        for blade in cut.blades
        if blade.name == "sagittal"
    )
    outward, origin = np.array(blade.normal), np.array(blade.origin)
    outer, inner = (SurfaceQueries(pieces[name]) for name in ("ramus_left", "mandible"))
    assert outer.height(origin[None] + outward) < 0 and inner.height(origin[None] - outward) < 0
    crowns = anatomy.teeth.vertices[SurfaceQueries(anatomy.mandible).distance(anatomy.teeth.vertices) < 0.01]
    assert inner.distance(crowns).max() < 0.02


@settings(max_examples=8)
@given(st.integers(0, 10_000))
def test_any_cuts_conserve_the_bone(demo, seed):
    assert_whole(random_cuts(demo.anatomy, np.random.default_rng(seed)))


def test_a_cut_can_be_edited_after_its_segment_has_moved(three_cuts):
    plan = three_cuts.move("chin", forward=4)
    cut = next(cut for cut in plan.cuts if cut.segment == "chin")
    edited = plan.with_cuts(cut.with_blade(cut.blades[0].transformed(affine(np.eye(3), (0, 0, 2)))))
    assert edited.movement("chin").forward == 4
    assert edited.pieces["chin"].volume > 1.1 * plan.pieces["chin"].volume


def test_a_free_plane_splits_a_segment_and_goes_with_it(three_cuts):
    plan = three_cuts.with_plane("maxilla", three_cuts.anatomy.landmarks["U1"], (1, 0, 0), "left half").move(
        "maxilla", up=2
    )
    assert_whole(plan)
    assert (plan.landmark_segments["U6_L"], plan.landmark_segments["U6_R"]) == ("left half", "maxilla")
    np.testing.assert_array_equal(plan.matrices["left half"], plan.matrices["maxilla"])
    assert "left half" not in plan.without_cuts("maxilla").segments


def test_a_cut_that_misses_says_so(three_cuts):
    with pytest.raises(PlanError, match="misses the bone"):
        _ = three_cuts.with_plane("chin", (0, 0, 300), (0, 0, 1)).pieces


def test_open_and_non_manifold_bone_is_closed_before_cutting(demo):
    bone = demo.anatomy.mandible
    holed = bone.only(np.linalg.norm(bone.face_centres - demo.anatomy.landmarks["Go_L"], axis=1) > 3)
    a, b, _ = holed.faces[500]
    finned = Surface(
        np.r_[holed.vertices, holed.vertices[[a]] + 1],
        np.r_[holed.faces, [[a, b, len(holed.vertices)]] * 2, holed.faces[:5]],
    )
    for dirty in (holed, finned):
        assert not dirty.is_closed
        assert closed(dirty).is_closed and closed(dirty).volume == pytest.approx(bone.volume, rel=0.05)


def test_segments_cut_elsewhere_take_their_place_and_name(demo, three_cuts, tmp_path):
    case = demo.with_plan(Plan(demo.anatomy))
    for number, name in enumerate(("maxilla", "ramus_left", "ramus_right", "chin", "mandible")):
        write_mesh(path := tmp_path / f"Segment_{number}.stl", three_cuts.pieces[name])
        case = with_loaded_segment(case, path)
    assert {name: case.plan.landmark_segments[name] for name in CARRIERS} == CARRIERS
    for name, piece in case.plan.pieces.items():
        assert piece.is_closed and piece.volume == pytest.approx(three_cuts.pieces[name].volume, rel=0.005)
    write_mesh(path, three_cuts.pieces["chin"].transformed(random_pose(0)))
    with pytest.raises(FileError, match="does not lie on this patient's bone"):
        with_loaded_segment(case, path)


def test_painting_moves_bone_from_one_jaw_to_the_other(demo):
    before, tooth = demo.anatomy, demo.anatomy.landmarks["U3_L"]
    after = with_bone_painted(demo, "mandible", tooth[None], 4).anatomy
    assert before.cranium.volume - after.cranium.volume > 20
    inside = transform_points(affine(np.eye(3), (0, 0, 2.5)), tooth[None])
    assert SurfaceQueries(after.mandible).height(inside) < 0 < SurfaceQueries(after.cranium).height(inside)


def test_a_thin_toothless_mandible_can_be_split(real_data):
    pieces = jawplan.import_scan(real_data / "openkbp" / "pt_096.nii.gz").plan.cut("bsso").pieces
    left, right, body = (pieces[name].to_pyvista().volume for name in ("ramus_left", "ramus_right", "mandible"))
    assert 0.7 < left / right < 1.4 and 0.2 < left / body < 0.6
