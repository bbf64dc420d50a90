"""A face scan with its colours: an OBJ with its material and pictures, or a PLY or OBJ with a colour at each vertex."""

from pathlib import Path

import numpy as np
from scipy.spatial import KDTree

from jawplan.files.mesh import read_meshes
from jawplan.files.refusals import Unusable, reading
from jawplan.geometry.queries import SurfaceQueries
from jawplan.geometry.subdivision import subdivided
from jawplan.geometry.surface import Surface
from jawplan.geometry.transforms import transform_points

FINEST_MM = 0.7
MOST_FACES = 600_000


def read_textured(path: Path | str) -> tuple[Surface, np.ndarray]:
    """In LPS millimetres, with (n, 3) uint8. A textured mesh is divided until its vertices hold the picture."""
    import open3d

    path = Path(path)
    meshes, convention = read_meshes({"face": path})
    surface = meshes["face"]
    with reading(path, "a textured mesh"), open3d.utility.VerbosityContextManager(open3d.utility.VerbosityLevel.Error):
        mesh = open3d.io.read_triangle_mesh(path, enable_post_processing=True)
        vertices = transform_points(convention.lps_from_file, np.asarray(mesh.vertices))
        pictures = [None if picture.is_empty() else np.asarray(picture) for picture in mesh.textures]
        if mesh.has_triangle_uvs() and any(picture is not None for picture in pictures):
            while np.median(surface.face_areas) > FINEST_MM**2 / 2 and 4 * len(surface.faces) <= MOST_FACES:
                surface = subdivided(surface, curved=False)
            # With three corners to each triangle, a spot's corners index the texture coordinates.
            corners = vertices[np.asarray(mesh.triangles).ravel()]
            located = SurfaceQueries(Surface(corners, np.arange(len(corners)).reshape(-1, 3))).closest(surface.vertices)
            places, material = located.of(np.asarray(mesh.triangle_uvs)), np.asarray(mesh.triangle_material_ids)
            colours = np.full((len(places), 3), 200, np.uint8)
            for index, picture in enumerate(pictures):
                if picture is not None:
                    own = material[located.corners[:, 0] // 3] == index
                    x, y = (places[own].clip(0, 1) * (np.array(picture.shape[1::-1]) - 1)).round().astype(int).T
                    colours[own] = np.atleast_3d(picture)[y, x, :3]
            return surface, colours
        if mesh.has_vertex_colors():
            nearest = KDTree(vertices).query(surface.vertices)[1]
            return surface, (255 * np.asarray(mesh.vertex_colors)[nearest]).round().astype(np.uint8)
        raise Unusable("has no texture or colours", "keep its .mtl file and its pictures beside it")
