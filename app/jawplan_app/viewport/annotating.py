"""What is written over the 3D view, so that no picture is shown without saying what it is."""

import numpy as np

from jawplan.geometry.transforms import transform_points
from jawplan_app.state.derived import FACE_LANES
from jawplan_app.state.display import Legend, Skin, Step
from jawplan_app.state.workspace import Workspace
from jawplan_app.viewport.camera import Camera
from jawplan_app.viewport.layers import GAP_SCALE_MM
from jawplan_app.viewport.overlay import Annotations, Trace
from jawplan_app.viewport.pointer import Pointer
from jawplan_app.viewport.scene import Scene
from jawplan_app.viewport.tracing import traces

SIMULATION = "This is a computer simulation, not a promise: the real result will differ."
ENDS = {Skin.DEVIATION: ("in", "out"), Skin.ASYMMETRY: ("flatter", "fuller")}
LEGENDS = {
    Skin.DEVIATION: "Change from the present face",
    Skin.ASYMMETRY: "Against the other side",
    Skin.ENGINES: "Distance between the engines",
    Skin.UNCERTAINTY: "Spread over tissue types",
}


def annotations(workspace: Workspace, camera: Camera, scene: Scene, pointer: Pointer) -> Annotations:
    display, anatomy = workspace.display, workspace.case.anatomy
    if display.presenting:
        return Annotations(("Now", "After surgery"), _banner(workspace, scene), SIMULATION)
    notes = Annotations(captions=_captions(workspace), banner=_banner(workspace, scene))
    if abs(camera.eye[0]) < 0.8:
        notes.sides = ("R", "L") if camera.screen_axes[0, 0] > 0 else ("L", "R")
    if display.result_view is not None:
        return Annotations((display.result_view.caption,), sides=notes.sides, legend=display.result_view.legend)
    if display.gaps and display.step.shows_plan:
        notes.legend = Legend("At the cuts", GAP_SCALE_MM, ("gap", "overlap"))
    if scene.values is not None:
        notes.legend = Legend(LEGENDS[display.skin], display.scale_mm, ENDS.get(display.skin))
    notes.traces = traces(workspace, camera)
    footnotes = [
        f"The {bone} is estimated, not measured." for bone in ("cranium", "mandible") if bone in anatomy.estimated
    ]
    if len(anatomy.rebuilt_bone.faces) or (display.skin is not Skin.HIDDEN and anatomy.rebuilt_face.any()):
        footnotes.append("Lilac tint: estimated, not measured.")
    if display.opacity_of("nerves") and len(anatomy.guessed_canals.faces):
        footnotes.append("Lilac nerve: estimated, with its margin.")
    footnotes += ["Lilac line: on an estimated landmark."] * (display.lines and bool(anatomy.estimated))
    footnotes += ["Teal: the mirror image."] * display.mirror + ["Dashed: before surgery."] * (
        display.lines and display.step.shows_plan
    )
    notes.footnote = " ".join(footnotes)
    notes.landmarks = [
        (name, camera.to_screen(point), name in anatomy.estimated)
        for name, point in pointer.visible_landmarks().items()
    ]
    if display.opacity_of("airway") and (airway := (workspace.derived.airway(workspace.case) or [None])[0]):
        pixel = camera.to_screen(transform_points(np.linalg.inv(anatomy.head_frame), airway.narrowest_at))
        notes.traces.append(Trace(pixel + np.array([(-25, 0), (25, 0)]), "#ffd84a", f"{airway.narrowest[0]:.0f} mm²"))
    if display.step is Step.ORIENT:
        # Each reference plane is drawn where it is seen edge on.
        for normal in np.eye(3)[[0, 2]]:
            if abs(normal @ camera.eye) < 0.02:
                notes.guides.append(camera.to_screen(np.outer((-400, 400), np.cross(normal, camera.eye))))
    to_head = np.linalg.inv(anatomy.head_frame)
    if display.finding and display.step.shows_plan and (finding := workspace.chosen_finding):
        notes.mark = camera.to_screen(transform_points(to_head, finding.place)), finding.status
    notes.dabs = [
        (camera.to_screen(transform_points(to_head, dab)), display.brush_mm / camera.mm_per_pixel)
        for dab in pointer.stroke
    ]
    return notes


def _captions(workspace: Workspace) -> tuple[str, ...]:
    display = workspace.display
    if not display.step.shows_plan:
        return ("Before surgery",)
    partly = f", {display.share:.0%} of the way" * (display.share < 1)
    if display.skin is Skin.HIDDEN:
        return (f"Bone as planned{partly}",)
    after = "Present face" if workspace.derived.face is None else f"Predicted face{partly}"
    if display.skin is Skin.COMPARE:
        other = workspace.compared_plan
        return (other.name if other else "No other plan", f"{workspace.plan.name}: {after.lower()}")
    if display.skin is Skin.OVERLAY:
        return (f"{after} over the present face (teal)",)
    return ("Before", after) if display.skin is Skin.SIDE_BY_SIDE else (after,)


def _banner(workspace: Workspace, scene: Scene) -> str:
    display = workspace.display
    if display.tool is not None:
        return display.tool.value
    if not display.step.shows_plan or display.skin is Skin.HIDDEN:
        return ""
    if workspace.derived.face is None:
        working = workspace.jobs.dragging or workspace.jobs.active.keys() & set(FACE_LANES)
        return "Working out the prediction…" if working else "No prediction yet: move a segment to start it."
    if display.skin.is_map and scene.values is None:
        return (
            "Working out this map…"
            if workspace.plan.cuts or display.skin is Skin.ASYMMETRY
            else "Make a cut to get this map."
        )
    return ""
