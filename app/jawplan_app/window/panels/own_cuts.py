"""Cuts of the surgeon's own, and what becomes of their pieces."""

import numpy as np
from PySide6.QtWidgets import QCheckBox, QComboBox, QFileDialog, QInputDialog

from jawplan.case.case import Case
from jawplan.osteotomy.cuts import Cut, title_of
from jawplan.osteotomy.plan import Plan
from jawplan.progress import Progress
from jawplan_app.state.display import Tool
from jawplan_app.state.workspace import Workspace
from jawplan_app.window.dialogs.meshes import MESH_FILES
from jawplan_app.window.panels.controls import Choice, Panel, button, row

PLANES = {"Left from right": (1, 0, 0), "Front from back": (0, -1, 0), "Top from bottom": (0, 0, 1)}
FIRST_STEP_MM = 8.0


class OwnCutsPanel(Panel):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self.source, self.direction, self.other = Choice(), QComboBox(), Choice()
        self.direction.addItems(list(PLANES))
        self.add_plane, self.add_step = (
            button("Flat", lambda: self._add(False)),
            button("Stepped", lambda: self._add(True)),
        )
        self.draw = button("Drawn", lambda: workspace.toggle_tool(Tool.DRAW), checkable=True)
        self.draw.setToolTip("Click along the bone, then press Enter")
        self.removes = QCheckBox("Take it out")
        self.removes.clicked.connect(
            lambda on: workspace.edit_plan(lambda plan: plan.with_piece_removed(self._chosen, on))
        )
        self.flip = button("Other side", lambda: workspace.edit_plan(lambda plan: plan.with_cut_flipped(self._chosen)))
        self.rename = button("Name…", self._rename)
        self.other.setPlaceholderText("Join its piece to…")
        self.other.activated.connect(self._join)
        self.add(row(self.source, self.direction), row(self.add_plane, self.add_step, self.draw))
        self.add(
            row(self.removes, self.flip, self.rename), row(self.other, button("Load segments…", self._load_segments))
        )
        self.column.addStretch()

    @property
    def _chosen(self) -> str:
        return (self.workspace.display.blade or ("",))[0]

    @property
    def _sources(self) -> tuple[str, ...]:
        return (*self.workspace.plan.segments[1:], "cranium")

    def refresh(self) -> None:
        workspace, titles = self.workspace, [title_of(name) for name in self._sources]
        cut = next(
            (c for c in workspace.plan.cuts if c.segment == self._chosen and isinstance(c, Cut) and c.is_free), None
        )
        self.source.offer(titles)
        self.other.offer(titles, "")
        self.other.setEnabled(self._chosen in self._sources)
        self.draw.setChecked(workspace.display.tool is Tool.DRAW)
        self.removes.setChecked(cut is not None and cut.removes)
        for widget in (self.removes, self.flip, self.rename):
            widget.setEnabled(cut is not None)
        for adding in (self.add_plane, self.add_step, self.draw):
            adding.setEnabled(workspace.derived.is_sawn)

    def _add(self, stepped: bool) -> None:
        plan, source = self.workspace.plan, self._sources[self.source.currentIndex()]
        axes, way = plan.anatomy.head_frame[:3, :3], PLANES[self.direction.currentText()]
        origin = plan.starting_point(source, axes @ way)
        name, towards = (
            plan.name_near(source, origin + 10 * axes @ way),
            axes @ np.array((0, -1, 0) if way[2] else (0, 0, 1)),
        )

        def cut(plan: Plan) -> Plan:
            if stepped:
                return plan.with_stepped_cut(source, origin, axes @ way, towards, FIRST_STEP_MM, name)
            return plan.with_plane(source, origin, axes @ way, name)

        self.workspace.edit_plan(cut)
        self.workspace.choose_cut(name)

    def _join(self, index: int) -> None:
        chosen, other = self._chosen, self._sources[index]
        self.workspace.edit_plan(lambda plan: plan.with_pieces_joined(chosen, other))

    def _rename(self) -> None:
        chosen = self._chosen
        name, accepted = QInputDialog.getText(self, "jawplan", "This piece's name:", text=chosen)
        if accepted:
            self.workspace.edit_plan(lambda plan: plan.with_piece_named(chosen, name))
            self.workspace.choose_cut(" ".join(name.split()))

    def _load_segments(self) -> None:
        paths, _ = QFileDialog.getOpenFileNames(self, "Load segments, as they lie before surgery", "", MESH_FILES)

        def loaded(case: Case, progress: Progress) -> Case:
            from jawplan.importing.corrections import with_loaded_segment

            for done, path in enumerate(paths):
                progress(done / len(paths), "Loading segments")
                case = with_loaded_segment(case, path)
            return case

        if paths:
            self.workspace.edit_slowly(loaded)
