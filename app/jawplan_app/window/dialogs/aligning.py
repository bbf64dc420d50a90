"""Aligning an optical scan by hand: the same points, clicked on the scan and on the CT."""

from collections.abc import Callable
from pathlib import Path

import numpy as np
from PySide6.QtCore import QPointF, QRectF, Qt, Signal
from PySide6.QtGui import QColor, QImage, QMouseEvent, QPainter, QPaintEvent
from PySide6.QtWidgets import QDialog, QDialogButtonBox, QFileDialog, QGridLayout, QWidget

from jawplan.case.case import Case
from jawplan.geometry.queries import SurfaceQueries
from jawplan.geometry.surface import Surface
from jawplan.geometry.transforms import rotation
from jawplan.head.colours import ENAMEL
from jawplan.progress import Progress
from jawplan.reports.pictures import seen_from
from jawplan_app.state.workspace import BLOCKING, Workspace
from jawplan_app.window.dialogs.meshes import MESH_FILES
from jawplan_app.window.panels.controls import button, label

SIDE = 380
CLICK_PIXELS = 4
ADVICE = "Click three or more points, well apart, in the same order on each side. Drag to turn."
Pairs = tuple[np.ndarray, np.ndarray]


class PointPicker(QWidget):
    picked = Signal()

    def __init__(self, scene: SurfaceQueries, axes: np.ndarray) -> None:
        """The columns of `axes` are the picture's right, up, and towards the viewer."""
        super().__init__()
        self.setFixedSize(SIDE, SIDE)
        self.points: list[np.ndarray] = []
        self._scene = scene
        self._axes = axes
        self._centre = scene.surface.vertices.mean(axis=0)
        self._mm = 2.1 * float(np.percentile(np.linalg.norm(scene.surface.vertices - self._centre, axis=1), 99))
        self._pressed = self._last = QPointF()
        self._draw(SIDE)

    def pixel_of(self, point: np.ndarray) -> QPointF:
        right, up, _ = (point - self._centre) @ self._axes * SIDE / self._mm
        return QPointF(SIDE / 2 + right, SIDE / 2 - up)

    def clear(self) -> None:
        self.points = []
        self.update()
        self.picked.emit()

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.drawImage(self.rect(), self._picture)
            painter.setBrush(QColor("#2f81d6"))
            painter.setPen(QColor("white"))
            for number, point in enumerate(self.points, 1):
                spot = QRectF(self.pixel_of(point) - QPointF(8, 8), QRectF(0, 0, 16, 16).size())
                painter.drawEllipse(spot)
                painter.drawText(spot, Qt.AlignmentFlag.AlignCenter, str(number))

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self._pressed = self._last = event.position()

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        if (event.position() - self._pressed).manhattanLength() > CLICK_PIXELS:
            step, self._last = event.position() - self._last, event.position()
            self._axes = self._axes @ rotation((0, 1, 0), -step.x() / 2) @ rotation((1, 0, 0), -step.y() / 2)
            self._draw(SIDE // 2)

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        if self._last != self._pressed:
            self._draw(SIDE)
            return
        offset = (event.position().x() - SIDE / 2, SIDE / 2 - event.position().y(), SIDE)
        hit, found = self._scene.ray_hits(
            (self._centre + self._axes @ offset * self._mm / SIDE)[None], -self._axes[:, 2]
        )
        if hit[0]:
            self.points.append(found.of(self._scene.surface.vertices)[0])
            self.update()
            self.picked.emit()

    def _draw(self, pixels: int) -> None:
        colours = np.broadcast_to(ENAMEL, self._scene.surface.vertices.shape)
        _, up, eye = self._axes.T
        shaded = seen_from(self._scene, colours, self._centre, eye, up, self._mm, (pixels, pixels), background=0.12)
        rgb = (255 * shaded).astype(np.uint8)
        self._picture = QImage(rgb.tobytes(), pixels, pixels, 3 * pixels, QImage.Format.Format_RGB888).copy()
        self.update()


class AligningDialog(QDialog):
    def __init__(self, parent: QWidget, scan: SurfaceQueries, own: SurfaceQueries, axes: np.ndarray) -> None:
        super().__init__(parent)
        self.setWindowTitle("Align by points")
        self.pickers = PointPicker(scan, _facing(scan.surface)), PointPicker(own, axes)
        self.buttons = QDialogButtonBox(QDialogButtonBox.StandardButton.Ok | QDialogButtonBox.StandardButton.Cancel)
        self.buttons.accepted.connect(self.accept)
        self.buttons.rejected.connect(self.reject)
        grid = QGridLayout(self)
        grid.addWidget(label(ADVICE, "hint"), 0, 0, 1, 2)
        for column, (title, picker) in enumerate(zip(("The scan", "The CT"), self.pickers, strict=True)):
            picker.picked.connect(self._refresh)
            for line, widget in enumerate((label(title, "heading"), picker, button("Clear", picker.clear)), 1):
                grid.addWidget(widget, line, column)
        grid.addWidget(self.buttons, 4, 0, 1, 2)
        self._refresh()

    @property
    def pairs(self) -> Pairs:
        return np.array(self.pickers[0].points), np.array(self.pickers[1].points)

    def _refresh(self) -> None:
        first, second = map(len, self.pairs)
        self.buttons.button(QDialogButtonBox.StandardButton.Ok).setEnabled(first == second >= 3)


def _facing(scan: Surface) -> np.ndarray:
    """An open scan faces the way that its normals add up to; a cast is first seen flat on."""
    flat = np.linalg.svd(scan.vertices[::10] - scan.vertices.mean(axis=0), full_matrices=False)[2]
    eye = flat[2] if scan.face_vectors.sum(axis=0) @ flat[2] >= 0 else -flat[2]
    return np.stack([flat[0], np.cross(eye, flat[0]), eye], axis=1)


def align_by_points(
    parent: QWidget,
    workspace: Workspace,
    read: Callable[[Path], Surface],
    own: Callable[[], Surface],
    axes: np.ndarray,
    aligned: Callable[[Case, Path, Pairs], Case],
) -> None:
    """Asks for the scan, shows it beside the case's `own` surface as seen along `axes`, and makes the edit."""
    chosen = QFileDialog.getOpenFileName(parent, "Choose the scan to align", "", MESH_FILES)[0]
    path = Path(chosen)

    def work(progress: Progress) -> tuple[SurfaceQueries, SurfaceQueries]:
        progress(0.3, "Reading the scan")
        return SurfaceQueries(read(path)), SurfaceQueries(own())

    def ask(surfaces: tuple[SurfaceQueries, SurfaceQueries]) -> None:
        dialog = AligningDialog(parent, *surfaces, axes)

        def align() -> None:
            pairs = dialog.pairs
            workspace.edit_slowly(lambda case, _: aligned(case, path, pairs))

        dialog.accepted.connect(align)
        dialog.finished.connect(dialog.deleteLater)
        dialog.open()

    if chosen:
        workspace.jobs.start(BLOCKING, work, ask)
