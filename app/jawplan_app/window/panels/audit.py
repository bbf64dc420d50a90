"""The audit: the scan after surgery against the plan and the prediction."""

from PySide6.QtWidgets import QFileDialog

from jawplan.audit import audit_heading, audited_faces, with_audit
from jawplan.progress import Progress
from jawplan.reports.tables import TextTable, audit_table, region_table
from jawplan_app.state import result_views
from jawplan_app.state.display import ResultView
from jawplan_app.state.workspace import Workspace
from jawplan_app.window.panels.controls import Panel, Table, button, label, row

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
        self._title, self.bones, self.regions = label(role="heading"), Table(), Table()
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
        self._result_views: list[ResultView] = []

    def _audit(self, path: str) -> None:
        if path:
            self.workspace.edit_slowly(lambda case, progress: with_audit(case, path, progress))

    def _show(self, index: int) -> None:
        self.workspace.show(result_view=self._result_views[index])

    def refresh(self) -> None:
        case, derived = self.workspace.case, self.workspace.derived
        audit, predictor, engine = case.audit, derived.predictor, derived.engine
        for widget in self._results:
            widget.setVisible(audit is not None)
        if audit is None:
            return
        self._title.setText(audit_heading(case))
        self.bones.show_table(audit_table(case, in_full=False))
        if predictor is None or derived.live is None:
            return

        def work(_: Progress) -> tuple[TextTable, list[ResultView]]:
            faces = audited_faces(case, predictor, engine)
            face = [result_views.of_audited_face(audit.face, faces["As planned"])] if len(audit.face.faces) else []
            return region_table(case, faces), [result_views.of_audited_bone(case), *face]

        words, shown = self.workspace.cache.get("audit", (audit, predictor, engine), work) or (
            TextTable((), ()),
            [],
        )
        self.regions.show_table(words)
        fresh, self._result_views = bool(shown) and shown is not self._result_views, shown
        for index, view in enumerate(self.views):
            view.setEnabled(index < len(shown))
        if fresh:
            self._show(0)
