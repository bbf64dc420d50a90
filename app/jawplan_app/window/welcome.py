"""What the window shows before a case is open."""

from functools import partial

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QCheckBox, QVBoxLayout, QWidget

from jawplan_app.window.opening import Opening
from jawplan_app.window.panels.controls import button, label
from jawplan_app.window.recent import RecentCases


class Welcome(QWidget):
    def __init__(self, opening: Opening, recent: RecentCases) -> None:
        super().__init__()
        layout = QVBoxLayout(self)
        layout.setSpacing(10)
        layout.addStretch()
        self.remember = QCheckBox("Remember recent cases on this computer")
        self.remember.setToolTip("Their file and folder names are then kept, which may name patients")
        self.remember.setChecked(recent.remembered)
        self.remember.clicked.connect(recent.remember)
        for widget in (
            label("Plan jaw surgery", "title"),
            label("Open a patient, or drop a scan, meshes or a case here.", "hint"),
            button("Open a CT file or zip…", opening.choose_scan, primary=True),
            button("Open a DICOM folder…", opening.choose_folder),
            button("Open meshes…", opening.choose_meshes),
            button("Open a saved case…", opening.choose_case),
            button("Try the built-in patient", opening.open_demo),
            *(button(path.name.replace("&", "&&"), partial(opening.open_paths, [path])) for path in recent.paths),
            self.remember,
        ):
            widget.setFixedWidth(380)
            layout.addWidget(widget, alignment=Qt.AlignmentFlag.AlignHCenter)
        layout.addStretch()
