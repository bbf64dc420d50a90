"""A face scan with its colours: an OBJ or a PLY, with its pictures beside it or a colour at each vertex."""

from pathlib import Path, PureWindowsPath
from typing import NamedTuple

import numpy as np
from PIL import Image
from scipy.spatial import KDTree

from jawplan.files.mesh import read_meshes
from jawplan.files.meshes import ply
from jawplan.files.refusals import Unusable, reading
from jawplan.geometry.queries import SurfaceQueries
from jawplan.geometry.subdivision import subdivided
from jawplan.geometry.surface import Surface
from jawplan.geometry.transforms import transform_points

FINEST_MM = 0.7
MOST_FACES = 600_000


class Texture(NamedTuple):
    corners: np.ndarray
    """Three for each triangle."""
    places: np.ndarray
    """Each corner's in its picture, from 0 to 1."""
    materials: np.ndarray
    """Each triangle's picture."""
    pictures: list[np.ndarray | None]
    """With the bottom row first."""


def read_textured(path: Path | str) -> tuple[Surface, np.ndarray]:
    """In LPS millimetres, with (n, 3) uint8. A textured mesh is divided until its vertices hold the picture."""
    import open3d

    path = Path(path)
    meshes, convention = read_meshes({"face": path})
    surface = meshes["face"]
    with reading(path, "a textured mesh"), open3d.utility.VerbosityContextManager(open3d.utility.VerbosityLevel.Error):
        if path.suffix.lower() == ".ply" and (found := ply.read_texture(path)):
            corners = transform_points(convention.lps_from_file, found[0])
            return _painted(surface, Texture(corners, *found[1:3], [_picture(path, name) for name in found[3]]))
        mesh = open3d.io.read_triangle_mesh(path, enable_post_processing=True)
        vertices = transform_points(convention.lps_from_file, np.asarray(mesh.vertices))
        pictures = [None if picture.is_empty() else np.asarray(picture) for picture in mesh.textures]
        if mesh.has_triangle_uvs() and any(picture is not None for picture in pictures):
            places, materials = np.asarray(mesh.triangle_uvs), np.asarray(mesh.triangle_material_ids)
            return _painted(surface, Texture(vertices[np.asarray(mesh.triangles).ravel()], places, materials, pictures))
        if mesh.has_vertex_colors():
            nearest = KDTree(vertices).query(surface.vertices)[1]
            return surface, (255 * np.asarray(mesh.vertex_colors)[nearest]).round().astype(np.uint8)
        raise Unusable("has no texture or colours", "keep its .mtl file and its pictures beside it")


def _picture(mesh: Path, name: str) -> np.ndarray:
    """The mesh may name the folder that the picture had on another computer."""
    path = mesh.with_name(PureWindowsPath(name).name)
    if not path.is_file():
        raise Unusable(f"needs its picture, {path.name}", "keep that beside it")
    with Image.open(path) as picture:
        return np.asarray(picture.convert("RGB"))[::-1]


def _painted(surface: Surface, texture: Texture) -> tuple[Surface, np.ndarray]:
    while np.median(surface.face_areas) > FINEST_MM**2 / 2 and 4 * len(surface.faces) <= MOST_FACES:
        surface = subdivided(surface, curved=False)
    # With three corners to each triangle, a spot's corners index the texture coordinates.
    triangles = Surface(texture.corners, np.arange(len(texture.corners)).reshape(-1, 3))
    located = SurfaceQueries(triangles).closest(surface.vertices)
    places, colours = located.of(texture.places), np.full((len(surface.vertices), 3), 200, np.uint8)
    for index, picture in enumerate(texture.pictures):
        if picture is not None:
            own = texture.materials[located.corners[:, 0] // 3] == index
            x, y = (places[own].clip(0, 1) * (np.array(picture.shape[1::-1]) - 1)).round().astype(int).T
            colours[own] = np.atleast_3d(picture)[y, x, :3]
    return surface, colours
