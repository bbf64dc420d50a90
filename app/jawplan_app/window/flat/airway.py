"""The airway's section along its length."""

import numpy as np
from PySide6.QtCore import QLineF, QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QPainter, QPaintEvent, QPen
from PySide6.QtWidgets import QVBoxLayout, QWidget

from jawplan.head.colours import AIRWAY
from jawplan.measuring.airway import NO_FORECAST, Airway, why_no_airway
from jawplan_app.state.workspace import Workspace
from jawplan_app.window.panels.controls import label

GRID, FAINT, NARROWEST = QColor("#2c3540"), QColor("#94a2b2"), QColor("#ffd84a")


class AirwayChart(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.airway: Airway | None = None

    def paintEvent(self, event: QPaintEvent) -> None:
        if self.airway is None:
            return
        box = QRectF(self.rect()).adjusted(44, 36, -16, -6)
        widest, deepest = 100 * np.ceil(self.airway.areas.max() / 100), self.airway.depths.max()

        def at(area: float, depth: float) -> QPointF:
            return box.topLeft() + QPointF(area / widest * box.width(), depth / deepest * box.height())

        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            ticks = [
                (at(area, 0), at(area, deepest), QPointF(-10, -5), f"{area:.0f}") for area in np.linspace(0, widest, 3)
            ]
            ticks += [(at(0, d), at(widest, d), QPointF(-42, 4), f"{d:.0f} mm") for d in np.arange(10, deepest, 10)]
            for start, end, shift, words in ticks:
                painter.setPen(GRID)
                painter.drawLine(QLineF(start, end))
                painter.setPen(FAINT)
                painter.drawText(start + shift, words)
            painter.drawText(self.rect(), Qt.AlignmentFlag.AlignHCenter, "Section (mm²), by depth")
            painter.setPen(QPen(QColor(*AIRWAY), 2))
            painter.drawPolyline([at(*level) for level in zip(self.airway.areas, self.airway.depths, strict=True)])
            painter.setPen(QPen(NARROWEST, 2))
            painter.drawEllipse(at(*self.airway.narrowest), 4, 4)


class AirwayPage(QWidget):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace = workspace
        self.reading, self.chart = label(), AirwayChart()
        layout = QVBoxLayout(self)
        layout.addWidget(self.reading)
        layout.addWidget(self.chart, 1)
        layout.addWidget(label(NO_FORECAST, "hint"))

    def refresh(self) -> None:
        found = self._workspace.derived.airway(self._workspace.case)
        airway = self.chart.airway = found[0] if found else None
        self.reading.setText(
            airway.in_words() if airway else why_no_airway(self._workspace.case) if found else "Measuring…"
        )
        self.chart.update()
