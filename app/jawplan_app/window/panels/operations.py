"""Choosing the named operations."""

from functools import partial

from PySide6.QtWidgets import QCheckBox, QComboBox

from jawplan.head.landmarks import SIDES
from jawplan.osteotomy.plan import Plan
from jawplan_app.state.workspace import Workspace
from jawplan_app.window.panels.controls import NumberField, Panel, row

TITLES = {"lefort1": "Le Fort I", "bsso": "Rami", "chin": "Genioplasty"}
LE_FORT = {
    "lefort1": "one piece",
    "lefort1_two_piece": "two pieces",
    "lefort1_three_piece": "three pieces",
    "lefort1_paramedian": "paramedian",
    "sarpe": "SARPE",
}
LEVELS = {"lefort1_flat": "usual level", "lefort1_high": "high", "lefort1_stepped": "stepped"}
RAMI = {"": "uncut", "bsso": "BSSO", "ivro": "vertical", "inverted_l": "inverted L"}
CHINS = {"chin": "sliding", "chin_wedge": "wedge, mm"}
OTHERS = {
    "subapical_upper": "Upper subapical",
    "subapical_lower": "Lower subapical",
    "condylectomy_right": "Right condylectomy",
    "condylectomy_left": "Left condylectomy",
}


class OperationsPanel(Panel):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self.column.setContentsMargins(0, 0, 0, 0)
        self.column.setSpacing(3)
        self.usual, self.others = (
            {name: self._box(name, title) for name, title in each.items()} for each in (TITLES, OTHERS)
        )
        self.pieces, self.level, self.chin = self._choice(LE_FORT), self._choice(LEVELS), self._choice(CHINS)
        self.rami = {
            side: self._choice({f"{kind}_{side}": f"{side}: {title}" for kind, title in RAMI.items()})
            for side in reversed(SIDES)
        }
        self.wedge = NumberField(15, 1)
        self.wedge.edited.connect(lambda height: workspace.edit_plan(lambda plan: plan.with_wedge(height)))
        self.wedge.refused.connect(workspace.notice.emit)
        (lefort, rami, chin), others = self.usual.values(), list(self.others.values())
        self.add(row(lefort, self.pieces, self.level), row(rami, *self.rami.values()), row(chin, self.chin, self.wedge))
        self.add(row(*others[:2]), row(*others[2:]))

    def _box(self, operation: str, title: str) -> QCheckBox:
        box = QCheckBox(title)
        box.clicked.connect(lambda on: self.workspace.edit_plan(partial(_toggled, operation, on)))
        return box

    def _choice(self, operations: dict[str, str]) -> QComboBox:
        choice = QComboBox()
        for operation, title in operations.items():
            choice.addItem(title, operation)
        choice.activated.connect(lambda _: self._choose(choice.currentData()))
        return choice

    def _choose(self, operation: str) -> None:
        is_uncut = operation.startswith("_")
        self.workspace.edit_plan(partial(_toggled, "bsso" * is_uncut + operation, not is_uncut))

    def refresh(self) -> None:
        plan = self.workspace.plan
        made = {*plan.operations, *(f"{each}_{side}" for each in plan.operations for side in SIDES)}
        freed = {cut.segment for cut in plan.cuts}
        for box, segments in zip(
            self.usual.values(), (["maxilla"], ["ramus_left", "ramus_right"], ["chin"]), strict=True
        ):
            box.setChecked(not freed.isdisjoint(segments))
        for operation, box in self.others.items():
            box.setChecked(operation in made)
        for choice in (self.pieces, self.level, self.chin, *self.rami.values()):
            choice.setCurrentIndex(
                max((index for index in range(choice.count()) if choice.itemData(index) in made), default=0)
            )
        self.wedge.setEnabled(plan.wedge is not None)
        self.wedge.show_value(plan.wedge or 4)


def _toggled(operation: str, on: bool, plan: Plan) -> Plan:
    return plan.with_operation(operation) if on else plan.without_operation(operation)
