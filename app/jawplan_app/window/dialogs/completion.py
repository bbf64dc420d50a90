"""Completing a surface scan from the Tools menu."""

from pathlib import Path

from PySide6.QtWidgets import QDialog, QDialogButtonBox, QFileDialog, QFormLayout, QLineEdit, QWidget

from jawplan.progress import Progress
from jawplan_app.state.workspace import Workspace
from jawplan_app.window.dialogs.meshes import MESH_FILES
from jawplan_app.window.panels.controls import NumberField, button, label, row


class CompletionDialog(QDialog):
    def __init__(self, parent: QWidget, workspace: Workspace, source: Path) -> None:
        super().__init__(parent)
        self.setWindowTitle("Complete a partial head scan")
        self._workspace, self._source = workspace, source
        self.sigma, self.stiffness = NumberField(100, 0.01, 2), NumberField(1000, 0.01, 2)
        self.model = QLineEdit(placeholderText="The built-in one")
        self.buttons = QDialogButtonBox(QDialogButtonBox.StandardButton.Ok | QDialogButtonBox.StandardButton.Cancel)
        self.buttons.accepted.connect(self.accept)
        self.buttons.rejected.connect(self.reject)
        self.accepted.connect(self._complete)
        self.finished.connect(self.deleteLater)
        form = QFormLayout(self)
        form.addRow(label(f"What {source.name} shows is kept exactly; the rest is rebuilt and marked.", "hint"))
        for title, field in (("Sigma: the scan's noise (mm)", self.sigma), ("Lambda: stiffness", self.stiffness)):
            field.show_value(1)
            form.addRow(title, field)
        form.addRow("Shape model", row(self.model, button("Choose…", self._choose_model)))
        form.addRow(self.buttons)

    def _choose_model(self) -> None:
        self.model.setText(
            QFileDialog.getOpenFileName(self, "Shape model", "", "Statismo or Scalismo models (*.h5 *.json)")[0]
        )

    def _complete(self) -> None:
        workspace, source, model = self._workspace, self._source, self.model.text().strip()
        sigma, stiffness = self.sigma.value(), self.stiffness.value()
        suggestion = source.with_name(f"{source.stem}-complete.ply")
        target, _ = QFileDialog.getSaveFileName(self, "Save the whole head", str(suggestion), MESH_FILES)

        def work(progress: Progress) -> None:
            from jawplan.completion.files import complete_file
            from jawplan.completion.statismo import read_statismo

            progress(0.2, "Completing the head")
            complete_file(source, Path(target), read_statismo(Path(model)) if model else None, sigma, stiffness)

        if target:
            workspace.jobs.start("complete", work, lambda _: workspace.notice.emit(f"Saved {Path(target).name}."))


def complete_head_scan(parent: QWidget, workspace: Workspace) -> None:
    if source := QFileDialog.getOpenFileName(parent, "Choose a partial head scan", "", MESH_FILES)[0]:
        CompletionDialog(parent, workspace, Path(source)).open()
