import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import pyvista as pv
from PySide6.QtCore import QMimeData, QPoint, Qt, QUrl
from PySide6.QtGui import QDropEvent, QGuiApplication
from PySide6.QtWidgets import QMessageBox

import jawplan
from jawplan.files.mesh import write_mesh
from jawplan.geometry.transforms import transform_points
from jawplan.head.movement import Movement
from jawplan.head.orientation import turn_of_frame
from jawplan.research.evaluation.completion import hide_band
from jawplan_app.state.display import Skin, Step
from jawplan_app.window import recovery
from jawplan_app.window.dialogs.completion import CompletionDialog
from jawplan_app.window.dialogs.series import SeriesDialog
from jawplan_resources import TRANSLATOR_WEIGHTS
from tests.app.surgeon import CONTROL, LEFT, PLAIN, pixels_of
from tests.planner.files.phantom import Acquisition, save

Reply = QMessageBox.StandardButton


def colour_at(surgeon, pixel):
    return surgeon.view.grab().toImage().pixelColor(*np.rint(pixel).astype(int).tolist())


def test_the_views_of_the_face_show_what_they_say(on_demo):
    surgeon, marks = on_demo, on_demo.workspace.derived.face.landmarks
    surgeon.workspace.show(segment=None)
    surgeon.go_to(Step.FACE)
    surgeon.look_from("Front")
    assert (
        surgeon.view.beside.GetDraw() and surgeon.view.beside.GetActiveCamera() is surgeon.view.main.GetActiveCamera()
    )
    assert surgeon.view.overlay.notes.sides == ("R", "L")
    assert surgeon.pixel_of(marks["Ch_L"])[0] > surgeon.pixel_of(marks["Ch_R"])[0]
    chart = surgeon.panel.chart
    assert len(chart.before) > 100 and chart.after[..., 0].max() > chart.before[..., 0].max() + 0.5

    surgeon.choose(surgeon.toolbar.skin, Skin.DEVIATION.value)
    lip, chin, brow = (surgeon.pixel_of(point) for point in ((marks["Sn"] + marks["Ls"]) / 2, marks["B'"], marks["G"]))
    out, inward, still = (colour_at(surgeon, pixel) for pixel in (lip, chin, brow))
    assert out.red() > out.blue() + 50 and inward.blue() > inward.red() + 50 and abs(still.red() - still.blue()) < 15
    surgeon.hover(chin + 1)
    surgeon.settle()
    surgeon.hover(chin)
    value, words = surgeon.view.overlay.notes.pointer[1].split(" ", 1)
    face = surgeon.workspace.derived.face
    at_chin = face.deviation[np.linalg.norm(face.vertices - marks["B'"], axis=1).argmin()]
    assert words == "mm in" and float(value) == pytest.approx(-at_chin, abs=0.3)

    surgeon.choose(surgeon.toolbar.skin, Skin.OVERLAY.value)
    surgeon.toolbar.opacity.setValue(100)
    solid = colour_at(surgeon, brow)
    surgeon.toolbar.opacity.setValue(10)
    assert solid.red() > solid.blue() and colour_at(surgeon, brow).red() < colour_at(surgeon, brow).blue()


@pytest.mark.both_engines
def test_the_mechanics_check_the_network_without_replacing_its_face(on_demo):
    surgeon, derived = on_demo, on_demo.workspace.derived
    surgeon.go_to(Step.FACE)
    surgeon.panel.tabs.setCurrentIndex(2)
    shown = derived.face
    surgeon.wait_until(lambda: derived.engine_difference() is not None)
    assert derived.face is shown and "differs by 0." in surgeon.panel.check.text()
    surgeon.choose(surgeon.panel.engine, "Mechanics (finite elements)")
    surgeon.wait()
    assert derived.face.engine == "mechanics" and 0 < np.abs(derived.face.vertices - shown.vertices).max() < 2


def test_corrections_to_the_anatomy_are_each_one_step_of_undo(on_demo, demo):
    surgeon, workspace = on_demo, on_demo.workspace
    surgeon.go_to(Step.ORIENT)
    surgeon.look_from("Right")
    start = surgeon.pixel_of(demo.anatomy.landmarks["Prn"])
    surgeon.drag([start, start + (0, -4), start + (0, -10)])
    assert 2 < workspace.case.anatomy.landmarks["Prn"][2] - demo.anatomy.landmarks["Prn"][2] < 6
    surgeon.click(surgeon.panel.rings)
    surgeon.drag_handle("pitch", 5)
    anatomy = workspace.case.anatomy
    assert turn_of_frame(anatomy.landmarks, anatomy.head_frame).pitch == pytest.approx(5, abs=0.7)
    heights = [
        transform_points(np.linalg.inv(head.head_frame), head.landmarks["Pog"])[2] for head in (demo.anatomy, anatomy)
    ]
    assert heights[1] > heights[0] + 5

    surgeon.go_to(Step.PATIENT)
    surgeon.click(surgeon.panel.brushes["mandible"])
    tooth = surgeon.pixel_of(anatomy.landmarks["U6_R"] + (0, 0, 3))
    surgeon.drag([tooth, tooth + (5, 0)])
    surgeon.wait_until(lambda: workspace.case.anatomy.cranium.volume < demo.anatomy.cranium.volume - 20)
    for _ in range(3):
        surgeon.click(surgeon.window.sidebar.undo)
    assert workspace.case is demo and not workspace.is_unsaved


def test_typed_numbers_tables_and_plans(on_demo, demo):
    surgeon, workspace = on_demo, on_demo.workspace
    field = surgeon.panel.movement.fields["up"]
    surgeon.type_into(field, "-2,5 mm")
    assert workspace.plan.movement("maxilla").up == -2.5
    field.setFocus()
    surgeon.key(Qt.Key.Key_Z, CONTROL)
    assert workspace.case is demo
    surgeon.key(Qt.Key.Key_Y, CONTROL)
    for nonsense in ("lots", "400"):
        surgeon.type_into(field, nonsense)
        assert workspace.plan.movement("maxilla").up == -2.5 == field.value()
        assert nonsense in surgeon.window.statusBar().currentMessage()
    surgeon.click(surgeon.panel.tabs.cornerWidget())
    # The maxilla's 5.0 forward and 2.5 down, turned by the 2.5° pitch of both jaws.
    assert "U1\t5.1 forward\t2.3 down\t0.5 left" in QGuiApplication.clipboard().text().splitlines()
    surgeon.click(surgeon.window.sidebar.copy_plan)
    surgeon.type_into(field, "1")
    surgeon.choose(surgeon.window.sidebar.plans, "Plan 1")
    assert [plan.movement("maxilla").up for plan in workspace.case.plans] == [-2.5, 1] and field.value() == -2.5


def test_the_threshold_is_previewed(surgeon, from_scan):
    def orange():
        preview = pixels_of(surgeon.panel.preview.pixmap().toImage()).astype(int)
        return np.sum(preview[..., 0] > preview[..., 2] + 100)

    surgeon.workspace.open(from_scan)
    usual = orange()
    surgeon.panel.level.setValue(800)
    assert 0 < orange() < 0.8 * usual and surgeon.workspace.case is from_scan


def test_a_partial_scan_is_completed_from_the_menu(surgeon, answers, demo, tmp_path):
    head = demo.anatomy.envelope
    write_mesh(tmp_path / "partial.stl", hide_band(head, np.array([0, 0, 1.0]))[0])
    answers.path = tmp_path / "partial.stl"
    surgeon.menu("Complete a partial head scan…")
    dialog = surgeon.window.findChild(CompletionDialog)
    dialog.sigma.setValue(0.5)
    answers.path = tmp_path / "whole.vtp"
    dialog.accept()
    surgeon.wait()
    whole = pv.read(answers.path)
    assert whole["estimated"].any() and whole.bounds.z_max == pytest.approx(head.vertices[:, 2].max(), abs=3)


def test_a_trained_network_is_loaded_and_its_estimate_is_shown_and_saved_as_one(on_demo, answers, tmp_path):
    surgeon, workspace = on_demo, on_demo.workspace
    answers.path = Path(shutil.copy(TRANSLATOR_WEIGHTS, tmp_path / "ours.safetensors"))
    surgeon.menu("Load a trained network…")
    surgeon.wait_until(lambda: workspace.derived.weights["estimator"] == answers.path)
    surgeon.go_to(Step.PATIENT)
    surgeon.click(surgeon.panel.estimates.bone)
    surgeon.wait_until(lambda: workspace.display.result_view)
    notes = surgeon.view.overlay.notes
    assert "Estimated" in notes.captions[0] and notes.legend.title == "The patient's own bone against it"
    answers.path = tmp_path
    surgeon.click(surgeon.panel.estimates.save)
    surgeon.wait()
    assert b"property uchar estimated\nproperty float deviation" in (tmp_path / "estimated.ply").read_bytes()[:600]


def test_a_cut_dragged_off_the_bone_is_taken_back_with_a_message(on_demo, demo):
    on_demo.workspace.edit_plan(lambda plan: plan.with_plane("chin", (0, 0, 200), (0, 0, 1)))
    assert "misses the bone" in on_demo.dismiss_message()
    on_demo.wait()
    assert on_demo.workspace.case is demo and on_demo.workspace.derived.face is not None


@pytest.mark.parametrize("name", ["broken.jawplan", "broken.zip", "broken.nii.gz"])
def test_a_dropped_file_that_cannot_be_used_leaves_the_open_case_as_it_was(surgeon, demo, demo_file, tmp_path, name):
    surgeon.workspace.open(demo)
    (tmp_path / name).write_bytes(demo_file.read_bytes()[:4000])
    data = QMimeData()
    data.setUrls([QUrl.fromLocalFile(str(tmp_path / name))])
    surgeon.window.dropEvent(QDropEvent(QPoint(9, 9), Qt.DropAction.CopyAction, data, LEFT, PLAIN))
    message = surgeon.dismiss_message()
    assert message.startswith(name) and message.count("; ") == 1 and message.endswith(".")
    assert surgeon.workspace.case is demo


def test_several_series_are_offered_with_thumbnails(surgeon, tmp_path):
    for series in (1, 2):
        save(Acquisition().slices(series), tmp_path / str(series))
    surgeon.window.opening.open_paths([tmp_path])
    surgeon.wait()
    dialog = surgeon.window.findChild(SeriesDialog)
    assert dialog.series.count() == 2 and not dialog.series.item(1).icon().isNull()
    dialog.accept()
    assert "jaws" in surgeon.dismiss_message()


def test_unsaved_work_is_asked_about_and_survives_a_kill(surgeon, answers, demo, tmp_path):
    workspace = surgeon.workspace
    workspace.open(demo)
    workspace.edit_plan(lambda plan: plan.move("chin", forward=7.5))
    answers.reply = Reply.Cancel
    assert not surgeon.window.close() and "unsaved" in answers.asked[0]

    folder = recovery.recovery_folder()
    surgeon.wait_until(lambda: list(folder.glob("[!.]*.jawplan")) and "autosave" not in workspace.jobs.active)
    assert recovery.abandoned_work() == [], "a running window's copy is its own"
    # A kill leaves the copy, and no living owner of its lock.
    shutil.copy(next(folder.glob("[!.]*.jawplan")), folder / "killed.jawplan")
    workspace.open(replace(demo, label="another"))
    answers.reply = Reply.Open
    assert surgeon.window.offer_recovery()
    surgeon.wait_until(lambda: workspace.case.label != "another")
    assert workspace.plan.movement("chin") == Movement(forward=7.5) and workspace.is_unsaved

    answers.reply, answers.path = Reply.Save, tmp_path / "kept"
    assert surgeon.window.close()
    assert jawplan.load(tmp_path / "kept.jawplan").plan.movement("chin").forward == 7.5 and not list(folder.iterdir())


@pytest.mark.both_engines
def test_a_long_random_run_never_shows_a_stale_face(on_demo, demo, demo_file):
    surgeon, workspace, rng = on_demo, on_demo.workspace, np.random.default_rng(0)
    window, bench = surgeon.window, surgeon.window.workbench

    def pick(options):
        return list(options)[rng.integers(len(options))]

    def anywhere():
        return rng.uniform(0.3, 0.7, 2) * (surgeon.view.width(), surgeon.view.height())

    actions = [
        lambda: workspace.go_to(pick(Step)),
        lambda: surgeon.choose(
            bench.toolbar.skin, bench.toolbar.skin.itemText(rng.integers(bench.toolbar.skin.count()))
        ),
        lambda: surgeon.click(surgeon.view, anywhere()),
        lambda: surgeon.drag([anywhere(), anywhere()]),
        lambda: workspace.edit_plan(lambda plan: plan.move(pick(plan.parents), pitch=round(rng.uniform(-5, 5), 1))),
        lambda: workspace.edit_plan(lambda plan: plan.move("mandible", forward=round(rng.uniform(-5, 5), 1))),
        lambda: workspace.edit_plan(
            lambda plan: plan.cut(*rng.permutation(["lefort1", "bsso", "chin"])[: rng.integers(1, 4)])
        ),
        workspace.undo,
        workspace.redo,
        window.cancel.click,
    ]
    rare = {
        30: lambda: window.opening.open_paths([demo_file]),
        31: window.cancel.click,
        70: window.opening.open_demo,
        72: lambda: window.opening.open_paths([demo_file]),
    }
    checked = 0
    for number in range(130):
        rare.get(number, pick(actions))()
        if number % 26 == 25:
            surgeon.wait()
        plan, derived = workspace.plan, workspace.derived
        expected = plan.anatomy.face
        if derived.face is not None and workspace.display.step.shows_plan:
            assert (
                derived.live.patient.anatomy.same_tissue(plan.anatomy)
                and derived.live.response.segments == plan.segments[1:]
            )
            expected, checked = derived.live.predict(plan), checked + 1
        np.testing.assert_array_equal(surgeon.view.scene.face.vertices, expected.vertices)
    assert checked > 3


def test_large_bone_is_drawn_coarser_only_while_it_is_dragged(surgeon, demo, monkeypatch):
    monkeypatch.setattr("jawplan_app.state.meshes.MOST_MOVING_FACES", 10_000)
    surgeon.workspace.open(demo)
    surgeon.wait()
    surgeon.go_to(Step.MOVE)
    surgeon.workspace.show(segment="jaws", skin=Skin.HIDDEN)
    surgeon.look_from("Right")

    def triangles():
        shown = (actor for actor in surgeon.view.main.GetActors() if actor.GetVisibility())
        return sum(actor.GetMapper().GetInput().GetNumberOfCells() for actor in shown)

    still, moving = triangles(), []
    surgeon.drag_handle("forward", 3, lambda: moving.append(triangles()))
    surgeon.settle()
    assert moving[-1] < still == triangles()
