"""A flat picture that can be zoomed and panned. A place on it is so many units right and down."""

from collections.abc import Sequence

import numpy as np
from PySide6.QtCore import QLineF, QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QImage, QMouseEvent, QPainter, QPainterPath, QPaintEvent, QPen, QWheelEvent
from PySide6.QtWidgets import QWidget

TEXT, GUESSED, MARKED = QColor("#e6ebf0"), QColor("#c9a4f5"), QColor("#ff6a3d")
MOST_ZOOM = 16.0
Align, Button, Modifier = Qt.AlignmentFlag, Qt.MouseButton, Qt.KeyboardModifier


def image_of(pixels: np.ndarray) -> QImage:
    """From uint8, grey or RGB."""
    kind = QImage.Format.Format_Grayscale8 if pixels.ndim == 2 else QImage.Format.Format_RGB888
    return QImage(pixels.tobytes(), pixels.shape[1], pixels.shape[0], pixels[0].size, kind).copy()


def path_of(segments: np.ndarray) -> QPainterPath:
    """From (k, 2, 2). It can be made off the window's thread."""
    path = QPainterPath()
    for x, y, to_x, to_y in segments.reshape(-1, 4).tolist():
        path.moveTo(x, y)
        path.lineTo(to_x, to_y)
    return path


class FlatView(QWidget):
    """The wheel zooms, and a drag with Shift or the middle button pans. The left and right buttons are a subclass's."""

    def __init__(self, title: str, sides: str = "") -> None:
        super().__init__()
        self.title, self._sides, self.footnote = title, sides, ""
        self.middle, self.span, self.zoom = np.zeros(2), np.ones(2), 1.0
        self._last = np.zeros(2)
        self.setMinimumSize(120, 120)

    def frame(self, middle: np.ndarray, span: np.ndarray) -> None:
        self.middle, self.span, self.zoom = np.array(middle, float), np.array(span, float), 1.0
        self.update()

    @property
    def scale(self) -> float:
        """Pixels for each unit."""
        return self.zoom * float(np.min(self._size / self.span))

    @property
    def _size(self) -> np.ndarray:
        return np.array([self.width(), self.height()], float)

    def pixel_of(self, place: np.ndarray) -> np.ndarray:
        return self._size / 2 + (place - self.middle) * self.scale

    def place_of(self, pixel: np.ndarray) -> np.ndarray:
        return self.middle + (pixel - self._size / 2) / self.scale

    def draw(self, painter: QPainter) -> None:
        """In pixels."""

    def pointed(self, place: np.ndarray, done: bool) -> None:
        """The left button is down there, or has just come up."""

    def adjusted(self, pixels: np.ndarray) -> None:
        """The pointer has moved with the right button down."""

    def draw_image(self, painter: QPainter, image: QImage, corner: np.ndarray, step: float) -> None:
        painter.drawImage(
            QRectF(*self.pixel_of(corner), *np.multiply(image.size().toTuple(), step * self.scale)), image
        )

    def draw_path(self, painter: QPainter, path: QPainterPath, colour: Sequence[int], width: float = 1.0) -> None:
        painter.save()
        painter.translate(*self.pixel_of(np.zeros(2)))
        painter.scale(self.scale, self.scale)
        pen = QPen(QColor(*colour), width)
        pen.setCosmetic(True)
        painter.strokePath(path, pen)
        painter.restore()

    def draw_line(self, painter: QPainter, places: np.ndarray, colour: QColor, dashed: bool = False) -> None:
        painter.setPen(QPen(colour, 1.3, Qt.PenStyle.DashLine if dashed else Qt.PenStyle.SolidLine))
        painter.drawPolyline([QPointF(*pixel) for pixel in self.pixel_of(places).tolist()])

    def draw_mark(self, painter: QPainter, place: np.ndarray, colour: QColor, words: str = "") -> None:
        painter.setPen(QColor("black"))
        painter.setBrush(colour)
        painter.drawEllipse(QPointF(*self.pixel_of(place)), 3.5, 3.5)
        for ink, shift in ((QColor("black"), 1), (colour.lighter(130), 0)):
            painter.setPen(ink)
            painter.drawText(QPointF(*self.pixel_of(place) + (6, -4) + shift), words)

    def draw_cross(self, painter: QPainter, place: np.ndarray, level: bool = True) -> None:
        x, y = self.pixel_of(place)
        painter.setPen(QColor(120, 220, 255, 120))
        painter.drawLines([QLineF(x, 0, x, y - 8), QLineF(x, y + 8, x, self.height())])
        if level:
            painter.drawLines([QLineF(0, y, x - 8, y), QLineF(x + 8, y, self.width(), y)])

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            painter.fillRect(self.rect(), QColor("black"))
            painter.setRenderHints(QPainter.RenderHint.SmoothPixmapTransform | QPainter.RenderHint.Antialiasing)
            self.draw(painter)
            inner = QRectF(self.rect()).adjusted(6, 3, -6, -3)
            texts = [(Align.AlignTop, self.title), (Align.AlignBottom | Qt.TextFlag.TextWordWrap, self.footnote)]
            texts += zip(
                (Align.AlignLeft | Align.AlignVCenter, Align.AlignRight | Align.AlignVCenter), self._sides, strict=False
            )
            for ink, shift in ((QColor("black"), 1), (TEXT, 0)):
                painter.setPen(ink)
                for where, words in texts:
                    painter.drawText(inner.translated(shift, shift), where, words)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self._last = pixel_of_event(event)
        self.mouseMoveEvent(event)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        step, self._last = pixel_of_event(event) - self._last, pixel_of_event(event)
        if event.buttons() == Button.MiddleButton or event.modifiers() & Modifier.ShiftModifier:
            self.middle = self.middle - step / self.scale
            self.update()
        elif event.buttons() == Button.LeftButton:
            self.pointed(self.place_of(self._last), False)
        elif event.buttons() == Button.RightButton:
            self.adjusted(step)

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        if event.button() == Button.LeftButton and not event.modifiers() & Modifier.ShiftModifier:
            self.pointed(self.place_of(pixel_of_event(event)), True)

    def wheelEvent(self, event: QWheelEvent) -> None:
        under = self.place_of(pixel := pixel_of_event(event))
        self.zoom = float(np.clip(self.zoom * 1.15 ** (event.angleDelta().y() / 120), 0.5, MOST_ZOOM))
        self.middle = self.middle + under - self.place_of(pixel)
        self.update()


def pixel_of_event(event: QMouseEvent | QWheelEvent) -> np.ndarray:
    return np.array([event.position().x(), event.position().y()])
