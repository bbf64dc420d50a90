from dataclasses import replace

import numpy as np
import pytest
from manifold3d import Manifold

import jawplan
from jawplan.errors import PlanError
from jawplan.geometry.solids import to_solid, to_surface
from jawplan.osteotomy.plan import Plan
from tests.shapes import assert_same_case, assert_whole, head_moves


@pytest.fixture
def uncut(demo):
    return demo.plan.cut(), demo.anatomy.landmarks, *demo.anatomy.head_frame[:3, :3].T


def test_a_flat_cut_on_one_side_leaves_the_other_side_alone(uncut):
    plan, marks, left, _, up = uncut
    for origin, normal in (
        ((marks["L3_L"] + marks["L6_L"]) / 2, marks["L6_L"] - marks["L3_L"]),
        (marks["Co_L"] - 10 * up, up),
    ):
        cut = plan.with_plane("mandible", origin, normal, "freed")
        assert_whole(cut)
        assert ((cut.pieces["freed"].vertices - marks["Me"]) @ left).min() > 0
        assert cut.roles["freed"].condyles == ("Co_L",) and cut.landmark_segments["Co_R"] == "mandible"


def test_a_blade_that_stops_short_frees_nothing_and_says_so(uncut):
    plan, marks, left, _, _ = uncut
    with pytest.raises(PlanError, match="does not go right through"):
        _ = plan.with_plane("mandible", marks["Pog"], left, size=10).pieces


def test_a_stepped_cut_gives_two_pieces_that_part_along_the_step(uncut):
    plan, marks, left, _, up = uncut
    middle = (marks["B"] + marks["Pog"]) / 2
    plan = plan.with_stepped_cut("mandible", middle, left, -up, 10, "side")
    assert_whole(plan)
    assert plan.segments == ("cranium", "mandible", "side")
    for name, sign in (("side", 1), ("mandible", -1)):
        across, height = ((plan.pieces[name].vertices - middle) @ np.c_[left, up]).T
        for level, edge in ((height > 0.01, -5), (height < -0.01, 5)):
            assert (sign * (across[level] - edge)).min() == pytest.approx(0, abs=0.01)


def test_a_line_drawn_on_the_angle_shaves_that_border_alone_and_the_face_follows(demo, uncut, predictor, tmp_path):
    plan, marks, left, back, up = uncut
    line = [marks["Go_L"] + 5 * left + a * back + b * up for a, b in ((-34, -24), (-14, 6), (10, 24))]
    plan = plan.with_drawn_cut("mandible", line, -left, "angle").with_piece_removed("angle")
    assert_whole(plan)
    shaved = plan.removed_bone["angle"]
    assert shaved.volume > 200 and np.linalg.norm(shaved.vertices - marks["Go_L"], axis=1).max() < 45
    face = predictor.predict(plan)
    side = (face.vertices - marks["Me"]) @ left
    assert face.deviation[side > 10].min() < -1 and np.abs(face.deviation[side < -25]).max() < 0.3
    demo.with_plan(plan).save(tmp_path / "shaved.jawplan")
    assert_same_case(jawplan.load(tmp_path / "shaved.jawplan"), demo.with_plan(plan))


def test_pieces_are_named_and_joined(demo, three_cuts, tmp_path):
    marks = demo.anatomy.landmarks
    split = three_cuts.with_plane("chin", marks["Pog"], (1, 0, 0), "half").move("half", left=2)
    named = split.with_piece_named("half", "Left wing")
    assert named.movement("Left wing").left == 2 and "half" not in named.segments
    with pytest.raises(PlanError, match="is taken"):
        named.with_piece_named("Left wing", "Chin")
    joined = named.with_pieces_joined("Left wing", "mandible")
    assert_whole(joined)
    assert joined.pieces["mandible"].volume == pytest.approx(
        three_cuts.pieces["mandible"].volume + named.pieces["Left wing"].volume
    )
    demo.with_plan(joined).save(tmp_path / "joined.jawplan")
    assert_same_case(jawplan.load(tmp_path / "joined.jawplan"), demo.with_plan(joined))


def test_a_clefts_premaxilla_goes_with_the_maxilla(demo):
    anatomy, frame = demo.anatomy, demo.anatomy.head_frame
    x, y, z = (anatomy.landmarks["U1"] - frame[:3, 3]) @ frame[:3, :3]
    outer, inner = (
        Manifold.cube((2 * half, 60, 50)).translate((x - half, y + back - 60, z - 5))
        for half, back in ((13, 24), (10, 21))
    )
    cleft = to_surface(to_solid(anatomy.cranium) - (outer - inner).transform(frame[:3]))
    plan = Plan(replace(anatomy, cranium=cleft)).cut("lefort1").move("maxilla", forward=4)
    assert_whole(plan)
    assert np.sort(np.bincount(plan.pieces["maxilla"].face_components))[-2] > 500
    assert head_moves(plan)["U1"] == pytest.approx((0, -4, 0)) == head_moves(plan)["U6_L"]
