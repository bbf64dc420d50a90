"""The surgeon's own changes to the prepared bone."""

from dataclasses import replace
from pathlib import Path

import numpy as np
from manifold3d import Manifold, OpType

from jawplan.case import Case
from jawplan.errors import FileError, PlanError
from jawplan.files.landmarks import read_landmarks
from jawplan.files.mesh import read_mesh
from jawplan.geometry.queries import Locator
from jawplan.geometry.samples import scatter
from jawplan.geometry.solids import closed, to_solid, to_surface, united
from jawplan.landmarks import NAMES, on_mandible
from jawplan.osteotomy.cuts import TITLES, LoadedSegment
from jawplan.preparation.from_scan import bones_at_level
from jawplan.progress import Progress, silent

NAMED_BY_LANDMARK = {"Co_L": "ramus_left", "Co_R": "ramus_right", "L1": "mandible", "Pog": "chin", "U1": "maxilla"}


def with_bone_level(case: Case, level: float, progress: Progress = silent) -> Case:
    """The jaws taken from the case's scan again, at `level` HU. Landmarks and cuts stay where they are."""
    if case.scan is None:
        raise PlanError("This case was not made from a CT, so it has no threshold; open the CT to set one.")
    cranium, mandible = bones_at_level(case.scan, level, progress)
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


def with_loaded_landmarks(case: Case, path: Path | str) -> Case:
    """The landmarks that the file names replace the automatic ones."""
    known = {name: point for name, point in read_landmarks(path).items() if name in NAMES}
    if not known:
        raise FileError(path, "names none of the landmarks used here", "use names such as N, A, Pog or Go_L")
    try:
        return case.with_anatomy(case.anatomy.with_landmarks(known))
    except PlanError:
        raise FileError(
            path, "has landmarks far from their place on this head", "load the ones made on this scan"
        ) from None


def with_loaded_segment(case: Case, path: Path | str, name: str | None = None) -> Case:
    """A segment cut in another program, in its unoperated position. Unnamed, it is named for the landmarks on it."""
    piece, anatomy = closed(read_mesh(path, case.convention)), case.anatomy
    points = scatter(piece, 1.5, 5000).points
    shares = {bone: np.mean(Locator(getattr(anatomy, bone)).distance(points) < 1) for bone in ("cranium", "mandible")}
    locator = Locator(piece)
    carried = [mark for mark in (*NAMED_BY_LANDMARK, "N") if locator.distance(anatomy.landmarks[mark][None])[0] < 4]
    source = max(shares, key=lambda bone: shares[bone])
    if shares[source] < 0.4:
        # The bone may have been imported without this segment.
        missing = [mark for mark in carried if mark in anatomy.estimated]
        if not missing:
            raise FileError(
                path,
                "does not lie on this patient's bone",
                "export the segment before it is moved, in the scan's frame",
            )
        source = "mandible" if on_mandible(missing[0]) else "cranium"
        whole: dict = {source: united(getattr(anatomy, source), piece)}
        case = case.with_anatomy(replace(anatomy, **whole, estimated=anatomy.estimated - set(missing)))
    carried = [mark for mark in carried if on_mandible(mark) == (source == "mandible")]
    if "N" in carried or {"Co_L", "Co_R"} <= set(carried):
        raise FileError(path, f"is the {source} and not a segment cut from it", "load only the pieces that move")
    if name is None:
        usual = NAMED_BY_LANDMARK[carried[0]] if carried else None
        stem = Path(path).stem
        taken = stem.casefold() in {known.casefold() for known in (*TITLES, *case.plan.segments)}
        name = usual or (case.plan.unused_name("piece") if taken else stem)
    return case.with_plan(case.plan.with_cuts(LoadedSegment(name, source, piece)))
