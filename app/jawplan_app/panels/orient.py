"""The head's position and its landmarks."""

from dataclasses import replace

from PySide6.QtWidgets import QFileDialog

from jawplan.errors import JawplanError
from jawplan.files.landmarks import write_landmarks
from jawplan.measuring.cephalometry import NORM_SET
from jawplan.movement import TURNS, Movement
from jawplan.orientation import frame_turned_by, turn_of_frame
from jawplan.reports.tables import measurement_table
from jawplan_app.panels.controls import MovementFields, Panel, Table, button, label, row
from jawplan_app.workspace import Workspace

LANDMARK_FILES = "3D Slicer markups (*.mrk.json);;3D Slicer fiducials (*.fcsv);;Table (*.csv)"


class OrientPanel(Panel):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self.turn = MovementFields((*TURNS, "left"))
        self.turn.edited.connect(lambda word, value: self._set_turn(replace(self._current_turn(), **{word: value})))
        self.turn.refused.connect(workspace.notice)
        self.rings = button(
            "Turn by hand", lambda: workspace.show(turning_head=not workspace.display.turning_head), checkable=True
        )
        self.add(
            "Head position", label("From the Frankfort and midsagittal planes of the landmarks.", "hint"), self.turn
        )
        self.add(row(self.rings, button("Back to Frankfort", lambda: self._set_turn(Movement()))))
        self.add("Landmarks", row(button("Load…", self._load), button("Save…", self._save)))
        self._table = Table(156)
        self.add(self._table, label(f"Norms: {NORM_SET}", "hint"))

    def refresh(self) -> None:
        self.turn.show_movement(self._current_turn())
        self.rings.setChecked(self.workspace.display.turning_head)
        self._table.show_words(measurement_table(self.workspace.case, []))

    def _current_turn(self) -> Movement:
        anatomy = self.workspace.case.anatomy
        return turn_of_frame(anatomy.landmarks, anatomy.head_frame)

    def _set_turn(self, turn: Movement) -> None:
        self.workspace.edit(
            lambda case: case.with_anatomy(case.anatomy.with_head_frame(frame_turned_by(case.anatomy.landmarks, turn)))
        )

    def _load(self) -> None:
        from jawplan.corrections import with_loaded_landmarks

        path, _ = QFileDialog.getOpenFileName(
            self, "Load landmarks", "", "Landmarks (*.json *.fcsv *.csv);;All files (*)"
        )
        if path:
            self.workspace.edit(lambda case: with_loaded_landmarks(case, path))

    def _save(self) -> None:
        path, _ = QFileDialog.getSaveFileName(self, "Save landmarks", "landmarks.mrk.json", LANDMARK_FILES)
        try:
            if path:
                write_landmarks(path, dict(self.workspace.case.anatomy.landmarks))
        except JawplanError as error:
            self.workspace.problem.emit(str(error))
