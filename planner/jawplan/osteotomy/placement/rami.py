"""Cuts of a ramus."""

from math import dist

import numpy as np
from scipy.optimize import least_squares

from jawplan.errors import PlanError
from jawplan.geometry.queries import SurfaceQueries
from jawplan.geometry.transforms import transform_points, unit
from jawplan.head.anatomy import Anatomy
from jawplan.head.landmarks import SIDES
from jawplan.osteotomy.cuts import Blade, Cut
from jawplan.osteotomy.placement.frames import (
    BACK,
    LEFT,
    UP,
    WIDER_SCAN,
    in_frame,
    mandible_frame,
    placed,
)
from jawplan.osteotomy.sparing import MOST_SLIDE_MM, canal_points, check_bone_at, root_points

CANAL_MARGIN_MM, BESIDE_CANAL_MM = 2.0, 1.0
BELOW_NOTCH_MM, OVER_LINGULA_MM = 5.0, 7.0
FEWEST_RAYS = 30
OUTER_PLATE_MM = 3.2
BEHIND_NERVE_ENTRY_MM = 11.0
"""From the back edge of the ramus to where the split ends."""
CONDYLAR_HEAD_MM = 5.0


def _over_the_nerve(marks: dict[str, np.ndarray], ending: str, canal: np.ndarray, margin: np.ndarray) -> float:
    """The height of a level cut between the nerve's entry and the notch."""
    condyle, angle = marks["Co" + ending], marks["Go" + ending]
    usual = min(max(6.0, condyle[2] - 0.6 * (condyle[2] - angle[2])), condyle[2] - 26)
    heights = np.r_[canal[:, 2] + CANAL_MARGIN_MM, margin[:, 2], marks["MaF" + ending][2] + OVER_LINGULA_MM]
    return max(usual, min(heights.max(), marks["Sig" + ending][2] - BELOW_NOTCH_MM))


def sagittal_split(anatomy: Anatomy, side: str) -> Cut:
    """Over the nerve's entry, outside its canal and the roots, and down beside the molars."""
    ending, sign = SIDES[side], 1 if side == "left" else -1
    other_side = f'{WIDER_SCAN}, or split only the other side ("bsso_{"right" if side == "left" else "left"}")'
    check_bone_at(anatomy, ("MaF" + ending,), f"A split of the {side} ramus", other_side)
    frame = mandible_frame(anatomy)
    to_jaw, marks = np.linalg.inv(frame), in_frame(anatomy, frame)
    condyle, angle, molar = (marks[stem + ending] for stem in ("Co", "Go", "L6"))
    front = molar[1] + 9

    def beside_split(points: np.ndarray) -> np.ndarray:
        points = transform_points(to_jaw, points) * (sign, 1, 1)
        return points[(points[:, 0] > 0) & (points[:, 1] > front - 2)]

    canal, margin = (beside_split(canal_points(anatomy, with_margins)) for with_margins in (False, True))
    level = _over_the_nerve(marks, ending, canal, margin)
    border = unit((condyle - angle) * (0, 1, 1))
    behind = np.cross(border, LEFT)
    rear = angle + border * (level - 14 - angle[2]) / border[2] - BEHIND_NERVE_ENTRY_MM * behind
    rear += behind * min(np.max((canal - rear) @ behind + CANAL_MARGIN_MM, initial=0), MOST_SLIDE_MM)
    spared = np.r_[canal, beside_split(root_points(anatomy, "lower"))]
    bone = SurfaceQueries(anatomy.mandible.transformed(to_jaw))
    if (plane := _splitting_plane(bone, sign, front, level, rear, behind, spared, margin)) is None:
        raise PlanError(f"This mandible has no {side} ramus to split; check landmarks Go and Co, or {other_side}.")

    def on_split(y: float, z: float) -> np.ndarray:
        return np.array([sign * (plane @ (y, z, 1)), y, z])

    outward = np.array([sign, -plane[0], -plane[1]])
    along = np.array([sign * plane[0], 1, 0])
    length = rear[1] - front
    blades = (
        Blade.at("outer vertical", on_split(front, -19) + sign * 4 * LEFT, along, UP, (17, 8)),
        Blade.at("sagittal", on_split(front + length / 2, (level - 30) / 2), outward, along, (length / 2, 22)),
        Blade.at("inner horizontal", on_split(rear[1] - 6, level) - sign * 4 * LEFT, UP, along, (14, 8)),
        Blade.at("end of the split", on_split(*rear[1:]) - sign * 4 * LEFT, behind, border, (18, 7)),
    )
    midline = Blade.at("midline", (0, 0, 0), sign * LEFT, UP, (0, 0))
    return Cut(
        "bsso",
        f"ramus_{side}",
        "mandible",
        placed(frame, *blades),
        placed(frame, midline),
        shape=("all", 0, ("any", 1, 2, 3)),
    )


def _splitting_plane(
    bone: SurfaceQueries,
    sign: int,
    front: float,
    level: float,
    rear: np.ndarray,
    behind: np.ndarray,
    spared: np.ndarray,
    margin: np.ndarray,
) -> np.ndarray | None:
    """(a, b, c) of the plane |x| = a y + b z + c that best leaves an outer plate and passes outside what is `spared`.

    It keeps outside the `margin` too, as far as the plate allows.
    """
    y, z = np.mgrid[front : rear[1] + 10 : 1.5, -45 : level + 1 : 1.5].reshape(2, -1)
    rays = np.c_[np.zeros_like(y), y, z]
    rays = rays[(rays - rear) @ behind < 0]
    outer = 120 - bone.ray_lengths(rays + sign * 120 * LEFT, -sign * LEFT)
    inner = bone.ray_lengths(rays, sign * LEFT)
    through = (outer > inner + 1) & np.isfinite(inner)
    # Beside the crowns a ray meets tooth, which must stay with the jaw. A toothless jaw may have no bone any lower.
    clear_of_crowns = through & ((rays[:, 2] < -11) | (rays[:, 1] > front + 17))
    through = clear_of_crowns if clear_of_crowns.sum() >= FEWEST_RAYS else through
    if through.sum() < FEWEST_RAYS:
        return None
    terms, outer, inner = np.c_[rays[through, 1:], np.ones(through.sum())], outer[through], inner[through]
    wanted = outer - np.minimum(OUTER_PLATE_MM, (outer - inner) / 2)

    def misses(plane: np.ndarray) -> np.ndarray:
        x = terms @ plane
        harm, risk = (points[:, 0] - points[:, 1:] @ plane[:2] - plane[2] for points in (spared, margin))
        out_of_bone = 8 * np.maximum(x - outer + 1.2, 0), 2 * np.maximum(inner + 0.8 - x, 0)
        return np.concatenate(
            [x - wanted, *out_of_bone, 50 * np.maximum(harm + BESIDE_CANAL_MM, 0), 3 * np.maximum(risk, 0)]
        )

    return least_squares(misses, np.linalg.lstsq(terms, wanted)[0], loss="soft_l1", f_scale=3).x


class _Ramus:
    """One side in the mandible's frame."""

    def __init__(self, anatomy: Anatomy, side: str, operation: str) -> None:
        self.side, self.ending, self.frame = side, SIDES[side], mandible_frame(anatomy)
        check_bone_at(
            anatomy, (stem + self.ending for stem in ("MaF", "Sig")), f"{operation} on the {side}", WIDER_SCAN
        )
        self.marks, self.outward = in_frame(anatomy, self.frame), LEFT * (1 if side == "left" else -1)
        self.condyle, self.angle, self.notch, entry = (
            self.marks[stem + self.ending] for stem in ("Co", "Go", "Sig", "MaF")
        )
        tubes = (transform_points(np.linalg.inv(self.frame), canal_points(anatomy, each)) for each in (False, True))
        self.canal, self.margin = (np.r_[points[points @ self.outward > 0], [entry]] for points in tubes)
        self.border = unit((self.condyle - self.angle) * (0, 1, 1))
        self.behind = np.cross(self.border, LEFT)

    def cut(self, kind: str, *blades: Blade, shape: tuple = ()) -> Cut:
        midline = Blade.at("midline", (0, 0, 0), self.outward, UP, (0, 0))
        return Cut(
            kind,
            f"ramus_{self.side}",
            "mandible",
            placed(self.frame, *blades),
            placed(self.frame, midline),
            shape=shape,
        )

    def clearance(self, origin: np.ndarray, normal: np.ndarray) -> float:
        """How far a plane may still go forwards, against its `normal`, and spare the nerve."""
        return -max(np.max((self.canal - origin) @ normal) + CANAL_MARGIN_MM, np.max((self.margin - origin) @ normal))


def vertical_ramus(anatomy: Anatomy, side: str) -> Cut:
    """From the notch to the angle, behind the nerve's entry."""
    ramus = _Ramus(anatomy, side, "A vertical ramus osteotomy")
    top = ramus.notch + 0.15 * (ramus.condyle - ramus.notch) * BACK
    for back in np.arange(-6, 12):
        foot = ramus.angle + back * ramus.behind
        normal = unit(np.cross(top - foot, LEFT))
        if ramus.clearance(top, normal) > 0:
            return ramus.cut(
                "ivro", Blade.at("vertical", (top + foot) / 2, normal, top - foot, (dist(top, foot) / 2 + 4, 10))
            )
    raise PlanError(f"The {side} nerve enters too far back for a vertical ramus osteotomy; split that ramus instead.")


def inverted_l(anatomy: Anatomy, side: str) -> Cut:
    """Up behind the nerve's entry, and forwards above it, so that the coronoid process stays with the condyle."""
    ramus = _Ramus(anatomy, side, "An inverted L")
    level = _over_the_nerve(ramus.marks, ramus.ending, ramus.canal, ramus.margin)
    foot = ramus.angle - min(ramus.clearance(ramus.angle, ramus.behind), BEHIND_NERVE_ENTRY_MM) * ramus.behind
    corner = foot + ramus.border * (level - foot[2]) / ramus.border[2]
    height = dist(foot, corner)
    upright = Blade.at("vertical", (foot + corner) / 2, ramus.behind, ramus.border, (height / 2 + 3, 10))
    return ramus.cut(
        "inverted_l", upright, Blade.at("horizontal", corner - 13 * BACK, UP, BACK, (15, 10)), shape=("any", 0, 1)
    )


def condylectomy(anatomy: Anatomy, side: str) -> Cut:
    """The top of the condyle."""
    ending, frame = SIDES[side], mandible_frame(anatomy)
    if "Co" + ending in anatomy.estimated:
        raise PlanError(f"The top of the {side} condyle was not seen; place landmark Co{ending}, or {WIDER_SCAN}.")
    condyle, notch, angle = (in_frame(anatomy, frame)[stem + ending] for stem in ("Co", "Sig", "Go"))
    neck = unit((condyle - (notch + angle) / 2) * (0, 1, 1) + 25 * UP)
    blade = Blade.at("level", condyle - CONDYLAR_HEAD_MM * neck, neck, LEFT, (15, 10))
    limits = Blade.at("notch", notch, BACK, UP, (0, 0)), Blade.at("midline", (0, 0, 0), condyle * LEFT, UP, (0, 0))
    return Cut(
        "condylectomy", f"condyle_{side}", "mandible", placed(frame, blade), placed(frame, *limits), removes=True
    )
