"""Step 6: files for other programs."""

from pathlib import Path

from PySide6.QtWidgets import QFileDialog

from jawplan.osteotomy.cuts import title_of
from jawplan.progress import Progress
from jawplan_app.panels.controls import Panel, button, label
from jawplan_app.workspace import Workspace

UNITS = {1.0: "millimetres", 10.0: "centimetres", 25.4: "inches", 1000.0: "metres"}
CONTENTS = (
    "• the face before and predicted (PLY), with deviation values\n"
    "• each segment in its planned position (STL)\n"
    "• an overview picture\n"
    "• landmarks, movements and measurements (JSON)"
)


class ExportPanel(Panel):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self._plan, self._frame, self.result = label(), label(role="hint"), label(role="hint")
        self.export = button("Export to a folder…", self.choose_folder, primary=True)
        self.add("The plan", self._plan, "Files", label(CONTENTS), self._frame, self.export, self.result)
        self.column.addStretch()

    def refresh(self) -> None:
        case = self.workspace.case
        lines = [
            f"{title_of(name)}: {case.plan.movement(name)}" for name in case.plan.parents if name in case.plan.movements
        ]
        self._plan.setText("\n".join(lines) or "Nothing is moved.")
        unit = UNITS.get(case.convention.mm_per_unit, "its own unit")
        self._frame.setText(f"They line up with the data that you opened: {case.convention.space}, in {unit}.")
        self.export.setEnabled(self.workspace.forecast.face is not None)

    def choose_folder(self) -> None:
        workspace = self.workspace
        case, face, live = workspace.case, workspace.forecast.face, workspace.forecast.live
        if face is None or live is None:
            workspace.notice.emit("The prediction is not ready yet; export when the face appears.")
            return

        def work(progress: Progress) -> None:
            from jawplan.files.export import export

            export(case, face, folder, live.warnings, progress)

        if folder := QFileDialog.getExistingDirectory(
            self, "Export to", str(workspace.path.parent if workspace.path else "")
        ):
            workspace.jobs.start(
                "export", work, lambda _: self.result.setText(f"Exported to {Path(folder)}"), workspace.problem.emit
            )
