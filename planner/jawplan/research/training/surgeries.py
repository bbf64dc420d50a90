"""Random operations, wider in range than real ones, for training and for scoring."""

from contextlib import suppress

import numpy as np
from scipy.spatial.transform import Rotation

from jawplan.errors import PlanError
from jawplan.geometry.transforms import about
from jawplan.head.anatomy import Anatomy
from jawplan.head.movement import SHIFTS, TURNS
from jawplan.osteotomy.cuts import Cut
from jawplan.osteotomy.operations import propose
from jawplan.osteotomy.plan import Plan

CHANCES = {"lefort1": 0.8, "bsso": 0.75, "chin": 0.65}
FREE_PLANE_CHANCE = 0.35
FREE_PLANES = (
    # The segment, the landmarks that the plane passes between, and its normal in the head.
    ("maxilla", ("U1", "PNS"), (1, 0, 0)),
    ("maxilla", ("U3_L", "U6_R"), (0, -1, 0)),
    ("mandible", ("L1", "Pog"), (1, 0, 0)),
    ("mandible", ("L3_L", "L6_R"), (0, -1, 0)),
    ("mandible", ("L1", "Me"), (0, 0, 1)),
    ("mandible", ("L6_L", "Go_L"), (1, 1, 0)),
    ("mandible", ("L6_R", "Go_R"), (-1, 1, 0)),
    ("chin", ("Pog", "Me"), (1, 0, 0)),
)


def random_cuts(anatomy: Anatomy, rng: np.random.Generator) -> Plan:
    """Some of the standard cuts, each a little off its usual place, and sometimes a free plane."""
    plan = Plan(anatomy)
    for operation, chance in CHANCES.items():
        if rng.random() < chance:
            with suppress(PlanError):
                plan = _if_possible(
                    plan.with_cuts(*(_shaken(cut, rng) for cut in propose(anatomy, operation) if isinstance(cut, Cut)))
                )
    if rng.random() < FREE_PLANE_CHANCE:
        source, marks, normal = FREE_PLANES[rng.integers(len(FREE_PLANES))]
        origin = np.mean([anatomy.landmarks[name] for name in marks], axis=0) + rng.normal(0, 3, 3)
        with suppress(PlanError):
            plan = _if_possible(plan.with_plane(source, origin, anatomy.head_frame[:3, :3] @ rng.normal(normal, 0.2)))
    return plan


def random_movements(plan: Plan, rng: np.random.Generator, shift: float = 6.0, turn: float = 4.0) -> Plan:
    """Every segment's own movement, uniform up to `shift` mm and `turn` degrees on each axis."""
    for segment in plan.segments[1:]:
        words = dict(zip(TURNS, rng.uniform(-turn, turn, 3), strict=True))
        if segment not in plan.layout.rami:
            words |= zip(SHIFTS, rng.uniform(-shift, shift, 3), strict=True)
        plan = plan.move(segment, **words)
    return plan


def _if_possible(plan: Plan) -> Plan:
    """Raises `PlanError` if a cut misses the bone."""
    _ = plan.pieces
    return plan


def _shaken(cut: Cut, rng: np.random.Generator) -> Cut:
    amount = rng.choice([0.0, 0.6, 1.2])
    for blade in cut.blades:
        # The sagittal blade has only a few millimetres of bone to stay in.
        freedom = amount * (0.25 if blade.name == "sagittal" else 1)
        motion = about(
            np.array(blade.origin), Rotation.from_rotvec(rng.normal(0, 4 * freedom, 3), degrees=True).as_matrix()
        )
        motion[:3, 3] += rng.normal(0, 2.2 * freedom) * np.array(blade.normal)
        cut = cut.with_blade(blade.transformed(motion))
    return cut
