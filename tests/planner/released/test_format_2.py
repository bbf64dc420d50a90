"""A case written by the released code, beside where that code put each segment."""

import json
from pathlib import Path

import numpy as np
import pytest

import jawplan
from jawplan.audit import findings

FOLDER = Path(__file__).parent


@pytest.fixture(scope="module", params=["as released", "saved again"])
def case(request, tmp_path_factory):
    case = jawplan.load(FOLDER / "format_2.jawplan")
    if request.param == "as released":
        return case
    case.save(path := tmp_path_factory.mktemp("again") / "case.jawplan")
    return jawplan.load(path)


def test_every_segment_of_every_plan_is_where_it_was_planned(case):
    released = json.loads((FOLDER / "format_2.json").read_bytes())
    assert [plan.name for plan in case.plans] == list(released)
    for plan in case.plans:
        for segment, matrix in released[plan.name].items():
            np.testing.assert_allclose(plan.matrices[segment], matrix, atol=1e-5, err_msg=f"{plan.name}: {segment}")


def test_everything_else_is_kept(case):
    anatomy, first = case.anatomy, case.plans[0]
    assert (case.label, case.notes, case.plan.name, case.bone_level) == (
        "Müller 患者",
        ("About the data.",),
        "Held",
        410,
    )
    added = {
        "U1A",
        "L1A",
        "Cm",
        "Sts",
        "Sti",
        *(stem + side for stem in ("Sig", "MaF", "MeF") for side in ("_L", "_R")),
    }
    assert (anatomy.estimated, anatomy.rebuilt_skin.sum(), case.scan.values.sum()) == ({"S", *added}, 9, 276)
    assert (anatomy.arches["upper"].residual, anatomy.photo.residual, len(anatomy.canal.faces)) == (0.4, 0.3, 300)
    assert case.rulers[0].on == ("skin", "cranium") and {row.verdict for row in findings(case)} == {"within"}
    assert first.bite_locked and first.rami_follow and not case.plan.rami_follow
    assert first.pivots == {"chin": (1, -80, -70)} and first.movement("jaws") == jawplan.Movement(pitch=2.5)


def test_bone_that_a_loaded_piece_had_dropped_comes_back_unmoved(case):
    plan = case.at_plan("Loaded").plan
    assert plan.bite_locked and plan.notes == ("A note.",) and plan.layout.rami == ("ramus_left", "ramus_right")
    np.testing.assert_allclose(plan.matrices["ramus_left"], np.eye(4))
