"""Laying ordinary photographs on the face: a few clicks on each."""

from pathlib import Path

import numpy as np
from PySide6.QtGui import QPainter
from PySide6.QtWidgets import QComboBox, QDialog, QDialogButtonBox, QFileDialog, QVBoxLayout, QWidget

import jawplan
from jawplan.head.landmarks import describe
from jawplan.importing.photographs import CLICKS, read_photograph
from jawplan_app.state.display import Skin
from jawplan_app.state.workspace import BLOCKING, Workspace
from jawplan_app.window.flat.picture import MARKED, FlatView, image_of
from jawplan_app.window.panels.controls import button, label, row

PICTURES = "Photographs (*.jpg *.jpeg *.png *.tif *.tiff *.JPG *.JPEG *.PNG);;All files (*)"
IN_PLAIN_WORDS = {"Pog'": "front of the chin"}


class PhotographView(FlatView):
    def __init__(self, dialog: PhotographsDialog, path: Path, picture: np.ndarray, kind: str) -> None:
        super().__init__(path.name)
        self._dialog, self._image = dialog, image_of(picture)
        self.clicks: dict[str, np.ndarray] = {}
        self.kind = QComboBox()
        self.kind.addItems(list(CLICKS))
        self.kind.setCurrentText(kind)
        self.kind.activated.connect(lambda _: self.start_again())
        self.frame(np.array(picture.shape[1::-1]) / 2, np.array(picture.shape[1::-1]))
        self.setMinimumSize(300, 400)

    @property
    def wanted(self) -> str | None:
        return next((name for name in CLICKS[self.kind.currentText()] if name not in self.clicks), None)

    def start_again(self) -> None:
        self.clicks = {}
        self._dialog.refresh()

    def draw(self, painter: QPainter) -> None:
        self.draw_image(painter, self._image, np.zeros(2), 1)
        for name, place in self.clicks.items():
            self.draw_mark(painter, place, MARKED, name)

    def pointed(self, place: np.ndarray, done: bool) -> None:
        """Once all are there, a click moves the nearest."""
        if done:
            self.clicks[self.wanted or min(self.clicks, key=lambda name: np.linalg.norm(self.clicks[name] - place))] = (
                place
            )
            self._dialog.refresh()


class PhotographsDialog(QDialog):
    def __init__(self, parent: QWidget, pictures: dict[Path, np.ndarray]) -> None:
        super().__init__(parent)
        self.setWindowTitle("Photographs")
        self.resize(380 * len(pictures), 600)
        kinds = [*CLICKS] * len(pictures)
        self.views = {
            path: PhotographView(self, path, pictures[path], kind) for path, kind in zip(pictures, kinds, strict=False)
        }
        self._prompts = [label(role="heading") for _ in pictures]
        self.buttons = QDialogButtonBox(QDialogButtonBox.StandardButton.Ok | QDialogButtonBox.StandardButton.Cancel)
        self.buttons.accepted.connect(self.accept)
        self.buttons.rejected.connect(self.reject)
        layout = QVBoxLayout(self)
        layout.addWidget(label("Right and left are the patient's own. Scroll to zoom, and Shift-drag to pan.", "hint"))
        layout.addWidget(
            row(*(row(view.kind, button("Start again", view.start_again)) for view in self.views.values()))
        )
        layout.addWidget(row(*self._prompts))
        layout.addWidget(row(*self.views.values()), 1)
        layout.addWidget(self.buttons)
        self.refresh()

    def refresh(self) -> None:
        for prompt, view in zip(self._prompts, self.views.values(), strict=True):
            prompt.setText(
                f"Click the {IN_PLAIN_WORDS.get(view.wanted) or describe(view.wanted)}" if view.wanted else "Done"
            )
        self.buttons.button(QDialogButtonBox.StandardButton.Ok).setEnabled(
            not any(v.wanted for v in self.views.values())
        )
        self.update()


def choose_photographs(parent: QWidget, workspace: Workspace) -> None:
    chosen = QFileDialog.getOpenFileNames(
        parent, "Choose a photograph from the front, and any in profile", "", PICTURES
    )[0]

    def ask(pictures: dict[Path, np.ndarray]) -> None:
        dialog = PhotographsDialog(parent, pictures)

        def lay_on() -> None:
            clicks: dict = {path: view.clicks for path, view in dialog.views.items()}
            workspace.edit_slowly(lambda case, _: jawplan.with_photographs(case, clicks))
            workspace.show(skin=Skin.SOLID)

        dialog.accepted.connect(lay_on)
        dialog.finished.connect(dialog.deleteLater)
        dialog.open()

    if chosen:
        workspace.jobs.start(
            BLOCKING, lambda _: {Path(path): read_photograph(path) for path in chosen[: len(CLICKS)]}, ask
        )
