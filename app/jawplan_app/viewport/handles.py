"""What the arrows and rings are on in each step, and what dragging each does to the case."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from jawplan.case import Case
from jawplan.geometry.transforms import about, affine, rotation, transform_points
from jawplan.movement import AXES, SHIFTS, TURNS, Movement
from jawplan.orientation import frame_turned_by, turn_of_frame
from jawplan.osteotomy.cuts import Blade, Cut
from jawplan.plan import RAMI
from jawplan_app.display import Display, Step

RED, GREEN, BLUE = (0.93, 0.33, 0.3), (0.35, 0.78, 0.42), (0.33, 0.58, 0.98)
COLOURS = {"left": RED, "pitch": RED, "forward": GREEN, "roll": GREEN, "up": BLUE, "yaw": BLUE}


@dataclass(frozen=True, eq=False)
class Handle:
    """In the oriented head."""

    name: str
    centre: np.ndarray
    axis: np.ndarray
    is_ring: bool
    colour: tuple[float, float, float]
    dragged: Callable[[float], Case]
    """The case after a drag of this many millimetres or degrees."""


def handles_for(case: Case, display: Display) -> list[Handle]:
    if display.tool is not None or display.exhibit is not None:
        return []
    if display.step is Step.ORIENT and display.turning_head:
        return _on_head(case)
    if display.step is Step.CUT and display.blade:
        return _on_blade(case, *blade_of(case, display.blade))
    comparing = display.step is Step.FACE and display.skin.is_split
    if display.step in (Step.BITE, Step.MOVE, Step.FACE) and display.segment and not comparing:
        return _on_segment(case, display.segment)
    return []


def blade_of(case: Case, chosen: tuple[str, str]) -> tuple[Cut, Blade]:
    cut = next(cut for cut in case.plan.cuts if cut.segment == chosen[0] and isinstance(cut, Cut))
    return cut, next(blade for blade in cut.blades if blade.name == chosen[1])


def _added(movement: Movement, word: str, amount: float) -> Movement:
    return replace(movement, **{word: round(getattr(movement, word) + amount, 1)})


def _on_segment(case: Case, segment: str) -> list[Handle]:
    plan, frame = case.plan, case.anatomy.head_frame
    to_head = np.linalg.inv(frame)
    centre = transform_points(to_head @ plan.matrices[segment], plan.pivot(segment))
    axes = (to_head @ plan.matrices[plan.parents[segment]] @ frame)[:3, :3]

    def handle(word: str) -> Handle:
        def dragged(amount: float) -> Case:
            return case.with_plan(plan.move(segment, _added(plan.movement(segment), word, amount)))

        return Handle(word, centre, axes @ AXES[word], word in TURNS, COLOURS[word], dragged)

    return [handle(word) for word in (TURNS if segment in RAMI else SHIFTS + TURNS)]


def _on_head(case: Case) -> list[Handle]:
    anatomy = case.anatomy
    turn = turn_of_frame(anatomy.landmarks, anatomy.head_frame)

    def handle(word: str) -> Handle:
        def dragged(amount: float) -> Case:
            return case.with_anatomy(
                anatomy.with_head_frame(frame_turned_by(anatomy.landmarks, _added(turn, word, amount)))
            )

        return Handle(word, np.zeros(3), np.array(AXES[word], float), word in TURNS, COLOURS[word], dragged)

    return [handle(word) for word in ("left", *TURNS)]


def blade_moved(case: Case, cut: Cut, blade: Blade, axis: int, amount: float) -> Case:
    """Axis 2 slides the blade along its normal; axes 0 and 1 tilt it."""
    direction = blade.axes[:, axis]
    if axis == 2:
        motion = affine(np.eye(3), amount * direction)
    else:
        motion = about(np.array(blade.origin), rotation(direction, amount))
    return case.with_plan(case.plan.with_cuts(cut.with_blade(blade.transformed(motion))))


def _on_blade(case: Case, cut: Cut, blade: Blade) -> list[Handle]:
    shown = blade.transformed(np.linalg.inv(case.anatomy.head_frame))

    def handle(axis: int, name: str, colour: tuple[float, float, float]) -> Handle:
        def dragged(amount: float) -> Case:
            return blade_moved(case, cut, blade, axis, round(amount, 1))

        return Handle(name, np.array(shown.origin), shown.axes[:, axis], axis < 2, colour, dragged)

    return [handle(2, "slide", BLUE), handle(0, "tilt", RED), handle(1, "lean", GREEN)]
