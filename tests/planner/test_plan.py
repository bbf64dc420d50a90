import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from jawplan import Movement
from jawplan.case.history import History
from jawplan.checks.movements import condyles
from jawplan.errors import PlanError
from jawplan.geometry.transforms import transform_points
from jawplan.head.orientation import frame_turned_by, frankfort_frame, turn_of_frame
from jawplan.measuring.cephalometry import measure
from jawplan.measuring.changes import landmark_movements
from tests.shapes import gaps, random_pose

movements = st.builds(Movement, *[st.floats(-12, 12)] * 6)
WORKED_TABLE = {
    # Start (right, forward, up), and how far it moves that way.
    "U1": ((0, 0, 0), (-1.00, 4.00, 2.00)),
    "ANS": ((0, -2, 28), (-0.02, 2.05, 1.78)),
    "PNS": ((0, -52, 28), (-0.02, 2.17, -1.71)),
    "U6_R": ((26, -30, 4), (-0.88, 3.86, -1.01)),
    "Pog": ((0, -7, -36), (-2.26, 6.53, 1.62)),
}


@pytest.mark.parametrize("landmark", WORKED_TABLE)
def test_the_worked_table_holds_in_any_scanner_pose(landmark):
    frame, (start, expected) = random_pose(3), WORKED_TABLE[landmark]
    matrix = Movement(roll=2, pitch=4, left=1, forward=4, up=2).matrix(frame, frame[:3, 3])
    point = transform_points(frame, np.multiply(start, (-1, -1, 1)))
    np.testing.assert_allclose(
        (transform_points(matrix, point) - point) @ frame[:3, :3] * (-1, -1, 1), expected, atol=0.006
    )


@given(movements, st.integers(0, 99))
def test_a_movement_can_be_read_back_from_its_matrix(movement, seed):
    frame, pivot = random_pose(seed), random_pose(seed + 1)[:3, 3]
    found = Movement.from_matrix(movement.matrix(frame, pivot), frame, pivot)
    np.testing.assert_allclose(list(vars(found).values()), list(vars(movement).values()), atol=1e-6)


def test_yaw_swings_the_front_to_the_patients_left(three_cuts):
    moved = landmark_movements(three_cuts.with_pivot("maxilla", "PNS").move("maxilla", yaw=5))
    assert moved["U1"]["left"] > 3
    assert str(Movement(forward=-4, pitch=3)) == "4.0 mm back, 3.0° counter-clockwise"


@given(movements, st.sampled_from(["ANS", "Pog", "U6_R"]))
def test_another_pivot_never_moves_the_bone(three_cuts, movement, pivot):
    plan = three_cuts.move("jaws", movement)
    np.testing.assert_allclose(plan.with_pivot("jaws", pivot).matrices["chin"], plan.matrices["chin"], atol=1e-6)


@given(movements, movements, st.floats(-10, 10))
def test_the_chin_rides_the_bite_holds_and_the_condyles_stay_seated(three_cuts, jaws, chin, yaw):
    plan = three_cuts.move("jaws", jaws).move("chin", chin).move("ramus_left", yaw=yaw)
    before, after = plan.anatomy.landmarks, plan.planned_landmarks()
    assert max(gaps(before, after, ("Co_L", "Co_R", "N")).values()) < 1e-9
    assert np.linalg.norm(after["U1"] - after["L6_L"]) == pytest.approx(np.linalg.norm(before["U1"] - before["L6_L"]))
    np.testing.assert_allclose(
        plan.matrices["chin"], plan.matrices["mandible"] @ three_cuts.move("chin", chin).matrices["chin"], atol=1e-9
    )
    assert not list(condyles(plan))


def test_cutting_starts_from_the_unoperated_anatomy(demo):
    assert demo.plan.movements and not demo.plan.cut("chin").movements


@pytest.mark.parametrize(
    ("segment", "words", "cause"),
    [
        ("maxilla", {"forward": 1}, "lefort1"),
        ("cranium", {"forward": 1}, "not a segment that can move"),
        ("ramus_left", {"forward": 3.1}, "seated"),
        ("mandible", {"back": 1}, "not a movement"),
        ("mandible", {"up": float("nan")}, "more than a jaw"),
        ("mandible", {"up": 500}, "more than a jaw"),
    ],
)
def test_an_impossible_move_says_why(demo, segment, words, cause):
    with pytest.raises(PlanError, match=cause):
        demo.plan.cut("bsso").move(segment, **words)


@given(st.lists(st.sampled_from(["record", "undo", "redo"]), max_size=30))
def test_history_behaves_as_a_list_with_a_cursor(actions):
    history, states, cursor = History(0), [0], 0
    for number, action in enumerate(actions, 1):
        if action == "record":
            history.record(number)
            states, cursor = [*states[: cursor + 1], number], cursor + 1
        else:
            getattr(history, action)()
            cursor = int(np.clip(cursor + (1 if action == "redo" else -1), 0, len(states) - 1))
        assert (history.present, history.can_undo, history.can_redo) == (
            states[cursor],
            cursor > 0,
            cursor < len(states) - 1,
        )


@given(st.integers(0, 99), movements)
def test_the_head_frame_and_measurements_go_with_the_head(demo, seed, turn):
    pose, marks = random_pose(seed), demo.anatomy.landmarks
    moved = {name: transform_points(pose, point) for name, point in marks.items()}
    np.testing.assert_allclose(frankfort_frame(moved), pose @ demo.anatomy.head_frame, atol=1e-8)
    assert measure(moved, frankfort_frame(moved)) == pytest.approx(measure(marks, demo.anatomy.head_frame))
    assert vars(turn_of_frame(moved, frame_turned_by(moved, turn))) == pytest.approx(vars(turn), abs=1e-6)


def test_measurements_match_a_profile_drawn_by_hand(demo):
    def at(forward, up, left=0.0):
        return np.array([left, -forward, up])

    marks = {name: point * (1, 0, 0) for name, point in demo.anatomy.landmarks.items()}
    marks |= {
        "S": at(0, 0),
        "N": at(70, 0),
        "A": at(70, -60),
        "B": at(70 - 100 * np.tan(np.radians(4)), -100),
        "Pog": at(60, -110, 3),
    }
    marks |= {
        "U1": at(73, -81),
        "L1": at(70, -79),
        "Sts": at(80, -77),
        "Me": at(60, -120),
        "Go_L": at(0, -60),
        "Go_R": at(0, -60),
    }
    marks |= {f"{jaw}6{side}": at(40, -80, x) for jaw in "UL" for side, x in (("_L", 25), ("_R", -25))}
    marks |= {"G": at(80, 10), "Sn": at(80, -55), "Pog'": at(70, -65), "Prn": at(100, -35)}
    expected = {
        "SNA": 90,
        "SNB": 86,
        "ANB": 4,
        "Overjet": 3,
        "Overbite": 2,
        "Incisor show": 4,
        "Chin point": 3,
        "Convexity": 45,
        "SN to mandibular plane": 45,
    }
    found = measure(marks, np.eye(4))
    assert {name: found[name] for name in expected} == pytest.approx(expected)
