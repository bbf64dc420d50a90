"""Which of a study's series to open."""

from collections.abc import Sequence

import numpy as np
from PySide6.QtCore import QSize
from PySide6.QtGui import QIcon, QImage, QPixmap
from PySide6.QtWidgets import QDialog, QDialogButtonBox, QListWidget, QListWidgetItem, QVBoxLayout, QWidget

from jawplan_app.window.panels.controls import label


class SeriesDialog(QDialog):
    def __init__(self, parent: QWidget, choices: Sequence[tuple[str, np.ndarray]]) -> None:
        """`choices` are descriptions and grey thumbnails, best first."""
        super().__init__(parent)
        self.setWindowTitle("Choose a series")
        self.resize(600, 440)
        self.series = QListWidget()
        self.series.setIconSize(QSize(96, 96))
        for description, picture in choices:
            height, width = picture.shape
            image = QImage(picture.tobytes(), width, height, width, QImage.Format.Format_Grayscale8).copy()
            self.series.addItem(QListWidgetItem(QIcon(QPixmap.fromImage(image)), description))
        self.series.setCurrentRow(0)
        self.series.itemDoubleClicked.connect(self.accept)
        buttons = QDialogButtonBox(QDialogButtonBox.StandardButton.Open | QDialogButtonBox.StandardButton.Cancel)
        buttons.accepted.connect(self.accept)
        buttons.rejected.connect(self.reject)
        layout = QVBoxLayout(self)
        for widget in (
            label("There are several scans here. The one that suits planning best comes first.", "hint"),
            self.series,
            buttons,
        ):
            layout.addWidget(widget)
