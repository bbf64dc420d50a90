from dataclasses import replace

import numpy as np
import pytest

import jawplan
from jawplan.dental import bite
from jawplan.errors import PlanError
from jawplan.geometry.queries import SurfaceQueries
from jawplan.measuring.sites import sites_of
from jawplan.osteotomy.grafts import grafts_of
from jawplan.osteotomy.joints import joints_of
from jawplan.osteotomy.widening import widening, with_widening
from jawplan.reports.operation import operation_in_words
from tests.shapes import assert_whole, head_moves

TOGETHER = {
    # Operations, and the segments that must then carry some landmarks.
    "lefort1_high bsso_left": {"U1": "maxilla", "Or_L": "cranium", "Co_L": "ramus_left", "Co_R": "mandible"},
    "lefort1_stepped ivro chin_wedge": {"U6_L": "maxilla", "Co_R": "ramus_right", "L6_L": "mandible", "Me": "chin"},
    "lefort1_paramedian inverted_l": {"U6_R": "maxilla_right", "PNS": "palate", "Co_L": "ramus_left"},
    "sarpe ivro_left bsso_right": {"U3_L": "maxilla_left", "Co_L": "ramus_left", "Co_R": "ramus_right"},
    "subapical_upper subapical_lower condylectomy_left": {
        "U1": "maxilla_front",
        "U6_L": "cranium",
        "L1": "mandible_front",
        "L6_L": "mandible",
        "Me": "mandible",
    },
}


@pytest.mark.parametrize("head", ["demo", "label_map"])
@pytest.mark.parametrize("names", TOGETHER)
def test_each_operation_frees_its_own_bone_and_spares_roots_and_nerves(request, head, names):
    case = request.getfixturevalue(head)
    plan = case.plan.cut(*names.split())
    assert_whole(plan)
    assert set(plan.operations) == set(names.split())
    assert {name: plan.landmark_segments[name] for name in TOGETHER[names]} == TOGETHER[names]
    assert not [finding.name for finding in jawplan.check(case.with_plan(plan)) if finding.stands]


def test_two_ways_of_cutting_one_bone_are_refused_together_and_replace_each_other_in_turn(demo):
    with pytest.raises(PlanError, match="cut the same bone"):
        demo.plan.cut("bsso", "ivro_left")
    plan = demo.plan.cut("bsso").move("mandible", forward=-4).with_operation("ivro_left")
    assert set(plan.operations) == {"bsso_right", "ivro_left"} and plan.movement("mandible").forward == -4


def test_a_condylectomy_takes_the_top_of_one_condyle(demo):
    plan, marks = demo.plan.cut("condylectomy_left"), demo.anatomy.landmarks
    left = SurfaceQueries(plan.pieces["mandible"]).distance(np.array([marks["Co_L"], marks["Co_R"]]))
    assert 4 < left[0] < 6 and left[1] < 0.5
    assert np.linalg.norm(plan.removed_bone["condyle_left"].vertices - marks["Co_L"], axis=1).max() < 20
    assert "Left condylectomy" in operation_in_words(plan)


def test_a_wedge_shortens_the_chin_by_its_height_and_the_face_follows(demo, predictor):
    plan = demo.plan.cut("chin_wedge").with_wedge(3)
    assert plan.wedge == pytest.approx(3) and head_moves(plan)["Me"][2] == pytest.approx(3, abs=0.3)
    assert max(next(joint for joint in joints_of(plan) if joint.segment == "chin").extremes(plan)) < 0.15
    assert plan.with_overlap_trimmed().kept_pieces["chin"].volume > 0.97 * plan.pieces["chin"].volume
    assert 2 < head_moves(plan, predictor.predict(plan))["Me'"][2] < 3.5


def test_the_overlap_of_an_impaction_is_removed_and_the_gap_of_a_downgraft_is_filled(three_cuts):
    raised = three_cuts.move("jaws", up=3).with_overlap_trimmed()
    assert_whole(raised)
    area = sum(joint.surface.face_areas.sum() for joint in joints_of(raised) if joint.title == "Maxilla, level")
    assert raised.removed_bone["maxilla overlap"].volume == pytest.approx(3 * area, rel=0.35)
    assert all("3.0" in site.reading for site in sites_of(raised) if site.name == "Piriform rim")
    lowered = three_cuts.move("jaws", up=-4).with_graft("maxilla")
    graft = grafts_of(lowered)["maxilla"]
    assert graft.is_closed and graft.volume == pytest.approx(4 * area, rel=0.2)
    assert not grafts_of(raised.with_graft("maxilla"))


def test_one_number_widens_the_arch_evenly_or_opens_a_sarpe_like_a_fan(demo):
    halves = with_widening(demo.plan.cut("lefort1_two_piece").move("maxilla", forward=3), 5)
    moves = head_moves(halves)
    assert (moves["U6_L"][0], moves["U6_R"][0], moves["U6_L"][1]) == pytest.approx((2.5, -2.5, -3), abs=0.15)
    sarpe = with_widening(with_widening(demo.plan.cut("sarpe"), 2), 7)
    moves = head_moves(sarpe)
    assert widening(sarpe) == pytest.approx(7) and np.linalg.norm(moves["PNS"]) < 1e-6
    assert 7 > moves["U3_L"][0] - moves["U3_R"][0] > moves["U6_L"][0] - moves["U6_R"][0] + 1 > 2
    with pytest.raises(PlanError, match="in halves"):
        with_widening(demo.plan, 3)


def test_a_condyle_is_seated_by_a_small_shift_that_is_reported(demo):
    plan = demo.plan.move("ramus_left", replace(demo.plan.movement("ramus_left"), up=1.5))
    assert plan.rami_follow and head_moves(plan)["Co_L"] == pytest.approx((0, 0, 1.5))
    (finding,) = [each for each in jawplan.check(demo.with_plan(plan)) if "condyle" in each.name]
    assert (finding.name, finding.level) == ("condyle_seated_left", "caution") and "1.5 mm up" in finding.message
    with pytest.raises(PlanError, match="stays seated"):
        plan.move("ramus_left", forward=4)


def test_a_bite_closes_with_one_split_ramus_and_with_a_front_segment(demo):
    plan = bite.settle_bite(demo.plan.cut("bsso_left", "subapical_upper").move("mandible", up=-1))
    assert bite.occlusion_of(plan)[0].deepest_overlap()[0] < 0.1 and head_moves(plan)["L1"][2] > -0.9
