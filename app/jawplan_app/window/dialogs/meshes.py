"""Which mesh is which."""

import re
from collections.abc import Sequence
from functools import partial
from pathlib import Path

from PySide6.QtWidgets import QDialog, QDialogButtonBox, QFileDialog, QGridLayout, QLineEdit, QWidget

from jawplan_app.window.panels.controls import button, label

MESH_FILES = "Meshes (*.stl *.ply *.obj *.vtp *.vtk *.STL *.PLY *.OBJ *.VTP *.VTK);;All files (*)"
ROLES = {"skull": "Skull or maxilla", "mandible": "Mandible", "face": "Face"}
NAME_HINTS = {"mandible": "mand|lower", "face": "face|skin|soft|head", "skull": "skull|crani|max|upper|bone"}


class MeshesDialog(QDialog):
    def __init__(self, parent: QWidget, paths: Sequence[Path] = ()) -> None:
        super().__init__(parent)
        self.setWindowTitle("Open meshes")
        self.setMinimumWidth(560)
        grid = QGridLayout(self)
        grid.addWidget(
            label("Give any of the three, from one scan. The skull may include the mandible.", "hint"), 0, 0, 1, 3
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
        grid.addWidget(self.buttons, 4, 0, 1, 3)
        hinted = {
            path: next((role for role, hint in NAME_HINTS.items() if re.search(hint, path.stem, re.I)), None)
            for path in paths
        }
        for path in sorted(paths, key=lambda path: hinted[path] is None):
            free = [role for role in (hinted[path], *ROLES) if role and not self.fields[role].text()]
            if free:
                self.fields[free[0]].setText(str(path))

    @property
    def chosen(self) -> dict[str, Path]:
        return {role: Path(field.text().strip()) for role, field in self.fields.items() if field.text().strip()}

    def _browse(self, role: str) -> None:
        if path := QFileDialog.getOpenFileName(self, ROLES[role], "", MESH_FILES)[0]:
            self.fields[role].setText(path)
