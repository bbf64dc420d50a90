"""Open, cut, drag, undo, save, reopen and export, in the real window."""

import json

import numpy as np
import pytest
import pyvista as pv
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QDialogButtonBox, QPushButton

from jawplan.files.mesh import read_mesh, write_mesh
from jawplan.geometry.transforms import transform_points
from jawplan.head.movement import Movement
from jawplan_app.state.display import Step
from jawplan_app.window.dialogs.meshes import MeshesDialog
from jawplan_app.window.saving import Saving
from tests.app.surgeon import CONTROL
from tests.shapes import assert_same_case, gaps, random_pose


@pytest.fixture(autouse=True)
def no_recovery_copies(monkeypatch):
    """They take seconds for so large a case, and have tests of their own."""
    monkeypatch.setattr(Saving, "_autosave", lambda *_: None)


def press(surgeon, text):
    surgeon.click(next(button for button in surgeon.window.findChildren(QPushButton) if button.text() == text))


def test_from_a_ct(surgeon, answers, real_data, tmp_path):
    answers.path = [real_data / "scans" / "visible-human-male.zip"]
    press(surgeon, "Open a CT file or zip…")
    surgeon.wait()
    cut_and_drag(surgeon)
    edit_save_and_export(surgeon, answers, tmp_path)


def test_from_meshes_in_another_pose(surgeon, answers, visible_human, tmp_path):
    anatomy, pose = visible_human.anatomy, random_pose(7)
    measured = anatomy.skin.only(~anatomy.rebuilt_skin[anatomy.skin.faces].any(axis=1))
    answers.path = [tmp_path / name for name in ("skin.stl", "Skull.STL", "mandible.stl")]
    for path, mesh in zip(answers.path, (measured, anatomy.cranium, anatomy.mandible), strict=True):
        write_mesh(path, mesh.transformed(pose))
    press(surgeon, "Open meshes…")
    surgeon.click(surgeon.window.findChild(MeshesDialog).buttons.button(QDialogButtonBox.StandardButton.Open))
    surgeon.wait()
    expected = {name: transform_points(pose, point) for name, point in anatomy.landmarks.items()}
    assert np.median(list(gaps(expected, surgeon.workspace.case.anatomy.landmarks).values())) < 1
    cut_and_drag(surgeon)
    answers.path = tmp_path / "export"
    surgeon.go_to(Step.EXPORT)
    surgeon.click(surgeon.panel.export)
    surgeon.wait()
    exported, face = pv.read(answers.path / "face_predicted.ply"), surgeon.workspace.derived.face
    np.testing.assert_allclose(exported.points, face.vertices, atol=2e-3)


def chin_on_screen(surgeon):
    anatomy = surgeon.workspace.case.anatomy
    chin = np.linalg.norm(anatomy.face.vertices - anatomy.landmarks["Pog'"], axis=1).argmin()
    return (anatomy.face.vertices[chin] - surgeon.view.scene.face.vertices[chin]) @ anatomy.head_frame[:3, 1]


def cut_and_drag(surgeon):
    workspace = surgeon.workspace
    anatomy = workspace.case.anatomy
    forward = -anatomy.head_frame[:3, 1]
    assert len(anatomy.face.vertices) > 30_000

    surgeon.go_to(Step.CUT)
    for box in surgeon.panel.operations.values():
        surgeon.click(box)
    surgeon.wait()
    pieces = {name: drawing.surface for name, drawing in workspace.derived.pieces.items()}
    assert len(pieces) == 6 and all(piece.is_closed for piece in pieces.values())
    assert sum(piece.volume for piece in pieces.values()) == pytest.approx(
        anatomy.cranium.volume + anatomy.mandible.volume, rel=1e-5
    )

    surgeon.go_to(Step.MOVE)
    np.testing.assert_array_equal(surgeon.view.scene.face.vertices, anatomy.face.vertices)
    surgeon.look_from("Right")
    surgeon.click(surgeon.view, surgeon.pixel_of(anatomy.landmarks["B"] - 7 * forward))
    assert workspace.display.segment == "mandible" and workspace.derived.face.engine == "network"
    followed = []
    surgeon.drag_handle("forward", 6, lambda: followed.append(chin_on_screen(surgeon)))
    dragged = workspace.plan.movement("mandible").forward
    assert dragged == pytest.approx(6, abs=0.35) and workspace.plan.movement("mandible") == Movement(forward=dragged)
    np.testing.assert_allclose(followed, (2, 4, 6), atol=0.7)
    table = {row[0]: row[1] for row in surgeon.panel.landmarks.rows}
    assert (table["Pog"], table["Co_L"], table["U1"]) == (f"{dragged} forward", "0.0", "0.0")


def edit_save_and_export(surgeon, answers, folder):
    workspace = surgeon.workspace
    anatomy, pieces = workspace.case.anatomy, workspace.plan.pieces
    forward, dragged = -anatomy.head_frame[:3, 1], workspace.plan.movement("mandible").forward
    surgeon.drag_handle("pitch", 4)
    assert workspace.plan.movement("mandible").pitch == pytest.approx(4, abs=0.7)
    surgeon.key(Qt.Key.Key_Z, CONTROL)
    assert workspace.plan.movement("mandible") == Movement(forward=dragged)
    surgeon.key(Qt.Key.Key_Z, CONTROL)
    assert not workspace.plan.movements and chin_on_screen(surgeon) == 0
    surgeon.key(Qt.Key.Key_Y, CONTROL)
    surgeon.type_into(surgeon.panel.movement.fields["forward"], "4,9")
    surgeon.view.setFocus()
    surgeon.key(Qt.Key.Key_Right)
    assert workspace.plan.moved == workspace.plan.cut(*workspace.plan.operations).move("mandible", forward=5.0).moved
    assert chin_on_screen(surgeon) == pytest.approx(5, abs=0.5)

    surgeon.go_to(Step.CUT)
    surgeon.click(surgeon.view, surgeon.pixel_of(anatomy.landmarks["Gn"] - 4 * forward + 2 * anatomy.head_frame[:3, 2]))
    surgeon.drag_handle("slide", -2)
    surgeon.wait()
    assert workspace.derived.pieces["chin"].surface.volume > 1.05 * pieces["chin"].volume
    assert workspace.plan.moved == workspace.plan.cut(*workspace.plan.operations).move("mandible", forward=5.0).moved

    answers.path = folder / "patient.jawplan"
    surgeon.key(Qt.Key.Key_S, CONTROL)
    surgeon.wait()
    saved, face = workspace.case, workspace.derived.face
    assert not workspace.is_unsaved
    surgeon.key(Qt.Key.Key_O, CONTROL)
    surgeon.wait()
    assert workspace.case is not saved
    assert_same_case(workspace.case, saved)
    np.testing.assert_allclose(surgeon.view.scene.face.vertices, face.vertices, atol=1e-3)

    surgeon.go_to(Step.EXPORT)
    answers.path = folder / "export"
    surgeon.click(surgeon.panel.export)
    surgeon.wait()
    np.testing.assert_allclose(pv.read(answers.path / "face_predicted.ply").points, face.vertices, atol=2e-3)
    for name, piece in saved.plan.planned_pieces().items():
        exported = read_mesh(answers.path / f"{name}.stl")
        assert exported.is_closed and exported.volume == pytest.approx(piece.volume, rel=1e-3)
        np.testing.assert_allclose(exported.vertices.min(axis=0), piece.vertices.min(axis=0), atol=1e-2)
    pog = json.loads((answers.path / "summary.json").read_bytes())["landmarks"]["Pog"]
    np.testing.assert_allclose(np.subtract(pog["after"], pog["before"]), 5 * forward, atol=1e-6)
