"""The window's part in a safe operation: findings, aligning by hand, and keeping each patient's work their own."""

import os
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from PySide6.QtWidgets import QDialogButtonBox, QMessageBox

import jawplan
from jawplan.files.mesh import write_mesh
from jawplan_app.state.display import Step
from jawplan_app.window import recovery
from jawplan_app.window.dialogs.aligning import AligningDialog
from tests.shapes import random_pose

Reply = QMessageBox.StandardButton


def test_a_stop_is_counted_shown_and_accepted_before_splints_can_be_made(on_demo, answers):
    surgeon, workspace, findings = on_demo, on_demo.workspace, on_demo.window.findings
    workspace.edit_plan(lambda plan: plan.move("chin", up=-8))
    surgeon.go_to(Step.EXPORT)
    surgeon.wait_until(lambda: findings.count.text().startswith("1 stop"))
    assert not surgeon.panel.make.isEnabled() and "Chin step" in surgeon.panel.summary.text()
    surgeon.click(findings.count)
    surgeon.click(findings.list.viewport(), (40, 10))
    surgeon.settle()
    middle = np.array([surgeon.view.width(), surgeon.view.height()]) / 2
    assert np.abs(surgeon.pixel_of(workspace.findings[0].place) - middle).max() < 2
    answers.reply = Reply.Yes
    surgeon.click(findings.accept)
    surgeon.wait_until(lambda: findings.count.text().startswith("1 accepted stop"))
    assert surgeon.panel.make.isEnabled()
    workspace.edit_plan(lambda plan: plan.move("chin", up=-9))
    surgeon.wait_until(lambda: findings.count.text().startswith("1 stop"))


def test_an_arch_is_aligned_by_clicking_pairs_of_points(surgeon, answers, demo, tmp_path):
    true, answers.path = demo.anatomy.arches["lower"].surface, tmp_path / "lower.ply"
    write_mesh(answers.path, true.transformed(pose := random_pose(2)))
    surgeon.workspace.open(demo.with_anatomy(replace(demo.anatomy, arches={})))
    surgeon.go_to(Step.BITE)
    surgeon.click(surgeon.panel.by_points["lower"])
    surgeon.wait_until(lambda: surgeon.window.findChild(AligningDialog))
    dialog = surgeon.window.findChild(AligningDialog)
    for picker, matrix in zip(dialog.pickers, (pose, np.eye(4)), strict=True):
        for name in ("L6_R", "L1", "L6_L"):
            point = matrix @ (*demo.anatomy.landmarks[name] + (2, 1, -1), 1)
            surgeon.click(picker, picker.pixel_of(point[:3]).toTuple())
    surgeon.click(dialog.buttons.button(QDialogButtonBox.StandardButton.Ok))
    surgeon.wait_until(lambda: surgeon.workspace.case.anatomy.arches, 60)
    assert np.abs(surgeon.workspace.case.anatomy.arches["lower"].surface.vertices - true.vertices).max() < 0.2
    surgeon.click(surgeon.panel.show_fit)
    assert surgeon.view.overlay.notes.legend is not None


def test_saving_over_a_case_that_changed_on_disk_asks_first(surgeon, answers, demo, tmp_path):
    demo.save(path := tmp_path / "case.jawplan")
    surgeon.window.opening.open_paths([path])
    surgeon.wait_until(lambda: surgeon.workspace.is_open)
    surgeon.workspace.edit(lambda case: replace(case, label="first"))
    assert surgeon.window.saving.save(wait=True) and answers.asked == []
    demo.with_plan_named("Morning work").save(path)
    surgeon.workspace.edit(lambda case: replace(case, label="second"))
    answers.reply = Reply.Cancel
    assert not surgeon.window.saving.save(wait=True) and "changed elsewhere" in answers.asked[0]
    answers.reply, answers.path = Reply.No, tmp_path / "mine.jawplan"
    assert surgeon.window.saving.save(wait=True)
    assert jawplan.load(path).plan.name == "Morning work" and jawplan.load(answers.path).label == "second"


def test_recovery_says_whose_work_it_is_and_never_stands_in_for_another_case(surgeon, answers, demo, tmp_path):
    demo.save(copy := recovery.recovery_folder() / "killed.jawplan")
    recovery.note_whose(copy, "Ada Example", tmp_path / "A.jawplan")
    answers.reply = Reply.Open
    assert not surgeon.window.offer_recovery(tmp_path / "B.jawplan", any_patient=False)
    assert answers.asked == [] and copy.exists()
    assert surgeon.window.offer_recovery(tmp_path / "A.jawplan", any_patient=False)
    assert "Ada Example, A.jawplan" in answers.asked[0]


OPEN_BY_DIALOG = """
import sys
from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QApplication, QFileDialog, QLineEdit
from jawplan_app.window.launch import shown_window

def pick():
    box = next((w for w in QApplication.topLevelWidgets() if isinstance(w, QFileDialog) and w.isVisible()), None)
    if box is None:
        return QTimer.singleShot(100, pick)
    box.setDirectory(sys.argv[1])
    box.findChild(QLineEdit, "fileNameEdit").setText("case.jawplan")
    box.accept()

window = shown_window()
window.opening.open_paths = lambda paths: print(*paths)
QTimer.singleShot(100, pick)
window.opening.choose_case()
window.close()
"""


@pytest.mark.skipif(sys.platform != "linux", reason="elsewhere the dialog is the system's own")
def test_the_windows_file_dialog_leaves_no_folder_name_in_the_users_settings(tmp_path):
    (folder := tmp_path / "Quillfeather_Ada").mkdir()
    (folder / "case.jawplan").touch()
    home = {"HOME": str(tmp_path), "XDG_CONFIG_HOME": str(tmp_path / "config"), "XDG_DATA_HOME": str(tmp_path)}
    command = [sys.executable, "-c", OPEN_BY_DIALOG, folder]
    assert "Quillfeather" in subprocess.check_output(command, env=os.environ | home, text=True, timeout=120)
    assert not [path for path in tmp_path.rglob("*") if path.is_file() and b"Quillfeather" in path.read_bytes()]
