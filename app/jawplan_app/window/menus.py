"""The menus, which also show every shortcut."""

from collections.abc import Callable
from functools import partial

from PySide6.QtGui import QAction, QKeySequence
from PySide6.QtWidgets import QMainWindow, QMenu

from jawplan_app.state.display import Layout, Step
from jawplan_app.state.workspace import Workspace
from jawplan_app.window.dialogs.about import show_about
from jawplan_app.window.dialogs.completion import complete_head_scan
from jawplan_app.window.dialogs.manual import show_manual
from jawplan_app.window.dialogs.networks import load_trained_network
from jawplan_app.window.opening import Opening
from jawplan_app.window.recent import RecentCases
from jawplan_app.window.saving import Saving

Keys = QKeySequence.StandardKey
SIDES = ("Front", "Right", "Left", "Three-quarter", "Above", "Below", "Behind")


class Menus:
    def __init__(
        self, window: QMainWindow, workspace: Workspace, opening: Opening, saving: Saving, recent: RecentCases
    ) -> None:
        self._workspace, self._opening, self._recent = workspace, opening, recent
        self._needing_case: list[QAction] = []
        add = self._add
        file, edit, view, tools, about = map(window.menuBar().addMenu, ("&File", "&Edit", "&View", "&Tools", "&Help"))
        add(file, "&Open case…", opening.choose_case, Keys.Open)
        self.recent = file.addMenu("Open &recent")
        self.recent.aboutToShow.connect(self._list_recent)
        add(file, "Open &CT file or zip…", opening.choose_scan)
        add(file, "Open &DICOM folder…", opening.choose_folder)
        add(file, "Open &meshes…", opening.choose_meshes)
        add(file, "Open the &built-in patient", opening.open_demo)
        file.addSeparator()
        add(file, "&Save", saving.save, Keys.Save, True)
        add(file, "Save &as…", saving.save_as, "Ctrl+Shift+S", True)
        add(file, "&Export…", lambda: workspace.go_to(Step.EXPORT), "Ctrl+E", True)
        file.addSeparator()
        add(file, "&Quit", window.close, "Ctrl+Q")
        add(edit, "&Undo", workspace.undo, Keys.Undo, True)
        add(edit, "&Redo", workspace.redo, "Ctrl+Shift+Z Ctrl+Y", True)
        edit.addSeparator()
        add(edit, "Reset the &movements", lambda: workspace.edit_plan(lambda plan: plan.reset()), "", True)
        add(edit, "Reset the &whole plan", lambda: workspace.edit_plan(lambda plan: plan.reset().cut()), "", True)
        steps, sides = view.addMenu("&Step"), view.addMenu("&Look from")
        for number, step in enumerate(Step, 1):
            add(steps, step.title, partial(workspace.go_to, step), f"Ctrl+{number}", True)
        for number, side in enumerate(SIDES, 1):
            add(sides, side, partial(workspace.side_chosen.emit, side), f"Alt+{number}", True)
        for number, layout in enumerate(Layout, 5):
            add(view, layout.value, partial(workspace.show, layout=layout, full_size=""), f"F{number}", True)
        add(view, "For the &patient", lambda: workspace.present(True), "F11", True)
        add(tools, "&Complete a partial head scan…", lambda: complete_head_scan(window, workspace))
        add(tools.addMenu("&Advanced"), "&Load a trained network…", lambda: load_trained_network(window, workspace))
        add(about, "&Manual", partial(show_manual, window, "planning"), "F1")
        add(about, "Mouse and &keys", partial(show_manual, window, "keys"))
        add(about, "&About jawplan", lambda: show_about(window))

    def _add(
        self, menu: QMenu, text: str, act: Callable[[], object], keys: Keys | str = "", needs_case: bool = False
    ) -> None:
        action = menu.addAction(text)
        action.setShortcuts(keys if isinstance(keys, Keys) else [QKeySequence(key) for key in keys.split()])
        action.triggered.connect(lambda: act())
        self._needing_case += [action] * needs_case

    def _list_recent(self) -> None:
        self.recent.clear()
        for path in self._recent.paths:
            self._add(self.recent, str(path).replace("&", "&&"), partial(self._opening.open_paths, [path]))
        self.recent.addSeparator()
        remember = self.recent.addAction("Remember them on this computer")
        remember.setCheckable(True)
        remember.setChecked(self._recent.remembered)
        remember.triggered.connect(self._recent.remember)

    def refresh(self) -> None:
        for action in self._needing_case:
            action.setEnabled(self._workspace.can_edit)
