"""The midline profile before and as predicted. Dragging it says where the face should be."""

from collections.abc import Callable

import numpy as np
from PySide6.QtCore import QLineF, QPointF, Qt
from PySide6.QtGui import QColor, QMouseEvent, QPainter, QPaintEvent, QPen
from PySide6.QtWidgets import QSizePolicy, QWidget

from jawplan.geometry.transforms import transform_points
from jawplan.head.anatomy import Anatomy
from jawplan.measuring.changes import Midline
from jawplan_app.state.display import Skin
from jawplan_app.state.workspace import Workspace
from jawplan_app.viewport.tools import pulling

BEFORE, AFTER, OTHER, GRID, WISH = map(QColor, ("#8fa0b3", "#ff8a50", "#5fd0c8", "#2c3540", "#ffd84a"))
GRAB_PIXELS = 10
NOTHING = np.empty((0, 2, 2))


class ProfileChart(QWidget):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace = workspace
        self.before = self.after = self.other = NOTHING
        self._midline: tuple[Anatomy, Midline] | None = None
        self._pull: tuple[np.ndarray, Callable[[np.ndarray], str]] | None = None
        self.setMinimumHeight(220)
        self.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Expanding)

    def refresh(self) -> None:
        workspace, plan = self._workspace, self._workspace.plan
        if self._midline is None or self._midline[0] is not plan.anatomy:
            self._midline = plan.anatomy, Midline(plan)
            self.before = self._midline[1].of(plan.anatomy.face)
        other = workspace.compared_face if workspace.display.skin is Skin.COMPARE else None
        self.after, self.other = (
            NOTHING if face is None else self._midline[1].of(face) for face in (workspace.derived.face, other)
        )
        self.update()

    @property
    def _scale(self) -> float:
        return (self.height() - 8) / np.ptp(self.before[..., 1])

    def to_pixels(self, points: np.ndarray) -> np.ndarray:
        """From millimetres forward and up."""
        return (self.width() - 50, 4) + (points - self.before.max(axis=(0, 1))) * (self._scale, -self._scale)

    def paintEvent(self, event: QPaintEvent) -> None:
        if len(self.before) == 0:
            return
        compared = self._workspace.compared_plan
        traces = [(self.before, BEFORE, "Before"), (self.after, AFTER, "Predicted")]
        traces += [(self.other, OTHER, compared.name)] if len(self.other) and compared else []
        with QPainter(self) as painter:
            painter.setPen(GRID)
            for step in np.arange(0, max(self.width(), self.height()), 10 * self._scale):
                painter.drawLines([QLineF(step, 0, step, self.height()), QLineF(0, step, self.width(), step)])
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            for line, (lines, colour, name) in enumerate([*traces, (NOTHING, BEFORE, "Grid: 10 mm")]):
                painter.setPen(QPen(colour, 1.8, c=Qt.PenCapStyle.RoundCap))
                painter.drawLines([QLineF(*ends) for ends in self.to_pixels(lines).reshape(-1, 4).tolist()])
                painter.drawText(QPointF(6, 18 + 17 * line), name)
            painter.setPen(QPen(WISH, 1.5))
            to_head = np.linalg.inv(self._workspace.case.anatomy.head_frame)
            for pin in self._workspace.display.pins:
                painter.drawEllipse(QPointF(*self.to_pixels(transform_points(to_head, pin.target)[1:] * (-1, 1))), 4, 4)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        face, pixel = self._workspace.derived.face, np.array([event.position().x(), event.position().y()])
        gaps = np.linalg.norm(self.to_pixels(self.after[:, 0]) - pixel, axis=1)
        if face is not None and gaps.min(initial=np.inf) < GRAB_PIXELS:
            forward, up = self.after[gaps.argmin(), 0]
            shown = transform_points(self._workspace.case.anatomy.head_frame, (0, -forward, up))
            vertex = np.sum((face.vertices - shown) ** 2, axis=1).argmin()
            self._pull = pixel, pulling(self._workspace, face.before.vertices[vertex], face.vertices[vertex])

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        if self._pull is not None:
            right, down = (np.array([event.position().x(), event.position().y()]) - self._pull[0]) / self._scale
            self._pull[1](np.array([0, -right, -down]))

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        self._pull = None
