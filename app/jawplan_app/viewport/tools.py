"""Picking on the head: the ends of a ruler, a pivot, or a point of the face to pull where it should be."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from jawplan.case.records import Ruler
from jawplan.geometry.queries import SurfaceQueries
from jawplan.geometry.transforms import transform_points
from jawplan.head.landmarks import describe, on_skin
from jawplan.proposing import Pin
from jawplan_app.state.display import Skin, Tool
from jawplan_app.state.workspace import Workspace

RULER_POINTS = {Tool.DISTANCE: 2, Tool.ANGLE: 3}
BoneHit = tuple[str, np.ndarray] | None


def skin_under(
    workspace: Workspace, origins: np.ndarray, direction: np.ndarray
) -> tuple[np.ndarray, np.ndarray] | None:
    """Where the first of the rays to meet the face as shown does so: on the present face, and on that one."""
    face, before = workspace.shown_face, workspace.case.anatomy.face
    hit, located = (workspace.derived.queries(face) or SurfaceQueries(face)).ray_hits(origins, direction)
    return (located.of(before.vertices)[0], located.of(face.vertices)[0]) if hit.any() else None


def use_tool(workspace: Workspace, bone: BoneHit, skin: Callable[[], tuple[np.ndarray, np.ndarray] | None]) -> None:
    display = workspace.display
    if display.tool is Tool.PIVOT:
        if bone is not None and (segment := display.segment):
            workspace.show(tool=None)
            workspace.edit_plan(lambda plan: plan.with_pivot(segment, bone[1]))
        return
    if display.tool is Tool.DRAW and bone is not None:
        workspace.show(stroke=(*display.stroke, bone))
    if display.tool not in RULER_POINTS:
        return
    # What can be seen through is picked only where there is no bone behind it.
    if bone is not None and display.skin in (Skin.HIDDEN, Skin.SEE_THROUGH):
        on, point = workspace.plan.bone_of(bone[0]), bone[1]
    elif display.skin is not Skin.HIDDEN and (found := skin()) is not None:
        on, point = "skin", found[0]
    else:
        return
    so_far = display.picked or Ruler((), ())
    ruler = Ruler((*so_far.points, tuple(point.tolist())), (*so_far.on, on))
    if len(ruler.points) < RULER_POINTS[display.tool]:
        workspace.show(picked=ruler)
    else:
        workspace.show(tool=None)
        workspace.edit(lambda case: replace(case, rulers=(*case.rulers, ruler)))


def finish_drawing(workspace: Workspace, eye: np.ndarray) -> None:
    """`eye` is towards the viewer, in the oriented head."""
    stroke, plan = workspace.display.stroke, workspace.plan
    workspace.show(tool=None)
    if stroke:
        source, points = stroke[0][0], np.array([point for _, point in stroke])
        name = plan.name_near(source, points.mean(axis=0))
        workspace.edit_plan(
            lambda plan: plan.with_drawn_cut(source, points, plan.anatomy.head_frame[:3, :3] @ -eye, name)
        )
        workspace.choose_cut(name)


def pulling(workspace: Workspace, point: np.ndarray, shown: np.ndarray) -> Callable[[np.ndarray], str]:
    """From an offset in the oriented head to a pin for `point`, which is now at `shown`. It replaces a pin close by."""
    anatomy = workspace.case.anatomy
    others = tuple(pin for pin in workspace.display.pins if np.linalg.norm(pin.point - point) > 6)
    nearest = min(filter(on_skin, anatomy.landmarks), key=lambda name: np.linalg.norm(anatomy.landmarks[name] - point))
    name = f"point by the {describe(nearest)}"

    def pull(offset: np.ndarray) -> str:
        target = transform_points(anatomy.head_frame, offset) - anatomy.head_frame[:3, 3] + shown
        workspace.show(pins=(*others, Pin(name, tuple(point.tolist()), tuple(target.tolist()))))
        return f"{np.linalg.norm(offset):.1f} mm"

    return pull
