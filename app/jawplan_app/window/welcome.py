"""What the window shows before a case is open."""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QVBoxLayout, QWidget

from jawplan_app.window.opening import Opening
from jawplan_app.window.panels.controls import button, label


class Welcome(QWidget):
    def __init__(self, opening: Opening) -> None:
        super().__init__()
        layout = QVBoxLayout(self)
        layout.setSpacing(10)
        layout.addStretch()
        for widget in (
            label("Plan jaw surgery", "title"),
            label("Open a patient, or drop a scan, meshes or a case here.", "hint"),
            button("Open a CT file or zip…", opening.choose_scan, primary=True),
            button("Open a DICOM folder…", opening.choose_folder),
            button("Open meshes…", opening.choose_meshes),
            button("Open a saved case…", opening.choose_case),
            button("Try the built-in patient", opening.open_demo),
        ):
            widget.setFixedWidth(380)
            layout.addWidget(widget, alignment=Qt.AlignmentFlag.AlignHCenter)
        layout.addStretch()
