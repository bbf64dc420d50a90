"""The panoramic view, and sections across the jaw on which the nerve canal is corrected."""

import numpy as np
from PySide6.QtCore import QPointF, Qt
from PySide6.QtGui import QColor, QImage, QPainter, QPen, QWheelEvent
from PySide6.QtWidgets import QGridLayout, QWidget

from jawplan.head.canal import RADIUS_MM
from jawplan.head.colours import CANAL
from jawplan.imaging.panorama import PIXEL_MM, SECTION_HALF_MM, SECTION_PIXEL_MM, Panorama
from jawplan.imaging.slices import Window
from jawplan_app.state.workspace import Workspace
from jawplan_app.window.flat.picture import GUESSED, FlatView, Modifier, image_of
from jawplan_app.window.panels.controls import button, label, row

OFFSETS_MM = (-6.0, -3.0, 0.0, 3.0, 6.0)
ADVICE = "Click the jaw to see sections across it, with the cheek's side on the right. Scroll on them to move along."
CORRECTING = "Click the middle of the canal in a section. It bends through that point, and keeps your earlier ones."


class PanoramaPage(QWidget):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self.workspace = workspace
        self.panorama: Panorama | None = None
        self.place = np.zeros(2)
        """Of the middle section: along and down."""
        self.canals: list[tuple[np.ndarray, np.ndarray, QColor]] = []
        """Each one's places, margins and colour."""
        self.whole = WholeJaw(self)
        self.sections = [Section(self, offset) for offset in OFFSETS_MM]
        self.correct, self._advice = button("Correct the canal", self.refresh, checkable=True), label(role="hint")
        self.correct.setFixedWidth(140)
        grid = QGridLayout(self)
        grid.setContentsMargins(0, 0, 0, 0)
        grid.setSpacing(2)
        grid.addWidget(self.whole, 0, 0, 1, len(OFFSETS_MM))
        for column, section in enumerate(self.sections):
            grid.addWidget(section, 1, column)
        grid.addWidget(row(self.correct, self._advice), 2, 0, 1, len(OFFSETS_MM))
        grid.setRowStretch(0, 3)
        grid.setRowStretch(1, 2)

    def refresh(self) -> None:
        case = self.workspace.case

        def work(_: object) -> tuple[Panorama, QImage]:
            return (panorama := Panorama(case)), image_of(Window().grey(panorama.picture))

        self._advice.setText(CORRECTING if self.correct.isChecked() else ADVICE)
        panorama, self.whole.image = self.workspace.cache.get("panorama", (case.anatomy.identity,), work) or (
            None,
            None,
        )
        self.whole.title = "Panoramic" if panorama else self.workspace.cache.problem("panorama") or "Working it out…"
        is_new, self.panorama = panorama is not self.panorama, panorama
        if panorama is not None:
            self.canals = [
                (panorama.places_of(canal.path), canal.margins, QColor(*CANAL) if canal.provenance.is_sure else GUESSED)
                for canal in case.anatomy.canals.values()
            ]
            self.whole.footnote = ", ".join(
                f"{side} canal {c.provenance}" for side, c in case.anatomy.canals.items()
            ).capitalize()
            if is_new:
                self.whole.frame(panorama.size / 2, panorama.size)
                self.move_to(0.25 * panorama.size[0])
        self.update()

    def move_to(self, along: float) -> None:
        """The sections stay level with the canal."""
        if self.panorama is None:
            return
        places = np.concatenate([[(0, self.panorama.size[1] / 2, 0)], *(places for places, *_ in self.canals)])[
            bool(self.canals) :
        ]
        along = float(np.clip(along, 0, self.panorama.size[0]))
        self.place = np.array([along, places[np.abs(places[:, 0] - along).argmin(), 1] - 6])
        self.update()


class WholeJaw(FlatView):
    def __init__(self, page: PanoramaPage) -> None:
        super().__init__("Panoramic", "RL")
        self._page = page
        self.image: QImage | None = None

    def draw(self, painter: QPainter) -> None:
        if self.image is None:
            return
        self.draw_image(painter, self.image, np.full(2, -PIXEL_MM / 2), PIXEL_MM)
        for places, margins, colour in self._page.canals:
            across = np.gradient(places[:, :2], axis=0) @ np.array([[0, 1], [-1, 0]])
            across *= ((RADIUS_MM + margins) / np.maximum(np.linalg.norm(across, axis=1), 1e-6))[:, None]
            for way in (1, -1):
                self.draw_line(painter, places[:, :2] + way * across, colour)
        self.draw_cross(painter, self._page.place, level=False)

    def pointed(self, place: np.ndarray, done: bool) -> None:
        self._page.move_to(place[0])


class Section(FlatView):
    def __init__(self, page: PanoramaPage, offset: float) -> None:
        super().__init__(f"{offset:+g} mm".replace("-", "−") if offset else "At the line")
        self._page, self._offset = page, offset
        self.frame(np.zeros(2), 2 * SECTION_HALF_MM)

    def draw(self, painter: QPainter) -> None:
        if self._page.panorama is None:
            return
        along, down = self._page.place + (self._offset, 0)
        picture = image_of(Window().grey(self._page.panorama.section(along, down)))
        self.draw_image(painter, picture, -SECTION_HALF_MM, SECTION_PIXEL_MM)
        painter.setBrush(Qt.BrushStyle.NoBrush)
        for places, margins, colour in self._page.canals:
            if abs(places[nearest := np.abs(places[:, 0] - along).argmin(), 0] - along) < 1.5:
                radius = (RADIUS_MM + margins[nearest]) * self.scale
                painter.setPen(QPen(colour, 1.3))
                painter.drawEllipse(QPointF(*self.pixel_of(places[nearest, :0:-1] - (0, down))), radius, radius)

    def pointed(self, place: np.ndarray, done: bool) -> None:
        page = self._page
        if done and page.correct.isChecked() and page.panorama is not None:
            point = page.panorama.points_at(page.place[0] + self._offset, page.place[1] + place[1], place[0])
            page.workspace.edit(lambda case: case.with_canal_through(point))

    def wheelEvent(self, event: QWheelEvent) -> None:
        if event.modifiers() & Modifier.ControlModifier:
            super().wheelEvent(event)
        else:
            self._page.move_to(self._page.place[0] + event.angleDelta().y() / 120)
