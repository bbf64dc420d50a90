"""The strip under the 3D view: overlays, rulers, and the slider from before to after."""

from dataclasses import replace
from functools import partial

from PySide6.QtCore import QSignalBlocker, Qt
from PySide6.QtWidgets import QHBoxLayout, QSlider, QWidget

from jawplan_app.state.display import Tool
from jawplan_app.state.workspace import Workspace
from jawplan_app.window.panels.controls import button, label

OVERLAYS = {
    "lines": "Cephalometric lines",
    "gaps": "Gap and overlap at each cut",
    "mirror": "The head's mirror image over it",
}


class ViewOptions(QWidget):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace = workspace
        self.overlays = {
            name: button(name.capitalize(), partial(self._toggle, name), checkable=True) for name in OVERLAYS
        }
        for name, tip in OVERLAYS.items():
            self.overlays[name].setToolTip(tip)
        self.tools = {
            tool: button(tool.name.capitalize(), partial(workspace.toggle_tool, tool), checkable=True)
            for tool in (Tool.DISTANCE, Tool.ANGLE)
        }
        self.clear = button("Clear", lambda: workspace.edit(lambda case: replace(case, rulers=())))
        self.clear.setToolTip("Remove the distances and angles")
        self.share = QSlider(Qt.Orientation.Horizontal)
        self.share.setMaximum(100)
        self.share.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.share.setFixedWidth(130)
        self.share.valueChanged.connect(lambda value: workspace.show(share=value / 100))
        self._slider = (label("Before", "hint"), self.share, label("After", "hint"))
        layout = QHBoxLayout(self)
        layout.setContentsMargins(8, 5, 8, 5)
        layout.setSpacing(4)
        for group in (self.overlays.values(), (*self.tools.values(), self.clear)):
            for widget in group:
                layout.addWidget(widget)
            layout.addSpacing(12)
        layout.addStretch()
        for part in self._slider:
            layout.addWidget(part)

    def _toggle(self, name: str) -> None:
        self._workspace.show(**{name: not getattr(self._workspace.display, name)})

    def refresh(self) -> None:
        display = self._workspace.display
        for name, widget in self.overlays.items():
            widget.setChecked(getattr(display, name))
        self.overlays["gaps"].setEnabled(display.step.shows_plan)
        for tool, widget in self.tools.items():
            widget.setChecked(display.tool is tool)
        self.clear.setEnabled(bool(self._workspace.case.rulers))
        for part in self._slider:
            part.setVisible(display.step.shows_plan)
        with QSignalBlocker(self.share):
            self.share.setValue(round(100 * display.share))
