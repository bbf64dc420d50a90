"""Drives the real window with mouse and key events, sent to the window and routed by Qt as a user's are."""

import time

import numpy as np
from PySide6.QtCore import QPoint, QPointF, Qt
from PySide6.QtGui import QAction, QImage
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication, QMessageBox, QScrollArea

from jawplan.geometry.transforms import transform_points
from jawplan_app.viewport import gizmo
from jawplan_app.viewport.handles import handles_for

LEFT = Qt.MouseButton.LeftButton
PLAIN = Qt.KeyboardModifier.NoModifier
CONTROL = Qt.KeyboardModifier.ControlModifier


def pixels_of(image):
    image = image.convertToFormat(QImage.Format.Format_RGB888)
    rows = np.array(image.constBits()).reshape(image.height(), -1)
    return rows[:, : 3 * image.width()].reshape(image.height(), -1, 3).astype(int)


class Surgeon:
    def __init__(self, window):
        self.window, self.workspace = window, window.workspace

    @property
    def view(self):
        return self.window.workbench.view

    @property
    def toolbar(self):
        return self.window.workbench.toolbar

    @property
    def panel(self):
        return self.window.workbench.panels[self.workspace.display.step]

    def wait_until(self, condition, seconds=240):
        deadline = time.monotonic() + seconds
        QApplication.processEvents()
        while not condition():
            assert time.monotonic() < deadline, f"still waiting for {list(self.workspace.jobs.active)}"
            QApplication.processEvents()
            time.sleep(0.01)

    def wait(self):
        """Until the progress bar goes."""
        self.wait_until(lambda: all(job.background for job in self.workspace.jobs.active.values()))

    def settle(self):
        """Until the pictures and tables have caught up as well."""
        bench = self.window.workbench
        self.wait_until(lambda: not (bench and bench.stage.slices.moving.isActive()))
        self.wait_until(lambda: self.workspace.jobs.active.keys() <= {"check", "autosave"})

    def _at(self, widget, pixel):
        return widget.mapTo(widget.window(), QPoint(*np.rint(pixel).astype(int).tolist()))

    def click(self, widget, pixel=None):
        QApplication.processEvents()
        assert widget.isVisible() and widget.isEnabled()
        if not widget.visibleRegion().contains(widget.rect().center()):
            for area in self.window.findChildren(QScrollArea):
                if area.isAncestorOf(widget):
                    area.ensureWidgetVisible(widget)
        pixel = (min(widget.width() / 2, 30), widget.height() / 2) if pixel is None else pixel
        QTest.mouseClick(widget.window().windowHandle(), LEFT, PLAIN, self._at(widget, pixel))

    def go_to(self, step):
        self.click(self.window.sidebar.steps[step])

    def look_from(self, side):
        self.click(self.toolbar.views[side])

    def choose(self, box, text):
        box.setCurrentText(text)
        assert box.currentText() == text
        box.activated.emit(box.currentIndex())

    def type_into(self, field, text):
        field.selectAll()
        QTest.keyClicks(field, text)
        QTest.keyClick(field, Qt.Key.Key_Return)

    def key(self, key, modifier=PLAIN):
        self.window.activateWindow()
        self.wait_until(self.window.isActiveWindow, 10)
        QTest.keyClick(self.window.windowHandle(), key, modifier)

    def pixel_of(self, point):
        """For a point in the scan's frame."""
        return self.view.camera.to_screen(
            transform_points(np.linalg.inv(self.workspace.case.anatomy.head_frame), point)
        )

    def hover(self, pixel):
        QTest.mouseMove(self.window.windowHandle(), self._at(self.view, pixel))

    def drag(self, pixels, meanwhile=lambda: None):
        window = self.window.windowHandle()
        QTest.mousePress(window, LEFT, PLAIN, self._at(self.view, pixels[0]))
        for pixel in pixels[1:]:
            self.hover(pixel)
            meanwhile()
        QTest.mouseRelease(window, LEFT, PLAIN, self._at(self.view, pixels[-1]))

    def drag_in(self, widget, start, end, button=LEFT, modifier=PLAIN):
        window = widget.window().windowHandle()
        QTest.mousePress(window, button, modifier, self._at(widget, start))
        QTest.mouseMove(window, self._at(widget, end))
        QTest.mouseRelease(window, button, modifier, self._at(widget, end))

    def scroll(self, widget, notches, modifier=PLAIN, pixel=(40, 40)):
        QTest.wheelEvent(
            widget.window().windowHandle(),
            QPointF(self._at(widget, pixel)),
            QPoint(0, 120 * notches),
            QPoint(),
            modifier,
        )

    def show(self, layout):
        self.click(self.window.workbench.layout_bar.layouts[layout])
        self.settle()

    def drag_handle(self, name, amount, meanwhile=lambda: None):
        """By millimetres along an arrow, or degrees round a ring."""
        camera = self.view.camera
        handle = next(h for h in handles_for(self.workspace.case, self.workspace.display) if h.name == name)
        start = next(
            p
            for p in gizmo.outline(handle, camera)[::-1][3:]
            if getattr(self.view.pointer.handle_at(np.rint(p)), "name", "") == name
        )
        steps = np.linspace(0, amount, 4)
        if not handle.is_ring:
            return self.drag(
                np.rint(start) + np.outer(steps, camera.screen_axes @ handle.axis) / camera.mm_per_pixel, meanwhile
            )
        # Far from the centre, a pixel is a small angle.
        origin = camera.ray_origin(np.rint(start))
        spoke = (
            origin - camera.eye * ((origin - handle.centre) @ handle.axis) / (camera.eye @ handle.axis) - handle.centre
        )
        turned = [3 * (np.cos(a) * spoke + np.sin(a) * np.cross(handle.axis, spoke)) for a in np.radians(steps[1:])]
        return self.drag([start, *camera.to_screen(handle.centre + np.array(turned))], meanwhile)

    def dismiss_message(self):
        self.wait_until(lambda: any(box.isVisible() for box in self.window.findChildren(QMessageBox)))
        box = next(box for box in self.window.findChildren(QMessageBox) if box.isVisible())
        text = box.text()
        box.accept()
        return text

    def menu(self, text):
        next(action for action in self.window.findChildren(QAction) if action.text().replace("&", "") == text).trigger()

    def screenshot(self):
        QApplication.processEvents()
        return self.window.grab()
