"""A parallel camera on a turntable, so that the head stays upright. The world is the oriented head."""

from dataclasses import dataclass, field

import numpy as np
from vtkmodules.vtkRenderingCore import vtkCamera

from jawplan.geometry.transforms import unit

DISTANCE_MM = 600.0
RADIANS_PER_PIXEL = 0.007


@dataclass
class Camera:
    """Screen points are in the widget's pixels, with y down."""

    focus: np.ndarray = field(default_factory=lambda: np.zeros(3))
    eye: np.ndarray = field(default_factory=lambda: np.array([0, -1.0, 0]))
    """The unit vector from the focus towards the viewer."""
    half_height: float = 130.0
    centre: np.ndarray = field(default_factory=lambda: np.zeros(2))
    """Where the focus is on the screen."""
    height: float = 1.0
    """The pixels that twice `half_height` takes."""

    @property
    def mm_per_pixel(self) -> float:
        return 2 * self.half_height / self.height

    @property
    def screen_axes(self) -> np.ndarray:
        """Rows: right and down."""
        right = unit(np.cross((0, 0, 1), self.eye))
        return np.array([right, np.cross(right, self.eye)])

    def to_screen(self, points: np.ndarray) -> np.ndarray:
        return self.centre + (points - self.focus) @ self.screen_axes.T / self.mm_per_pixel

    def ray_origin(self, pixel: np.ndarray) -> np.ndarray:
        """Rays run along minus `eye`."""
        return self.focus + DISTANCE_MM * self.eye + (pixel - self.centre) @ self.screen_axes * self.mm_per_pixel

    def orbit(self, pixels: np.ndarray) -> None:
        bearing = np.arctan2(self.eye[1], self.eye[0]) - pixels[0] * RADIANS_PER_PIXEL
        rise = np.clip(np.arcsin(self.eye[2]) + pixels[1] * RADIANS_PER_PIXEL, -1.55, 1.55)
        self.eye = np.array([np.cos(bearing) * np.cos(rise), np.sin(bearing) * np.cos(rise), np.sin(rise)])

    def pan(self, pixels: np.ndarray) -> None:
        self.focus = self.focus - pixels @ self.screen_axes * self.mm_per_pixel

    def zoom(self, factor: float, at: np.ndarray) -> None:
        self.pan(self.centre - at)
        self.half_height = float(np.clip(self.half_height / factor, 12, 400))
        self.pan(at - self.centre)

    def apply_to(self, camera: vtkCamera, pixels_high: int) -> None:
        camera.ParallelProjectionOn()
        camera.SetFocalPoint(*self.focus)
        camera.SetPosition(*(self.focus + DISTANCE_MM * self.eye))
        camera.SetViewUp(*-self.screen_axes[1])
        camera.SetParallelScale(self.mm_per_pixel * pixels_high / 2)
        camera.SetClippingRange(DISTANCE_MM - 400, DISTANCE_MM + 400)
