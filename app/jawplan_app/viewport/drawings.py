"""Surfaces as VTK draws them."""

import numpy as np
import pyvista as pv
from vtkmodules.vtkFiltersCore import vtkTriangleMeshPointNormals
from vtkmodules.vtkRenderingCore import vtkActor, vtkPolyDataMapper, vtkProperty

from jawplan.geometry.surface import Surface

MOUTH = (0.3, 0.13, 0.13)


def coloured_actor(mesh: pv.PolyData, gloss: float) -> vtkActor:
    mapper = vtkPolyDataMapper()
    mapper.SetInputData(mesh)
    mapper.SetScalarModeToUsePointFieldData()
    mapper.SelectColorArray("colour")
    mapper.SetColorModeToDirectScalars()
    actor = vtkActor()
    actor.SetMapper(mapper)
    look = actor.GetProperty()
    look.SetAmbient(0.17)
    look.SetDiffuse(0.82)
    look.SetSpecular(gloss)
    look.SetSpecularPower(22)
    return actor


def plain_actor(mesh: pv.PolyData, colour: tuple[float, ...], opacity: float = 1.0, lit: bool = True) -> vtkActor:
    actor = coloured_actor(mesh, 0.1)
    actor.GetMapper().ScalarVisibilityOff()
    look = actor.GetProperty()
    look.SetColor(*colour)
    look.SetOpacity(opacity)
    look.SetLighting(lit)
    look.SetLineWidth(1.5)
    return actor


def place(actor: vtkActor, matrix: np.ndarray) -> None:
    actor.SetUserMatrix(pv.vtkmatrix_from_array(matrix))


class FaceDrawing:
    """A face whose vertices and colours are replaced in place."""

    def __init__(self, face: Surface, colours: np.ndarray) -> None:
        self._mesh = face.to_pyvista()
        self._mesh.point_data["colour"] = colours
        self._vertices, self._colours = face.vertices, colours
        self.actor = coloured_actor(self._mesh, 0.07)
        self._normals = vtkTriangleMeshPointNormals()
        self._normals.SetInputData(self._mesh)
        self.actor.GetMapper().SetInputConnection(self._normals.GetOutputPort())
        inside = vtkProperty()
        inside.SetColor(*MOUTH)
        inside.SetDiffuse(0.35)
        self.actor.SetBackfaceProperty(inside)

    @property
    def vertices(self) -> np.ndarray:
        return np.asarray(self._mesh.points)

    def twin(self, colour: tuple[float, ...], opacity: float) -> vtkActor:
        """Another actor that always has this one's shape."""
        actor = plain_actor(self._mesh, colour, opacity)
        actor.GetMapper().SetInputConnection(self._normals.GetOutputPort())
        return actor

    def show(self, vertices: np.ndarray, colours: np.ndarray, opacity: float) -> None:
        if vertices is not self._vertices:
            self._mesh.points = self._vertices = vertices
        if colours is not self._colours:
            self._mesh.point_data["colour"] = self._colours = colours
        self.actor.SetVisibility(opacity > 0)
        self.actor.GetProperty().SetOpacity(opacity)
        self.actor.GetProperty().SetBackfaceCulling(opacity < 1)
