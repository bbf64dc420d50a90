"""The rules that the window, the commands and Python share."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from jawplan import Movement
from jawplan.dental import bite
from jawplan.dental.arches import planned_teeth
from jawplan.dental.contact_map import contact_map
from jawplan.dental.stages import check_splint
from jawplan.errors import PlanError
from jawplan.files.landmarks import write_landmarks
from jawplan.files.mesh import write_mesh
from jawplan.geometry.queries import SurfaceQueries
from jawplan.geometry.surface import Surface
from jawplan.geometry.transforms import affine
from jawplan.head.orientation import frankfort_frame
from jawplan.importing.corrections import with_loaded_segment
from jawplan.importing.landmarks import load_landmarks
from jawplan.measuring.cephalometry import measure
from tests.shapes import assert_same_place, gaps

turns = st.builds(
    Movement, left=st.floats(-3, 3), roll=st.floats(-8, 8), pitch=st.floats(-12, 12), yaw=st.floats(-8, 8)
)
offsets = st.tuples(*[st.floats(-4, 4)] * 3)


@given(turns, st.booleans())
def test_turning_the_head_changes_the_numbers_and_never_the_bone(demo, turn, locked):
    case = demo.with_plan(demo.plan.with_bite_locked(locked))
    turned = case.with_head_turn(turn)
    assert_same_place(turned.plan, case.plan)
    assert turned.plan.bite_locked == locked and turned.plan.rami_follow
    assert_same_place(turned.with_plan(case.plan).plan, case.plan)


def test_eight_degrees_of_head_pitch_turn_an_advancement_into_the_right_rise(demo):
    case = demo.with_plan(demo.plan.cut("lefort1").move("maxilla", forward=5)).with_head_turn(Movement(pitch=8))
    told = case.plan.movement("maxilla")
    assert (told.forward, told.up) == pytest.approx((5 * np.cos(np.radians(8)), 5 * np.sin(np.radians(8))))


@given(st.sampled_from(["U1", "L1", "Pog", "Co_L", "Co_R", "N", "Po_L", "Or_R", "L6_L"]), offsets)
def test_correcting_a_landmark_never_moves_the_bone(demo, name, offset):
    corrected = demo.with_landmarks({name: demo.anatomy.landmarks[name] + offset})
    assert_same_place(corrected.plan, demo.plan)
    assert corrected.plan.move("ramus_left", corrected.plan.movement("ramus_left").plus("yaw", 1)) != corrected.plan


def test_the_heads_planes_follow_corrected_landmarks_and_keep_the_surgeons_turn(demo, tmp_path):
    marks, (left, _, up) = demo.anatomy.landmarks, demo.anatomy.head_frame[:3, :3].T
    write_landmarks(path := tmp_path / "mine.csv", {"N": marks["N"] + 2 * left})
    anatomy = load_landmarks(demo, [path])[0].anatomy
    before, after = (measure(each.landmarks, each.head_frame)["Chin point"] for each in (demo.anatomy, anatomy))
    assert after == pytest.approx(before - 2, abs=0.01)
    turned = demo.with_head_turn(Movement(pitch=5)).with_landmarks({"Or_L": marks["Or_L"] + 3 * up}).anatomy
    assert vars(turned.head_turn) == pytest.approx(vars(Movement(pitch=5)), abs=1e-6)
    assert not np.allclose(frankfort_frame(turned.landmarks), frankfort_frame(marks), atol=0.005)


def test_a_dragged_landmark_keeps_to_its_own_surface_and_sella_to_none(demo):
    marks = demo.anatomy.landmarks
    pulled = {name: marks[name] + (0, -3, 0) for name in ("Pog", "S", "Prn")}
    dragged, typed = (demo.with_landmarks(pulled, snap).anatomy for snap in (True, False))
    assert SurfaceQueries(dragged.mandible).distance(dragged.landmarks["Pog"][None]) < 1e-3
    assert gaps(dragged.landmarks, pulled, ["S"])["S"] == gaps(typed.landmarks, pulled, ["Pog"])["Pog"] == 0
    assert gaps(typed.landmarks, marks, ["Prn"])["Prn"] < 1.5


def test_choosing_what_is_already_chosen_changes_nothing(demo):
    plan = demo.plan.with_bite_locked()
    for same in (
        plan.with_operation("lefort1"),
        plan.with_operation("bsso"),
        plan.without_cuts("maxilla_left", "maxilla_front"),
        plan.with_cuts(*plan.cuts),
        plan.with_blade_moved("chin", "level"),
        plan.with_pivot("chin", "Pog"),
        plan.with_bite_locked(),
        plan.with_rami_following(),
        plan.move("maxilla", plan.movement("maxilla")),
        bite.autorotate(plan, 0),
    ):
        assert same is plan
    assert demo.with_plan(replace(demo.plan)) is demo and demo.at_plan("Plan 1") is demo
    assert demo.with_head_turn(Movement()) is demo and demo.with_landmarks({"A": demo.anatomy.landmarks["A"]}) is demo


def test_changing_the_cuts_keeps_the_bone_and_the_lock_or_says_why_not(demo):
    plan = demo.plan.with_blade_moved("maxilla", "level", slide=-1).with_bite_locked()
    two = plan.with_operation("lefort1_two_piece")
    assert two.bite_locked and two.cuts[0] == plan.cuts[0] and two.operations[0] == "lefort1_two_piece"
    np.testing.assert_allclose(two.matrices["maxilla_left"], plan.matrices["maxilla"])
    widened = two.with_bite_locked(False).move("maxilla_left", left=2).with_bite_locked()
    assert widened.with_operation("lefort1_three_piece").movement("maxilla_left") == Movement(left=2)
    for changed in (widened.with_operation("lefort1"), plan.without_operation("lefort1"), plan.cut("chin")):
        assert not changed.bite_locked and "no longer locked" in changed.notes[0]
    assert_same_place(plan.without_operation("lefort1"), plan)


def test_a_blade_slides_and_tilts_by_what_is_asked(three_cuts):
    old, new = (plan.cuts[1].blades[0] for plan in (three_cuts, three_cuts.with_blade_moved("chin", "level", 2, 10)))
    np.testing.assert_allclose(np.subtract(new.origin, old.origin), 2 * np.array(old.normal), atol=1e-9)
    assert np.degrees(np.arccos(np.dot(new.normal, old.normal))) == pytest.approx(10)
    assert three_cuts.with_blade_moved("chin", "level", 2).with_cut_put_back("chin") == three_cuts
    with pytest.raises(PlanError, match="has no blade"):
        three_cuts.with_blade_moved("chin", "sagittal", 1)


def test_rami_follow_by_default_whichever_comes_first_of_cut_and_move(demo):
    words = {"forward": 6, "yaw": 4, "left": 3}
    cut_first = demo.plan.cut("bsso").move("mandible", **words)
    assert cut_first == demo.plan.cut().move("mandible", **words).with_operation("bsso")
    assert 4 < gaps(cut_first.planned_landmarks(), demo.anatomy.landmarks, ["Go_R"])["Go_R"] < 9


@pytest.mark.parametrize(
    ("operations", "moving"), [(["lefort1"], "maxilla"), (["bsso"], "mandible"), (["lefort1", "bsso"], "mandible")]
)
def test_the_jaw_that_is_cut_free_goes_to_the_other(demo, operations, moving):
    plan = demo.plan.cut(*operations).with_bite_changed(affine(np.eye(3), (0, 2, 0)))
    assert {"maxilla", "mandible"} & set(plan.moved) == {moving}


def test_a_free_piece_with_a_molar_carries_it_and_locks_with_the_bite(demo):
    plan = demo.plan.cut("lefort1").with_plane(
        "maxilla", demo.anatomy.landmarks["U6_L"] + (0, 5, 0), (0.3, 1, 0), "back"
    )
    plan = plan.move("back", up=3)
    bone = SurfaceQueries(Surface.joined(plan.planned_pieces().values()))
    assert bone.distance(planned_teeth(plan, "upper").face_centres).max() < 0.01
    with pytest.raises(PlanError, match="locked"):
        plan.with_bite_locked().move("back", up=1)


def test_free_planes_give_a_maxilla_and_rami_that_behave_as_the_standard_ones(demo):
    marks = demo.anatomy.landmarks
    plan = demo.plan.cut().with_plane("cranium", marks["ANS"] + (0, 0, 5), (0, 0, -1), "upper")
    for name, side in (("L", 1), ("R", -1)):
        plan = plan.with_plane("mandible", marks[f"Go_{name}"] + (0, -8, 0), (side * 0.9, 1, 0), name)
    assert plan.layout.rami == ("L", "R") and plan.parents["upper"] == "jaws" and plan.pivot_name("L") == "Co_L"
    moved = plan.move("jaws", forward=4, left=3)
    assert max(gaps(moved.planned_landmarks(), marks, ("Co_L", "Co_R")).values()) < 1e-9 and moved.movement("L")
    check_splint(moved, "maxilla_first")


def test_loading_the_tooth_bearing_piece_keeps_the_rami_and_plans_as_a_standard_split(demo, three_cuts, tmp_path):
    case = demo.with_plan(demo.plan.cut())
    for number, name in enumerate(("maxilla", "mandible")):
        write_mesh(path := tmp_path / f"Quillfeather_{number}.stl", three_cuts.pieces[name])
        case = with_loaded_segment(case, path)
    plan, standard = (each.move("maxilla", forward=4).move("mandible", left=3) for each in (case.plan, three_cuts))
    assert set(plan.segments) == set(standard.segments)
    for kept in (plan, plan.without_cuts("ramus_left")):
        lower = sum(piece.volume for name, piece in kept.pieces.items() if kept.roles[name].jaw == "lower")
        assert lower == pytest.approx(demo.anatomy.mandible.volume, rel=0.02)
    assert_same_place(plan, standard)
    assert bite.settle_bite(plan).movement("maxilla") == Movement(forward=4)
    check_splint(plan, "maxilla_first")


def test_a_locked_bite_autorotates_as_one(demo):
    plan = demo.plan.cut("lefort1").move("maxilla", forward=8, up=-1)
    locked = bite.settle_bite(plan).with_bite_locked()
    turned = bite.autorotate(locked, 3)
    assert contact_map(turned).rise == pytest.approx(contact_map(locked).rise, abs=0.02)
    assert 3 < gaps(turned.planned_landmarks(), locked.planned_landmarks(), ["U1"])["U1"] < 6
