"""VTK's XML PolyData, through VTK. That is slow to load, so it is imported only for such a file."""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from threading import Lock
from typing import TYPE_CHECKING

import numpy as np

from jawplan.files.meshes.contents import Contents, fans, strips
from jawplan.files.refusals import check_triangles
from jawplan.geometry.surface import Surface

if TYPE_CHECKING:
    from pyvista import PolyData

TAIL_BYTES = 200
_MESSAGES = Lock()


def read(path: Path) -> Contents:
    import pyvista as pv
    from vtkmodules.vtkIOXML import vtkXMLPolyDataReader

    # VTK reads appended arrays without ever reaching the file's end.
    with path.open("rb") as file:
        file.seek(max(path.stat().st_size - TAIL_BYTES, 0))
        if b"</VTKFile>" not in file.read():
            raise ValueError("the file is cut short")
    reader = vtkXMLPolyDataReader()
    reader.SetFileName(str(path))
    with _errors_raised():
        reader.UpdateInformation()
    check_triangles(reader.GetNumberOfPolys())
    with _errors_raised():
        reader.Update()
    mesh = pv.PolyData(reader.GetOutput())
    # 3D Slicer names the frame in a field called SPACE.
    header = " ".join(f"{name}={mesh.field_data[name][0]}" for name in ("SPACE", "UNIT") if name in mesh.field_data)
    return Contents(np.array(mesh.points), _triangles(mesh), header.encode())


def write(path: Path, surface: Surface, header: str, values: dict[str, np.ndarray]) -> None:
    from vtkmodules.vtkIOXML import vtkXMLPolyDataWriter

    mesh = surface.to_pyvista()
    mesh.point_data.update(values)
    mesh.field_data.update({name: np.array([text]) for name, text in re.findall(r"(\w+)=(\S+)", header)})
    # Python writes the file, so that a full disk is an error with its reason.
    writer = vtkXMLPolyDataWriter()
    writer.SetInputData(mesh)
    writer.WriteToOutputStringOn()
    writer.Write()
    text = writer.GetOutputString().replace("<PolyData>", f"<!-- {header} -->\n  <PolyData>", 1)
    path.write_text(text, encoding="utf-8", newline="")


def _triangles(mesh: PolyData) -> np.ndarray:
    from vtkmodules.util.numpy_support import vtk_to_numpy

    triangles = [np.empty((0, 3), np.int64)]
    for cells, split in ((mesh.GetPolys(), fans), (mesh.GetStrips(), strips)):
        if cells.GetNumberOfCells():
            counts = np.diff(vtk_to_numpy(cells.GetOffsetsArray()))
            triangles.append(split(vtk_to_numpy(cells.GetConnectivityArray()), counts))
    return np.concatenate(triangles)


@contextmanager
def _errors_raised() -> Iterator[None]:
    """VTK only prints its errors, and may quote the file."""
    import pyvista as pv

    with _MESSAGES, pv.vtk_verbosity("off"), pv.VtkErrorCatcher(raise_errors=True, send_to_logging=False):
        yield
