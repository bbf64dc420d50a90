"""The scan in three planes that share one point, with landmarks, cuts, canals and the planned bone on them."""

from dataclasses import replace

import numpy as np
from PySide6.QtCore import QTimer
from PySide6.QtGui import QImage, QMouseEvent, QPainter, QPainterPath, QWheelEvent

from jawplan.case.case import Case
from jawplan.geometry.surface import Surface
from jawplan.geometry.transforms import transform_points
from jawplan.head.colours import CANAL, REBUILT, segment_colour
from jawplan.head.movement import amount_in_words
from jawplan.imaging.slices import PLANES, Window, outline, scans_of, slice_values
from jawplan.osteotomy.joints import joints_of
from jawplan.osteotomy.plan import Plan
from jawplan_app.state.workspace import Workspace
from jawplan_app.window.flat.picture import GUESSED, MARKED, FlatView, Modifier, image_of, path_of

SPAN_MM, NEAR_SLICE_MM, FINEST_MM = 170.0, 2.0, 0.05
REST_MS, COARSER_IN_MOTION = 150, 1.5
CUT, FACE, PRESENT, OPTICAL = (255, 60, 60), (255, 138, 80), (150, 160, 172), (60, 255, 120)
Outlines = list[tuple[tuple[int, ...], QPainterPath]]


def outlines(case: Case, scanned: Case, plan: Plan | None, face: Surface | None, name: str, level: float) -> Outlines:
    """With no `plan`, only what is there before surgery. All but the planned bone lies where it does in the scan."""
    anatomy, to_head = scanned.anatomy, np.linalg.inv(case.anatomy.head_frame)
    opened = {"cranium": to_head, "mandible": to_head @ np.linalg.inv(case.anatomy.closing)}
    parts: list[tuple[tuple[int, ...], Surface, np.ndarray]] = []
    if not scans_of(case):
        parts += [(PRESENT, each, to_head) for each in (anatomy.cranium, anatomy.mandible, anatomy.skin, anatomy.roots)]
    for segment, piece in case.plan.pieces.items():
        place = to_head @ plan.matrices[segment] if plan else opened[case.plan.bone_of(segment)]
        parts.append((segment_colour(segment), piece, place))
    parts += [(FACE, face, to_head)] if face is not None else []
    parts += [(OPTICAL, scan.surface, to_head) for scan in (*anatomy.arches.values(), anatomy.photo) if scan]
    parts += [(REBUILT, canal.with_margin, to_head) for canal in anatomy.canals.values() if canal.margins.max() > 0.5]
    parts.append((CANAL, anatomy.canal, to_head))
    parts += [(CUT, each.surface, opened[case.plan.bone_of(each.other)]) for each in joints_of(case.plan)]
    return [(colour, path_of(outline(surface, matrix, PLANES[name], level))) for colour, surface, matrix in parts]


class Slices:
    def __init__(self, workspace: Workspace) -> None:
        self.workspace = workspace
        self.point = np.zeros(3)
        """Where the three planes meet, in the oriented head."""
        self.window = Window()
        self.moving = QTimer(singleShot=True, interval=REST_MS)
        """It runs while the slices are being stepped through, which their outlines would slow down."""
        self.moving.timeout.connect(self.refresh)
        self.panes = {name: SlicePane(self, name) for name in PLANES}

    def start_afresh(self) -> None:
        self.window, anatomy = Window(), self.workspace.case.anatomy
        molar, spine = transform_points(
            np.linalg.inv(anatomy.head_frame), [anatomy.landmarks[n] for n in ("U6_L", "PNS")]
        )
        self.point = molar * (0, 1, 1) + (3, 0, 8)
        for pane in self.panes.values():
            pane.picture = (), QImage()
            pane.frame(pane.plane.axes @ (spine * (0, 1, 1) + (0, -5, -5)), np.full(2, SPAN_MM))

    def look_at(self, point: np.ndarray) -> None:
        self.move_to(transform_points(np.linalg.inv(self.workspace.case.anatomy.head_frame), point))
        for pane in self.panes.values():
            pane.middle, pane.zoom = pane.plane.axes @ self.point, max(pane.zoom, 2.2)

    def move_to(self, point: np.ndarray) -> None:
        self.point = point
        self.moving.start()
        self.refresh()

    def show_window(self, window: Window) -> None:
        self.window = window
        self.refresh()

    def refresh(self) -> None:
        for pane in self.panes.values():
            if pane.isVisible():
                pane.refresh()


class SlicePane(FlatView):
    def __init__(self, slices: Slices, name: str) -> None:
        super().__init__(name, PLANES[name].sides)
        self._slices, self._workspace, self._name = slices, slices.workspace, name
        self.plane = PLANES[name]
        self.outlines: Outlines = []
        self.picture: tuple[tuple, QImage] = (), QImage()
        self.setToolTip("Scroll to step, with Ctrl to zoom. Shift-drag pans, and right-drag sets the contrast.")

    @property
    def level(self) -> float:
        return float(self._slices.point[self.plane.axis])

    @property
    def voxel(self) -> float:
        return min((float(scan.spacing.min()) for scan in scans_of(self._workspace.case)), default=0.5)

    def refresh(self) -> None:
        """The outlines are slower than the grey values, so they follow."""
        workspace, name, level = self._workspace, self._name, self.level
        case, scanned, planned = workspace.case, workspace.as_scanned, workspace.display.step.shows_plan
        plan, face = (workspace.shown_plan, workspace.shown_face) if planned else (None, None)
        key = case, plan, face, level
        if self._slices.moving.isActive():
            self.outlines = workspace.cache.peek(name, key) or []
        elif workspace.derived.is_sawn:
            self.outlines = (
                workspace.cache.get(name, key, lambda _: outlines(case, scanned, plan, face, name, level)) or []
            )
        word, sign = (("left", 1), ("forward", -1), ("up", 1))[self.plane.axis]
        self.title = f"{name}  {amount_in_words(word, sign * level)}"
        self.footnote = "" if scans_of(case) else "No grey values: this case was not made from a CT."
        self.update()

    def draw(self, painter: QPainter) -> None:
        if not self._workspace.is_open:
            return
        case = self._workspace.case
        if scans_of(case):
            # Finer than half a voxel there is nothing more to see.
            step = max(1 / (self.scale * self.devicePixelRatioF()), self.voxel / 2, FINEST_MM)
            step *= COARSER_IN_MOTION if self._slices.moving.isActive() else 1
            columns, rows = np.ceil(self._size / self.scale / step).astype(int).tolist()
            key = case, self._slices.window, self.level, *self.middle, step, rows, columns
            if key != self.picture[0]:
                values = slice_values(case, self.plane, self._in_head(self.middle), step, (rows, columns))
                self.picture = key, image_of(self._slices.window.grey(values))
            self.draw_image(painter, self.picture[1], self.middle - step * np.array([columns, rows]) / 2, step)
        for colour, path in self.outlines:
            self.draw_path(painter, path, colour, 2.0 if colour is CUT else 1.0)
        self.draw_cross(painter, self.plane.axes @ self._slices.point)
        anatomy = self._workspace.as_scanned.anatomy
        marks = transform_points(np.linalg.inv(anatomy.head_frame), list(anatomy.landmarks.values()))
        for name, point in zip(anatomy.landmarks, marks, strict=True):
            if abs(point[self.plane.axis] - self.level) < NEAR_SLICE_MM and name not in anatomy.absent:
                self.draw_mark(painter, self.plane.axes @ point, GUESSED if name in anatomy.estimated else MARKED, name)

    def _in_head(self, place: np.ndarray) -> np.ndarray:
        return place @ self.plane.axes + self.level * np.eye(3)[self.plane.axis]

    def pointed(self, place: np.ndarray, done: bool) -> None:
        self._slices.move_to(self._in_head(place))
        if done and (name := self._workspace.display.placing):
            point = transform_points(self._workspace.case.anatomy.head_frame, self._slices.point)
            self._workspace.edit(lambda case: case.with_landmark_on_scan(name, point))

    def adjusted(self, pixels: np.ndarray) -> None:
        window = self._slices.window
        width = float(np.clip(window.width * 1.006 ** pixels[0], 50, 8000))
        self._slices.show_window(replace(window, width=width, level=window.level + pixels[1] * width / 400))

    def wheelEvent(self, event: QWheelEvent) -> None:
        if event.modifiers() & Modifier.ControlModifier:
            super().wheelEvent(event)
        else:
            step = event.angleDelta().y() / 120 * max(self.voxel, 0.3)
            self._slices.move_to(self._slices.point + step * np.eye(3)[self.plane.axis])

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        self._workspace.show(full_size="" if self._workspace.display.full_size else self._name)
