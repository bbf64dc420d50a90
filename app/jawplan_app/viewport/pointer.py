"""What the left button does on the head: drag a handle, a landmark or the brush, or choose a segment."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from jawplan.errors import PlanError
from jawplan.geometry.transforms import transform_points
from jawplan.head.landmarks import describe, on_skin
from jawplan.head.movement import DIRECTIONS, amount_in_words
from jawplan.osteotomy.cuts import Cut
from jawplan_app.state.display import Skin, Step, Tool
from jawplan_app.state.workspace import Workspace
from jawplan_app.viewport import gizmo
from jawplan_app.viewport.camera import Camera
from jawplan_app.viewport.handles import Handle, handles_for
from jawplan_app.viewport.scene import Scene
from jawplan_app.viewport.tools import pulling, skin_under, use_tool


@dataclass(frozen=True)
class Drag:
    move: Callable[[np.ndarray], str]
    """Returns what to show beside the pointer."""
    end: Callable[[bool], None]
    """Told whether to keep the result."""


class Pointer:
    def __init__(self, workspace: Workspace, camera: Camera, scene: Scene) -> None:
        self._workspace, self._camera, self._scene = workspace, camera, scene
        self.stroke: list[np.ndarray] = []
        """Where the brush has been, in the scan's frame."""

    def handle_at(self, pixel: np.ndarray) -> Handle | None:
        return gizmo.under_pointer(handles_for(self._workspace.case, self._workspace.display), self._camera, pixel)

    def visible_landmarks(self) -> dict[str, np.ndarray]:
        """Those on the near side of what is shown, in the oriented head."""
        anatomy, display = self._workspace.case.anatomy, self._workspace.display
        if display.step is not Step.ORIENT or display.turning_head:
            return {}
        points = transform_points(np.linalg.inv(anatomy.head_frame), list(anatomy.landmarks.values()))
        hidden = {Skin.HIDDEN: True, Skin.SOLID: False}.get(display.skin)
        return {
            name: point
            for name, point in zip(anatomy.landmarks, points, strict=True)
            if on_skin(name) is not hidden and ("_" not in name or np.sign(point[0]) * self._camera.eye[0] > -0.5)
        }

    def landmark_at(self, pixel: np.ndarray) -> str | None:
        gaps = {
            name: np.linalg.norm(self._camera.to_screen(point) - pixel)
            for name, point in self.visible_landmarks().items()
        }
        return min((name for name in gaps if gaps[name] < 7), key=lambda name: gaps[name], default=None)

    def press(self, pixel: np.ndarray) -> Drag | None:
        if not self._workspace.can_edit or self._workspace.display.presenting:
            return None
        if self._workspace.display.tool is not None:
            return self._pull_drag(pixel) if self._workspace.display.tool is Tool.PULL else None
        if handle := self.handle_at(pixel):
            return self._handle_drag(handle, pixel)
        if name := self.landmark_at(pixel):
            return self._landmark_drag(name, pixel)
        if self._workspace.display.brush and self._bone_at(pixel):
            return self._brush_drag(self._workspace.display.brush, pixel)
        return None

    def click(self, pixel: np.ndarray) -> None:
        workspace, hit = self._workspace, self._bone_at(pixel)
        name = hit[0] if hit else None
        if workspace.display.result_view is not None or workspace.display.presenting:
            return
        if workspace.display.tool is not None:
            use_tool(workspace, hit, lambda: self._skin_at(pixel))
        elif workspace.display.step in (Step.BITE, Step.MOVE, Step.FACE):
            workspace.show(segment=name if name in workspace.plan.parents else None)
        elif workspace.display.step is Step.CUT:
            cut = next(
                (cut for cut in workspace.plan.cuts if name in (cut.segment, cut.rest) and isinstance(cut, Cut)), None
            )
            workspace.show(blade=cut and (cut.segment, cut.blades[0].name))

    def hover_text(self, pixel: np.ndarray) -> str:
        workspace = self._workspace
        if handle := self.handle_at(pixel):
            return handle.name
        if name := self.landmark_at(pixel):
            return f"{describe(name)} ({workspace.case.anatomy.provenance(name)})"
        if self._scene.values is None or workspace.display.result_view is not None:
            return ""
        if (queries := workspace.derived.queries(workspace.shown_face)) is None:
            return ""
        origin, direction = self._ray(pixel, workspace.case.anatomy.head_frame)
        hit, located = queries.ray_hits(origin[None], direction)
        if not hit[0]:
            return ""
        value = float(located.of(self._scene.values)[0])
        ways = {Skin.DEVIATION: (" in", " out"), Skin.ASYMMETRY: (" flatter", " fuller")}
        way = ways.get(workspace.display.skin, ("", ""))[value > 0] * (abs(value) >= 0.05)
        rebuilt = " (estimated skin)" if workspace.case.anatomy.rebuilt_face[located.corners[0]].any() else ""
        return f"{abs(value):.1f} mm{way}{rebuilt}"

    def _ray(self, pixel: np.ndarray, from_view: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return transform_points(from_view, self._camera.ray_origin(pixel)), from_view[:3, :3] @ -self._camera.eye

    def _skin_at(self, pixel: np.ndarray) -> tuple[np.ndarray, np.ndarray] | None:
        """A profile is grabbed by its outline, so a near miss counts."""
        rays = [self._ray(pixel + (step, 0), self._workspace.case.anatomy.head_frame) for step in (0, 3, -3, 7, -7)]
        return skin_under(self._workspace, np.array([origin for origin, _ in rays]), rays[0][1])

    def _pull_drag(self, start: np.ndarray) -> Drag | None:
        workspace, camera, pins = self._workspace, self._camera, self._workspace.display.pins
        if (found := self._skin_at(start)) is None:
            return None
        pull = pulling(workspace, *found)
        return Drag(
            lambda pixel: pull((pixel - start) @ camera.screen_axes * camera.mm_per_pixel),
            lambda keep: None if keep else workspace.show(pins=pins),
        )

    def _bone_at(self, pixel: np.ndarray) -> tuple[str, np.ndarray] | None:
        """The nearest piece under the pointer, and the point on its unoperated surface."""
        hits, display = [], self._workspace.display
        start = self._camera.ray_origin(pixel)
        if (clip := display.clip) is not None and clip.way * self._camera.eye[clip.axis] > 0.01:
            start = start - self._camera.eye * (start[clip.axis] - clip.level) / self._camera.eye[clip.axis]
        for name, drawing in self._workspace.derived.pieces.items():
            from_view = np.linalg.inv(self._scene.placements[name])
            origin, direction = transform_points(from_view, start), self._ray(pixel, from_view)[1]
            if display.opacity_of(name) and np.isfinite(
                length := drawing.queries.ray_lengths(origin[None], direction)[0]
            ):
                hits.append((length, name, origin + length * direction))
        return min(hits, key=lambda hit: hit[0])[1:] if hits else None

    def _handle_drag(self, handle: Handle, start: np.ndarray) -> Drag:
        amount_at = gizmo.measurer(handle, self._camera, start)
        last = 0.0

        def move(pixel: np.ndarray) -> str:
            nonlocal last
            if (amount := round(amount_at(pixel), 1)) != last:
                # Past the largest movement, the drag simply stops.
                with suppress(PlanError):
                    self._workspace.drag_to(handle.dragged(amount))
                    last = amount
            if handle.name in DIRECTIONS:
                return amount_in_words(handle.name, last)
            return f"{abs(last):.1f}{'°' if handle.is_ring else ' mm'}"

        return Drag(move, lambda keep: self._workspace.end_drag(keep and last != 0))

    def _landmark_drag(self, name: str, start: np.ndarray) -> Drag:
        """It follows the pointer across the screen, and keeps to its own surface."""
        case, camera = self._workspace.case, self._camera
        anatomy = case.anatomy

        def move(pixel: np.ndarray) -> str:
            point = (
                anatomy.landmarks[name]
                + anatomy.head_frame[:3, :3] @ ((pixel - start) @ camera.screen_axes) * camera.mm_per_pixel
            )
            with suppress(PlanError):
                self._workspace.drag_to(case.with_landmarks({name: point}, snap=True))
            return describe(name)

        return Drag(move, self._workspace.end_drag)

    def _brush_drag(self, jaw: str, start: np.ndarray) -> Drag:
        radius = self._workspace.display.brush_mm

        def move(pixel: np.ndarray) -> str:
            hit = self._bone_at(pixel)
            if hit and (not self.stroke or np.linalg.norm(hit[1] - self.stroke[-1]) > radius / 3):
                self.stroke.append(hit[1])
            return f"to the {jaw}"

        def end(keep: bool) -> None:
            from jawplan.importing.corrections import with_bone_painted

            centres, self.stroke = np.array(self.stroke), []
            if keep:
                self._workspace.edit_slowly(lambda case, _: with_bone_painted(case, jaw, centres, radius))

        move(start)
        return Drag(move, end)

    def nudge(self, screen_direction: np.ndarray, amount: float, turning: bool) -> None:
        """Moves the chosen segment along, or turns it about, the head's axis nearest to a direction in the view."""
        workspace = self._workspace
        handles = [handle for handle in handles_for(workspace.case, workspace.display) if handle.is_ring == turning]
        if handles:
            handle = max(handles, key=lambda handle: abs(handle.axis @ screen_direction))
            workspace.edit(lambda _: handle.dragged(amount * np.sign(handle.axis @ screen_direction)))
