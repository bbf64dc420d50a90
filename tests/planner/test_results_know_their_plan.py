import gc
import json
import weakref
from dataclasses import replace

import pypdf
import pytest

import jawplan
from jawplan.audit import findings
from jawplan.dental.contact_map import contact_map
from jawplan.errors import FileError, OutOfDateError, PlanError
from jawplan.osteotomy.joints import joints_of
from jawplan.reports.export import export_splints
from tests.shapes import stand_in_splints


@pytest.fixture(scope="module")
def changed(demo):
    return demo.with_plan(demo.plan.move("maxilla", forward=9, up=-1))


@pytest.fixture(scope="module")
def splint(demo):
    return stand_in_splints(demo.plan)[-1]


def test_a_plans_code_changes_with_the_surgery_and_with_nothing_else(demo, changed, demo_file):
    plan = demo.plan
    same = (
        jawplan.load(demo_file).plan,
        plan.with_pivot("maxilla", "ANS").with_bite_locked(),
        demo.with_head_turn(jawplan.Movement(pitch=7, yaw=1)).with_plan_named("Other").plan,
    )
    different = (
        changed.plan,
        plan.move("chin", plan.movement("chin").plus("yaw", 0.1)),
        plan.with_blade_moved("chin", "level", 0.1),
        plan.on(replace(demo.anatomy, arches={})),
    )
    assert {each.code for each in same} == {plan.code} and len({each.code for each in (plan, *different)}) == 5


def test_another_plans_face_is_refused(demo, changed, predictor, tmp_path):
    face = predictor.predict(changed.plan)
    with pytest.raises(OutOfDateError, match="This face"):
        jawplan.export(demo, face, tmp_path / "out")
    with pytest.raises(OutOfDateError, match="This face"):
        jawplan.write_animation(demo.plan, face, tmp_path / "a.gif")
    assert not list(tmp_path.iterdir())


def test_a_response_takes_only_its_own_cuts_and_anatomy(demo, predictor):
    live, marks = predictor.prepare(demo.plan), demo.anatomy.landmarks
    for plan in (demo.plan.with_blade_moved("chin", "level", 2), demo.with_landmarks({"A": marks["A"] + 1}).plan):
        with pytest.raises(OutOfDateError):
            live.predict(plan)
        with pytest.raises(OutOfDateError):
            jawplan.propose_plan(plan, live, norms=True)


def test_an_unknown_engine_is_an_error_everywhere(demo, predictor, tmp_path):
    for use in (
        lambda: jawplan.Predictor(demo, "mechanic"),
        lambda: predictor.prepare(demo.plan, "mechanic"),
        lambda: jawplan.write_report(demo, tmp_path / "r.pdf", predictor, "mechanic"),
    ):
        with pytest.raises(PlanError, match='no engine called "mechanic"'):
            use()


def test_another_plans_splint_is_refused_and_leaves_the_folder(demo, changed, splint, predictor, tmp_path):
    with pytest.raises(OutOfDateError, match="This splint"):
        jawplan.write_report(changed, tmp_path / "r.pdf", predictor, splints=[splint])
    with pytest.raises(OutOfDateError, match="This splint"):
        export_splints(changed, [splint], tmp_path)
    export_splints(demo, [splint], tmp_path)
    assert demo.plan.code.encode() in (tmp_path / "splint_final.stl").read_bytes()[:80]
    jawplan.export(demo, predictor.predict(demo.plan), tmp_path)
    assert (tmp_path / "splint_final.stl").exists()
    jawplan.export(changed, predictor.predict(changed.plan), tmp_path)
    assert not list(tmp_path.glob("splint*"))
    assert json.loads((tmp_path / "summary.json").read_bytes())["plan"] == changed.plan.code


def test_another_patients_files_are_never_replaced_unasked(demo, splint, tmp_path):
    export_splints(demo, [splint], tmp_path)
    other = demo.with_anatomy(replace(demo.anatomy, envelope=demo.anatomy.skin))
    with pytest.raises(FileError, match="this patient's"):
        export_splints(other, [splint], tmp_path)
    export_splints(other, [splint], tmp_path, overwrite=True)
    assert other.anatomy.patient_code.encode() in (tmp_path / "splint_final.stl").read_bytes()[:80]


def test_an_audit_is_out_of_date_once_its_plan_changes_and_not_before(audited, predictor, tmp_path):
    def verdict(case):
        return findings(case)[0].verdict

    edited = audited.with_plan(audited.plan.move("maxilla", forward=10))
    assert verdict(audited.with_head_turn(jawplan.Movement(pitch=5)).with_plan_named("Done")) == "within"
    assert verdict(edited) == "out of date" and verdict(edited.with_plan(audited.plan)) == "within"
    jawplan.write_report(edited, tmp_path / "r.pdf", predictor)
    pages = [" ".join(page.extract_text().split()) for page in pypdf.PdfReader(tmp_path / "r.pdf").pages]
    assert all(edited.plan.code in page for page in pages) and "has changed since this audit" in " ".join(pages)


def test_a_patient_who_is_let_go_leaves_nothing_in_memory(demo_file):
    case = jawplan.load(demo_file)
    plan = case.plan.cut("chin")
    assert joints_of(plan) and contact_map(plan) and plan.anatomy.face and jawplan.Predictor(case).predict(plan)
    traces = [weakref.ref(part.vertices) for part in (case.anatomy.skin, case.anatomy.mandible, plan.pieces["chin"])]
    del case, plan
    gc.collect()
    assert [trace() for trace in traces] == [None] * 3
