"""What the arrows and rings are on in each step, and what dragging each does to the case."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from jawplan.case.case import Case
from jawplan.geometry.transforms import transform_points
from jawplan.head.movement import AXES, TURNS
from jawplan.osteotomy.cutting import blade_named
from jawplan_app.state.display import Display, Step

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
    if display.tool is not None or display.result_view is not None:
        return []
    if display.step is Step.ORIENT and display.turning_head:
        return _on_head(case)
    if display.step is Step.CUT and display.blade:
        return _on_blade(case, *display.blade)
    comparing = display.step is Step.FACE and display.skin.is_split
    if display.step in (Step.BITE, Step.MOVE, Step.FACE) and display.segment and not comparing:
        return _on_segment(case, display.segment)
    return []


def _on_segment(case: Case, segment: str) -> list[Handle]:
    plan, frame = case.plan, case.anatomy.head_frame
    to_head = np.linalg.inv(frame)
    centre = transform_points(to_head @ plan.matrices[segment], plan.pivot(segment))
    axes = (to_head @ plan.matrices[plan.parents[segment]] @ frame)[:3, :3]

    def handle(word: str) -> Handle:
        def dragged(amount: float) -> Case:
            return case.with_plan(plan.move(segment, plan.movement(segment).plus(word, amount)))

        return Handle(word, centre, axes @ AXES[word], word in TURNS, COLOURS[word], dragged)

    return [handle(word) for word in plan.free_words(segment)]


def _on_head(case: Case) -> list[Handle]:
    def handle(word: str) -> Handle:
        def dragged(amount: float) -> Case:
            return case.with_head_turn(case.anatomy.head_turn.plus(word, amount))

        return Handle(word, np.zeros(3), np.array(AXES[word], float), word in TURNS, COLOURS[word], dragged)

    return [handle(word) for word in ("left", *TURNS)]


def _on_blade(case: Case, segment: str, blade: str) -> list[Handle]:
    shown = blade_named(case.plan.cuts, segment, blade)[1].transformed(np.linalg.inv(case.anatomy.head_frame))

    def handle(axis: int, name: str, colour: tuple[float, float, float]) -> Handle:
        def dragged(amount: float) -> Case:
            return case.with_plan(case.plan.with_blade_moved(segment, blade, **{name: round(amount, 1)}))

        return Handle(name, np.array(shown.origin), shown.axes[:, axis], axis < 2, colour, dragged)

    return [handle(2, "slide", BLUE), handle(0, "tilt", RED), handle(1, "lean", GREEN)]
