"""The bite: dental scans, the final occlusion and its contacts, and turning the mandible about its joints."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np
from PySide6.QtCore import QPointF, QRectF, Qt, Signal
from PySide6.QtGui import QColor, QImage, QMouseEvent, QPainter, QPaintEvent
from PySide6.QtWidgets import QCheckBox, QFileDialog, QWidget

from jawplan.case.case import Case
from jawplan.dental import bite
from jawplan.dental.arches import read_arch, teeth_of
from jawplan.dental.contact_map import BANDS, PIXELS, ContactMap
from jawplan.dental.registering import with_arch
from jawplan.head.teeth import BONES
from jawplan.osteotomy.plan import Plan
from jawplan.progress import Progress
from jawplan.reports.tables import bite_in_words
from jawplan_app.state import result_views
from jawplan_app.state.workspace import Workspace
from jawplan_app.window.dialogs.aligning import align_by_points
from jawplan_app.window.dialogs.meshes import MESH_FILES
from jawplan_app.window.panels.controls import NumberField, Panel, button, label, row

SIDE = 170
FIT_SCALE_MM = 0.5
ON_CT_TEETH = "No dental scans: the CT's own teeth are used, which are too coarse for an exact bite or a splint."


class ContactChart(QWidget):
    """Both biting surfaces. Clicks on them pick the pairs of points."""

    picked = Signal()

    def __init__(self) -> None:
        super().__init__()
        self.setFixedHeight(SIDE + 18)
        self.contacts: ContactMap | None = None
        self.points: dict[str, list[np.ndarray]] = {jaw: [] for jaw in BONES}

    def box(self, jaw: str) -> QRectF:
        return QRectF(list(BONES).index(jaw) * SIDE, 0, SIDE, SIDE)

    def pixel_of(self, jaw: str, point: np.ndarray) -> QPointF:
        assert self.contacts is not None
        gaps = np.nan_to_num(np.linalg.norm(self.contacts.points[jaw] - point, axis=2), nan=np.inf)
        down, across = np.unravel_index(gaps.argmin(), gaps.shape)
        return self.box(jaw).topLeft() + QPointF(across + 0.5, down + 0.5) * SIDE / PIXELS

    def paintEvent(self, event: QPaintEvent) -> None:
        if self.contacts is None:
            return
        with QPainter(self) as painter:
            painter.setRenderHints(QPainter.RenderHint.SmoothPixmapTransform | QPainter.RenderHint.Antialiasing)
            for jaw, picture in self.contacts.pictures.items():
                box = self.box(jaw)
                painter.drawImage(box, QImage(picture.tobytes(), PIXELS, PIXELS, QImage.Format.Format_RGBA8888))
                painter.setPen(QColor("#94a2b2"))
                painter.drawText(box, Qt.AlignmentFlag.AlignCenter, f"R  {jaw}  L")
                for number, point in enumerate(self.points[jaw], 1):
                    spot = QRectF(self.pixel_of(jaw, point) - QPointF(7, 7), QRectF(0, 0, 14, 14).size())
                    painter.setBrush(QColor("#2f81d6"))
                    painter.setPen(QColor("white"))
                    painter.drawEllipse(spot)
                    painter.drawText(spot, Qt.AlignmentFlag.AlignCenter, str(number))
            for index, (_, colour, name) in enumerate(BANDS):
                painter.fillRect(QRectF(8 + 84 * index, SIDE + 4, 11, 11), QColor(*colour))
                painter.setPen(QColor("#94a2b2"))
                painter.drawText(QPointF(24 + 84 * index, SIDE + 14), name)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        for jaw in BONES:
            if self.contacts is not None and self.box(jaw).contains(event.position()):
                at = (event.position() - self.box(jaw).topLeft()) * PIXELS / SIDE
                point = self.contacts.points[jaw][min(int(at.y()), PIXELS - 1), min(int(at.x()), PIXELS - 1)]
                if np.isfinite(point).all():
                    self.points[jaw].append(point)
                    self.picked.emit()


class BitePanel(Panel):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self.load, self.scans = button("Load scans of the arches…", self._load_arches), label(role="hint")
        self.show_fit = button("Show the fit", self._toggle_fit, checkable=True)
        self.by_points = {jaw: button(f"{jaw.capitalize()} by points…", partial(self._align, jaw)) for jaw in BONES}
        self.add("Dental scans", row(self.load, self.show_fit), row(*self.by_points.values()), self.scans)
        self.propose = button("Propose", lambda: self._set(bite.proposed_bite), primary=True)
        self.from_scan = button("From a scan…", self._from_scan)
        self.settle = button("Settle", lambda: self._set(bite.settle_bite))
        self.settle.setToolTip("Bring the teeth together from where they are now")
        self.chart, self.state, self.readings = ContactChart(), label(), label()
        self.chart.picked.connect(self.refresh)
        self.use_pairs, self._clear = button("", self._from_pairs), button("Clear", self._clear_pairs)
        self.lock = QCheckBox("Lock the bite, and move both jaws as one")
        self.lock.clicked.connect(lambda on: workspace.edit_plan(lambda plan: plan.with_bite_locked(on)))
        self.add("Final bite", row(self.propose, self.from_scan, self.settle), self.chart, self.state, self.readings)
        self.add(row(self.use_pairs, self._clear), self.lock)
        self.degrees = NumberField(15)
        self.degrees.refused.connect(workspace.notice.emit)
        self.turn = button(
            "Close by °", lambda: workspace.edit_plan(lambda plan: bite.autorotate(plan, self.degrees.value()))
        )
        self.turn.setToolTip("A negative angle opens the mouth")
        self.shut = button("Close until contact", lambda: self._set(bite.autorotate))
        self.add("Autorotate about the condyles", row(self.degrees, self.turn, self.shut))
        self.column.addStretch()

    def refresh(self) -> None:
        workspace, plan = self.workspace, self.workspace.plan
        lines = [
            f"{jaw.capitalize()}: {'not confirmed' if arch.doubt else 'confirmed'}, {arch.residual:.2f} mm from the CT."
            for jaw, arch in plan.anatomy.arches.items()
        ]
        self.scans.setText(" ".join(lines) or ON_CT_TEETH)
        self.show_fit.setEnabled(bool(lines))
        self.show_fit.setChecked(workspace.display.result_view is not None)
        contacts = workspace.derived.contact_map()
        self.chart.contacts = contacts or workspace.cache.last("contacts")
        self.chart.update()
        self.state.setText(contacts.in_words() if contacts else workspace.cache.problem("contacts") or "…")
        self.readings.setText(bite_in_words(plan) if workspace.derived.is_sawn else "")
        upper, lower = map(len, self.chart.points.values())
        self.use_pairs.setText(
            f"Bring {upper} pairs together" if upper == lower >= 3 else "Or click 3 pairs of points above"
        )
        for widget in (self.propose, self.from_scan, self.settle, self.shut):
            widget.setEnabled(not plan.bite_locked)
        self.use_pairs.setEnabled(upper == lower >= 3 and not plan.bite_locked)
        self._clear.setEnabled(upper + lower > 0)
        self.lock.setChecked(plan.bite_locked)

    def _set(self, change: Callable[[Plan], Plan]) -> None:
        def work(case: Case, progress: Progress) -> Case:
            progress(0.3, "Bringing the teeth together")
            return case.with_plan(change(case.plan))

        self.workspace.edit_slowly(work)

    def _clear_pairs(self) -> None:
        self.chart.points = {jaw: [] for jaw in BONES}
        self.workspace.changed.emit()

    def _from_pairs(self) -> None:
        upper, lower = (np.array(points) for points in self.chart.points.values())
        self._set(lambda plan: bite.bite_from_pairs(plan, upper, lower))

    def _from_scan(self) -> None:
        if paths := QFileDialog.getOpenFileNames(
            self, "Choose the scan of the bite, or one of each side", "", MESH_FILES
        )[0]:
            self._set(lambda plan: bite.bite_from_scan(plan, *paths))

    def _toggle_fit(self) -> None:
        arches, shown = self.workspace.case.anatomy.arches.values(), self.workspace.display.result_view
        view = None if shown else result_views.of_registration("The dental scans", arches, FIT_SCALE_MM, of_teeth=True)
        self.workspace.show(result_view=view)

    def _align(self, jaw: str) -> None:
        anatomy = self.workspace.case.anatomy
        # As in the charts below: from the biting side, with the patient's right on the left.
        axes = anatomy.head_frame[:3, :3] * ((1, -1, -1) if jaw == "upper" else (1, 1, 1))
        align_by_points(
            self,
            self.workspace,
            read_arch,
            lambda: teeth_of(replace(anatomy, arches={}), jaw),
            axes,
            lambda case, path, pairs: with_arch(case, path, jaw, pairs),
        )

    def _load_arches(self) -> None:
        paths, _ = QFileDialog.getOpenFileNames(self, "Choose the upper arch, the lower, or both", "", MESH_FILES)

        def work(case: Case, progress: Progress) -> Case:
            for done, path in enumerate(paths):
                progress(done / len(paths), "Laying the scan on the CT's teeth")
                case = with_arch(case, path)
            return case

        if paths:
            self.workspace.edit_slowly(work)
