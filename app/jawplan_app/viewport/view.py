"""The 3D view as a widget: mouse and keys in, the scene out."""

from itertools import chain

import numpy as np
from PySide6.QtCore import QEvent, Qt
from PySide6.QtGui import QKeyEvent, QMouseEvent, QResizeEvent, QWheelEvent
from PySide6.QtWidgets import QVBoxLayout, QWidget
from pyvistaqt import QtInteractor
from vtkmodules.vtkCommonDataModel import vtkPlane
from vtkmodules.vtkRenderingCore import vtkLightKit, vtkRenderer

from jawplan.geometry.transforms import transform_points, unit
from jawplan.head.orientation import VIEWS
from jawplan_app.state.display import Clip, Step, Tool
from jawplan_app.state.workspace import Workspace
from jawplan_app.viewport.annotating import annotations
from jawplan_app.viewport.camera import Camera
from jawplan_app.viewport.gizmo import Gizmo
from jawplan_app.viewport.handles import handles_for
from jawplan_app.viewport.layers import Layers
from jawplan_app.viewport.overlay import Overlay
from jawplan_app.viewport.pointer import Drag, Pointer
from jawplan_app.viewport.scene import Scene
from jawplan_app.viewport.tools import finish_drawing

BACKGROUND = (0.09, 0.11, 0.14), (0.2, 0.24, 0.29)
CLICK_PIXELS = 4
CLOSE_UP_MM = 55.0
Key = Qt.Key


class View(QWidget):
    """VTK only draws; every event is handled here."""

    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace = workspace
        self.canvas = QtInteractor(self, multi_samples=0, lighting="none")
        self.canvas.setAttribute(Qt.WidgetAttribute.WA_TransparentForMouseEvents)
        self.canvas.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.canvas.setAcceptDrops(False)
        layout = QVBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.addWidget(self.canvas)
        self.overlay = Overlay(self)
        self.setMouseTracking(True)
        self.setFocusPolicy(Qt.FocusPolicy.ClickFocus)

        self.main, self.beside, self._front = self.canvas.renderer, vtkRenderer(), vtkRenderer()
        render_window = self.canvas.GetRenderWindow()
        render_window.SetNumberOfLayers(2)
        self._front.SetLayer(1)
        for renderer in (self.beside, self._front):
            renderer.SetActiveCamera(self.main.GetActiveCamera())
            render_window.AddRenderer(renderer)
        for renderer in (self.main, self.beside):
            renderer.GradientBackgroundOn()
            renderer.SetBackground(*BACKGROUND[0])
            renderer.SetBackground2(*BACKGROUND[1])
            renderer.UseFXAAOn()
            lights = vtkLightKit()
            lights.SetKeyLightElevation(32)
            lights.SetKeyLightAzimuth(-18)
            lights.SetKeyLightWarmth(0.54)
            lights.AddLightsToRenderer(renderer)

        self.camera, self.scene, self._gizmo = Camera(), Scene(self.main, self.beside), Gizmo(self._front)
        self.layers = Layers(self.scene, self.main, self._front)
        self.pointer = Pointer(workspace, self.camera, self.scene)
        self._on_teeth: bool | None = None
        self._clipping = vtkPlane()
        self._drag: Drag | None = None
        self._pressed_at: np.ndarray | None = None
        self._last, self._travelled = np.zeros(2), False
        self._highlight: str | None = None
        self._tip: tuple[np.ndarray, str] | None = None

    def look_from(self, view: str) -> None:
        self.camera.eye, self._on_teeth = unit(VIEWS[view]), None
        self.refresh()

    def turn_to(self, eye: np.ndarray) -> None:
        self.camera.eye = eye
        self.refresh()

    def look_at(self, point: np.ndarray) -> None:
        """From the point's own side. It is in the scan's frame."""
        self.camera.focus = transform_points(np.linalg.inv(self._workspace.case.anatomy.head_frame), point)
        self.camera.eye = unit((np.clip(self.camera.focus[0] / 15, -2, 2), -1, 0.1))
        self.camera.half_height = CLOSE_UP_MM
        self.refresh()

    def _frame(self, on_teeth: bool) -> None:
        anatomy, self._on_teeth = self._workspace.case.anatomy, on_teeth
        brow, chin, incisors = transform_points(
            np.linalg.inv(anatomy.head_frame), [anatomy.landmarks[name] for name in ("G", "Me'", "U1")]
        )
        self.camera.focus = (incisors + (0, 24, 0) if on_teeth else (brow + chin) / 2 + (0, 42, 6)) * (0, 1, 1)
        self.camera.half_height = (0.36 if on_teeth else 0.9) * float(np.linalg.norm(brow - chin))

    def refresh(self) -> None:
        workspace = self._workspace
        display = workspace.display
        on_teeth = display.result_view.of_teeth if display.result_view else display.step is Step.BITE
        if on_teeth != self._on_teeth:
            self._frame(on_teeth)
        split = 0.5 * (workspace.display.skin.is_split and workspace.display.result_view is None)
        for renderer in (self.main, self._front):
            renderer.SetViewport(split, 0, 1, 1)
        self.beside.SetViewport(0, 0, 0.5, 1)
        self.beside.SetDraw(split > 0)
        self.camera.centre, self.camera.height = (
            np.array([self.width() * (1 + split), self.height()]) / 2,
            # In a narrow part of the view it is the width that has to hold the head.
            min(self.height(), 1.2 * self.width() * (1 - split)),
        )
        self.camera.apply_to(self.main.GetActiveCamera(), self.height())
        self.scene.update(workspace, moving=self._pressed_at is not None and self._travelled)
        self.layers.update(workspace)
        self._clip_actors(display.clip)
        self._gizmo.draw(handles_for(workspace.case, workspace.display), self.camera, self._highlight)
        self.overlay.notes = annotations(workspace, self.camera, self.scene, self.pointer)
        self.overlay.notes.pointer = self._tip
        self.canvas.update()
        self.overlay.update()

    def _clip_actors(self, clip: Clip | None) -> None:
        if clip is not None:
            self._clipping.SetOrigin(*clip.level * np.eye(3)[clip.axis])
            self._clipping.SetNormal(*-clip.way * np.eye(3)[clip.axis])
        actors: list = [self.main.GetActors(), self.beside.GetActors(), self.layers.over.actors.values()]
        for actor in chain(*actors):
            mapper = actor.GetMapper()
            if clip is None and mapper.GetNumberOfClippingPlanes():
                mapper.RemoveAllClippingPlanes()
            elif clip is not None and not mapper.GetNumberOfClippingPlanes():
                mapper.AddClippingPlane(self._clipping)

    def start_afresh(self) -> None:
        self._drag = self._pressed_at = self._tip = None
        self.pointer.stroke = []
        self.look_from("Three-quarter")

    def resizeEvent(self, event: QResizeEvent) -> None:
        self.overlay.setGeometry(self.rect())
        self.refresh()

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if self._drag is not None:
            return
        self._pressed_at = self._last = _pixel(event)
        self._travelled = False
        if event.button() == Qt.MouseButton.LeftButton:
            self._drag = self.pointer.press(self._last)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        pixel = _pixel(event)
        if self._pressed_at is None:
            self._hover(pixel)
            return
        self._travelled |= bool(np.linalg.norm(pixel - self._pressed_at) > CLICK_PIXELS)
        if self._drag is not None:
            self._show_tip(pixel, self._drag.move(pixel))
            if self.pointer.stroke:
                self.refresh()
        elif self._travelled:
            turning = (
                event.buttons() == Qt.MouseButton.LeftButton
                and not event.modifiers() & Qt.KeyboardModifier.ShiftModifier
            )
            (self.camera.orbit if turning else self.camera.pan)(pixel - self._last)
            self._last, self._tip = pixel, None
            self.refresh()

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        if self._pressed_at is None or event.buttons():
            return
        clicked = self._drag is None and not self._travelled and event.button() == Qt.MouseButton.LeftButton
        self._release(keep=True)
        if clicked:
            self.pointer.click(_pixel(event))

    def wheelEvent(self, event: QWheelEvent) -> None:
        if self._drag is None:
            at = _pixel(event) if not self._workspace.display.skin.is_split else self.camera.centre
            self.camera.zoom(1.12 ** (event.angleDelta().y() / 120), at)
            self._tip = None
            self.refresh()

    def leaveEvent(self, event: QEvent) -> None:
        self._show_tip(self._last, "")

    def keyPressEvent(self, event: QKeyEvent) -> None:
        (right, down), eye = self.camera.screen_axes, self.camera.eye
        shifts = {Key.Key_Right: right, Key.Key_Left: -right, Key.Key_Down: down, Key.Key_Up: -down}
        turns = {Key.Key_PageUp: eye, Key.Key_PageDown: -eye}
        amount = 1.0 if event.modifiers() & Qt.KeyboardModifier.ShiftModifier else 0.1
        if event.key() == Key.Key_Escape:
            if self._drag is None:
                self._workspace.show(tool=None, presenting=False)
            self._release(keep=False)
        elif event.key() in (Key.Key_Return, Key.Key_Enter) and self._workspace.display.tool is Tool.DRAW:
            finish_drawing(self._workspace, eye)
        elif (direction := (shifts | turns).get(event.key())) is not None:  # type: ignore[call-overload]
            self.pointer.nudge(direction, amount, turning=event.key() in turns)
        else:
            super().keyPressEvent(event)

    def _release(self, keep: bool) -> None:
        drag, self._drag, self._pressed_at, self._tip = self._drag, None, None, None
        self._highlight = None
        if drag is not None:
            drag.end(keep)
        self.refresh()

    def _hover(self, pixel: np.ndarray) -> None:
        handle = self.pointer.handle_at(pixel)
        if (name := handle.name if handle else None) != self._highlight:
            self._highlight = name
            self.refresh()
        self._show_tip(pixel, self.pointer.hover_text(pixel))

    def _show_tip(self, pixel: np.ndarray, text: str) -> None:
        if text or self._tip:
            self._tip = self.overlay.notes.pointer = (pixel, text) if text else None
            self.overlay.update()


def _pixel(event: QMouseEvent | QWheelEvent) -> np.ndarray:
    return np.array([event.position().x(), event.position().y()])
