"""Distances and angles between picked points, which ride on their segment or on the skin."""

import numpy as np

from jawplan.case.records import Ruler
from jawplan.geometry.queries import SurfacePoints, SurfaceQueries
from jawplan.geometry.surface import Surface
from jawplan.geometry.transforms import transform_points, unit
from jawplan.osteotomy.cuts import Vector
from jawplan.osteotomy.plan import Plan
from jawplan.osteotomy.riding import nearest_segment

MOST_POINTS = 128


def planned_points(ruler: Ruler, plan: Plan, face: Surface | None) -> np.ndarray:
    """With no `face`, points of the skin stay where they are."""
    points = np.array(ruler.points)
    for index, (point, on) in enumerate(zip(ruler.points, ruler.on, strict=True)):
        if on != "skin":
            points[index] = transform_points(plan.matrices[_segment_under(plan, point, on)], point)
        elif face is not None:
            spot = skin_tie(plan.anatomy.face, point)
            points[index] += (spot.of(face.vertices) - spot.of(plan.anatomy.face.vertices))[0]
    return points


def reading_of(points: np.ndarray) -> str:
    if len(points) == 2:
        return f"{np.linalg.norm(points[1] - points[0]):.1f} mm"
    return f"{np.degrees(np.arccos(np.clip(np.dot(*unit(points[[0, 2]] - points[1])), -1, 1))):.1f}°"


def ruler_rows(rulers: tuple[Ruler, ...], plan: Plan, face: Surface | None) -> list[list[str]]:
    """Name, before and planned."""
    return [
        [
            f"{'Distance' if len(ruler.points) == 2 else 'Angle'} {number}",
            reading_of(np.array(ruler.points)),
            "…" if face is None and "skin" in ruler.on else reading_of(planned_points(ruler, plan, face)),
        ]
        for number, ruler in enumerate(rulers, 1)
    ]


def skin_tie(face: Surface, point: Vector) -> SurfacePoints:
    def find() -> SurfacePoints:
        near = np.flatnonzero((np.sum((face.vertices - point) ** 2, axis=1) < 36)[face.faces].any(axis=1))
        patch = Surface(face.vertices, face.faces[near] if len(near) else face.faces)
        return SurfaceQueries(patch).closest(np.array([point]))

    return face.cache.get("ties", point, find, MOST_POINTS)


def _segment_under(plan: Plan, point: Vector, bone: str) -> str:
    def find() -> str:
        return nearest_segment(plan.layout, plan.pieces, bone, np.array([point]))[0]

    return plan.anatomy.cache.get("ruler ends", (plan.layout, point, bone), find, MOST_POINTS)
