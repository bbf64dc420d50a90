"""Operations, cuts of one's own, implants and guides, through the window and the commands."""

import json

import numpy as np
import pytest
from pypdf import PdfReader
from PySide6.QtCore import Qt

import jawplan
from jawplan.files.mesh import MeshConvention, read_mesh
from jawplan.osteotomy.widening import widening, with_widening
from jawplan_app.command_line import main
from jawplan_app.state.display import Step
from tests.shapes import assert_same_place


def test_the_window_and_the_commands_give_pythons_plan_and_report_what_is_removed(on_demo, demo, demo_file, tmp_path):
    surgeon, workspace = on_demo, on_demo.workspace
    plan = demo.plan.cut("lefort1_two_piece", "ivro_left", "bsso_right", "chin_wedge").with_wedge(3)
    plan = with_widening(plan.move("jaws", up=2), 4).with_overlap_trimmed()
    surgeon.menu("Reset the movements")
    surgeon.go_to(Step.CUT)
    named = surgeon.panel.named
    for box, text in ((named.pieces, "two pieces"), (named.rami["left"], "left: vertical"), (named.chin, "wedge, mm")):
        surgeon.choose(box, text)
    surgeon.type_into(named.wedge, "3")
    surgeon.go_to(Step.MOVE)
    surgeon.choose(surgeon.panel.segment, "Both jaws")
    surgeon.type_into(surgeon.panel.movement.fields["up"], "2")
    surgeon.type_into(surgeon.panel.widening, "4")
    surgeon.click(surgeon.panel.trim)
    surgeon.settle()
    assert workspace.plan.code == plan.code and "Wedge of chin" in surgeon.panel.volumes.text()

    cuts = "lefort1_two_piece,ivro_left,bsso_right,chin_wedge"
    words = ["--cut", cuts, "--wedge", "3", "--move", "jaws up=2", "--widen", "4", "--trim"]
    saved = str(tmp_path / "planned.jawplan")
    assert main(["plan", str(demo_file), *words, "--implant", "cheek_left=3", "-o", saved]) == 0
    case = jawplan.load(saved)
    assert_same_place(case.plan, plan)
    assert widening(case.plan) == pytest.approx(4) and case.plan.without_implant("Left cheek implant").code == plan.code
    face = (predictor := workspace.derived.predictor).predict(case.plan)
    jawplan.export(case, face, tmp_path)
    summary = json.loads((tmp_path / "summary.json").read_bytes())
    for solid in (summary["removed"]["chin_wedge"], summary["implants"]["Left cheek implant"]):
        written = read_mesh(tmp_path / solid["file"], MeshConvention())
        assert written.volume == pytest.approx(solid["volume_mm3"], rel=1e-3)
    jawplan.write_report(case, tmp_path / "plan.pdf", predictor)
    text = " ".join(page.extract_text() for page in PdfReader(tmp_path / "plan.pdf").pages)
    for words in ("Left vertical ramus osteotomy", "widened by 4.0 mm", "Removed: Wedge of chin", "Left cheek implant"):
        assert words in " ".join(text.split())


def test_a_cut_is_drawn_in_the_window_and_guides_are_made(on_demo, demo, answers, tmp_path):
    surgeon, workspace = on_demo, on_demo.workspace
    workspace.edit_plan(lambda plan: plan.cut("chin").move("chin", forward=4))
    surgeon.settle()
    surgeon.go_to(Step.CUT)
    surgeon.look_from("Left")
    surgeon.panel.tabs.setCurrentWidget(own := surgeon.panel.own)
    surgeon.click(own.draw)
    angle, (_, back, up) = demo.anatomy.landmarks["Go_L"], demo.anatomy.head_frame[:3, :3].T
    for offset in (-20 * back - 3 * up, -10 * back + 7 * up, -1 * back + 14 * up):
        surgeon.click(surgeon.view, surgeon.pixel_of(angle + offset))
    surgeon.key(Qt.Key.Key_Return)
    surgeon.settle()
    assert np.linalg.norm(workspace.plan.pieces["Left angle"].vertices - angle, axis=1).max() < 35
    surgeon.click(own.removes)
    surgeon.settle()
    assert workspace.plan.removed_bone["Left angle"].volume > 200

    surgeon.go_to(Step.EXPORT)
    answers.path = tmp_path
    surgeon.click(surgeon.panel.make_guides)
    surgeon.settle()
    assert {path.stem for path in tmp_path.iterdir()} == {"guide_chin_cutting", "guide_chin_positioning", "guide_model"}
    assert "has been printed" in surgeon.panel.result.text() and workspace.display.result_view is not None
