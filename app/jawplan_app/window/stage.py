"""The middle of the window: the 3D view and the flat pictures, laid out as the surgeon chooses."""

import numpy as np
from PySide6.QtWidgets import QGridLayout, QWidget

from jawplan_app.state.display import Layout
from jawplan_app.state.workspace import Workspace
from jawplan_app.viewport.view import View
from jawplan_app.window.flat.airway import AirwayPage
from jawplan_app.window.flat.cephalograms import CephalogramPage
from jawplan_app.window.flat.panorama import PanoramaPage
from jawplan_app.window.flat.slices import Slices


class Stage(QWidget):
    """Each has its own cell for good, since OpenGL does not take well to being moved."""

    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace = workspace
        self.view, self.slices = View(workspace), Slices(workspace)
        self.panorama, self.cephalograms = PanoramaPage(workspace), CephalogramPage(workspace)
        self.airway = AirwayPage(workspace)
        axial, coronal, sagittal = self.slices.panes.values()
        self._cells: dict[QWidget, tuple[int, int]] = {
            self.view: (0, 0),
            axial: (0, 1),
            coronal: (1, 0),
            sagittal: (1, 1),
        }
        self._cells |= {self.panorama: (0, 0), self.cephalograms: (0, 0), self.airway: (0, 1)}
        self._grid = QGridLayout(self)
        self._grid.setContentsMargins(0, 0, 0, 0)
        self._grid.setSpacing(2)
        for widget, cell in self._cells.items():
            self._grid.addWidget(widget, *cell)
            widget.setVisible(widget is self.view)
        workspace.looked_at.connect(self._look_at)
        workspace.side_chosen.connect(self.view.look_from)
        workspace.looked_from.connect(self.view.turn_to)

    def _look_at(self, point: np.ndarray) -> None:
        self.slices.look_at(point)
        self.view.look_at(point)

    def start_afresh(self) -> None:
        self.slices.start_afresh()
        self.view.start_afresh()

    def refresh(self) -> None:
        display, panes = self._workspace.display, self.slices.panes
        layouts: dict[Layout, list] = {
            Layout.HEAD: [self.view],
            Layout.SLICES: [panes[display.full_size]] if display.full_size else [self.view, *panes.values()],
            Layout.PANORAMA: [self.panorama],
            Layout.CEPHALOGRAMS: [self.cephalograms],
            Layout.AIRWAY: [self.view, self.airway],
        }
        shown = layouts[display.layout]
        for widget in self._cells:
            widget.setVisible(widget in shown)
        rows, columns = zip(*(self._cells[widget] for widget in shown), strict=True)
        for index in (0, 1):
            self._grid.setRowStretch(index, int(index in rows))
            self._grid.setColumnStretch(index, (index in columns) * (2 - (index and self.airway in shown)))
        for widget in shown:
            widget.refresh()
