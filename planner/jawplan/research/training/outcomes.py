"""A hospital's own results: cases whose plan is the surgery that was done, each with a scan of the face afterwards."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from jawplan.audit import audited_plans
from jawplan.case.case import Case
from jawplan.case.case_file import SUFFIX, load
from jawplan.errors import FileError
from jawplan.files.mesh import is_mesh
from jawplan.geometry.surface import Surface
from jawplan.preparation.other_face import read_other_face


@dataclass(frozen=True, eq=False)
class Outcome:
    name: str
    case: Case
    after: Surface
    """In the case's frame."""


def read_outcomes(folder: Path) -> Iterator[Outcome]:
    """Each audited case, and each other NAME.jawplan with its NAME.after mesh, which may be in any pose."""
    cases = sorted(folder.glob(f"[!.]*{SUFFIX}"))
    if not cases:
        raise FileError(folder, "holds no cases", f"put each NAME{SUFFIX} in it with NAME.after.ply")
    for path in cases:
        case = load(path)
        if case.audit is not None and len(case.audit.face.faces):
            yield Outcome(path.stem, case.with_plan(audited_plans(case)[1]), case.audit.face)
            continue
        meshes = [
            mesh
            for mesh in folder.iterdir()
            if mesh.stem.casefold() == f"{path.stem}.after".casefold() and is_mesh(mesh)
        ]
        if len(meshes) != 1:
            raise FileError(
                path,
                f"has {len(meshes)} scans of the face after surgery",
                f"audit it, or put one {path.stem}.after.ply beside it",
            )
        if not case.plan.movements:
            raise FileError(path, "has a plan that moves nothing", "save it with the surgery that was done")
        yield Outcome(path.stem, case, read_other_face(meshes[0], case.anatomy))
