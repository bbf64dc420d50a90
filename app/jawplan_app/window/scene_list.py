"""Everything in the scene, to hide, isolate or fade, and the clipping plane."""

from functools import partial

from PySide6.QtCore import QSignalBlocker, Qt
from PySide6.QtWidgets import QCheckBox, QComboBox, QGridLayout, QPushButton, QSlider, QWidget

from jawplan_app.state.display import USUAL_SKIN, Clip, Skin
from jawplan_app.state.workspace import Workspace
from jawplan_app.window.panels.controls import Panel, button, row

CLIPS = {
    "Nothing cut away": None,
    "The left": (0, 1),
    "The right": (0, -1),
    "The front": (1, -1),
    "The back": (1, 1),
    "The top": (2, 1),
    "The bottom": (2, -1),
}
FIRST_LEVELS_MM, REACH_MM, STEPS_PER_MM = (0.0, -60.0, -45.0), 125, 2


class SceneList(Panel):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self.rows: dict[str, tuple[QCheckBox, QSlider, QPushButton]] = {}
        self._titles: dict[str, str] = {}
        self._grid = QGridLayout(holder := QWidget())
        self._grid.setContentsMargins(0, 0, 0, 0)
        self._grid.setVerticalSpacing(2)
        self.everything = button("Show as usual", self._show_as_usual)
        self.side, self.level = QComboBox(), QSlider(Qt.Orientation.Horizontal)
        self.side.addItems(list(CLIPS))
        self.side.activated.connect(self._choose_side)
        self.level.setRange(-REACH_MM * STEPS_PER_MM, REACH_MM * STEPS_PER_MM)
        self.level.valueChanged.connect(lambda value: self._clip(value / STEPS_PER_MM))
        self.add("In the scene", holder, self.everything, "Cut away", row(self.side, self.level))
        self.column.addStretch()

    def refresh(self) -> None:
        display = self.workspace.display
        if self.workspace.parts != self._titles:
            self._fill()
        for part, (box, slider, _) in self.rows.items():
            box.setChecked(display.opacity_of(part) > 0 and (part != "skin" or display.skin is not Skin.HIDDEN))
            with QSignalBlocker(slider):
                slider.setValue(round(100 * display.opacity_of(part) * box.isChecked()))
        clip = display.clip
        self.side.setCurrentIndex(list(CLIPS.values()).index((clip.axis, clip.way) if clip else None))
        self.level.setEnabled(clip is not None)
        with QSignalBlocker(self.level):
            self.level.setValue(round(clip.level * STEPS_PER_MM) if clip else 0)

    def _fill(self) -> None:
        for widgets in self.rows.values():
            for widget in widgets:
                widget.hide()
                widget.deleteLater()
        self._titles, self.rows = self.workspace.parts, {}
        for line, (part, title) in enumerate(self._titles.items()):
            box, slider = QCheckBox(title.replace("&", "&&")), QSlider(Qt.Orientation.Horizontal)
            box.clicked.connect(lambda on, part=part: self.workspace.set_opacity(part, float(on)))
            slider.setMaximum(100)
            slider.setToolTip("Fade")
            slider.valueChanged.connect(lambda value, part=part: self.workspace.set_opacity(part, value / 100))
            self.rows[part] = box, slider, button("Only", partial(self.workspace.isolate, part))
            for column, cell in enumerate(self.rows[part]):
                self._grid.addWidget(cell, line, column)

    def _show_as_usual(self) -> None:
        self.workspace.show(opacities={}, clip=None, skin=USUAL_SKIN[self.workspace.display.step])

    def _choose_side(self) -> None:
        side = CLIPS[self.side.currentText()]
        self._clip(FIRST_LEVELS_MM[side[0]] if side else 0)

    def _clip(self, level: float) -> None:
        side = CLIPS[self.side.currentText()]
        self.workspace.show(clip=side and Clip(side[0], level, side[1]))
