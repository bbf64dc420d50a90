import numpy as np
import pytest

import jawplan
from jawplan.osteotomy.joints import joints_of


def sizes(plan):
    return {interface.title: interface.extremes(plan) for interface in joints_of(plan)}


def test_gaps_and_overlaps_have_the_size_of_the_movement_across_the_cut(three_cuts):
    assert np.max(list(sizes(three_cuts).values())) < 1e-9
    assert sizes(three_cuts.move("maxilla", up=3))["Maxilla, level"] == pytest.approx((0, 3), abs=0.1)
    assert sizes(three_cuts.move("maxilla", up=-2))["Maxilla, level"] == pytest.approx((2, 0), abs=0.1)
    advanced = sizes(three_cuts.with_rami_following(False).move("mandible", forward=6))
    assert advanced["Left ramus, outer vertical"] == pytest.approx((6, 0), abs=0.5) and max(advanced["Chin"]) < 1e-9


def test_each_ramus_swings_about_its_condyle_to_lie_on_the_mandible(three_cuts):
    held = three_cuts.with_rami_following(False).move("mandible", left=4, yaw=1)
    swung = held.with_rami_following()
    for split in (interface for interface in joints_of(held) if interface.blade == "sagittal"):
        before, after = split.widths(held), split.widths(swung)
        turning = np.cross(split.samples.points - held.pivot(split.segment), split.samples.normals)
        least = before - turning @ np.linalg.lstsq(turning, before)[0]
        assert np.linalg.norm(after) < min(np.linalg.norm(before) / 2, 1.25 * np.linalg.norm(least))
    for condyle in ("Co_L", "Co_R"):
        np.testing.assert_allclose(swung.planned_landmarks()[condyle], held.anatomy.landmarks[condyle], atol=1e-9)
    by_hand = swung.move("ramus_left", yaw=1)
    assert not by_hand.rami_follow and by_hand.movement("ramus_right") == swung.movement("ramus_right")
    assert not set(swung.move("mandible").moved) & set(swung.layout.rami)


@pytest.mark.parametrize(("operation", "count"), [("lefort1_two_piece", 2), ("lefort1_three_piece", 3)])
def test_a_segmental_le_fort_gives_closed_pieces_that_ride_on_the_maxilla(demo, three_cuts, operation, count):
    plan = demo.plan.cut(operation).move("maxilla", forward=3).move("maxilla_left", left=2)
    pieces = [piece for name, piece in plan.pieces.items() if name.startswith("maxilla")]
    assert len(pieces) == count and all(piece.is_closed for piece in pieces)
    assert sum(piece.volume for piece in pieces) == pytest.approx(three_cuts.pieces["maxilla"].volume, rel=1e-6)
    moves = {
        name: (point - demo.anatomy.landmarks[name]) @ demo.anatomy.head_frame[:3, :3]
        for name, point in plan.planned_landmarks().items()
    }
    np.testing.assert_allclose([moves["U6_L"], moves["U6_R"]], [(2, -3, 0), (0, -3, 0)], atol=1e-9)
    assert (plan.landmark_segments["U3_L"] == "maxilla_front") == (count == 3)
    assert sizes(plan)["Left maxilla"] == pytest.approx((2, 0), abs=0.05)
    assert plan.without_cuts("maxilla_left", "maxilla_front").segments == ("cranium", "mandible", "maxilla")


def test_a_label_maps_canals_and_roots_are_measured_from_each_cut(label_map):
    anatomy, plan = label_map.anatomy, label_map.plan.cut("lefort1", "bsso", "chin")
    across = (anatomy.canal.vertices - anatomy.head_frame[:3, 3]) @ anatomy.head_frame[:3, 0]
    assert across.min() < -35 and across.max() > 35 and 8000 < anatomy.roots.volume < 30_000
    joints = {interface.title: interface for interface in joints_of(plan)}
    assert joints["Maxilla, level"].to_canal is None and joints["Maxilla, level"].to_roots > 1
    assert joints["Chin"].to_roots > 1 and 1 < joints["Left ramus, outer vertical"].to_canal < 10
    assert all(joint.to_canal > 0.3 for title, joint in joints.items() if "ramus" in title)
    assert not any(finding.stands for finding in jawplan.check(label_map.with_plan(plan)))
    through = plan.with_plane("mandible", anatomy.landmarks["L6_L"], anatomy.head_frame[:3, 1], "body")
    stops = {finding.name for finding in jawplan.check(label_map.with_plan(through)) if finding.stands}
    assert {"nerve_cut_body", "root_cut_body"} <= stops
