"""The solid that fills a gap at a cut."""

import numpy as np

from jawplan.geometry.surface import Surface
from jawplan.geometry.transforms import transform_points, unit
from jawplan.osteotomy.joints import OsteotomyInterface, joints_of
from jawplan.osteotomy.plan import Plan

NARROWEST_MM = 0.5


def grafts_of(plan: Plan) -> dict[str, Surface]:
    """For each of `plan.grafts` that has a gap: closed, and in its planned position."""
    grafts = {}
    for segment in sorted(plan.grafts):
        own = (each for each in joints_of(plan) if segment in (each.segment, each.cut.segment))
        if len((graft := Surface.joined(_filling(plan, each) for each in own)).faces):
            grafts[segment] = graft
    return grafts


def _filling(plan: Plan, interface: OsteotomyInterface) -> Surface:
    """The face of the cut, swept from one piece to the other."""
    face, way = interface.surface, unit(interface.samples.normals.mean(axis=0)) * np.mean(interface.removed)
    relative = np.linalg.inv(plan.matrices[interface.other]) @ plan.matrices[interface.segment]
    opened = np.sum(
        (transform_points(relative, face.face_centres + way) - face.face_centres) * unit(face.face_vectors), axis=1
    )
    face = face.only(opened > NARROWEST_MM)
    count, (start, end) = len(face.vertices), face.boundary_edges.T
    walls = np.r_[np.c_[start, end, end + count], np.c_[start, end + count, start + count]]
    vertices = np.r_[face.vertices, transform_points(relative, face.vertices + way)]
    return Surface(vertices, np.r_[face.faces[:, ::-1], face.faces + count, walls]).transformed(
        plan.matrices[interface.other]
    )
