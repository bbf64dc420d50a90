"""Surfaces made ready to draw."""

import numpy as np
import pyvista as pv
from vtkmodules.vtkFiltersCore import vtkQuadricClustering

from jawplan.geometry.queries import SurfaceQueries
from jawplan.geometry.surface import Surface
from jawplan.head.anatomy import Anatomy
from jawplan.head.colours import bone_colours

CREASE_DEGREES = 55
MOST_MOVING_FACES = 150_000
ROUGH_CELL_MM = 1.8


class PieceMesh:
    """Slow to make, so made off the window's thread."""

    def __init__(self, anatomy: Anatomy, name: str, surface: Surface) -> None:
        self.surface, self.queries = surface, SurfaceQueries(surface)
        colours = bone_colours(anatomy, name, surface)
        self.fine = self.rough = shaded_mesh(surface, colours)
        if len(surface.faces) > MOST_MOVING_FACES:
            clustering = vtkQuadricClustering()
            clustering.SetInputData(surface.to_pyvista())
            clustering.SetDivisionSpacing(*[ROUGH_CELL_MM] * 3)
            clustering.Update()
            self.rough = shaded_mesh(Surface.from_pyvista(pv.wrap(clustering.GetOutput())), np.median(colours, axis=0))


def shaded_mesh(surface: Surface, colours: np.ndarray | tuple) -> pv.PolyData:
    """Smooth, but with a sharp edge at each cut. One colour will do."""
    mesh = surface.to_pyvista()
    mesh.point_data["colour"] = np.broadcast_to(colours, surface.vertices.shape).astype(np.uint8)
    return mesh.compute_normals(
        cell_normals=False, split_vertices=True, consistent_normals=False, feature_angle=CREASE_DEGREES
    )
