"""The predicted face: its profile, how it was made, planning from it, and other plans beside it."""

import numpy as np
from PySide6.QtWidgets import QComboBox, QTabWidget

from jawplan.prediction import EngineName
from jawplan.reports.tables import measurement_table
from jawplan_app.state.display import Skin
from jawplan_app.state.workspace import Workspace
from jawplan_app.window.panels.controls import Choice, Panel, Table, button, label
from jawplan_app.window.panels.profile import ProfileChart
from jawplan_app.window.panels.wishes import WishPanel

COMPARING = 1
ENGINE_CHOICES: dict[EngineName | None, str] = {
    None: "Automatic",
    "network": "Network (P2P-Conv)",
    "mechanics": "Mechanics (finite elements)",
    "paper": "The paper's method (slow, for comparison)",
}


class FacePanel(Panel):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self.chart, self.engine = ProfileChart(workspace), QComboBox()
        self.engine.addItems(list(ENGINE_CHOICES.values()))
        self.engine.activated.connect(lambda index: workspace.use_engine(list(ENGINE_CHOICES)[index]))
        self.change, self.check, self._warnings = label(), label(role="hint"), label(role="warning")
        self.other, self.comparison = Choice(), Table()
        self.other.setPlaceholderText("Copy this plan, on the left, to get another")
        self.other.activated.connect(lambda _: workspace.show(compared=self.other.currentText(), skin=Skin.COMPARE))
        self.wishes, engine, compare = WishPanel(workspace), Panel(workspace), Panel(workspace)
        self.difference = button("Show where the engines differ", lambda: workspace.show(skin=Skin.ENGINES))
        engine.add("Engine", self.engine, self.check, self._warnings, self.difference)
        engine.column.addStretch()
        compare.add(self.other, self.comparison)
        self.tabs = QTabWidget()
        for page, title in ((self.wishes, "Plan from the face"), (compare, "Compare plans"), (engine, "Advanced")):
            page.column.setContentsMargins(6, 6, 6, 4)
            self.tabs.addTab(page, title)
        self.tabs.tabBarClicked.connect(self._open_tab)
        self.tabs.currentChanged.connect(lambda _: self.refresh())
        self.add("Midline profile", self.chart, self.change, self.tabs)

    def _open_tab(self, index: int) -> None:
        if index == COMPARING and len(self.workspace.case.plans) > 1:
            self.workspace.show(skin=Skin.COMPARE)

    def refresh(self) -> None:
        workspace, face = self.workspace, self.workspace.derived.face
        self.chart.refresh()
        self.change.setText(
            ""
            if face is None
            else f"Largest change: {face.deviation.max():.1f} mm out, {abs(face.deviation.min()):.1f} mm in."
        )
        warnings = face.warnings if face else ()
        self._warnings.setText("\n".join(warnings))
        self._warnings.setVisible(bool(warnings))
        if not workspace.jobs.dragging:
            self.check.setText(self._agreement())
        self.wishes.refresh()
        if self.tabs.currentIndex() == COMPARING:
            plan, other = workspace.plan, workspace.compared_plan
            self.other.offer(
                [each.name for each in workspace.case.plans if each is not plan], other.name if other else ""
            )
            columns = [(other.name, other, workspace.compared_face)] if other else []
            self.comparison.show_table(measurement_table(workspace.case, [*columns, (plan.name, plan, face)], False))

    def _agreement(self) -> str:
        derived = self.workspace.derived
        if derived.face is None:
            return ""
        made, difference = f"Made by the {derived.face.engine} engine.", derived.engine_difference()
        other = "network" if derived.face.engine == "mechanics" else "mechanical engine"
        if difference is None:
            return f"{made} The {other} is checking it." if "check" in self.workspace.jobs.active else made
        moving = difference[np.linalg.norm(derived.face.vertices - derived.face.before.vertices, axis=1) > 1]
        if len(moving) == 0:
            return made
        amounts = f"{moving.mean():.1f} mm on average and {moving.max():.1f} mm at most"
        return f"{made} Where the skin moves, the {other} differs by {amounts}."
