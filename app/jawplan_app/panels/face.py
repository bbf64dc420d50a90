"""Step 5: the predicted face's profile, and how it was made."""

import numpy as np
from PySide6.QtCore import QLineF, QPointF, Qt
from PySide6.QtGui import QColor, QPainter, QPaintEvent, QPen
from PySide6.QtWidgets import QComboBox, QSizePolicy, QWidget

from jawplan.anatomy import Anatomy
from jawplan.outcome import Midline
from jawplan_app.panels.controls import Panel, label
from jawplan_app.workspace import Workspace

ENGINE_CHOICES = {None: "Automatic", "network": "Network (P2P-Conv)", "mechanics": "Mechanics (finite elements)"}
BEFORE, AFTER, GRID = QColor("#8fa0b3"), QColor("#ff8a50"), QColor("#2c3540")


class ProfileChart(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.before = self.after = np.empty((0, 2, 2))
        self.setMinimumHeight(240)
        self.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Expanding)

    def paintEvent(self, event: QPaintEvent) -> None:
        if len(self.before) == 0:
            return
        low, high = self.before.min(axis=(0, 1)), self.before.max(axis=(0, 1))
        scale = (self.height() - 8) / (high[1] - low[1])
        origin = np.array([self.width() - 50 - high[0] * scale, 4 + high[1] * scale])
        with QPainter(self) as painter:
            painter.setPen(GRID)
            for step in np.arange(0, max(self.width(), self.height()), 10 * scale):
                painter.drawLines([QLineF(step, 0, step, self.height()), QLineF(0, step, self.width(), step)])
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            for line, (lines, colour, name) in enumerate(
                ((self.before, BEFORE, "Before"), (self.after, AFTER, "Predicted"))
            ):
                painter.setPen(QPen(colour, 1.8, c=Qt.PenCapStyle.RoundCap))
                painter.drawLines(
                    [QLineF(*ends) for ends in (origin + lines * (scale, -scale)).reshape(-1, 4).tolist()]
                )
                painter.drawText(QPointF(6, 18 + 17 * line), name)
            painter.setPen(BEFORE)
            painter.drawText(QPointF(6, 52), "Grid: 10 mm")


class FacePanel(Panel):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self.chart, self.engine = ProfileChart(), QComboBox()
        self.engine.addItems(list(ENGINE_CHOICES.values()))
        self.engine.activated.connect(lambda index: workspace.use_engine(list(ENGINE_CHOICES)[index]))
        self.change, self.check, self._warnings = label(), label(role="hint"), label(role="warning")
        self.add("Midline profile", self.chart, self.change, "Engine", self.engine, self.check, self._warnings)
        self._midline: tuple[Anatomy, Midline] | None = None

    def refresh(self) -> None:
        plan, forecast = self.workspace.plan, self.workspace.forecast
        if self._midline is None or self._midline[0] is not plan.anatomy:
            self._midline = plan.anatomy, Midline(plan)
            self.chart.before = self._midline[1].of(plan.anatomy.face)
        face = forecast.face
        self.chart.after = np.empty((0, 2, 2)) if face is None else self._midline[1].of(face)
        self.chart.update()
        self.change.setText(
            ""
            if face is None
            else f"Largest change: {face.deviation.max():.1f} mm out, {abs(face.deviation.min()):.1f} mm in."
        )
        warnings = forecast.live.warnings if forecast.live else ()
        self._warnings.setText("\n".join(warnings))
        self._warnings.setVisible(bool(warnings))
        if not self.workspace.jobs.dragging:
            self.check.setText(self._agreement())

    def _agreement(self) -> str:
        forecast = self.workspace.forecast
        if forecast.face is None:
            return ""
        made, difference = f"Made by the {forecast.face.engine} engine.", forecast.engine_difference()
        if difference is None:
            return f"{made} The other is checking it." if "check" in self.workspace.jobs.active else made
        moving = difference[np.linalg.norm(forecast.face.vertices - forecast.face.before.vertices, axis=1) > 1]
        if len(moving) == 0:
            return made
        amounts = f"{moving.mean():.1f} mm on average and {moving.max():.1f} mm at most"
        return f"{made} Where the skin moves, the other differs by {amounts}."
