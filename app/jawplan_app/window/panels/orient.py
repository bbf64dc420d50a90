"""The head's position and its landmarks."""

from dataclasses import replace

from PySide6.QtWidgets import QFileDialog

from jawplan.case.case import Case
from jawplan.errors import JawplanError
from jawplan.head.landmarks import NAMES, describe
from jawplan.head.movement import TURNS, Movement
from jawplan.head.norms import NORM_SETS
from jawplan.reports.tables import about_norms, measurement_table
from jawplan_app.state.workspace import Workspace
from jawplan_app.window.panels.controls import Choice, MovementFields, Panel, Table, button, label, row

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
        self.landmark, self._advice = Choice(), label(role="hint")
        self.landmark.setPlaceholderText("Place one in the slices…")
        self.landmark.activated.connect(lambda index: workspace.place_landmark(NAMES[index]))
        self.check = button("", self._next_doubtful)
        self.confirm, self.finish = (
            button("It is right", self._confirm),
            button("Finish", lambda: workspace.place_landmark("")),
        )
        self._placing = row(self.confirm, self.finish)
        self.add("Landmarks", row(self.check, button("Load…", self._load), button("Save…", self._save)))
        self.add(self.landmark, self._advice, self._placing, self.account)
        self.norms, self.table, self._about_norms = Choice(), Table(), label(role="hint")
        self.norms.activated.connect(lambda index: workspace.edit(lambda case: case.with_norm_set([*NORM_SETS][index])))
        self.add(row(label("Measures, beside the norms of", "heading"), self.norms), self.table, self._about_norms)

    def refresh(self) -> None:
        case, placing = self.workspace.case, self.workspace.display.placing
        self.turn.show_movement(self._current_turn())
        self.rings.setChecked(self.workspace.display.turning_head)
        doubtful = len(case.anatomy.doubtful_landmarks)
        self.check.setText("Next doubtful one" if placing else f"Check {doubtful} doubtful")
        self.check.setEnabled(doubtful > 0)
        self.landmark.offer([f"{name}: {describe(name)}" for name in NAMES])
        self.landmark.setCurrentIndex(NAMES.index(placing) if placing else -1)
        self._advice.setText(f"It is {case.anatomy.provenance(placing)}. Click in a slice to move it there.")
        for widget in (self._advice, self._placing):
            widget.setVisible(bool(placing))
        self.norms.offer(list(NORM_SETS), case.norm_set)
        self.table.show_table(measurement_table(case, []))
        self._about_norms.setText(about_norms(case))

    def _next_doubtful(self) -> None:
        now = self.workspace.display.placing
        later = NAMES[NAMES.index(now) + 1 :] if now else NAMES
        doubtful = self.workspace.case.anatomy.doubtful_landmarks
        self.workspace.place_landmark(next((name for name in later if name in doubtful), ""))

    def _confirm(self) -> None:
        name = self.workspace.display.placing
        self.workspace.edit(lambda case: case.with_anatomy(case.anatomy.with_landmark_confirmed(name)))
        self._next_doubtful()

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
