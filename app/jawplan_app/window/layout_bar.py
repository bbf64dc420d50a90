"""The strip at the top: which pictures to see, the list of the scene, and the view for the patient."""

from functools import partial

from PySide6.QtWidgets import QComboBox, QHBoxLayout, QWidget

from jawplan.imaging.slices import PLANES, WINDOWS
from jawplan_app.state.display import Layout, Skin
from jawplan_app.state.workspace import Workspace
from jawplan_app.window.panels.controls import button
from jawplan_app.window.stage import Stage

ALL_FOUR = "All four"


class LayoutBar(QWidget):
    def __init__(self, workspace: Workspace, stage: Stage) -> None:
        super().__init__()
        self._workspace, self._stage = workspace, stage
        self.layouts = {each: button(each.value, partial(self._choose, each), checkable=True) for each in Layout}
        self.plane, self.contrast = QComboBox(), QComboBox(placeholderText="Your own")
        self.plane.addItems([ALL_FOUR, *PLANES])
        self.plane.activated.connect(lambda index: workspace.show(full_size=["", *PLANES][index]))
        self.contrast.addItems(list(WINDOWS))
        self.contrast.activated.connect(lambda _: stage.slices.show_window(WINDOWS[self.contrast.currentText()]))
        self.scene = button(
            "Scene", lambda: workspace.show(scene_list=not workspace.display.scene_list), checkable=True
        )
        self.scene.setToolTip("Hide, isolate or fade each part, or cut the head open")
        self.present = button("For the patient", lambda: workspace.present(True))
        layout = QHBoxLayout(self)
        layout.setContentsMargins(8, 6, 8, 0)
        layout.setSpacing(3)
        for widget in (*self.layouts.values(), self.plane, self.contrast):
            layout.addWidget(widget)
        layout.addStretch()
        layout.addWidget(self.scene)
        layout.addWidget(self.present)

    def _choose(self, layout: Layout) -> None:
        self._workspace.show(layout=layout, full_size="")
        if layout is Layout.AIRWAY:
            self._workspace.show(skin=Skin.SEE_THROUGH)
            self._stage.view.look_from("Right")

    def refresh(self) -> None:
        display, window = self._workspace.display, self._stage.slices.window
        for layout, widget in self.layouts.items():
            widget.setChecked(layout is display.layout)
        self.plane.setCurrentText(display.full_size or ALL_FOUR)
        self.contrast.setCurrentIndex(list(WINDOWS.values()).index(window) if window in WINDOWS.values() else -1)
        for choice in (self.plane, self.contrast):
            choice.setVisible(display.layout is Layout.SLICES)
        self.scene.setChecked(display.scene_list)
