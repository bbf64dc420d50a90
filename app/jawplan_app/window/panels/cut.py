"""Choosing and adjusting the cuts."""

from functools import partial

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QCheckBox, QComboBox, QFileDialog, QListWidget

from jawplan.case.case import Case
from jawplan.osteotomy.cuts import Cut, title_of
from jawplan.osteotomy.placement import OPERATIONS
from jawplan.progress import Progress
from jawplan.reports.tables import clearance_table
from jawplan_app.state.workspace import Workspace
from jawplan_app.window.dialogs.meshes import MESH_FILES
from jawplan_app.window.panels.controls import Choice, Panel, Table, button, label, row

TITLES = {"lefort1": "Le Fort I", "bsso": "Sagittal split (BSSO)", "chin": "Genioplasty"}
LE_FORT = {"lefort1": "in one piece", "lefort1_two_piece": "in two pieces", "lefort1_three_piece": "in three pieces"}
SPLITS = {"bsso": "both sides", "bsso_left": "left only", "bsso_right": "right only"}
PLANES = {"Left from right": (1, 0, 0), "Front from back": (0, -1, 0), "Top from bottom": (0, 0, 1)}


class CutPanel(Panel):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self.operations = {operation: QCheckBox(title) for operation, title in TITLES.items()}
        for operation, box in self.operations.items():
            box.clicked.connect(partial(self._toggle, operation))
        self.pieces, self.sides = QComboBox(), QComboBox()
        self._kinds = {"lefort1": (self.pieces, LE_FORT), "bsso": (self.sides, SPLITS)}
        for choice, kinds in self._kinds.values():
            choice.addItems(list(kinds.values()))
            choice.activated.connect(partial(self._choose_kind, list(kinds)))
        lefort, split, chin = self.operations.values()
        self.add("Operations", row(lefort, self.pieces), row(split, self.sides), chin)

        self.blades = QListWidget()
        self.blades.currentRowChanged.connect(self._choose)
        self.blades.itemClicked.connect(lambda _: self._look())
        self._keys: list[tuple[str, str]] = []
        self._reset, self._remove = button("Put back", self._put_back), button("Remove", self._remove_cut)
        self.add("Adjust", label("Choose a cut, then drag its arrow or rings. Your movements are kept.", "hint"))
        self.clearances = Table()
        self.add(self.blades, row(self._reset, self._remove), self.clearances)

        self.source, self.direction = Choice(), QComboBox()
        self.direction.addItems(list(PLANES))
        self.add_plane = button("Add", self._add_plane)
        self.add("Free plane", row(self.source, self.direction, self.add_plane))
        self.add("Cut elsewhere", button("Load segments as meshes…", self._load_segments))

    def refresh(self) -> None:
        plan, chosen = self.workspace.plan, self.workspace.display.blade
        for operation, box in self.operations.items():
            box.setChecked(operation in plan.operations)
        for operation, (choice, kinds) in self._kinds.items():
            made = [index for index, kind in enumerate(kinds) if kind in plan.operations]
            self.operations[operation].setChecked(bool(made))
            choice.setCurrentIndex(made[0] if made else 0)
        derived, anatomy = self.workspace.derived, plan.anatomy
        derived.place_default_cuts()
        labelled = len(anatomy.canal.faces) + len(anatomy.roots.faces) + len(anatomy.canals) > 0
        self.clearances.setVisible(labelled)
        if labelled:
            self.clearances.show_table(clearance_table(anatomy, derived.interfaces() or ()))
        keys = [
            (cut.segment, name)
            for cut in plan.cuts
            for name in ([b.name for b in cut.blades] if isinstance(cut, Cut) else ["loaded"])
        ]
        self.blades.blockSignals(True)
        if keys != self._keys:
            self._keys = keys
            self.blades.clear()
            self.blades.addItems([f"{title_of(segment)}: {name}" for segment, name in keys])
        if chosen in keys:
            self.blades.setCurrentRow(keys.index(chosen))
        self.blades.blockSignals(False)
        self.source.offer([title_of(name) for name in (*plan.segments[1:], "cranium")])
        segment = self._listed_segment()
        self._reset.setEnabled(any(segment in names for names in OPERATIONS.values()))
        self._remove.setEnabled(segment is not None)
        self.add_plane.setEnabled(derived.is_sawn)

    def _listed_segment(self) -> str | None:
        return self._keys[self.blades.currentRow()][0] if self.blades.currentRow() >= 0 else None

    def _choose(self, index: int) -> None:
        self.workspace.show(blade=self._keys[index] if index >= 0 and self._keys[index][1] != "loaded" else None)

    def _look(self) -> None:
        if blade := self.workspace.display.blade:
            self.workspace.look_at_blade(*blade)

    def _toggle(self, operation: str, *_: Qt.CheckState) -> None:
        if self.operations[operation].isChecked():
            self.workspace.edit_plan(lambda plan: plan.with_operation(operation))
        else:
            self.workspace.edit_plan(lambda plan: plan.without_operation(operation))

    def _choose_kind(self, kinds: list[str], index: int) -> None:
        self.workspace.edit_plan(lambda plan: plan.with_operation(kinds[index]))

    def _put_back(self) -> None:
        if segment := self._listed_segment():
            self.workspace.edit_plan(lambda plan: plan.with_cut_put_back(segment))

    def _remove_cut(self) -> None:
        if segment := self._listed_segment():
            self.workspace.edit_plan(lambda plan: plan.without_cuts(segment))

    def _add_plane(self) -> None:
        source = (*self.workspace.plan.segments[1:], "cranium")[self.source.currentIndex()]
        name, direction = self.workspace.plan.unused_name("piece"), PLANES[self.direction.currentText()]
        self.workspace.edit_plan(lambda plan: plan.with_plane_through_middle(source, direction))
        if name in self.workspace.plan.segments:
            self.workspace.show(blade=(name, "plane"))

    def _load_segments(self) -> None:
        paths, _ = QFileDialog.getOpenFileNames(self, "Load segments, as they lie before surgery", "", MESH_FILES)

        def loaded(case: Case, progress: Progress) -> Case:
            from jawplan.importing.corrections import with_loaded_segment

            for done, path in enumerate(paths):
                progress(done / len(paths), "Loading segments")
                case = with_loaded_segment(case, path)
            return case

        if paths:
            self.workspace.edit_slowly(loaded)
