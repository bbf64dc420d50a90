"""Photographs of a real face, by cameras that jawplan is not told of."""

import numpy as np
import pytest
from PIL import Image

import jawplan
from jawplan.errors import FileError
from jawplan.files.textured import read_textured
from jawplan.geometry.queries import SurfaceQueries
from jawplan.geometry.transforms import rotation, unit
from jawplan.importing.photographs import CLICKS

SIDE = 640
FEATURES = ("Ex_R", "En_R", "En_L", "Ex_L", "Prn", "Al_L", "Al_R", "Sn", "Ls", "Li", "Ch_L", "Ch_R")


@pytest.fixture(scope="module")
def sitter(real_data):
    path = real_data / "face-scan" / "james.obj"
    surface, colours = read_textured(path)
    return jawplan.import_meshes(face=path), SurfaceQueries(surface), colours


def photograph(sitter, kind, rng, path, colours):
    """Gives the clicks, each about a millimetre off."""
    (case, scene, _), yaw = sitter, {"front": 0, "right profile": -88, "left profile": 88}[kind]
    turn = rotation((0, 0, 1), yaw + rng.normal(0, 5)) @ rotation((1, 0, 0), rng.normal(0, 6))
    right, ahead, up = (case.anatomy.head_frame[:3, :3] @ turn @ rotation((0, 1, 0), rng.normal(0, 4))).T
    distance = rng.uniform(500, 2000)
    eye, focal = case.anatomy.landmarks["Sn"] - distance * ahead + rng.normal(0, 10, 3), distance * SIDE / 260
    x, y = np.meshgrid(*[np.arange(SIDE) + 0.5 - SIDE / 2] * 2)
    rays = unit(focal * ahead + x[..., None] * right - y[..., None] * up).reshape(-1, 3)
    hit, located = scene.ray_hits(eye + 0 * rays, rays)
    pixels = np.zeros((SIDE * SIDE, 3), np.uint8)
    pixels[hit] = located.of(colours.astype(float)).round()
    Image.fromarray(pixels.reshape(SIDE, SIDE, 3)).save(path)
    seen = {name: (case.anatomy.landmarks[name] - eye) @ np.c_[right, -up, ahead] for name in CLICKS[kind]}
    return {name: SIDE / 2 + focal * at[:2] / at[2] + rng.normal(0, 0.6 * SIDE / 260, 2) for name, at in seen.items()}


@pytest.mark.parametrize("seed", range(3))
def test_eyes_nose_and_mouth_come_back_within_2_mm(sitter, seed, tmp_path):
    """The face is painted with its own coordinates, so each colour that comes back says where it was taken from."""
    case, scene, _ = sitter
    rng, middle = np.random.default_rng(seed), case.anatomy.landmarks["Sn"]
    coded = (128 + 1.8 * (scene.surface.vertices - middle)).clip(0, 255)
    clicks = {
        tmp_path / f"{kind}.png": photograph(sitter, kind, rng, tmp_path / f"{kind}.png", coded) for kind in CLICKS
    }
    photo = jawplan.with_photographs(case, clicks).anatomy.photo
    misses = np.linalg.norm((photo.colours - 128.0) / 1.8 + middle - photo.surface.vertices, axis=1)
    for name in FEATURES:
        assert (
            np.median(misses[np.linalg.norm(photo.surface.vertices - case.anatomy.landmarks[name], axis=1) < 3]) < 2
        ), name


def test_the_sides_swapped_are_refused(sitter, tmp_path):
    clicks = photograph(sitter, "front", np.random.default_rng(0), tmp_path / "a.png", sitter[2])
    swapped = {name.translate(str.maketrans("LR", "RL")): pixel for name, pixel in clicks.items()}
    with pytest.raises(FileError, match="a.png does not fit this face"):
        jawplan.with_photographs(sitter[0], {tmp_path / "a.png": swapped})
