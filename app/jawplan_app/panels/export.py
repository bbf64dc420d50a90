"""Files for other programs and for the operating room: meshes, the report, the animation and splints."""

from collections.abc import Callable
from pathlib import Path

from PySide6.QtWidgets import QComboBox, QFileDialog, QFormLayout, QWidget

import jawplan
from jawplan.dental.splints import RANGES, STAGES, Splint, SplintSettings, check_splint, make_splints
from jawplan.errors import JawplanError
from jawplan.files.export import export, export_splints
from jawplan.osteotomy.cuts import title_of
from jawplan.plan import Plan
from jawplan.progress import Progress, portion
from jawplan_app.panels.controls import NumberField, Panel, button, label, row
from jawplan_app.viewport import exhibits
from jawplan_app.workspace import Workspace

UNITS = {1.0: "millimetres", 10.0: "centimetres", 25.4: "inches", 1000.0: "metres"}
CONTENTS = "The face before and predicted, each segment as planned, a picture, and the numbers as JSON."


class ExportPanel(Panel):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self._plan, self._frame, self.result = label(role="hint"), label(role="hint"), label(role="hint")
        self.report = button("Report (PDF)…", self._write_report, primary=True)
        self.animation = button("Animation…", self._write_animation)
        self.export = button("Meshes…", self._write_meshes)
        self.add("The plan", self._plan, "Files", row(self.report, self.export, self.animation), self._frame)
        self.first = QComboBox()
        self.first.addItems(["Maxilla first", "Mandible first"])
        form = QFormLayout(settings := QWidget())
        form.setContentsMargins(0, 0, 0, 0)
        form.setVerticalSpacing(3)
        form.addRow("Order of surgery", self.first)
        self.settings = {}
        for name, (low, high) in RANGES.items():
            field = self.settings[name] = NumberField(high, low, 0 if name == "wire_holes" else 2)
            field.show_value(getattr(SplintSettings, name))
            field.refused.connect(workspace.notice)
            form.addRow("Wire holes" if name == "wire_holes" else f"{name.capitalize()} (mm)", field)
        self.make, self._refusal, self.shown = (
            button("Make splints…", self._make_splints),
            label(role="hint"),
            QComboBox(),
        )
        self.shown.activated.connect(lambda index: workspace.show(exhibit=[None, *self._exhibits][index]))
        self.add("Splints", settings, self._refusal, row(self.make, self.shown), self.result)
        self.column.addStretch()
        self._made_for: Plan | None = None
        self._splints: list[Splint] = []
        self._exhibits: list[exhibits.Exhibit] = []

    @property
    def splints(self) -> list[Splint]:
        """Those made for the plan as it now stands."""
        return self._splints if self._made_for == self.workspace.plan else []

    def refresh(self) -> None:
        case, exhibit = self.workspace.case, self.workspace.display.exhibit
        self._plan.setText(
            "\n".join(f"{title_of(name)}: {move}" for name, move in case.plan.moved.items()) or "Nothing is moved."
        )
        unit = UNITS.get(case.convention.mm_per_unit, "its own unit")
        self._frame.setText(f"Meshes: {CONTENTS} They line up with your data: {case.convention.space}, in {unit}.")
        for widget in (self.export, self.report, self.animation):
            widget.setEnabled(self.workspace.forecast.face is not None)
        try:
            check_splint(case.plan)
            self._refusal.setText("")
        except JawplanError as error:
            self._refusal.setText(str(error))
        self.make.setEnabled(not self._refusal.text())
        self._refusal.setVisible(not self.make.isEnabled())
        self.shown.setVisible(bool(self.splints))
        self.shown.setCurrentIndex(1 + self._exhibits.index(exhibit) if exhibit in self._exhibits else 0)

    def _place(self, name: str = "") -> str:
        return str((self.workspace.path.parent if self.workspace.path else Path()) / name)

    def _start(self, target: str, work: Callable[[Progress], object]) -> None:
        if target:
            self.workspace.jobs.start(
                f"export {target}",
                work,
                lambda _: self.result.setText(f"Wrote {Path(target)}"),
                self.workspace.problem.emit,
            )

    def _chosen_file(self, title: str, name: str) -> str:
        suffix = Path(name).suffix
        chosen = QFileDialog.getSaveFileName(self, title, self._place(name), f"{title} (*{suffix})")[0]
        if not chosen or chosen.lower().endswith(suffix):
            return chosen
        if Path(chosen + suffix).exists():
            self.workspace.problem.emit(f"{Path(chosen).name}{suffix} is already there; choose it by its full name.")
            return ""
        return chosen + suffix

    def _write_meshes(self) -> None:
        case, face, live = self.workspace.case, self.workspace.forecast.face, self.workspace.forecast.live
        if face is not None and live is not None:
            folder = QFileDialog.getExistingDirectory(self, "Export to", self._place())
            self._start(folder, lambda progress: export(case, face, folder, live.warnings, progress))

    def _write_report(self) -> None:
        case, forecast, splints = self.workspace.case, self.workspace.forecast, self.splints
        predictor, engine, path = forecast.predictor, forecast.engine, self._chosen_file("Report", "report.pdf")
        self._start(path, lambda progress: jawplan.write_report(case, path, predictor, engine, splints, progress))

    def _write_animation(self) -> None:
        plan, face = self.workspace.plan, self.workspace.forecast.face
        path = self._chosen_file("Animation", "before-and-after.gif")
        self._start(path, lambda progress: jawplan.write_animation(plan, face, path, progress))

    def _make_splints(self) -> None:
        case, first = self.workspace.case, self.first.currentText().split()[0].lower()
        values = {name: field.value() for name, field in self.settings.items()}
        settings = SplintSettings(**{**values, "wire_holes": round(values["wire_holes"])})  # type: ignore[arg-type]

        def work(progress: Progress) -> tuple[list[Splint], list[exhibits.Exhibit]]:
            splints = make_splints(case.plan, first, settings, portion(progress, 0, 0.9))
            export_splints(case, splints, folder)
            return splints, [exhibits.of_splint(splint) for splint in splints]

        def done(made: tuple[list[Splint], list[exhibits.Exhibit]]) -> None:
            self._made_for, (self._splints, self._exhibits) = case.plan, made
            self.result.setText(f"Wrote the splints to {Path(folder)}, in millimetres.")
            self.shown.clear()
            self.shown.addItems(["Show the head", *(STAGES[splint.stage] for splint in self._splints)])
            self.workspace.show(exhibit=self._exhibits[0] if self.splints and self.isVisible() else None)

        if folder := QFileDialog.getExistingDirectory(self, "Write the splints to", self._place()):
            self.workspace.jobs.start("export splints", work, done, self.workspace.problem.emit)
