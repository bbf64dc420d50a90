"""Adding and removing implants."""

from PySide6.QtWidgets import QComboBox, QFileDialog

import jawplan
from jawplan.osteotomy.implant_design import SITE_NAMES, THICKEST_MM
from jawplan_app.state.workspace import Workspace
from jawplan_app.window.dialogs.meshes import MESH_FILES
from jawplan_app.window.panels.controls import Choice, NumberField, Panel, button, label, row

AS_IT_LIES = "Where its mesh lies"


class ImplantsPanel(Panel):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self.site, self.thickness, self.placed = QComboBox(), NumberField(THICKEST_MM, 1), Choice()
        for name in SITE_NAMES:
            self.site.addItem(" ".join(name.split("_")[::-1]).capitalize(), name)
        self.site.addItem(AS_IT_LIES, None)
        self.thickness.show_value(4)
        self.thickness.refused.connect(workspace.notice.emit)
        self.mirror = button("Mirror other side", lambda: self._add(None, None))
        self.pad = button("Pad, mm", lambda: self._add(None, self.thickness.value()))
        self.mesh = button("From a mesh…", self._from_mesh)
        self.remove = button(
            "Remove", lambda: workspace.edit_plan(lambda plan: plan.without_implant(self.placed.currentText()))
        )
        self.add(label("An implant is seated on the bone as planned, so move the bone first.", "hint"))
        self.add(row(self.site, self.mesh), row(self.mirror, self.pad, self.thickness), row(self.placed, self.remove))
        self.column.addStretch()

    def refresh(self) -> None:
        self.placed.offer([implant.name for implant in self.workspace.plan.implants])
        self.remove.setEnabled(self.placed.count() > 0)

    def _from_mesh(self) -> None:
        if path := QFileDialog.getOpenFileName(self, "Choose the implant, in millimetres", "", MESH_FILES)[0]:
            self._add(path, None)

    def _add(self, mesh: str | None, thickness: float | None) -> None:
        site = self.site.currentData()
        self.workspace.edit_slowly(lambda case, _: jawplan.with_implant(case, mesh, site, thickness))
