"""Text, landmarks and the colour scale, painted over the 3D view."""

from dataclasses import dataclass, field

import numpy as np
from PySide6.QtCore import QLineF, QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QLinearGradient, QPainter, QPaintEvent, QPen
from PySide6.QtWidgets import QWidget

from jawplan.head.colours import DEVIATION
from jawplan_app.state.display import Legend

TEXT, FAINT, PLATE = QColor("#f2f5f8"), QColor("#a9b4c0"), QColor(18, 24, 32, 200)
MEASURED, ESTIMATED = QColor("#ff6a3d"), QColor("#c9a4f5")
MARK = QColor("#ff5c4d")
Align = Qt.AlignmentFlag


@dataclass(frozen=True, eq=False)
class Trace:
    """Joined pixels, with words over their middle."""

    pixels: np.ndarray
    colour: str
    words: str = ""
    dashed: bool = False


@dataclass
class Annotations:
    captions: tuple[str, ...] = ()
    """One over each part of the view."""
    banner: str = ""
    footnote: str = ""
    sides: tuple[str, str] = ("", "")
    legend: Legend | None = None
    traces: list[Trace] = field(default_factory=list)
    landmarks: list[tuple[str, np.ndarray, bool]] = field(default_factory=list)
    """Name, pixel, and whether it is estimated."""
    guides: list[np.ndarray] = field(default_factory=list)
    """(2, 2) lines in pixels."""
    dabs: list[tuple[np.ndarray, float]] = field(default_factory=list)
    mark: tuple[np.ndarray, str] | None = None
    """A finding's pixel and level."""
    pointer: tuple[np.ndarray, str] | None = None


class Overlay(QWidget):
    def __init__(self, parent: QWidget) -> None:
        super().__init__(parent)
        self.setAttribute(Qt.WidgetAttribute.WA_TransparentForMouseEvents)
        self.notes = Annotations()

    def paintEvent(self, event: QPaintEvent) -> None:
        notes, width, height = self.notes, self.width(), self.height()
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.setPen(QPen(QColor(120, 220, 255, 170), 1))
            for line in notes.guides:
                painter.drawLine(QLineF(*line.ravel()))
            painter.setPen(Qt.PenStyle.NoPen)
            painter.setBrush(QColor(255, 200, 60, 110))
            for pixel, radius in notes.dabs:
                painter.drawEllipse(QPointF(*pixel), radius, radius)
            for trace in notes.traces:
                self._trace(painter, trace)
            named: list[np.ndarray] = []
            for name, pixel, estimated in notes.landmarks:
                painter.setPen(QPen(PLATE, 1))
                painter.setBrush(ESTIMATED if estimated else MEASURED)
                painter.drawEllipse(QPointF(*pixel), 3.6, 3.6)
                # A name that would lie on another is left to the pointer's tip.
                if any(np.all(np.abs(pixel - other) < (22, 11)) for other in named):
                    continue
                named.append(pixel)
                for colour, shift in ((PLATE, 1), (TEXT, 0)):
                    painter.setPen(colour)
                    painter.drawText(QPointF(*(pixel + (6, -3) + shift)), name.partition("_")[0])
            for index, caption in enumerate(notes.captions):
                self._plate(painter, QPointF(width * (index + 0.5) / len(notes.captions), 22), caption)
            painter.setPen(FAINT)
            for side, align in zip(notes.sides, (Align.AlignLeft, Align.AlignRight), strict=True):
                painter.drawText(QRectF(12, 0, width - 24, 0.7 * height), align | Align.AlignVCenter, side)
            painter.drawText(
                QRectF(12, 0, width - 24, height - 8), Align.AlignBottom | Qt.TextFlag.TextWordWrap, notes.footnote
            )
            if notes.mark:
                painter.setPen(QPen(MARK, 3))
                painter.setBrush(Qt.BrushStyle.NoBrush)
                painter.drawEllipse(QPointF(*notes.mark[0]), 20, 20)
                self._plate(painter, QPointF(*(notes.mark[0] + (0, 36))), notes.mark[1], MARK)
            if notes.legend:
                self._legend(painter, notes.legend)
            if notes.banner:
                self._plate(painter, QPointF(width / 2, 54), notes.banner, QColor("#ffd479"))
            if notes.pointer:
                self._plate(painter, QPointF(*(notes.pointer[0] + (0, -24))), notes.pointer[1])

    def _plate(self, painter: QPainter, centre: QPointF, text: str, colour: QColor = TEXT) -> None:
        box = QRectF(painter.fontMetrics().boundingRect(text)).adjusted(-9, -4, 9, 4)
        box.moveCenter(centre)
        painter.setPen(Qt.PenStyle.NoPen)
        painter.setBrush(PLATE)
        painter.drawRoundedRect(box, 5, 5)
        painter.setPen(colour)
        painter.drawText(box, Align.AlignCenter, text)

    def _trace(self, painter: QPainter, trace: Trace) -> None:
        colour, points = QColor(trace.colour), [QPointF(*pixel) for pixel in trace.pixels.tolist()]
        painter.setPen(QPen(colour, 1.3, Qt.PenStyle.DashLine if trace.dashed else Qt.PenStyle.SolidLine))
        painter.drawPolyline(points)
        painter.setBrush(colour)
        for point in () if trace.dashed else points:
            painter.drawEllipse(point, 2, 2)
        if trace.words:
            middle = trace.pixels[1] if len(points) == 3 else trace.pixels.mean(axis=0)
            self._plate(painter, QPointF(*(middle + (0, -15))), trace.words, colour)

    def _legend(self, painter: QPainter, legend: Legend) -> None:
        bar = QRectF(self.width() - 118, self.height() - 250, 16, 200)
        colours = DEVIATION if legend.ends else DEVIATION[2:]
        gradient = QLinearGradient(bar.bottomLeft(), bar.topLeft())
        gradient.setStops(
            [(index / (len(colours) - 1), QColor(*colour.tolist())) for index, colour in enumerate(colours)]
        )
        painter.fillRect(bar, gradient)
        painter.setPen(TEXT)
        for share in np.linspace(0, 1, 5):
            value = legend.scale_mm * (2 * share - 1 if legend.ends else share)
            direction = "" if not legend.ends or 0 < share < 1 else f" {legend.ends[bool(share)]}"
            painter.drawText(
                QPointF(bar.right() + 6, bar.bottom() - share * bar.height() + 4), f"{abs(value):g} mm{direction}"
            )
        title = QRectF(bar.left() - 14, bar.top() - 70, 128, 58)
        painter.drawText(title, Align.AlignBottom | Align.AlignHCenter | Qt.TextFlag.TextWordWrap, legend.title)
