from dataclasses import replace

import numpy as np
import pytest

import jawplan
from jawplan.errors import PlanError
from jawplan.geometry.queries import SurfaceQueries
from jawplan.osteotomy.splint_settings import SplintSettings


def found(case, plan=None):
    return {finding.name: finding for finding in jawplan.check(case.with_plan(plan or case.plan))}


def stops(case, plan=None):
    return {name for name, finding in found(case, plan).items() if finding.stands}


def test_a_sound_plan_has_no_stop_and_few_cautions(demo):
    assert not stops(demo) and len(found(demo)) <= 2


def test_ordinary_operations_on_a_real_head_raise_no_false_alarm(visible_human):
    plan = visible_human.plan.cut("lefort1", "bsso", "chin").move("jaws", forward=5, up=2).move("chin", forward=5)
    assert not stops(visible_human, plan)


@pytest.mark.parametrize(
    ("segment", "movement", "stop"),
    [
        ("mandible", {"forward": -8, "up": 9}, "teeth_overlap"),
        ("maxilla", {"forward": 45}, "too_far_maxilla"),
        ("chin", {"roll": 25}, "too_far_chin"),
        ("chin", {"up": -8}, "no_bone_contact_chin"),
        ("jaws", {"up": -8}, "no_bone_contact_maxilla"),
    ],
)
def test_what_surgery_cannot_do_is_a_stop_and_gives_no_splint(demo, segment, movement, stop):
    plan = demo.plan.move(segment, **movement)
    assert stop in stops(demo, plan)
    with pytest.raises(PlanError, match=f"No splint is made.*{stop}"):
        jawplan.make_splint(plan)


def test_moving_an_unsplit_mandible_takes_both_condyles_out(demo):
    findings = found(demo, demo.plan.cut("lefort1").move("mandible", forward=5))
    for side in ("left", "right"):
        assert f"{side} condyle leaves its joint by 5.0 mm" in findings[f"condyle_out_{side}"].message


@pytest.mark.parametrize("arches", [True, False])
def test_overlapping_teeth_are_found_where_they_overlap_with_or_without_dental_scans(demo, arches):
    case = demo if arches else demo.with_anatomy(replace(demo.anatomy, arches={}))
    plan = case.plan.move("mandible", forward=-3, up=8.7, left=-1.3)
    place, pieces = found(case, plan)["teeth_overlap"].place, plan.planned_pieces()
    assert all(SurfaceQueries(pieces[jaw]).height(place[None])[0] < 0.1 for jaw in ("maxilla", "mandible"))


def test_an_acceptance_is_saved_outlives_other_changes_and_lapses_with_its_cause(demo, tmp_path):
    case = jawplan.with_accepted(demo.with_plan(demo.plan.move("chin", up=-8)), "no_bone_contact_chin")
    case.save(tmp_path / "case.jawplan")
    assert not stops(jawplan.load(tmp_path / "case.jawplan"))
    assert not stops(case, case.plan.move("jaws", forward=1))
    assert stops(case, case.plan.move("chin", up=-9)) == {"no_bone_contact_chin"}
    assert stops(jawplan.with_accepted(case, "no_bone_contact_chin", accepted=False))
    with pytest.raises(PlanError, match="no finding called .teeth.; its stops are: no_bone_contact_chin"):
        jawplan.with_accepted(case, "teeth")


@pytest.mark.parametrize(
    ("change", "caution"),
    [
        ({"estimated": frozenset({"Co_L"})}, "estimated_hinge"),
        ({"estimated": frozenset({"Po_R"})}, "estimated_planes"),
        ({"voxel_mm": 2.5}, "coarse_scan"),
    ],
)
def test_weak_data_gives_a_caution(demo, change, caution):
    findings = found(demo.with_anatomy(replace(demo.anatomy, **change)))
    assert findings[caution].level == "caution" and caution not in found(demo)
    assert np.isfinite(findings[caution].place).all()


def test_a_splint_that_opens_the_mouth_far_gives_a_caution(demo):
    plan = demo.plan.move("jaws", up=-5).with_splint_settings(SplintSettings(thickness=4))
    assert found(demo, plan)["splint_opens_mouth_maxilla_first"].level == "caution"
    assert "splint_opens_mouth_maxilla_first" not in found(demo)
