"""The built-in patient's two-jaw case with a genioplasty, planned from nothing in the real window."""

import numpy as np
import pytest
from PIL import Image
from pypdf import PdfReader
from PySide6.QtCore import QPoint
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QInputDialog

from jawplan.files.mesh import read_mesh, write_mesh
from jawplan.geometry.transforms import transform_points
from jawplan.prediction import DISCLAIMER
from jawplan_app.state.display import Skin, Step, Tool
from tests.app.surgeon import LEFT, PLAIN
from tests.shapes import random_pose


def in_head(case, point):
    return transform_points(np.linalg.inv(case.anatomy.head_frame), point)


def test_a_two_jaw_case_from_the_cuts_to_the_report(surgeon, answers, demo, tmp_path):
    workspace, marks = surgeon.workspace, demo.anatomy.landmarks
    workspace.open(demo.with_plan(demo.plan.cut()))
    view_options = surgeon.window.workbench.view_options
    surgeon.go_to(Step.CUT)
    for box in surgeon.panel.operations.values():
        surgeon.click(box)
    surgeon.wait()

    surgeon.go_to(Step.BITE)
    answers.path = [tmp_path / "scan.stl"]
    write_mesh(answers.path[0], demo.anatomy.arches["upper"].surface.transformed(random_pose(0)))
    surgeon.click(surgeon.panel.load)
    surgeon.wait_until(lambda: workspace.case.anatomy is not demo.anatomy)
    surgeon.settle()
    assert "Upper: confirmed, 0.0" in surgeon.panel.scans.text()
    chart, to_lower = surgeon.panel.chart, np.linalg.inv(demo.plan.matrices["mandible"]) @ demo.plan.matrices["maxilla"]
    for name in ("U6_R", "U1", "U6_L"):
        for jaw, point in (("upper", marks[name]), ("lower", transform_points(to_lower, marks[name]))):
            surgeon.click(chart, chart.pixel_of(jaw, point + (0, 1.5, 0) - 0.08 * point * (1, 0, 0)).toTuple())
    surgeon.click(surgeon.panel.use_pairs)
    surgeon.wait_until(lambda: workspace.plan.movements)
    surgeon.settle()
    assert surgeon.panel.state.text() == "The teeth touch without overlapping."
    surgeon.click(surgeon.panel.lock)
    bite = workspace.plan.movement("mandible")

    surgeon.go_to(Step.MOVE)
    surgeon.look_from("Right")
    surgeon.click(surgeon.view, surgeon.pixel_of(marks["A"] + (0, 6, -4)))
    assert workspace.display.segment == "jaws"
    for word, amount in (("forward", "4"), ("up", "2"), ("left", "0,5")):
        surgeon.type_into(surgeon.panel.movement.fields[word], amount)
    surgeon.choose(surgeon.panel.segment, "Chin")
    surgeon.type_into(surgeon.panel.movement.fields["forward"], "3")
    placed = workspace.plan.matrices["chin"]
    surgeon.choose(surgeon.panel.pivot, "pick a point…")
    surgeon.click(surgeon.view, surgeon.pixel_of(workspace.plan.planned_landmarks()["Me"] + (0, 3, 5)))
    assert isinstance(workspace.plan.pivots["chin"], tuple) and workspace.plan.movement("mandible") == bite
    np.testing.assert_allclose(workspace.plan.matrices["chin"], placed, atol=1e-6)
    surgeon.click(view_options.tools[Tool.DISTANCE])
    for name in ("N", "Pog"):
        surgeon.click(surgeon.view, surgeon.pixel_of(workspace.plan.planned_landmarks()[name] + (0, 3, 0)))
    for name in ("lines", "gaps", "mirror"):
        surgeon.click(view_options.overlays[name])
    surgeon.settle()
    words = [trace.words for trace in surgeon.view.overlay.notes.traces]
    assert len(words) > 23 and any(word.endswith("overlap") for word in words)
    assert len(surgeon.view.layers.among.actors) == 6 and len(surgeon.view.layers.over.actors) == 11
    tables = []
    for index, table in enumerate((surgeon.panel.landmarks, surgeon.panel.measurements, surgeon.panel.gaps)):
        surgeon.panel.tabs.setCurrentIndex(index)
        tables += table.rows

    surgeon.go_to(Step.EXPORT)
    answers.path = tmp_path
    surgeon.choose(surgeon.panel.first, "Mandible first")
    surgeon.click(surgeon.panel.make)
    surgeon.wait()
    assert "mandible first" in surgeon.view.overlay.notes.captions[0]
    assert all(read_mesh(tmp_path / f"splint_{stage}.stl").is_closed for stage in ("mandible_first", "final"))
    answers.path = tmp_path / "report"
    surgeon.click(surgeon.panel.report)
    surgeon.wait()
    pages = PdfReader(tmp_path / "report.pdf").pages
    text = " ".join(" ".join(page.extract_text() for page in pages).split())
    assert text.count(DISCLAIMER) == len(pages) and sum(len(page.images) for page in pages) == 20
    assert len(tables) > 50 and [row for row in tables if " ".join(row).strip() not in text] == []
    # These follow from what was typed, with no help from the program.
    assert "U1 4.0 forward 2.0 up 0.5 left" in text and "PNS 4.0 forward 2.0 up 0.5 left" in text
    assert "Both jaws 4.0 mm forward, 2.0 mm up, 0.5 mm left U1" in text and "Co_L 0.0 0.0 0.0" in text
    sella, nasion, a_point = (in_head(demo, marks[name])[1:] for name in ("S", "N", "A"))
    arms = np.array([sella, a_point + (-4, 2)]) - nasion
    planned_sna = np.degrees(np.arccos(np.dot(*arms / np.linalg.norm(arms, axis=1, keepdims=True))))
    assert f"° {planned_sna:.1f}° 82" in text and "Intermediate, mandible first 1 mm 2 mm 0.1 mm 6" in text


def test_the_profile_is_dragged_a_plan_is_proposed_and_the_two_are_compared(
    on_demo, answers, demo, tmp_path, monkeypatch
):
    surgeon, workspace, first = on_demo, on_demo.workspace, on_demo.workspace.derived.face
    surgeon.go_to(Step.FACE)
    panel, window = surgeon.panel, surgeon.window.windowHandle()
    panel.tabs.setCurrentIndex(0)
    surgeon.screenshot()
    chin = in_head(demo, first.landmarks["Pog'"])[1:] * (-1, 1)
    start, end = (
        panel.chart.mapTo(
            surgeon.window, QPoint(*np.rint(panel.chart.to_pixels(chin + (ahead, 0))).astype(int).tolist())
        )
        for ahead in (0, 4)
    )
    QTest.mousePress(window, LEFT, PLAIN, start)
    QTest.mouseMove(window, end)
    QTest.mouseRelease(window, LEFT, PLAIN, end)
    surgeon.click(panel.wishes.pull)
    surgeon.look_from("Right")
    lip = surgeon.pixel_of(first.landmarks["Ls"])
    surgeon.drag([lip, lip + (-3, 0), lip + (-5, 0)])
    assert len(workspace.display.pins) == 2
    surgeon.click(panel.wishes.propose)
    surgeon.wait_until(lambda: len(workspace.case.plans) == 2)
    moves = {
        name: in_head(demo, at) - in_head(demo, first.landmarks[name])
        for name, at in workspace.derived.face.landmarks.items()
    }
    assert -moves["Pog'"][1] == pytest.approx(4, abs=0.9) and moves["Ls"][1] > 0.8 and workspace.plan.notes

    monkeypatch.setattr(QInputDialog, "getText", lambda *_, **__: ("More chin", True))
    surgeon.click(surgeon.window.sidebar.rename)
    panel.tabs.setCurrentIndex(1)
    surgeon.choose(surgeon.toolbar.skin, Skin.COMPARE.value)
    surgeon.settle()
    assert panel.comparison.headings == ("Measure", "Before", "Plan 1", "More chin")
    np.testing.assert_array_equal(surgeon.view.scene.other.vertices, first.vertices)
    surgeon.window.workbench.view_options.share.setValue(50)
    halfway = (workspace.derived.face.vertices + first.before.vertices) / 2
    np.testing.assert_allclose(surgeon.view.scene.face.vertices, halfway, atol=1e-9)

    surgeon.go_to(Step.EXPORT)
    answers.path = tmp_path / "film.gif"
    surgeon.click(surgeon.panel.animation)
    surgeon.wait()
    with Image.open(answers.path) as film:
        before = np.asarray(film.convert("L"), int)[:480]
        film.seek(film.n_frames // 2)
        changed = np.argwhere(np.abs(np.asarray(film.convert("L"), int)[:480] - before) > 25)
    assert len(changed) > 500 and np.percentile(changed[:, 0], 1) > 160, "nothing changes from the eyes up"


def test_the_later_scan_is_audited_in_the_window(on_demo, answers, later_case):
    surgeon, answers.path = on_demo, later_case
    surgeon.go_to(Step.AUDIT)
    surgeon.click(surgeon.panel.load)
    surgeon.wait_until(lambda: surgeon.panel.regions.rows)
    assert {row[0]: row[-1] for row in surgeon.panel.bones.rows}["Chin"] == "OUTSIDE"
    assert surgeon.view.overlay.notes.captions == ("Bone as operated",)
    surgeon.click(surgeon.panel.views[1])
    assert surgeon.view.overlay.notes.legend.title == "Against the predicted face"
