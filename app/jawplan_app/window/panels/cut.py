"""Choosing and adjusting the cuts."""

from functools import partial

from PySide6.QtCore import QSignalBlocker
from PySide6.QtWidgets import QListWidget, QSizePolicy, QTabWidget

from jawplan.osteotomy.cuts import Cut, Osteotomy, title_of
from jawplan.osteotomy.cutting import blade_named
from jawplan.osteotomy.free_cuts import SIZES_MM
from jawplan.osteotomy.operations import PLACERS, step_of
from jawplan.reports.tables import clearance_table
from jawplan_app.state.workspace import Workspace
from jawplan_app.window.panels.controls import NumberField, Panel, Table, button, label, row
from jawplan_app.window.panels.implants import ImplantsPanel
from jawplan_app.window.panels.operations import OperationsPanel
from jawplan_app.window.panels.own_cuts import OwnCutsPanel

NUDGES = {"slide": "Slide", "tilt": "Tilt", "lean": "Lean"}
TABS_HEIGHT = 180


class CutPanel(Panel):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self.column.setSpacing(4)
        self.named = OperationsPanel(workspace)
        self.operations = self.named.usual
        self.blades = QListWidget()
        self.blades.setMinimumHeight(70)
        self.blades.setSizePolicy(QSizePolicy.Policy.Preferred, QSizePolicy.Policy.Ignored)
        self.blades.setToolTip("Click a blade to look at it, then drag its arrow or rings. Your movements are kept.")
        self.blades.currentRowChanged.connect(self._choose)
        self.blades.itemClicked.connect(lambda _: self._look())
        self._keys: list[tuple[str, str]] = []
        self.nudges = {word: NumberField(45) for word in NUDGES}
        self.sizes = [NumberField(SIZES_MM[1], SIZES_MM[0], 0) for _ in range(2)]
        for word, field in self.nudges.items():
            field.setToolTip("Type how far from where it is now, in mm or degrees")
            field.edited.connect(partial(self._nudge, word))
        for field in self.sizes:
            field.edited.connect(lambda _: self._resize())
        for field in (*self.nudges.values(), *self.sizes):
            field.setFixedWidth(58)
            field.refused.connect(workspace.notice.emit)
        self._sizing = row(label("Length, mm"), self.sizes[0], label("Depth, mm"), self.sizes[1])
        self._reset, self._remove = button("Put back", self._put_back), button("Undo this cut", self._remove_cut)
        self.clearances, self.own, self.implants = Table(), OwnCutsPanel(workspace), ImplantsPanel(workspace)
        self.clearances.setMinimumHeight(60)
        self.tabs = QTabWidget()
        self.tabs.setFixedHeight(TABS_HEIGHT)
        for page, title in ((self.clearances, "Distances"), (self.own, "Your own cuts"), (self.implants, "Implants")):
            self.tabs.addTab(page, title)
        for page in (self.own, self.implants):
            page.column.setContentsMargins(4, 4, 4, 2)
            page.column.setSpacing(3)
        self.add("Operations", self.named, "Blades", self.blades)
        self.add(row(*(widget for word, title in NUDGES.items() for widget in (label(title), self.nudges[word]))))
        self.add(self._sizing, row(self._reset, self._remove), self.tabs)
        self.column.setStretchFactor(self.blades, 1)

    def refresh(self) -> None:
        plan, chosen, derived = self.workspace.plan, self.workspace.display.blade, self.workspace.derived
        for part in (self.named, self.own, self.implants):
            part.refresh()
        derived.place_default_cuts()
        self.clearances.show_table(clearance_table(plan.anatomy, derived.interfaces() or ()))
        keys = [
            (cut.segment, name) for cut in plan.cuts for name in [b.name for b in getattr(cut, "blades", ())] or [""]
        ]
        with QSignalBlocker(self.blades):
            if keys != self._keys:
                self._keys = keys
                self.blades.clear()
                self.blades.addItems([": ".join(filter(None, (title_of(segment), name))) for segment, name in keys])
            if chosen in keys:
                self.blades.setCurrentRow(keys.index(chosen))
        cut = self._listed_cut()
        self._reset.setEnabled(cut is not None and step_of(cut) in PLACERS)
        self._remove.setEnabled(cut is not None)
        self._sizing.setVisible(chosen is not None and isinstance(cut, Cut) and cut.is_free)
        for field in self.nudges.values():
            field.show_value(0)
            field.setEnabled(chosen is not None)
        for field, half in zip(self.sizes, blade_named(plan.cuts, *chosen)[1].size if chosen else (), strict=False):
            field.show_value(2 * half)

    def _listed_cut(self) -> Osteotomy | None:
        segment = self._keys[self.blades.currentRow()][0] if self.blades.currentRow() >= 0 else None
        return next((cut for cut in self.workspace.plan.cuts if cut.segment == segment), None)

    def _choose(self, index: int) -> None:
        self.workspace.show(blade=self._keys[index] if index >= 0 and self._keys[index][1] else None)

    def _look(self) -> None:
        if blade := self.workspace.display.blade:
            self.workspace.look_at_blade(*blade)

    def _nudge(self, word: str, amount: float) -> None:
        if blade := self.workspace.display.blade:
            segment, name = blade
            self.workspace.edit_plan(lambda plan: plan.with_blade_moved(segment, name, **{word: amount}))

    def _resize(self) -> None:
        length, depth = (field.value() for field in self.sizes)
        if blade := self.workspace.display.blade:
            self.workspace.edit_plan(lambda plan: plan.with_blade_resized(*blade, length, depth))

    def _put_back(self) -> None:
        if cut := self._listed_cut():
            self.workspace.edit_plan(lambda plan: plan.with_cut_put_back(cut.segment))

    def _remove_cut(self) -> None:
        if cut := self._listed_cut():
            self.workspace.edit_plan(lambda plan: plan.without_cuts(cut.segment))
