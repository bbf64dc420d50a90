"""The surgeon's own changes to the prepared bone."""

from dataclasses import replace
from pathlib import Path

import numpy as np
from manifold3d import Manifold, OpType

from jawplan.case.case import Case
from jawplan.errors import FileError, PlanError
from jawplan.files.mesh import read_mesh
from jawplan.geometry.queries import queries_of
from jawplan.geometry.samples import scatter
from jawplan.geometry.solids import closed, to_solid, to_surface, united
from jawplan.geometry.surface import Surface
from jawplan.head.anatomy import Anatomy
from jawplan.head.landmarks import CONDYLES
from jawplan.osteotomy.loaded import TELLING, landmarks_on, with_piece
from jawplan.preparation.from_scan import bones_at_level
from jawplan.progress import Progress, silent

ON_PIECE_MM = 4.0


def with_bone_level(case: Case, level: float, progress: Progress = silent) -> Case:
    """The jaws taken from the case's scan again, at `level` HU. Landmarks and cuts stay where they are."""
    if case.scan is None:
        raise PlanError("This case was not made from a CT, so it has no threshold; open the CT to set one.")
    cranium, mandible = bones_at_level(case.scan, level, case.with_mouth_closed(False).anatomy.dentition, progress)
    mandible = mandible.transformed(case.anatomy.closing)
    return replace(case.with_anatomy(replace(case.anatomy, cranium=cranium, mandible=mandible)), bone_level=level)


def with_bone_painted(case: Case, to: str, centres: np.ndarray, radius: float) -> Case:
    """Bone within `radius` mm of any of the `centres` goes from the other jaw to "cranium" or "mandible"."""
    other = "cranium" if to == "mandible" else "mandible"
    brush = Manifold.batch_boolean([Manifold.sphere(radius, 20).translate(centre) for centre in centres], OpType.Add)
    taken, left = to_solid(getattr(case.anatomy, other)).split(brush)
    if taken.is_empty() or left.is_empty():
        raise PlanError(
            f"The brush covered {'none' if taken.is_empty() else 'all'} of the {other}; paint over part of it."
        )
    bones: dict = {to: to_surface(to_solid(getattr(case.anatomy, to)) + taken), other: to_surface(left)}
    return case.with_anatomy(replace(case.anatomy, **bones))


def with_loaded_segment(case: Case, path: Path | str, name: str | None = None) -> Case:
    """A segment cut in another program, in its unoperated position. Unnamed, it is named for the landmarks on it."""
    piece, anatomy = closed(read_mesh(path, case.convention)), case.anatomy
    # It was cut from the scan, in which the mouth may be open.
    placed = {bone: piece.transformed(anatomy.closing) if bone == "mandible" else piece for bone in TELLING}
    shares = {
        bone: np.mean(queries_of(getattr(anatomy, bone)).distance(scatter(placed[bone], 1.5, 5000).points) < 1)
        for bone in TELLING
    }
    source = max(shares, key=lambda bone: shares[bone])
    if shares[source] < 0.4:
        case, source = _with_missing_bone(case, piece, path)
    piece = placed[source]
    held = landmarks_on(case.anatomy, source, piece)
    if "N" in held - anatomy.estimated or held >= set(CONDYLES):
        raise FileError(path, f"is the {source} and not a segment cut from it", "load only the pieces that move")
    return case.with_plan(with_piece(case.plan, source, piece, name))


def _with_missing_bone(case: Case, piece: Surface, path: Path | str) -> tuple[Case, str]:
    """The bone may have been imported without this segment. Also gives the bone that it was joined to."""
    anatomy = case.anatomy
    for bone, names in TELLING.items():
        gaps = queries_of(piece).distance(np.array([anatomy.landmarks[name] for name in names]))
        if found := {name for name, gap in zip(names, gaps, strict=True) if gap < ON_PIECE_MM} & anatomy.estimated:
            whole: dict = {bone: united(getattr(anatomy, bone), piece)}
            return case.with_anatomy(_with_bone_found(replace(anatomy, **whole), found)), bone
    raise FileError(
        path, "does not lie on this patient's bone", "export the segment before it is moved, in the scan's frame"
    )


def _with_bone_found(anatomy: Anatomy, landmarks: set[str]) -> Anatomy:
    """Teeth that were called absent may stand on the bone that has come."""
    return replace(anatomy, estimated=anatomy.estimated - landmarks, absent=frozenset(), dentition={})
