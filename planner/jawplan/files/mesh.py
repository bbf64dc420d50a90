"""Surface meshes: STL, PLY, OBJ, VTP and VTK, in whichever frame and unit they come."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from types import ModuleType
from typing import Literal

import numpy as np
from scipy.spatial import KDTree

from jawplan.errors import FileError
from jawplan.files.atomic import replacing
from jawplan.files.meshes import legacy_vtk, obj, ply, stl, units, vtp
from jawplan.files.meshes.welding import welded
from jawplan.files.meshes.winding import wound_outward
from jawplan.files.refusals import MAX_MESH_BYTES, Unusable, reading
from jawplan.geometry.surface import Surface
from jawplan.geometry.transforms import affine, transform_points

FORMATS = {".stl": stl, ".ply": ply, ".obj": obj, ".vtp": vtp, ".vtk": legacy_vtk}
ROLES = ("skull", "mandible", "face")
STRAY_VERTEX_RADII = 200
"""No loose bit lies this many of a mesh's own radii away; a corrupted number does."""

Space = Literal["LPS", "RAS"]


@dataclass(frozen=True)
class MeshConvention:
    """What a file's coordinates mean."""

    space: Space = "LPS"
    mm_per_unit: float = 1.0

    def __post_init__(self) -> None:
        if self.space not in ("LPS", "RAS") or not 0 < self.mm_per_unit < np.inf:
            raise ValueError(f"A mesh needs the space LPS or RAS and a positive unit, not {self}.")

    @property
    def lps_from_file(self) -> np.ndarray:
        turn = -1.0 if self.space == "RAS" else 1.0
        return affine(np.diag([turn, turn, 1.0]) * self.mm_per_unit)


LPS_MILLIMETRES = MeshConvention()


@dataclass(frozen=True)
class _MeshFile:
    """A clean surface in the file's own coordinates, with what its header says of them."""

    path: Path
    surface: Surface
    radius: float
    space: Space | None
    mm_per_unit: float | None


def is_mesh(path: Path | str) -> bool:
    """Judged by the name alone."""
    return Path(path).suffix.lower() in FORMATS and not Path(path).is_dir()


def read_mesh(path: Path | str, convention: MeshConvention | None = None, role: str = "head") -> Surface:
    """The mesh in LPS millimetres. `SPACE=` in its header overrules `convention`; without one, size tells the unit."""
    file = _read(Path(path))
    convention = convention or MeshConvention("LPS", _own_unit(file, role))
    return file.surface.transformed(
        MeshConvention(file.space or convention.space, convention.mm_per_unit).lps_from_file
    )


def read_meshes(paths: Mapping[str, Path | str]) -> tuple[dict[str, Surface], MeshConvention]:
    """One patient's meshes by role, in LPS millimetres, and the convention of the first of `ROLES` that is given."""
    if not paths or set(paths) - set(ROLES):
        raise ValueError(f"The roles must be some of {ROLES}, not {tuple(paths)}.")
    files = {role: _read(Path(paths[role])) for role in ROLES if role in paths}
    shared = units.shared_unit([file.radius for file in files.values()], [units.SIZES[role] for role in files])
    scales = {role: file.mm_per_unit or shared or _own_unit(file, role) for role, file in files.items()}
    conventions = {role: MeshConvention(_space(role, files, scales), scales[role]) for role in files}
    surfaces = {role: file.surface.transformed(conventions[role].lps_from_file) for role, file in files.items()}
    return surfaces, next(iter(conventions.values()))


def write_mesh(
    path: Path | str,
    surface: Surface,
    convention: MeshConvention = LPS_MILLIMETRES,
    values: Mapping[str, np.ndarray] | None = None,
    remark: str = "",
) -> None:
    """Writes an LPS surface in `convention`. PLY and VTP keep the per-vertex `values`; `colour` is (n, 3) uint8.

    `remark` goes into the header, where an STL has room for about 40 ASCII characters.
    """
    writer = _format(Path(path))
    stored = {name: _storable(name, array, len(surface.vertices)) for name, array in (values or {}).items()}
    header = f"jawplan SPACE={convention.space} UNIT={convention.mm_per_unit:g}mm {remark}".rstrip()
    with replacing(path) as temporary:
        writer.write(temporary, surface.transformed(np.linalg.inv(convention.lps_from_file)), header, stored)


def _format(path: Path) -> ModuleType:
    if path.suffix.lower() not in FORMATS:
        raise FileError(path, "is not named as a mesh", "use a file that ends in .stl, .ply, .obj, .vtp or .vtk")
    return FORMATS[path.suffix.lower()]


def _read(path: Path) -> _MeshFile:
    with reading(path, f"a mesh in {path.suffix[1:].upper()} format"), np.errstate(all="ignore"):
        reader = _format(path)
        if path.stat().st_size > MAX_MESH_BYTES:
            raise Unusable(
                f"is over the limit of {MAX_MESH_BYTES / 1e9:g} GB", "simplify it in the program that made it"
            )
        vertices, faces, header = reader.read(path)
        if not np.isfinite(vertices).all():
            raise Unusable("has coordinates that are not numbers")
        if len(faces) and not 0 <= faces.min() <= faces.max() < len(vertices):
            raise Unusable("has triangles whose corners are missing")
        if not len(faces) or not len((surface := welded(vertices.astype(np.result_type(vertices, "f4")), faces)).faces):
            raise Unusable("holds no triangles", "export it as a surface, not as points or lines")
        spread = np.abs(surface.vertices - np.median(surface.vertices, axis=0)).max(axis=1)
        if spread.max() > STRAY_VERTEX_RADII * np.quantile(spread, 0.9):
            raise Unusable("is damaged: some of its points lie impossibly far from the rest")
        space = re.search(rb"SPACE\s*=\s*(LPS|RAS)", header, re.IGNORECASE)
        unit = re.search(rb"UNIT=([\d.]+)mm", header)
        return _MeshFile(
            path,
            wound_outward(surface),
            units.radius(surface),
            ("RAS" if space[1].upper() == b"RAS" else "LPS") if space else None,
            float(unit[1]) if unit else None,
        )


def _own_unit(file: _MeshFile, role: str) -> float:
    scale = file.mm_per_unit or units.shared_unit([file.radius], [units.SIZES[role]], units.TOLERATED_EXCESS)
    if scale is None:
        raise FileError(
            file.path,
            f"is {np.ptp(file.surface.vertices, axis=0).max():.3g} units across, "
            f"which is no {role}'s size in millimetres, centimetres, inches or metres",
            "check that it is the right file and export it in millimetres",
        )
    return scale


def _space(role: str, files: dict[str, _MeshFile], scales: dict[str, float]) -> Space:
    """Editing a mesh drops its header, so beside an RAS file a silent one takes the space that puts it on that head."""
    anchor = next((other for other, file in files.items() if file.space == "RAS"), None)
    if files[role].space or anchor is None:
        return files[role].space or "LPS"

    def points(of: str, space: Space) -> np.ndarray:
        vertices = files[of].surface.vertices
        return transform_points(MeshConvention(space, scales[of]).lps_from_file, vertices[:: 1 + len(vertices) // 5000])

    head = KDTree(points(anchor, "RAS"))
    gap_as_ras, gap_as_lps = (head.query(points(role, space))[0].mean() for space in ("RAS", "LPS"))
    return "RAS" if gap_as_ras <= gap_as_lps else "LPS"


def _storable(name: str, values: np.ndarray, count: int) -> np.ndarray:
    """As uint8, int32 or float32, which every reader knows."""
    if not (name.isascii() and name.isidentifier()) or values.ndim not in (1, 2) or len(values) != count:
        raise ValueError(f"Values need a one-word name and {count} rows, not {name!r} with shape {values.shape}.")
    if values.dtype in (bool, np.uint8):
        return values.astype("u1")
    return values.astype("<f4" if values.dtype.kind == "f" else "<i4")
