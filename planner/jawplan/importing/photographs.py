"""Ordinary photographs laid on the skin, from a few points clicked on each."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike
from PIL import Image, ImageOps
from scipy import ndimage
from scipy.interpolate import RBFInterpolator
from scipy.optimize import least_squares
from scipy.spatial import cKDTree
from scipy.spatial.transform import Rotation

from jawplan.case.case import Case
from jawplan.errors import FileError, PlanError
from jawplan.files.refusals import reading
from jawplan.geometry.queries import SurfaceQueries
from jawplan.geometry.subdivision import subdivided
from jawplan.geometry.surface import Surface
from jawplan.geometry.transforms import smoothstep, transform_points, unit
from jawplan.head.anatomy import Anatomy
from jawplan.head.landmarks import NAMES, on_skin
from jawplan.head.surface_scans import Photo

CLICKS = {
    "front": ("Ex_R", "Ex_L", "Prn", "Ch_R", "Ch_L"),
    "right profile": ("Ex_R", "Prn", "Ch_R", "Pog'"),
    "left profile": ("Ex_L", "Prn", "Ch_L", "Pog'"),
}
"""The landmarks to click on each kind of photograph."""
YAWS = {"front": 0.0, "right profile": -np.pi / 2, "left profile": np.pi / 2}
USUAL_DISTANCE_MM, NEARNESS_SPREAD, TURN_SPREAD = 1000.0, 0.8, 0.2
CLICK_MM, WORST_MM, WARP_MM = 1.2, 4.5, 45.0
MOST_VERTICES, FINEST_MM2 = 130_000, 0.2
Clicks = Mapping[str, ArrayLike]


@dataclass(frozen=True, eq=False)
class Camera:
    """Its numbers: a turn (3), the picture of subnasale (2), the logarithm of pixels for each mm, and its nearness."""

    numbers: np.ndarray
    yaw: float

    @property
    def axes(self) -> np.ndarray:
        """Rows, in the oriented head: the picture's right and down, and the way that it looks."""
        level = np.array([[1.0, 0, 0], [0, 0, -1], [0, 1, 0]]) @ Rotation.from_rotvec((0, 0, -self.yaw)).as_matrix()
        return Rotation.from_rotvec(self.numbers[:3]).as_matrix() @ level

    @property
    def distance(self) -> float:
        return USUAL_DISTANCE_MM / max(self.numbers[6], 0.05)

    def pixels_of(self, points: np.ndarray) -> np.ndarray:
        seen = points @ self.axes.T
        return self.numbers[3:5] + np.exp(self.numbers[5]) * seen[:, :2] / (1 + seen[:, 2:] / self.distance)


def read_photograph(path: Path | str) -> np.ndarray:
    """(rows, columns, 3), upright as its camera recorded."""
    with reading(Path(path), "a photograph"), Image.open(path) as picture:
        return np.asarray(ImageOps.exif_transpose(picture).convert("RGB"))


def with_photographs(case: Case, photographs: Mapping[Path | str, Clicks]) -> Case:
    """The case with ordinary photographs laid on its skin, so that each prediction shows the patient's own face.

    Args:
        case: the patient.
        photographs: for each file, the pixels (x, y) of a few landmarks. From the front: Ex_R, Ex_L, Prn, Ch_R and
            Ch_L. In profile: that side's Ex and Ch, Prn and Pog'. Further landmarks of the skin help.

    Example:
        >>> clicks = {"Ex_R": (210, 250), "Ex_L": (390, 250), "Prn": (300, 322), "Ch_R": (252, 388), "Ch_L": (350, 388)}
        >>> jawplan.with_photographs(jawplan.demo_case(), {"front.jpg": clicks}).anatomy.photo.residual < 3  # mm
        True
    """
    if not photographs:
        raise PlanError("There is no photograph to lay on the face; give one from the front at least.")
    anatomy, skin = case.anatomy, case.anatomy.skin
    if len(skin.vertices) < MOST_VERTICES and np.median(skin.face_areas) > FINEST_MM2:
        skin = subdivided(skin)
    skin, _ = anatomy.lips.part(skin)
    views = [_seen_in(anatomy, skin, path, clicks) for path, clicks in photographs.items()]
    colours, weights, misses = map(np.array, zip(*views, strict=True))
    photo = Photo(skin, _blended(skin, colours, weights), float(misses.max()))
    return case.with_anatomy(replace(anatomy, photo=photo))


def _seen_in(anatomy: Anatomy, skin: Surface, path: Path | str, clicks: Clicks) -> tuple[np.ndarray, np.ndarray, float]:
    """Each vertex's colour in one photograph, how well that shows it, and how far the clicks miss, in mm."""
    picture = read_photograph(path)
    kind = next((kind for kind, names in CLICKS.items() if clicks.keys() >= set(names)), None)
    if kind is None or not all(name in NAMES and on_skin(name) for name in clicks):
        wanted = " or ".join(", ".join(names) for names in CLICKS.values())
        raise FileError(path, "lacks the points that place it", f"give {wanted}")
    pixels = np.array(list(clicks.values()), float)
    if pixels.shape[1:] != (2,) or not np.all((pixels >= 0) & (pixels <= picture.shape[1::-1])):
        raise FileError(path, "has a point outside it", "give each in pixels, from its top left corner")
    to_head = np.linalg.inv(anatomy.head_frame)
    origin = transform_points(to_head, anatomy.landmarks["Sn"])
    marks = transform_points(to_head, [anatomy.landmarks[name] for name in clicks]) - origin
    camera = _camera(marks, pixels, YAWS[kind])
    left_over = pixels - camera.pixels_of(marks)
    miss = float(np.sqrt(np.mean(np.sum(left_over**2, axis=1))) / np.exp(camera.numbers[5]))
    if not miss < WORST_MM or np.linalg.norm(camera.numbers[:2]) > 0.6:
        remedy = "check that it is this patient, and that each point is on the patient's own side"
        raise FileError(path, "does not fit this face at the points given", remedy)
    points = transform_points(to_head, skin.vertices) - origin
    places = camera.pixels_of(points)
    # What the camera can't explain is a difference between the face then and in the scan.
    epsilon = 1 / (WARP_MM * np.exp(camera.numbers[5]))
    places += RBFInterpolator(
        pixels - left_over, left_over, smoothing=0.25, kernel="gaussian", epsilon=1.6 * epsilon, degree=-1
    )(places)
    towards = unit(-camera.distance * camera.axes[2] - points) @ anatomy.head_frame[:3, :3].T
    facing = np.einsum("nd,nd->n", skin.normals, towards)
    weights = smoothstep(facing, 0.1, 0.9) ** 1.5 * np.all((places >= 0) & (places < picture.shape[1::-1]), axis=1)
    front = np.flatnonzero(weights)
    weights[front] *= np.isinf(
        SurfaceQueries(skin).ray_lengths(skin.vertices[front] + 1.5 * towards[front], towards[front])
    )
    # Its sitter's hair and the wall behind are not face.
    weights *= smoothstep(np.linalg.norm(points * (1, 0.9, 0.95) - (0, 15, 8), axis=1), 105, 85)
    if kind == "front":
        weights *= 1 + smoothstep(np.abs(points[:, 0]), 55, 35)
    smooth = ndimage.gaussian_filter(picture, (*[0.15 * np.exp(camera.numbers[5])] * 2, 0), truncate=2)
    colours = [
        ndimage.map_coordinates(channel, places.T[::-1] - 0.5, order=1) for channel in np.moveaxis(smooth, -1, 0)
    ]
    return np.stack(colours, axis=1).astype(float), weights, miss


def _camera(marks: np.ndarray, pixels: np.ndarray, yaw: float) -> Camera:
    """Few points leave the pose loose, so it is held near the usual one for that kind of photograph."""
    flat, seen = (each @ (1, 1j) for each in (marks @ Camera(np.zeros(7), yaw).axes[:2].T, pixels))
    similarity, shift = np.polyfit(flat, seen, 1)
    size = max(abs(similarity), 1e-6)
    start = np.array([0, 0, np.angle(similarity), shift.real, shift.imag, np.log(size), 1])

    def misses(numbers: np.ndarray) -> np.ndarray:
        on_picture = (Camera(numbers, yaw).pixels_of(marks) - pixels) / (size * CLICK_MM)
        return np.r_[on_picture.ravel(), numbers[:2] / TURN_SPREAD, (numbers[6] - 1) / NEARNESS_SPREAD]

    return Camera(least_squares(misses, start, x_scale="jac").x, yaw)


def _blended(skin: Surface, colours: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Each photograph is given the light of the one that shows most, and what none shows takes the colour nearby."""
    main = weights.sum(axis=1).argmax()
    for own, weight in zip(colours, weights, strict=True):
        if (shared := np.minimum(weight, weights[main]) > 0.2).sum() > 100:
            own *= np.median(colours[main, shared] / np.maximum(own[shared], 1), axis=0)
    total = weights.sum(axis=0)
    mixed = np.einsum("pn,pnc->nc", weights**3, colours) / np.maximum(np.sum(weights**3, axis=0), 1e-18)[:, None]
    well_seen = np.flatnonzero(total > 0.1)
    tone = np.median(mixed[well_seen], axis=0)
    sure = smoothstep(total, 0, 0.03)[:, None]
    rest = np.flatnonzero(sure < 1)
    gaps, nearest = cKDTree(skin.vertices[well_seen[::5]]).query(skin.vertices[rest], 6, distance_upper_bound=14)
    shares = smoothstep(gaps, 14, 5)[..., None]
    nearby = np.r_[mixed[well_seen[::5]], [tone]][nearest]
    mixed[rest] = sure[rest] * mixed[rest] + (1 - sure[rest]) * (shares * nearby + (1 - shares) * tone).mean(axis=1)
    return mixed.clip(0, 255).round().astype(np.uint8)
