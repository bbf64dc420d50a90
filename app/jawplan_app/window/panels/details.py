"""Who the case is of and by."""

from dataclasses import replace
from functools import partial

from PySide6.QtWidgets import QFileDialog, QFormLayout, QLineEdit, QWidget

from jawplan.case.records import DETAIL_TITLES
from jawplan.importing.details import with_details
from jawplan_app.state.workspace import Workspace
from jawplan_app.window.opening import SCAN_FILES
from jawplan_app.window.panels.controls import Panel, button


class DetailsPanel(Panel):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self.column.setContentsMargins(0, 0, 0, 0)
        self.label = QLineEdit(placeholderText="Optional")
        self.label.editingFinished.connect(self._relabel)
        self.fields = {name: QLineEdit() for name in DETAIL_TITLES}
        form = QFormLayout(holder := QWidget())
        form.setContentsMargins(0, 0, 0, 0)
        form.setVerticalSpacing(3)
        for name, field in self.fields.items():
            field.editingFinished.connect(partial(self._typed, name))
            form.addRow(DETAIL_TITLES[name], field)
        form.addRow("Case name", self.label)
        self.copy = button("Copy from the scan", self._copy)
        self.copy.setToolTip("Nothing is taken from a scan's header until you click this")
        self.add("For the report", holder, self.copy)

    def refresh(self) -> None:
        case = self.workspace.case
        texts = {self.label: case.label} | {field: getattr(case.details, name) for name, field in self.fields.items()}
        for field, text in texts.items():
            if not field.isModified():
                field.setText(text)

    def _relabel(self) -> None:
        text = self.label.text()
        self.label.setModified(False)
        self.workspace.edit(lambda case: case if text == case.label else replace(case, label=text))

    def _typed(self, name: str) -> None:
        text = self.fields[name].text()
        self.fields[name].setModified(False)
        self.workspace.edit(lambda case: with_details(case, None, **{name: text}))

    def _copy(self) -> None:
        title = "Choose the DICOM zip, or any of its slices"
        if scan := self.workspace.scan_path or QFileDialog.getOpenFileName(self, title, "", SCAN_FILES)[0]:
            self.workspace.edit_slowly(lambda case, _: with_details(case, scan))
