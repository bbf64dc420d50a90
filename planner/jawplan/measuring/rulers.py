"""Distances and angles between picked points, which ride on their segment or on the skin."""

from functools import lru_cache

import numpy as np

from jawplan.anatomy import Anatomy
from jawplan.geometry.queries import Locator, Spots
from jawplan.geometry.surface import Surface
from jawplan.geometry.transforms import transform_points, unit
from jawplan.osteotomy.cuts import Osteotomy, Vector
from jawplan.plan import Plan
from jawplan.records import Ruler


def planned_points(ruler: Ruler, plan: Plan, face: Surface | None) -> np.ndarray:
    """With no `face`, points of the skin stay where they are."""
    points = np.array(ruler.points)
    for index, (point, on) in enumerate(zip(ruler.points, ruler.on, strict=True)):
        if on != "skin":
            points[index] = transform_points(plan.matrices[_carrier(plan.anatomy, plan.cuts, point, on)], point)
        elif face is not None:
            spot = skin_spot(plan.anatomy.face, point)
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


@lru_cache(maxsize=128)
def skin_spot(face: Surface, point: Vector) -> Spots:
    near = np.flatnonzero((np.sum((face.vertices - point) ** 2, axis=1) < 36)[face.faces].any(axis=1))
    return Locator(Surface(face.vertices, face.faces[near] if len(near) else face.faces)).spots(np.array([point]))


@lru_cache(maxsize=128)
def _carrier(anatomy: Anatomy, cuts: tuple[Osteotomy, ...], point: Vector, bone: str) -> str:
    plan = Plan(anatomy, cuts)
    pieces = {name: piece for name, piece in plan.pieces.items() if plan.bone_of(name) == bone}
    return min(pieces, key=lambda name: np.sum((pieces[name].vertices - point) ** 2, axis=1).min())
