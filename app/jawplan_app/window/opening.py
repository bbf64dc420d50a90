"""Opening cases, scans and meshes. The open case is replaced only once the new one is whole."""

import zipfile
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from PySide6.QtWidgets import QFileDialog, QWidget

import jawplan
from jawplan.progress import Progress
from jawplan_app.state.loading import load, load_torch
from jawplan_app.state.workspace import BLOCKING, Workspace
from jawplan_app.window.dialogs.meshes import MESH_FILES, MeshesDialog
from jawplan_app.window.dialogs.series import SeriesDialog
from jawplan_app.window.saving import CASE_FILES, Saving, version_on_disk

if TYPE_CHECKING:
    from jawplan.case.case import Case

SCAN_FILES = "Scans (*.zip *.dcm *.nii *.nii.gz *.nrrd *.nhdr *.mha *.mhd DICOMDIR);;All files (*)"


class Opening:
    def __init__(self, window: QWidget, workspace: Workspace, saving: Saving) -> None:
        self._window, self._workspace, self._saving = window, workspace, saving

    def choose_case(self) -> None:
        self._open_chosen(QFileDialog.getOpenFileName(self._window, "Open a case", "", CASE_FILES)[0])

    def choose_scan(self) -> None:
        if paths := QFileDialog.getOpenFileNames(self._window, "Open a CT, with any label map", "", SCAN_FILES)[0]:
            self.open_paths([Path(path) for path in paths])

    def choose_folder(self) -> None:
        self._open_chosen(QFileDialog.getExistingDirectory(self._window, "Open a DICOM folder"))

    def choose_meshes(self) -> None:
        paths, _ = QFileDialog.getOpenFileNames(self._window, "Choose the skull, mandible and face", "", MESH_FILES)
        if paths:
            self._ask_roles([Path(path) for path in paths])

    def open_paths(self, paths: Sequence[Path]) -> None:
        """Whatever was named or dropped: a case, a scan with any further parts or labels, or meshes."""

        def sort(progress: Progress) -> Callable[[], None]:
            progress(0.0, "Opening")
            load("jawplan.case.case_file")
            from jawplan.case.case_file import is_case
            from jawplan.files.mesh import is_mesh
            from jawplan.files.volume_file import is_volume_file

            if meshes := [path for path in paths if is_mesh(path)]:
                return lambda: self._ask_roles(meshes)
            if is_case(paths[0]):
                return lambda: self._open(lambda _: jawplan.load(paths[0]), paths[0])
            # Several loose DICOM files are slices of one scan.
            scans = [path for path in paths if is_volume_file(path) or path.is_dir() or zipfile.is_zipfile(path)]
            if len(scans) > 1:
                return lambda: self._open(lambda told: jawplan.import_scan(scans, progress=told), importing=True)
            return lambda: self._survey(paths[0])

        self._workspace.jobs.start(BLOCKING, sort, lambda go_on: go_on())

    def open_demo(self) -> None:
        self._open(lambda _: jawplan.demo_case(), saved=True)

    def recover(self, path: Path) -> None:
        self._open(lambda _: jawplan.load(path), then=lambda: self._saving.adopt(path))

    def _open_chosen(self, path: str) -> None:
        if path:
            self.open_paths([Path(path)])

    def _ask_roles(self, paths: Sequence[Path]) -> None:
        dialog = MeshesDialog(self._window, paths)
        dialog.accepted.connect(lambda: self._open_meshes(dialog.chosen))
        dialog.finished.connect(dialog.deleteLater)
        dialog.open()

    def _open_meshes(self, paths: dict[str, list[Path]]) -> None:
        self._open(lambda progress: jawplan.import_meshes(**paths, progress=progress), importing=True)

    def _survey(self, path: Path) -> None:
        def work(progress: Progress) -> dict:
            from jawplan.files.scan import list_series

            found = list_series(path, progress)
            return {series.key: (series.description, series.thumbnail()) for series in found} if len(found) > 1 else {}

        def remember() -> None:
            self._workspace.scan_path = path

        def open_series(key: str | None) -> None:
            self._open(lambda progress: jawplan.import_scan(path, key, progress), then=remember, importing=True)

        def done(choices: dict) -> None:
            if not choices:
                open_series(None)
                return
            dialog = SeriesDialog(self._window, list(choices.values()))
            dialog.accepted.connect(lambda: open_series(list(choices)[dialog.series.currentRow()]))
            dialog.finished.connect(dialog.deleteLater)
            dialog.open()

        self._workspace.jobs.start(BLOCKING, work, done)

    def _open(
        self,
        make: Callable[[Progress], Case],
        path: Path | None = None,
        saved: bool = False,
        then: Callable[[], None] = lambda: None,
        importing: bool = False,
    ) -> None:
        version = version_on_disk(path) if path else None

        def work(progress: Progress) -> Case:
            progress(0.0, "Opening")
            if importing:
                load_torch()
            case = make(progress)
            # Only once the case is whole, and before anything else starts: two threads can't import VTK at once.
            load("open3d", "jawplan_app.window.workbench")
            _ = case.anatomy.face, case.plan.matrices
            return case

        def done(case: Case) -> None:
            # Asked only now, so that a file which can't be opened costs no question and no work.
            if self._saving.may_discard():
                self._workspace.open(case, path, saved or path is not None)
                self._saving.version = version
                then()

        self._workspace.jobs.start(BLOCKING, work, done)
