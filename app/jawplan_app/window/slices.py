"""The scan in three planes under the 3D view, with the cuts and the planned outlines on it."""

import numpy as np
from PySide6.QtCore import QLineF, QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QImage, QMouseEvent, QPainter, QPaintEvent, QPen, QWheelEvent
from PySide6.QtWidgets import QWidget

from jawplan.case.case import Case
from jawplan.geometry.surface import Surface
from jawplan.geometry.transforms import transform_points
from jawplan.geometry.volume import Volume
from jawplan.head.anatomy import Anatomy
from jawplan.head.colours import segment_colour
from jawplan.measuring.slices import PLANES, grey_of, outline, slice_values
from jawplan.osteotomy.joints import joints_of
from jawplan.osteotomy.plan import Plan
from jawplan_app.state.workspace import Workspace

HEIGHT, WIDTH_MM = 236, 170.0
CUT, CANAL, FACE, PRESENT = (255, 60, 60), (255, 230, 0), (255, 138, 80), (150, 160, 172)
OPTICAL = (60, 255, 120)
Lines = list[tuple[tuple[int, ...], np.ndarray]]


def slice_lines(case: Case, plan: Plan | None, face: Surface | None, name: str, centre: np.ndarray) -> Lines:
    """Each colour with its (k, 2, 2) segments. With no `plan`, only what is there before surgery."""
    anatomy, to_head = case.anatomy, np.linalg.inv(case.anatomy.head_frame)
    parts: list[tuple[tuple[int, ...], Surface, np.ndarray]] = []
    if case.scan is None:
        parts += [(PRESENT, surface, to_head) for surface in (anatomy.cranium, anatomy.mandible, anatomy.skin)]
    for segment, piece in case.plan.pieces.items():
        parts.append((segment_colour(segment), piece, to_head @ plan.matrices[segment] if plan else to_head))
    parts += [(FACE, face, to_head)] if face is not None else []
    # Optical scans are drawn as before surgery, since it is the CT that they are checked against.
    parts += [(OPTICAL, scan.surface, to_head) for scan in (*anatomy.arches.values(), anatomy.photo) if scan]
    parts += [
        (CANAL, anatomy.canal, to_head),
        *((CUT, interface.surface, to_head) for interface in joints_of(case.plan)),
    ]
    return [(colour, outline(surface, matrix, PLANES[name], centre)) for colour, surface, matrix in parts]


def _picture(case: Case, lines: Lines, name: str, centre: np.ndarray, pixels: int) -> QImage:
    grey = (
        np.zeros((pixels, pixels), np.uint8)
        if case.scan is None
        else _grey(case.scan, case.anatomy, name, tuple(centre), pixels)
    )
    image = QImage(grey.tobytes(), pixels, pixels, pixels, QImage.Format.Format_Grayscale8)
    image = image.convertToFormat(QImage.Format.Format_RGB32)
    with QPainter(image) as painter:
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        for colour, segments in lines:
            painter.setPen(QPen(QColor(*colour), pixels / HEIGHT * (1.8 if colour is CUT else 1.0)))
            ends = (segments * pixels / WIDTH_MM + pixels / 2).reshape(-1, 4).tolist()
            painter.drawLines([QLineF(*line) for line in ends])
    return image


def _grey(scan: Volume, anatomy: Anatomy, name: str, centre: tuple[float, ...], pixels: int) -> np.ndarray:
    def sample() -> np.ndarray:
        return grey_of(slice_values(scan, anatomy.head_frame, PLANES[name], np.array(centre), WIDTH_MM, pixels))

    return anatomy.cache.get("slices", (scan, anatomy, name, centre, pixels), sample, keep=len(PLANES))


class SliceStrip(QWidget):
    """Click or drag in one plane to move the other two, and scroll to step through it."""

    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace = workspace
        self.setFixedHeight(HEIGHT)
        self.point: np.ndarray | None = None
        """Where the three planes meet, in the oriented head."""
        self.images: dict[str, QImage] = {}

    def start_afresh(self) -> None:
        self.point = None
        self.images = {}

    def look_at(self, point: np.ndarray) -> None:
        self.point = transform_points(np.linalg.inv(self._workspace.case.anatomy.head_frame), point)
        self.refresh()

    def _in_head(self, landmark: str) -> np.ndarray:
        anatomy = self._workspace.case.anatomy
        return transform_points(np.linalg.inv(anatomy.head_frame), anatomy.landmarks[landmark])

    def _centre(self, name: str) -> np.ndarray:
        assert self.point is not None
        centre = self._in_head("PNS") * (0, 1, 1) + (0, -5, -12)
        centre[PLANES[name].axis] = self.point[PLANES[name].axis]
        return centre

    def refresh(self) -> None:
        workspace = self._workspace
        self.setVisible(workspace.display.slices)
        if not workspace.display.slices or not workspace.derived.is_sawn:
            return
        if self.point is None:
            self.point = self._in_head("U6_L") * (0, 1, 1) + (3, 0, 8)
        case, planned = workspace.case, workspace.display.step.shows_plan
        plan, face = (workspace.shown_plan, workspace.shown_face) if planned else (None, None)
        centres, pixels = {name: self._centre(name) for name in PLANES}, round(HEIGHT * self.devicePixelRatioF())

        def draw(_: object) -> dict[str, QImage]:
            return {
                name: _picture(case, slice_lines(case, plan, face, name, centre), name, centre, pixels)
                for name, centre in centres.items()
            }

        workspace.cache.get("slices", (case, plan, face, tuple(self.point)), draw)
        self.images = workspace.cache.last("slices") or {}
        self.update()

    def box(self, name: str) -> QRectF:
        side = min(HEIGHT, self.width() / 3)
        middle = self.width() * (list(PLANES).index(name) + 0.5) / 3
        return QRectF(middle - side / 2, (HEIGHT - side) / 2, side, side)

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            painter.fillRect(self.rect(), QColor("black"))
            for name, image in self.images.items() if self.point is not None else ():
                box, plane = self.box(name), PLANES[name]
                painter.drawImage(box, image)
                offset = np.array([plane.right, plane.down]) @ (self.point - self._centre(name))
                at = box.center() + QPointF(*offset * box.width() / WIDTH_MM)
                painter.setPen(QColor(120, 220, 255, 90))
                painter.drawLines(
                    [QLineF(box.left(), at.y(), box.right(), at.y()), QLineF(at.x(), box.top(), at.x(), box.bottom())]
                )
                painter.setPen(QColor("#e6ebf0"))
                inner, align = box.adjusted(4, 2, -4, -2), Qt.AlignmentFlag
                painter.drawText(inner, align.AlignTop, name)
                for side, where in zip(plane.sides, (align.AlignLeft, align.AlignRight), strict=True):
                    painter.drawText(inner, where | align.AlignVCenter, side)

    def _under(self, position: QPointF) -> str | None:
        return next((name for name in PLANES if self.point is not None and self.box(name).contains(position)), None)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if name := self._under(event.position()):
            offset = (event.position() - self.box(name).center()) * WIDTH_MM / self.box(name).width()
            self.point = self._centre(name) + np.array([offset.x(), offset.y()]) @ (
                PLANES[name].right,
                PLANES[name].down,
            )
            self.refresh()

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        self.mousePressEvent(event)

    def wheelEvent(self, event: QWheelEvent) -> None:
        if (name := self._under(event.position())) and self.point is not None:
            self.point = self.point + np.eye(3)[PLANES[name].axis] * event.angleDelta().y() / 120
            self.refresh()
