"""Lines and numbers drawn over the head: cephalometry, rulers, the sizes of gaps, and what is asked of the face."""

from collections.abc import Iterator

import numpy as np

from jawplan.case.records import Ruler
from jawplan.geometry.transforms import transform_points
from jawplan.measuring.cephalometry import rests_on_estimates, traced_lines
from jawplan.measuring.changes import landmarks_after
from jawplan.measuring.rulers import planned_points, reading_of
from jawplan_app.state.display import Skin, Step
from jawplan_app.state.workspace import Workspace
from jawplan_app.viewport.camera import Camera
from jawplan_app.viewport.overlay import Trace

PLANNED, BEFORE, RULER, WISH, GAP, OVERLAP = "#7fe0ff", "#b8c2cc", "#9dff9d", "#ffd84a", "#8fc4ff", "#ff9a8a"
GUESSED = "#c9a4f5"
LEAST_LABELLED_MM = 0.5


def traces(workspace: Workspace, camera: Camera) -> list[Trace]:
    display, anatomy = workspace.display, workspace.case.anatomy
    if display.skin is Skin.COMPARE or not workspace.derived.is_sawn:
        return []
    to_head, planned = np.linalg.inv(anatomy.head_frame), display.step.shows_plan
    plan, face = workspace.shown_plan, workspace.shown_face

    def on_screen(points: np.ndarray) -> np.ndarray:
        return camera.to_screen(transform_points(to_head, points))

    found = list(_cephalometry(workspace, camera)) if display.lines else []
    for ruler in filter(None, (*workspace.case.rulers, display.picked)) if not display.skin.is_split else ():
        points = planned_points(ruler, plan, face) if planned else np.array(ruler.points)
        found.append(Trace(on_screen(points), RULER, "" if ruler is display.picked else reading_of(points)))
    if display.stroke:
        found.append(Trace(on_screen(np.array([point for _, point in display.stroke])), WISH))
    for pin in display.pins if display.step is Step.FACE else ():
        now = planned_points(Ruler((pin.point,), ("skin",)), plan, face)
        found.append(Trace(on_screen(np.r_[now, [pin.target]]), WISH))
    taken: list[np.ndarray] = []
    for interface in (workspace.derived.interfaces() or ()) if display.gaps and planned else ():
        widths = interface.widths(plan)
        widest = np.abs(widths).argmax()
        width, place = (
            widths[widest],
            transform_points(plan.matrices[interface.other], interface.samples.points[[widest]]),
        )
        far_side = (
            transform_points(to_head, place)[0, 0] * camera.eye[0] < -15 and interface.segment in plan.layout.rami
        )
        pixel = on_screen(place)
        if (
            abs(width) >= LEAST_LABELLED_MM
            and not far_side
            and not any(np.all(np.abs(pixel - at) < (90, 20)) for at in taken)
        ):
            taken.append(pixel)
            found.append(
                Trace(pixel, GAP if width > 0 else OVERLAP, f"{abs(width):.1f} {'gap' if width > 0 else 'overlap'}")
            )
    return found


def _cephalometry(workspace: Workspace, camera: Camera) -> Iterator[Trace]:
    anatomy, display, face = workspace.case.anatomy, workspace.display, workspace.derived.face
    states = [(dict(anatomy.landmarks), display.step.shows_plan)]
    if display.step.shows_plan and face is not None:
        after = landmarks_after(workspace.plan, face)
        states.append(
            ({name: at + display.share * (after[name] - at) for name, at in anatomy.landmarks.items()}, False)
        )
    for landmarks, faint in states:
        for line, points in traced_lines(landmarks, anatomy.head_frame, profile=abs(camera.eye[0]) > 0.5).items():
            colour = GUESSED if rests_on_estimates(anatomy, line) else BEFORE if faint else PLANNED
            yield Trace(camera.to_screen(points), colour, dashed=faint)
