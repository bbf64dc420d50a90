"""Lateral and frontal cephalograms with their tracings, before surgery and as planned."""

from collections.abc import Mapping
from functools import partial

import numpy as np
from PySide6.QtGui import QColor, QImage, QPainter
from PySide6.QtWidgets import QGridLayout, QWidget

from jawplan.imaging.cephalograms import PIXEL_MM, VIEWS, Cephalograms
from jawplan.measuring.cephalometry import rests_on_estimates, traced_lines
from jawplan.measuring.changes import landmarks_after
from jawplan_app.state.workspace import Workspace
from jawplan_app.window.flat.picture import GUESSED, FlatView, image_of
from jawplan_app.window.panels.controls import button, label, row

TRACED = QColor("#5fd8ff")
ABOUT = "Worked out from the scan, at true size. Lilac lines rest on estimated landmarks."


class Film(FlatView):
    def __init__(self, title: str) -> None:
        super().__init__(title)
        self.image: QImage | None = None
        self.corner = np.zeros(2)
        self.lines: list[tuple[np.ndarray, bool]] = []
        """Each with whether it rests on an estimate."""

    def draw(self, painter: QPainter) -> None:
        if self.image is not None:
            self.draw_image(painter, self.image, self.corner, PIXEL_MM)
            for places, is_guessed in self.lines:
                self.draw_line(painter, places, GUESSED if is_guessed else TRACED)


class CephalogramPage(QWidget):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace, self._view = workspace, "Lateral"
        self.films = Film("Before"), Film("Planned")
        self.views = {view: button(view, partial(self._choose, view), checkable=True) for view in VIEWS}
        grid = QGridLayout(self)
        grid.setContentsMargins(0, 0, 0, 0)
        grid.setSpacing(2)
        for column, film in enumerate(self.films):
            grid.addWidget(film, 0, column)
        for choice in self.views.values():
            choice.setFixedWidth(80)
        grid.addWidget(row(*self.views.values(), label(ABOUT, "hint")), 1, 0, 1, 2)
        grid.setRowStretch(0, 1)

    def _choose(self, view: str) -> None:
        self._view = view
        self.refresh()

    def refresh(self) -> None:
        workspace, cache = self._workspace, self._workspace.cache
        case, face = workspace.case, workspace.derived.face
        for view, choice in self.views.items():
            choice.setChecked(view == self._view)
        key = case.anatomy, case.plan.cuts
        maker = cache.get("cephalograms", key, lambda _: Cephalograms(case)) if workspace.derived.is_sawn else None
        before = after = None
        if maker is not None:
            before = cache.get("before", (maker,), lambda _: maker.pictures(None, case.anatomy.face))
            after = cache.get("planned", (maker, face), lambda _: maker.pictures(case.plan, face)) if face else None
        self._show(self.films[0], maker, before, case.anatomy.landmarks)
        self._show(self.films[1], maker, after, landmarks_after(case.plan, face) if face else {})

    def _show(
        self, film: Film, maker: Cephalograms | None, pictures: dict | None, marks: Mapping[str, np.ndarray]
    ) -> None:
        anatomy, view = self._workspace.case.anatomy, self._view
        film.image, film.footnote = None, "" if pictures else "Working it out…"
        if maker and pictures:
            film.image = image_of((255 * pictures[view]).astype(np.uint8))
            film.footnote = (
                "Seen from the patient's right" if view == "Lateral" else "The patient's right is on the left"
            )
            if not np.array_equal(film.corner, maker.corner(view)):
                film.corner, size = maker.corner(view), PIXEL_MM * np.array(pictures[view].shape[::-1])
                film.frame(film.corner + size / 2, size)
            lines = traced_lines(marks, anatomy.head_frame, profile=view == "Lateral")
            film.lines = [
                (points @ VIEWS[view].axes.T, rests_on_estimates(anatomy, name)) for name, points in lines.items()
            ]
        film.update()
