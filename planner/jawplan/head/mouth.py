"""Closing a mouth that was scanned open, and opening it again."""

from collections.abc import Callable
from dataclasses import replace
from math import dist

import numpy as np

from jawplan.geometry.queries import SurfaceQueries, queries_of
from jawplan.geometry.surface import Surface
from jawplan.geometry.transforms import transform_points
from jawplan.head.anatomy import Anatomy
from jawplan.head.closure import FROM, Closure
from jawplan.head.dentition import jaw_of, present
from jawplan.head.landmarks import on_mandible, on_skin

OPEN_DEGREES, OPEN_IN_BLUR_DEGREES = 3.0, 5.0
"""Less is a wafer's thickness, or the doubt about teeth that were not measured."""
WIDEST_DEGREES = 30.0
TOUCHING_MM = 0.4
FEWEST_TEETH = 3
MOVED_SKIN = frozenset({"Sto", "Sti", "Li", "B'", "Pog'", "Me'", "Ch_L", "Ch_R"})


def closure_of(anatomy: Anatomy) -> Closure | None:
    """None if the teeth meet already, or if there are too few to say where they would."""
    upper, lower = (present(anatomy.dentition, jaw) for jaw in ("upper", "lower"))
    if min(len(upper), len(lower)) < FEWEST_TEETH or anatomy.estimated & {"cranium", "mandible"}:
        return None
    above = SurfaceQueries(Surface.joined(tooth.crown for tooth in upper))
    points = np.concatenate([tooth.crown.vertices[::2] for tooth in lower])
    marks = {name: anatomy.landmarks[name] for name in FROM}
    closure, arm = Closure(0.0, marks, anatomy.patient_code), dist(marks["Sn"], marks["Co_L"])
    # No step is longer than the gap, so no tooth is passed through.
    while (gap := above.height(transform_points(closure.matrix, points)).min()) > TOUCHING_MM:
        closure = replace(closure, degrees=closure.degrees + float(np.degrees(gap / arm)) * 0.7)
        if closure.degrees > WIDEST_DEGREES:
            return None
    usual = _usual_bite_degrees(anatomy, arm)
    is_measured = any(tooth.provenance.is_sure for tooth in lower)
    if closure.degrees < (OPEN_DEGREES if is_measured else OPEN_IN_BLUR_DEGREES) or closure.degrees > usual:
        return None
    return closure


def _usual_bite_degrees(anatomy: Anatomy, arm: float) -> float:
    """Teeth that meet only beyond this have slid past each other's places, and give no bite."""
    marks = anatomy.landmarks
    up = anatomy.head_frame[:3, 2]
    return float(np.degrees(((marks["U1"] - marks["L1"]) @ up + 10) / arm))


def with_mouth(anatomy: Anatomy, closed: bool) -> Anatomy:
    """Closed, or as scanned. The skin that closing moves is simulated, so its landmarks are then estimated."""
    closure = anatomy.closure
    if closure is None or closure.applied == closed:
        return anatomy
    matrix = closure.matrix if closed else np.linalg.inv(closure.matrix)
    skin = closure.skin_closed if closed else closure.skin_opened

    def as_skin(surface: Surface) -> Surface:
        return surface.with_vertices(skin(surface.vertices))

    photo, arches = anatomy.photo, dict(anatomy.arches)
    if "lower" in arches:
        arches["lower"] = replace(arches["lower"], surface=arches["lower"].surface.transformed(matrix))
    simulated = MOVED_SKIN - anatomy.estimated - anatomy.placed if closed else frozenset()
    return replace(
        anatomy,
        mandible=anatomy.mandible.transformed(matrix),
        skin=as_skin(anatomy.skin),
        envelope=as_skin(anatomy.envelope),
        landmarks={name: _moved(name, point, matrix, skin) for name, point in anatomy.landmarks.items()},
        estimated=anatomy.estimated - closure.simulated | simulated,
        teeth=_with_lower_moved(anatomy, anatomy.teeth, matrix),
        roots=_with_lower_moved(anatomy, anatomy.roots, matrix),
        canal=anatomy.canal.transformed(matrix),
        arches=arches,
        photo=photo and replace(photo, surface=as_skin(photo.surface)),
        dentition={n: t.transformed(matrix) if jaw_of(n) == "lower" else t for n, t in anatomy.dentition.items()},
        canals={side: canal.transformed(matrix) for side, canal in anatomy.canals.items()},
        closure=replace(closure, applied=closed, simulated=simulated),
    )


def landmark_from_scan(anatomy: Anatomy, name: str, point: np.ndarray) -> np.ndarray:
    """Where a landmark that was marked on the scan lies in this anatomy."""
    closure = anatomy.closure
    return _moved(name, point, closure.matrix, closure.skin_closed) if closure and closure.applied else point


def _moved(name: str, point: np.ndarray, matrix: np.ndarray, skin: Callable[[np.ndarray], np.ndarray]) -> np.ndarray:
    if on_skin(name):
        return skin(point[None])[0]
    return transform_points(matrix, point) if on_mandible(name) else point


def _with_lower_moved(anatomy: Anatomy, teeth: Surface, matrix: np.ndarray) -> Surface:
    if len(teeth.faces) == 0:
        return teeth
    parts = teeth.face_components
    above, below = (queries_of(bone).distance(teeth.face_centres) for bone in (anatomy.cranium, anatomy.mandible))
    lower = np.unique(teeth.faces[(np.bincount(parts, above - below) > 0)[parts]])
    vertices = teeth.vertices.copy()
    vertices[lower] = transform_points(matrix, vertices[lower])
    return teeth.with_vertices(vertices)
