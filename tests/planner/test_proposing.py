import numpy as np
import pytest

import jawplan
from jawplan.errors import PlanError
from jawplan.measuring.cephalometry import measure
from jawplan.measuring.changes import landmarks_after
from jawplan.proposing import Limits, pin_at
from jawplan.research.evaluation.engines import errors_where_moving
from jawplan.research.training.surgeries import random_movements


@pytest.fixture(scope="module")
def live(predictor, three_cuts):
    return predictor.prepare(three_cuts)


def bite_of(plan):
    return np.linalg.inv(plan.matrices["maxilla"]) @ plan.matrices["mandible"]


@pytest.mark.parametrize("seed", range(4))
def test_a_face_made_by_a_known_plan_is_matched(live, three_cuts, seed):
    known = random_movements(three_cuts, np.random.default_rng(seed)).with_rami_following()
    wished = live.predict(known)
    found = jawplan.propose_plan(three_cuts.with_rami_following(), live, face=wished, keep_bite=False)
    errors = errors_where_moving(live.predict(found), wished)
    assert errors.mean() < 0.1 and np.percentile(errors, 99) < 0.3


def test_a_dragged_chin_is_reached_with_the_bite_kept_and_little_surgery(live, demo):
    plan = demo.plan
    target = live.predict(plan).landmarks["Pog'"] - 4 * demo.anatomy.head_frame[:3, 1]
    found = jawplan.propose_plan(plan, live, [pin_at(plan, "Pog'", target)])
    assert np.linalg.norm(live.predict(found).landmarks["Pog'"] - target) < 0.3
    np.testing.assert_allclose(bite_of(found), bite_of(plan), atol=1e-9)
    assert found.notes == ("Everything asked for was reached.",) and not found.move("chin").notes
    assert max(np.linalg.norm(at - demo.anatomy.landmarks[name]) for name, at in found.planned_landmarks().items()) < 9


def test_limits_hold_and_what_was_out_of_reach_is_said(live, three_cuts):
    target = three_cuts.anatomy.landmarks["Pog'"] - 15 * three_cuts.anatomy.head_frame[:3, 1]
    found = jawplan.propose_plan(three_cuts, live, [pin_at(three_cuts, "Pog'", target)], limits=Limits(2, 3, 1))
    assert (found.movement("jaws").forward, found.movement("chin").forward) == (2, 3)
    chosen = [move for name, move in found.movements.items() if name not in found.layout.rami]
    assert all(abs(turn) <= 1 for move in chosen for turn in (move.roll, move.pitch, move.yaw))
    gap = np.linalg.norm(live.predict(found).landmarks["Pog'"] - target)
    assert f"stays {gap:.1f} mm from where it was asked" in found.notes[0] and "Chin: at the limit set." in found.notes


def test_the_norms_centre_the_jaws_and_mend_the_profile(live, demo):
    crooked = demo.plan.move("jaws", left=3, roll=3, forward=4)
    found = jawplan.propose_plan(crooked, live, norms=True)
    values = measure(landmarks_after(found, live.predict(found)), demo.anatomy.head_frame)
    assert max(abs(values[name]) for name in ("Upper midline", "Chin point", "Cant, lower side")) < 0.5
    assert abs(values["SNA"] - 82) < 3 and abs(values["ANB"] - 2) < 2
    with pytest.raises(PlanError, match="Nothing is asked"):
        jawplan.propose_plan(crooked, live)
