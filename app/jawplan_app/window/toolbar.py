"""The strip over the 3D view: where to look from, and how the face is drawn."""

from collections.abc import Callable
from functools import partial

from PySide6.QtCore import QSignalBlocker, Qt
from PySide6.QtWidgets import QComboBox, QHBoxLayout, QSlider, QWidget

from jawplan.head.colours import SCALES_MM
from jawplan.head.orientation import VIEWS
from jawplan_app.state.display import Skin
from jawplan_app.state.workspace import Workspace
from jawplan_app.window.panels.controls import Choice, button


class Toolbar(QWidget):
    def __init__(self, workspace: Workspace, look_from: Callable[[str], None]) -> None:
        super().__init__()
        self._workspace = workspace
        self.views = {name: button(name.replace("Three-quarter", "¾"), partial(look_from, name)) for name in VIEWS}
        for number, (name, view) in enumerate(self.views.items(), 1):
            view.setToolTip(f"{name} (Alt+{number})")
        self.leave = button("Back to planning", lambda: workspace.present(False))
        self.skin, self.scale, self.opacity = Choice(), QComboBox(), QSlider(Qt.Orientation.Horizontal)
        self.skin.setFixedWidth(178)
        self.skin.activated.connect(lambda _: workspace.show(skin=Skin(self.skin.currentText())))
        self.scale.addItems([f"Scale {scale} mm" for scale in SCALES_MM])
        self.scale.activated.connect(lambda index: workspace.show(scale_mm=float(SCALES_MM[index])))
        self.opacity.setRange(5, 100)
        self.opacity.setFixedWidth(90)
        self.opacity.setToolTip("Opacity of the face")
        self.opacity.setValue(round(100 * workspace.display.opacity))
        self.opacity.valueChanged.connect(lambda value: workspace.show(opacity=value / 100))
        layout = QHBoxLayout(self)
        layout.setContentsMargins(8, 6, 8, 6)
        layout.setSpacing(3)
        for view in self.views.values():
            layout.addWidget(view)
        layout.addStretch()
        for widget in (self.opacity, self.scale, self.skin, self.leave):
            widget.setFocusPolicy(Qt.FocusPolicy.TabFocus)
            layout.addWidget(widget)

    def refresh(self) -> None:
        display = self._workspace.display
        offered = (skin for skin in Skin if display.step.shows_plan or not skin.needs_plan)
        self.skin.offer([skin.value for skin in offered if skin is not Skin.ENGINES or skin is display.skin])
        self.skin.setVisible(not display.presenting)
        self.leave.setVisible(display.presenting)
        self.skin.setCurrentText(display.skin.value)
        self.scale.setCurrentIndex(SCALES_MM.index(round(display.scale_mm)))
        self.scale.setVisible(display.skin.is_map)
        self.opacity.setVisible(display.skin in (Skin.SEE_THROUGH, Skin.OVERLAY))
        with QSignalBlocker(self.opacity):
            self.opacity.setValue(round(100 * display.opacity))
