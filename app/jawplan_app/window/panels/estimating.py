"""A face for the skull, a reference skull for the face, and the photograph."""

from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np
from PySide6.QtWidgets import QFileDialog

import jawplan
from jawplan.files.mesh import read_meshes
from jawplan.progress import Progress
from jawplan.reports.export import export_estimate
from jawplan_app.state import result_views
from jawplan_app.state.display import ResultView
from jawplan_app.state.workspace import BLOCKING, Workspace
from jawplan_app.window.dialogs.aligning import align_by_points
from jawplan_app.window.dialogs.meshes import MESH_FILES
from jawplan_app.window.dialogs.photographs import choose_photographs
from jawplan_app.window.panels.controls import Panel, button, label, row

if TYPE_CHECKING:
    from jawplan.estimation.estimate import Estimate


class EstimatePanel(Panel):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self.column.setContentsMargins(0, 0, 0, 0)
        self.photo, self._residual = button("3D face scan…", self._load_photo), label(role="hint")
        self.photographs = button("Photographs…", lambda: choose_photographs(self, workspace))
        self.remove = button(
            "Remove", lambda: workspace.edit(lambda case: case.with_anatomy(replace(case.anatomy, photo=None)))
        )
        self.by_points = button("By points…", self._align_photo)
        self.show_fit = button("Show the fit", self._show_fit)
        self.face = button("Face from skull", lambda: self._estimate("face"))
        self.bone = button("Skull from face", lambda: self._estimate("bone"))
        self.earlier = button("Skull from another face scan…", self._from_earlier_face)
        self.earlier.setToolTip("A reference skull from another scan of this face, such as one from before an injury")
        self.save, self.hide_it = (
            button("Save…", self._save),
            button("Hide", lambda: workspace.show(result_view=None)),
        )
        self.adopt = button("Plan on it", self._adopt, primary=True)
        self._showing = row(self.adopt, self.save, self.hide_it)
        self.add(
            "The patient's own look",
            row(self.photographs, self.remove),
            row(self.photo, self.by_points, self.show_fit),
            self._residual,
            "Estimate",
            row(self.face, self.bone),
            self.earlier,
            self._showing,
        )
        self.estimate: Estimate | None = None

    def refresh(self) -> None:
        anatomy = self.workspace.case.anatomy
        self._residual.setVisible(anatomy.photo is not None)
        self.remove.setEnabled(anatomy.photo is not None)
        self.show_fit.setEnabled(anatomy.photo is not None and anatomy.photo.deviation is not None)
        if anatomy.photo is not None:
            self._residual.setText(f"It lies on the skin within {anatomy.photo.residual:.1f} mm.")
        self.face.setEnabled(not anatomy.estimated >= {"cranium", "mandible"})
        for widget in (self.bone, self.earlier):
            widget.setEnabled("face" not in anatomy.estimated)
        self.adopt.setVisible("face" in anatomy.estimated and getattr(self.estimate, "kind", "") == "face")
        self._showing.setVisible(self.workspace.display.result_view is not None)
        self.save.setVisible(self.estimate is not None)

    def _load_photo(self) -> None:
        if path := QFileDialog.getOpenFileName(
            self, "Choose an OBJ with its texture, or a coloured PLY", "", MESH_FILES
        )[0]:
            self.workspace.edit_slowly(lambda case, _: jawplan.with_photo(case, path))

    def _align_photo(self) -> None:
        anatomy = self.workspace.case.anatomy
        left, back, up = anatomy.head_frame[:3, :3].T
        align_by_points(
            self,
            self.workspace,
            lambda path: read_meshes({"face": path})[0]["face"],
            lambda: anatomy.skin,
            np.stack([left, up, -back], axis=1),
            jawplan.with_photo,
        )

    def _show_fit(self) -> None:
        if (photo := self.workspace.case.anatomy.photo) is not None:
            self.estimate = None
            self.workspace.show(result_view=result_views.of_registration("The face scan", [photo], 2.0, of_teeth=False))

    def _from_earlier_face(self) -> None:
        if path := QFileDialog.getOpenFileName(self, "Choose another scan of this face", "", MESH_FILES)[0]:
            self._estimate("bone", path)

    def _estimate(self, kind: str, face: str | None = None) -> None:
        workspace, case, weights = self.workspace, self.workspace.case, self.workspace.derived.weights["estimator"]

        def work(progress: Progress) -> tuple[Estimate, ResultView]:
            estimate = jawplan.estimate(case, kind, weights, face, progress)
            return estimate, result_views.of_estimate(estimate, case.anatomy)

        def done(made: tuple[Estimate, ResultView]) -> None:
            self.estimate = made[0]
            workspace.show(result_view=made[1])
            for warning in self.estimate.warnings:
                workspace.notice.emit(warning)

        workspace.jobs.start(BLOCKING, work, done)

    def _adopt(self) -> None:
        from jawplan.estimation.estimate import with_estimated_face

        if (estimate := self.estimate) is not None:
            self.workspace.edit_slowly(lambda case, _: with_estimated_face(case, estimate))

    def _save(self) -> None:
        workspace, case, estimate = self.workspace, self.workspace.case, self.estimate
        if estimate is not None and (folder := QFileDialog.getExistingDirectory(self, "Save the estimate in")):
            workspace.jobs.start(
                "export estimate",
                lambda _: export_estimate(case, estimate, folder),
                lambda path: workspace.notice.emit(f"Wrote {path}"),
            )
