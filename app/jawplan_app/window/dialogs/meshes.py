"""Which mesh is which."""

import re
from collections.abc import Sequence
from functools import partial
from pathlib import Path

from PySide6.QtWidgets import QDialog, QDialogButtonBox, QFileDialog, QGridLayout, QLineEdit, QWidget

from jawplan_app.window.panels.controls import button, label

MESH_FILES = "Meshes (*.stl *.ply *.obj *.vtp *.vtk *.STL *.PLY *.OBJ *.VTP *.VTK);;All files (*)"
ROLES = {"skull": "Skull or maxilla", "mandible": "Mandible", "face": "Face", "teeth": "Teeth", "canal": "Nerve canals"}
BETWEEN_FILES = " | "
NAME_HINTS = {
    "canal": "canal|nerve",
    "teeth": "teeth|tooth",
    "mandible": "mand|lower",
    "face": "face|skin|soft|head",
    "skull": "skull|crani|max|upper|bone",
}


class MeshesDialog(QDialog):
    def __init__(self, parent: QWidget, paths: Sequence[Path] = ()) -> None:
        super().__init__(parent)
        self.setWindowTitle("Open meshes")
        self.setMinimumWidth(560)
        grid = QGridLayout(self)
        grid.addWidget(
            label("Give any of these, from one scan. The skull may include the mandible.", "hint"), 0, 0, 1, 3
        )
        self.fields = {role: QLineEdit() for role in ROLES}
        for line, (role, title) in enumerate(ROLES.items(), 1):
            for column, widget in enumerate(
                (label(title), self.fields[role], button("Choose…", partial(self._browse, role)))
            ):
                grid.addWidget(widget, line, column)
        self.buttons = QDialogButtonBox(QDialogButtonBox.StandardButton.Open | QDialogButtonBox.StandardButton.Cancel)
        self.buttons.accepted.connect(self.accept)
        self.buttons.rejected.connect(self.reject)
        grid.addWidget(self.buttons, len(ROLES) + 1, 0, 1, 3)
        hinted = {
            path: next((role for role, hint in NAME_HINTS.items() if re.search(hint, path.stem, re.I)), None)
            for path in paths
        }
        for path in sorted(paths, key=lambda path: hinted[path] is None):
            role = hinted[path] or next((role for role in ROLES if not self.fields[role].text()), "skull")
            self._show(role, [*self.chosen.get(role, ()), path])

    @property
    def chosen(self) -> dict[str, list[Path]]:
        typed = {role: field.text().split(BETWEEN_FILES.strip()) for role, field in self.fields.items()}
        chosen = {role: [Path(text.strip()) for text in texts if text.strip()] for role, texts in typed.items()}
        return {role: paths for role, paths in chosen.items() if paths}

    def _show(self, role: str, paths: Sequence[Path | str]) -> None:
        self.fields[role].setText(BETWEEN_FILES.join(map(str, paths)))

    def _browse(self, role: str) -> None:
        if paths := QFileDialog.getOpenFileNames(self, ROLES[role], "", MESH_FILES)[0]:
            self._show(role, paths)
