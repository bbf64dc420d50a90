import numpy as np
import pytest

import jawplan
from jawplan.audit import audited_faces, findings
from jawplan.errors import FileError
from jawplan.files.mesh import write_mesh
from jawplan.geometry.surface import Surface
from jawplan.measuring.regions import regional_errors
from jawplan.research.training.outcomes import read_outcomes
from tests.shapes import random_pose, segment_misses


def test_known_movements_come_back_from_a_noisy_scan_in_another_pose(audited, operated):
    for segment, (millimetres, degrees) in segment_misses(audited.with_plan(operated)).items():
        assert millimetres < 0.3 and degrees < 0.5, segment


def test_each_segment_is_judged_against_the_limits(audited):
    verdicts = {row.segment: row.verdict for row in findings(audited)}
    assert verdicts.pop("chin") == "OUTSIDE" and set(verdicts.values()) == {"within"}


def test_the_real_face_is_compared_by_region_and_the_saved_case_can_be_learned_from(
    audited, operated, predictor, tmp_path
):
    audited.save(tmp_path / "one.jawplan")
    (outcome,) = read_outcomes(tmp_path)
    for name, matrix in audited.audit.achieved.items():
        np.testing.assert_allclose(outcome.case.plan.matrices[name], matrix, atol=1e-6)
    faces = audited_faces(outcome.case, predictor) | {"No change": audited.anatomy.face}
    errors = regional_errors(audited.anatomy, faces, outcome.after)
    assert errors["Chin"]["As operated"] < 0.4 < errors["Chin"]["As planned"]
    assert errors["Upper lip"]["As planned"] < 1 < 2 < errors["Upper lip"]["No change"]


def test_another_persons_scan_is_refused(demo, visible_human):
    with pytest.raises(FileError, match="check that it is the same person"):
        jawplan.with_audit(demo, visible_human)


def test_a_chin_is_audited_from_meshes_of_the_mandible_alone(demo, tmp_path):
    write_mesh(tmp_path / "before.stl", demo.anatomy.mandible)
    case = jawplan.import_meshes(mandible=tmp_path / "before.stl")
    case = case.with_plan(case.plan.cut("chin").move("chin", forward=6))
    done = case.plan.move("chin", forward=5, up=-1, yaw=3).planned_pieces()
    write_mesh(tmp_path / "after.stl", Surface.joined([done["mandible"], done["chin"]]).transformed(random_pose(5)))
    (chin,) = [row for row in findings(jawplan.with_audit(case, tmp_path / "after.stl")) if row.segment == "chin"]
    assert chin.degrees == pytest.approx(3, abs=0.5)
