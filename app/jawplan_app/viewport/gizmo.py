"""Arrows and rings: drawing them at a steady size, finding the one under the pointer, and measuring its drag."""

from collections.abc import Callable

import numpy as np
import pyvista as pv
from vtkmodules.vtkRenderingCore import vtkActor, vtkRenderer

from jawplan.geometry.transforms import affine, unit
from jawplan_app.viewport.camera import Camera
from jawplan_app.viewport.drawings import place, plain_actor
from jawplan_app.viewport.handles import BLUE, GREEN, RED, Handle

ARROW_PIXELS, GRAB_PIXELS = 118, 9
RING_PIXELS = {RED: 58, GREEN: 70, BLUE: 82}
"""Each its own size, so that they never lie on one another."""
HIGHLIGHT = (1.0, 0.85, 0.2)


def _basis(axis: np.ndarray) -> np.ndarray:
    """Right-handed columns, the last being `axis`."""
    first = unit(np.cross(axis, (0.3, 0.5, 0.8)))
    return np.stack([first, np.cross(axis, first), axis], axis=1)


def is_usable(handle: Handle, camera: Camera) -> bool:
    """An arrow seen end on, or a ring seen edge on, would only be in the way."""
    facing = abs(handle.axis @ camera.eye)
    return bool(facing > 0.2 if handle.is_ring else facing < 0.95)


def outline(handle: Handle, camera: Camera) -> np.ndarray:
    """Screen points along the handle."""
    if handle.is_ring:
        turns = np.linspace(0, 2 * np.pi, 96, endpoint=False)
        offsets = RING_PIXELS[handle.colour] * np.c_[np.cos(turns), np.sin(turns)] @ _basis(handle.axis)[:, :2].T
    else:
        offsets = np.outer(np.linspace(0.15, 1, 30) * ARROW_PIXELS, handle.axis)
    return camera.to_screen(handle.centre + offsets * camera.mm_per_pixel)


def under_pointer(handles: list[Handle], camera: Camera, pixel: np.ndarray) -> Handle | None:
    gaps = {
        handle: np.linalg.norm(outline(handle, camera) - pixel, axis=1).min() + 2 * handle.is_ring
        for handle in handles
        if is_usable(handle, camera)
    }
    nearest = min(gaps, key=lambda handle: gaps[handle], default=None)
    return nearest if nearest is not None and gaps[nearest] < GRAB_PIXELS else None


def measurer(handle: Handle, camera: Camera, start: np.ndarray) -> Callable[[np.ndarray], float]:
    """From the pointer's position to the millimetres or degrees dragged since `start`."""
    if not handle.is_ring:
        on_screen = camera.screen_axes @ handle.axis / camera.mm_per_pixel
        return lambda pixel: float((pixel - start) @ on_screen / (on_screen @ on_screen))
    to_ring = np.linalg.inv(camera.screen_axes @ _basis(handle.axis)[:, :2])
    centre = camera.to_screen(handle.centre)

    def spoke(pixel: np.ndarray) -> complex:
        return complex(*to_ring @ (pixel - centre))

    return lambda pixel: float(np.degrees(np.angle(spoke(pixel) * spoke(start).conjugate())))


class Gizmo:
    def __init__(self, renderer: vtkRenderer) -> None:
        self._renderer = renderer
        arrow = pv.Arrow(direction=(0, 0, 1), tip_length=0.2, tip_radius=0.065, shaft_radius=0.02)
        ring = pv.ParametricTorus(ringradius=1, crosssectionradius=0.024, u_res=72, v_res=10)
        self._shapes = {False: arrow, True: ring}
        self._actors: dict[tuple[str, bool], vtkActor] = {}

    def draw(self, handles: list[Handle], camera: Camera, highlighted: str | None) -> None:
        for actor in self._actors.values():
            actor.VisibilityOff()
        for handle in handles:
            key = handle.name, handle.is_ring
            if key not in self._actors:
                self._actors[key] = plain_actor(self._shapes[handle.is_ring], handle.colour)
                self._actors[key].GetProperty().SetAmbient(0.5)
                self._renderer.AddActor(self._actors[key])
            actor = self._actors[key]
            actor.SetVisibility(is_usable(handle, camera))
            actor.GetProperty().SetColor(*(HIGHLIGHT if handle.name == highlighted else handle.colour))
            size = (RING_PIXELS[handle.colour] if handle.is_ring else ARROW_PIXELS) * camera.mm_per_pixel
            place(actor, affine(size * _basis(handle.axis), handle.centre))
