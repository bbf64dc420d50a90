"""The data, and mending how its bone was found."""

from functools import partial

import numpy as np
from PySide6.QtCore import Qt
from PySide6.QtGui import QPixmap
from PySide6.QtWidgets import QCheckBox, QLabel, QSlider

from jawplan.geometry.transforms import transform_points
from jawplan.imaging.slices import PLANES, Window, slice_values
from jawplan.preparation.grey_values import BONE_LEVEL
from jawplan.reports.tables import anatomy_in_words
from jawplan_app.state.workspace import Workspace
from jawplan_app.window.flat.picture import image_of
from jawplan_app.window.opening import Opening
from jawplan_app.window.panels.controls import Panel, button, label, row
from jawplan_app.window.panels.details import DetailsPanel
from jawplan_app.window.panels.estimating import EstimatePanel

PREVIEW_PIXELS = 160
PREVIEW_MM = 150.0


class PatientPanel(Panel):
    def __init__(self, workspace: Workspace, opening: Opening) -> None:
        super().__init__(workspace)
        self.details = DetailsPanel(workspace)
        self._notes = label(role="warning")
        self._found = label()
        self.closed = QCheckBox("Close the mouth, which was scanned open")
        self.closed.clicked.connect(self._close_mouth)
        self.add(self._notes, self._found, self.closed, self.details)
        self.add(
            "Open",
            row(
                button("CT file…", opening.choose_scan),
                button("DICOM folder…", opening.choose_folder),
                button("Meshes…", opening.choose_meshes),
            ),
        )

        self.brushes = {
            jaw: button(f"Paint to {jaw}", partial(self._toggle_brush, jaw), checkable=True)
            for jaw in ("cranium", "mandible")
        }
        size = QSlider(Qt.Orientation.Horizontal)
        size.setRange(1, 12)
        size.setValue(round(workspace.display.brush_mm))
        size.valueChanged.connect(lambda value: workspace.show(brush_mm=float(value)))
        self._size = label()
        self.add("Jaws", label("The mandible is blue. If bone is on the wrong jaw, paint it across.", "hint"))
        self.add(row(*self.brushes.values()), row(self._size, size))

        self.level, self._level_text, self.preview = QSlider(Qt.Orientation.Horizontal), label(), QLabel()
        self.level.setRange(100, 900)
        self.level.valueChanged.connect(self._show_preview)
        self._level_text.setFixedWidth(58)
        self.apply = button("Apply", self._apply_level)
        self._threshold = [
            label("Bone threshold", "heading"),
            self.preview,
            row(self._level_text, self.level, self.apply),
        ]
        self.add(*self._threshold)
        self.estimates = EstimatePanel(workspace)
        self.add(self.estimates)
        self.column.addStretch()
        self._shown: tuple = ()

    def refresh(self) -> None:
        case, display = self.workspace.case, self.workspace.display
        self.estimates.refresh()
        self.details.refresh()
        self._notes.setText("\n\n".join(case.notes))
        self._notes.setVisible(bool(case.notes))
        self._found.setText("\n".join(anatomy_in_words(case.anatomy)))
        self.closed.setVisible(case.anatomy.closure is not None)
        self.closed.setChecked(bool(case.anatomy.closure and case.anatomy.closure.applied))
        self._size.setText(f"Brush {display.brush_mm:g} mm")
        for jaw, brush in self.brushes.items():
            brush.setChecked(display.brush == jaw)
        for widget in self._threshold:
            widget.setVisible(case.scan is not None)
        if self._shown != (case.scan, case.bone_level):
            self._shown = case.scan, case.bone_level
            self.level.setValue(round(case.bone_level or BONE_LEVEL))
            self._show_preview()

    def _close_mouth(self, closed: bool) -> None:
        self.workspace.edit_slowly(lambda case, _: case.with_mouth_closed(closed))

    def _toggle_brush(self, jaw: str) -> None:
        self.workspace.show(brush=None if self.workspace.display.brush == jaw else jaw)

    def _show_preview(self) -> None:
        """The midline and the plane of the first molars, with what counts as bone in orange."""
        case = self.workspace.case
        self._level_text.setText(f"{self.level.value()} HU")
        if case.scan is None:
            return
        frame = case.anatomy.head_frame
        _, y, z = transform_points(np.linalg.inv(frame), case.anatomy.landmarks["U6_L"])
        views = ((PLANES["Sagittal"], np.array([0, y + 15, z + 12])), (PLANES["Coronal"], np.array([0, y, z + 12])))
        shape, step = (PREVIEW_PIXELS, PREVIEW_PIXELS), PREVIEW_MM / PREVIEW_PIXELS
        values = np.hstack([slice_values(case, *view, step, shape) for view in views])
        grey = Window().grey(values)[..., None]
        pixels = np.where(values[..., None] > self.level.value(), 0.4 * grey + (150, 90, 20), grey).astype(np.uint8)
        self.preview.setPixmap(QPixmap.fromImage(image_of(pixels)))

    def _apply_level(self) -> None:
        from jawplan.importing.corrections import with_bone_level

        level = float(self.level.value())
        self.workspace.edit_slowly(lambda case, progress: with_bone_level(case, level, progress))
