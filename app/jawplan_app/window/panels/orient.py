"""The head's position and its landmarks."""

from dataclasses import replace

from PySide6.QtWidgets import QFileDialog

from jawplan.case.case import Case
from jawplan.errors import JawplanError
from jawplan.head.movement import TURNS, Movement
from jawplan.measuring.cephalometry import NORM_SET
from jawplan.reports.tables import KEY_TO_ESTIMATES, measurement_table
from jawplan_app.state.workspace import Workspace
from jawplan_app.window.panels.controls import MovementFields, Panel, Table, button, label, row

LANDMARK_FILES = "3D Slicer markups (*.mrk.json);;3D Slicer fiducials (*.fcsv);;Table (*.csv)"


class OrientPanel(Panel):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self.turn = MovementFields((*TURNS, "left"))
        self.turn.edited.connect(lambda word, value: self._set_turn(replace(self._current_turn(), **{word: value})))
        self.turn.refused.connect(workspace.notice.emit)
        self.rings = button(
            "Turn by hand", lambda: workspace.show(turning_head=not workspace.display.turning_head), checkable=True
        )
        self.add(
            "Head position", label("From the Frankfort and midsagittal planes of the landmarks.", "hint"), self.turn
        )
        self.add(row(self.rings, button("Back to Frankfort", lambda: self._set_turn(Movement()))))
        self.account = label(role="hint")
        self.account.hide()
        self.add("Landmarks", row(button("Load…", self._load), button("Save…", self._save)), self.account)
        self._table = Table(156)
        self.add(self._table, label(f"Norms: {NORM_SET} {KEY_TO_ESTIMATES}", "hint"))

    def refresh(self) -> None:
        self.turn.show_movement(self._current_turn())
        self.rings.setChecked(self.workspace.display.turning_head)
        self._table.show_table(measurement_table(self.workspace.case, []))

    def _current_turn(self) -> Movement:
        return self.workspace.case.anatomy.head_turn

    def _set_turn(self, turn: Movement) -> None:
        self.workspace.edit(lambda case: case.with_head_turn(turn))

    def _load(self) -> None:
        from jawplan.importing.landmarks import load_landmarks

        def loaded(case: Case) -> Case:
            case, account = load_landmarks(case, paths)
            self.account.setText(account)
            self.account.show()
            return case

        kinds = "Landmarks (*.json *.fcsv *.csv);;All files (*)"
        if paths := QFileDialog.getOpenFileNames(self, "Load landmarks", "", kinds)[0]:
            self.workspace.edit(loaded)

    def _save(self) -> None:
        from jawplan.importing.landmarks import save_landmarks

        path, _ = QFileDialog.getSaveFileName(self, "Save landmarks", "landmarks.mrk.json", LANDMARK_FILES)
        try:
            if path:
                save_landmarks(self.workspace.case, path)
        except JawplanError as error:
            self.workspace.problem.emit(str(error))
