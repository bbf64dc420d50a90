"""Completing a surface scan from the Tools menu."""

from pathlib import Path

from PySide6.QtWidgets import QFileDialog, QWidget

from jawplan.progress import Progress
from jawplan_app.dialogs.meshes import MESH_FILES
from jawplan_app.workspace import Workspace


def complete_head_scan(parent: QWidget, workspace: Workspace) -> None:
    source, _ = QFileDialog.getOpenFileName(parent, "Choose a partial head scan", "", MESH_FILES)
    if not source:
        return
    suggestion = Path(source).with_name(f"{Path(source).stem}-complete.ply")
    target, _ = QFileDialog.getSaveFileName(parent, "Save the whole head", str(suggestion), MESH_FILES)

    def work(progress: Progress) -> None:
        from jawplan.completion.files import complete_file

        progress(0.2, "Completing the head")
        complete_file(Path(source), Path(target))

    if target:
        workspace.jobs.start(
            "complete", work, lambda _: workspace.notice.emit(f"Saved {Path(target).name}."), workspace.problem.emit
        )
