"""Files for other programs and for the operating room: meshes, the report, the animation and splints."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

from PySide6.QtWidgets import QCheckBox, QComboBox, QFileDialog, QFormLayout, QWidget

import jawplan
from jawplan.case.case import Case
from jawplan.checks.gate import make_splints
from jawplan.dental.stages import STAGES, check_splint, on_both_jaws
from jawplan.errors import JawplanError
from jawplan.guides.guide import NEVER_PRINTED
from jawplan.measuring.sites import sites_of
from jawplan.osteotomy.splint_settings import RANGES
from jawplan.progress import Progress, portion
from jawplan.reports.export import export, export_guides, export_splints
from jawplan.reports.operation import movement_lines, operation_in_words, order_in_words
from jawplan.reports.spreadsheet import write_tables
from jawplan_app.state import result_views
from jawplan_app.state.display import ResultView
from jawplan_app.state.workspace import Workspace
from jawplan_app.window.panels.controls import NumberField, Panel, button, label, row

UNITS = {1.0: "millimetres", 10.0: "centimetres", 25.4: "inches", 1000.0: "metres"}
FIRST = ("maxilla", "mandible")
CONTENTS = "The face before and predicted, each segment as planned, a picture, and the numbers as JSON."


class ExportPanel(Panel):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self.summary, self._frame, self.result = label(role="hint"), label(role="hint"), label(role="hint")
        self.report = button("Report (PDF)…", self._write_report, primary=True)
        self.animation = button("Animation…", self._write_animation)
        self.export = button("Meshes…", self._write_meshes)
        self.tables = button("Tables (CSV)…", self._write_tables)
        self.add("Files", row(self.report, self.tables), row(self.export, self.animation))
        self.export.setToolTip(CONTENTS)
        self.add(self._frame)
        self.first = QComboBox()
        self.first.addItems(["Maxilla first", "Mandible first"])
        self.first.activated.connect(lambda index: self._set(first=FIRST[index]))
        self.hinged = QCheckBox("Thick final splint, which holds the mouth open")
        self.hinged.clicked.connect(lambda on: self._set(hinged_final=on))
        form = QFormLayout(settings := QWidget())
        form.setContentsMargins(0, 0, 0, 0)
        form.setVerticalSpacing(3)
        form.addRow("Order of surgery", self.first)
        self.settings = {}
        for name, (low, high) in RANGES.items():
            field = self.settings[name] = NumberField(high, low, 0 if name == "wire_holes" else 2)
            field.edited.connect(
                lambda value, name=name: self._set(**{name: round(value) if name == "wire_holes" else value})
            )
            field.refused.connect(workspace.notice.emit)
            form.addRow("Wire holes" if name == "wire_holes" else f"{name.capitalize()} (mm)", field)
        self.make, self._refusal, self.shown = (
            button("Make splints…", self._make_splints),
            label(role="hint"),
            QComboBox(),
        )
        self.shown.activated.connect(lambda index: workspace.show(result_view=[None, *self._result_views][index]))
        self.make_guides = button("Make guides…", self._make_guides)
        self.make_guides.setToolTip(NEVER_PRINTED)
        self.add(
            "Splints and guides",
            settings,
            self.hinged,
            self._refusal,
            row(self.make, self.make_guides),
            self.shown,
            self.result,
        )
        self.add("The operation", self.summary)
        self.column.addStretch()
        self._written: tuple[str, str] | None = None
        """What was last written, and the code of its plan."""
        self._result_views: list[ResultView] = []
        self._made_for = ""
        """The code of the plan whose splints or guides those show."""

    def refresh(self) -> None:
        case, result_view = self.workspace.case, self.workspace.display.result_view
        self.summary.setText(self._summary())
        settings = case.plan.splint_settings
        self.first.setCurrentIndex(FIRST.index(settings.first))
        self.first.setEnabled(on_both_jaws(case.plan))
        self.hinged.setChecked(settings.hinged_final)
        for name, field in self.settings.items():
            field.show_value(getattr(settings, name))
        unit = UNITS.get(case.convention.mm_per_unit, "its own unit")
        self._frame.setText(f"Meshes line up with your data: {case.convention.space}, in {unit}.")
        for widget in (self.export, self.report, self.tables, self.animation):
            widget.setEnabled(self.workspace.derived.face is not None)
        stops = sum(finding.stands for finding in self.workspace.findings or ())
        try:
            check_splint(case.plan)
            self._refusal.setText(
                "A stop stands: open the findings, on the left, to mend or accept it." if stops else ""
            )
        except JawplanError as error:
            self._refusal.setText(str(error))
        self.result.setText(self._last_written())
        self.make.setEnabled(not self._refusal.text())
        self._refusal.setVisible(not self.make.isEnabled())
        self.make_guides.setEnabled(bool(case.plan.cuts) and not stops)
        self.shown.setVisible(self._made_for == case.plan.code)
        self.shown.setCurrentIndex(
            1 + self._result_views.index(result_view) if result_view in self._result_views else 0
        )

    def _summary(self) -> str:
        plan = self.workspace.plan
        lines = [operation_in_words(plan), order_in_words(plan), *movement_lines(plan)]
        for site in sites_of(plan) if self.workspace.derived.interfaces() else ():
            lines.append(f"{site.name}{f', {site.side}' if site.side else ''}: {site.reading}")
        return "\n".join(filter(None, lines))

    def _set(self, **changes: Any) -> None:
        self.workspace.edit_plan(lambda plan: plan.with_splint_settings(replace(plan.splint_settings, **changes)))

    def _write_tables(self) -> None:
        case, face = self.workspace.case, self.workspace.derived.face
        if face is not None:
            path = self._chosen_file("Tables", "tables.csv")
            self._start(path, lambda _: write_tables(case, face, path))

    def _place(self, name: str = "") -> str:
        return str((self.workspace.path.parent if self.workspace.path else Path()) / name)

    def _last_written(self) -> str:
        if self._written is None:
            return ""
        what, code = self._written
        return f"Wrote {what}" + (
            "" if code == self.workspace.plan.code else "\nOut of date: the plan has changed since."
        )

    def _start(self, target: str, work: Callable[[Progress], object]) -> None:
        code = self.workspace.plan.code

        def done(_: object) -> None:
            self._written = str(Path(target)), code
            self.refresh()

        if target:
            self.workspace.jobs.start(f"export {target}", work, done)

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
        case, face = self.workspace.case, self.workspace.derived.face
        if face is not None:
            folder = QFileDialog.getExistingDirectory(self, "Export to", self._place())
            self._start(folder, lambda progress: export(case, face, folder, progress=progress))

    def _write_report(self) -> None:
        case, derived = self.workspace.case, self.workspace.derived
        predictor, engine, path = derived.predictor, derived.engine, self._chosen_file("Report", "report.pdf")
        self._start(path, lambda progress: jawplan.write_report(case, path, predictor, engine, progress=progress))

    def _write_animation(self) -> None:
        plan, face = self.workspace.plan, self.workspace.derived.face
        if face is not None:
            path = self._chosen_file("Animation", "before-and-after.gif")
            self._start(path, lambda progress: jawplan.write_animation(plan, face, path, progress))

    def _make_splints(self) -> None:
        def made(case: Case, folder: str, progress: Progress) -> dict[str, ResultView]:
            export_splints(case, splints := make_splints(case.plan, progress), folder)
            return {STAGES[splint.stage]: result_views.of_splint(splint) for splint in splints}

        self._make_printable("splints", made, "")

    def _make_guides(self) -> None:
        def made(case: Case, folder: str, progress: Progress) -> dict[str, ResultView]:
            export_guides(case, guides := jawplan.make_guides(case.plan, progress), folder)
            return {guide.title: result_views.of_guide(guide) for guide in guides}

        self._make_printable("guides", made, f" {NEVER_PRINTED}")

    def _make_printable(
        self, what: str, made: Callable[[Case, str, Progress], dict[str, ResultView]], remark: str
    ) -> None:
        case = self.workspace.case

        def done(views: dict[str, ResultView]) -> None:
            self._result_views, self._made_for = list(views.values()), case.plan.code
            self._written = f"the {what} to {Path(folder)}, in millimetres.{remark}", case.plan.code
            self.shown.clear()
            self.shown.addItems(["Show the head", *views])
            is_current = self._made_for == self.workspace.plan.code and self.isVisible()
            self.workspace.show(result_view=self._result_views[0] if is_current else None)

        if folder := QFileDialog.getExistingDirectory(self, f"Write the {what} to", self._place()):
            self.workspace.jobs.start(f"export {what}", lambda told: made(case, folder, portion(told, 0, 0.9)), done)
