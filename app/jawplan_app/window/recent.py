"""The cases opened lately. Their paths name patients, so they outlive the window only if the surgeon asks."""

import json
from contextlib import suppress
from pathlib import Path

from jawplan.errors import JawplanError
from jawplan.files.atomic import replacing
from jawplan_app.state.workspace import Workspace
from jawplan_app.window import recovery

MOST = 6


class RecentCases:
    def __init__(self, workspace: Workspace) -> None:
        self._workspace, self._file = workspace, recovery.recovery_folder().with_name("recent.json")
        self.paths: list[Path] = []
        self.remembered = self._file.exists()
        with suppress(OSError, ValueError, TypeError):
            self.paths = [Path(path) for path in json.loads(self._file.read_bytes())]
        workspace.changed.connect(self._note)

    def remember(self, wanted: bool) -> None:
        self.remembered = wanted
        try:
            if not wanted:
                self._file.unlink(missing_ok=True)
                return
            self._file.parent.mkdir(0o700, parents=True, exist_ok=True)
            with replacing(self._file) as temporary:
                temporary.write_text(json.dumps([str(path) for path in self.paths]))
                temporary.chmod(0o600)
        except OSError, JawplanError:
            self._workspace.notice.emit("The list of recent cases could not be changed.")

    def _note(self) -> None:
        if self._workspace.path is not None and self.paths[:1] != [path := self._workspace.path.absolute()]:
            self.paths = [path, *(other for other in self.paths if other != path)][:MOST]
            if self.remembered:
                self.remember(True)
