"""The audit: the scan after surgery against the plan and the prediction."""

from PySide6.QtWidgets import QFileDialog

from jawplan.audit import audited_faces, with_audit
from jawplan.progress import Progress
from jawplan.reports.tables import Words, audit_table, region_table
from jawplan_app.panels.controls import Panel, Table, button, label, row
from jawplan_app.viewport import exhibits
from jawplan_app.workspace import Workspace

ABOUT = "It is laid on the skull, which surgery left alone, and each segment is found again. It may be in any pose."


class AuditPanel(Panel):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self.load = button(
            "CT, skull or case…",
            lambda: self._audit(QFileDialog.getOpenFileName(self, "The scan after surgery")[0]),
            primary=True,
        )
        folder = button(
            "DICOM folder…", lambda: self._audit(QFileDialog.getExistingDirectory(self, "The scan after surgery"))
        )
        self.add("The scan after surgery", label(ABOUT, "hint"), row(self.load, folder))
        self._title, self.bones, self.regions = label(role="heading"), Table(86), Table(76)
        self.views = [button("Show the bone", lambda: self._show(0)), button("Show the face", lambda: self._show(1))]
        self._results = [
            self._title,
            self.bones,
            label("The real face against the predictions", "heading"),
            self.regions,
            row(*self.views),
        ]
        self.add(*self._results)
        self.column.addStretch()
        self._exhibits: list[exhibits.Exhibit] = []

    def _audit(self, path: str) -> None:
        if path:
            self.workspace.edit_slowly(lambda case, progress: with_audit(case, path, progress))

    def _show(self, index: int) -> None:
        self.workspace.show(exhibit=self._exhibits[index])

    def refresh(self) -> None:
        case, forecast = self.workspace.case, self.workspace.forecast
        audit, predictor, engine = case.audit, forecast.predictor, forecast.engine
        for widget in self._results:
            widget.setVisible(audit is not None)
        if audit is None or predictor is None or forecast.live is None:
            return

        def work(_: Progress) -> tuple[Words, list[exhibits.Exhibit]]:
            faces = audited_faces(case, predictor, engine)
            face = [exhibits.of_audited_face(audit.face, faces["As planned"])] if len(audit.face.faces) else []
            return region_table(case, faces), [exhibits.of_audited_bone(case), *face]

        self._title.setText(f"Each segment against {audit.plan_name}")
        self.bones.show_words(audit_table(case, in_full=False))
        words, shown = self.workspace.studies.pending("audit").get((audit, predictor, engine), work) or (
            Words((), ()),
            [],
        )
        self.regions.show_words(words)
        fresh, self._exhibits = bool(shown) and shown is not self._exhibits, shown
        for index, view in enumerate(self.views):
            view.setEnabled(index < len(shown))
        if fresh:
            self._show(0)
