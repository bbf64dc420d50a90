"""Adding an implant to a case's current plan."""

from pathlib import Path

from jawplan.case.case import Case
from jawplan.errors import FileError, PlanError
from jawplan.files.mesh import MeshConvention, read_mesh
from jawplan.geometry.solids import closed
from jawplan.osteotomy.implant_design import with_implant_mesh, with_shaped_implant


def with_implant(
    case: Case, mesh: Path | str | None = None, site: str | None = None, thickness: float | None = None
) -> Case:
    """The case with an implant seated on the planned bone. It rides on its segment, and the face follows it.

    Args:
        case: the patient.
        mesh: a file in mm. It lies at the planned bone, in the frame of the case's meshes, unless a site is given.
        site: "chin", "angle_left", "angle_right", "cheek_left" or "cheek_right". With no mesh, the implant is
            what that side lacks against the mirror image of the other.
        thickness: in mm, for a plain pad at the site instead.

    Example:
        >>> case = jawplan.with_implant(jawplan.demo_case(), site="chin", thickness=4)
        >>> list(case.plan.planned_implants())
        ['Chin implant']
    """
    if mesh is None:
        if site is None:
            raise PlanError("An implant needs a mesh or a site; give one of them.")
        return case.with_plan(with_shaped_implant(case.plan, site, thickness))
    if thickness is not None:
        raise PlanError("A mesh has its own thickness; give one of the two.")
    surface = closed(read_mesh(mesh, MeshConvention(case.convention.space)))
    try:
        return case.with_plan(with_implant_mesh(case.plan, surface, site))
    except PlanError as error:
        cause, _, remedy = str(error).rstrip(".").partition("; ")
        raise FileError(mesh, f"can't be seated: {cause[0].lower()}{cause[1:]}", remedy) from None
