# PyInstaller's recipe for the application folder. packaging/build.sh and `jawplan.bat build` run it.
import shutil
import sys
from pathlib import Path

from PyInstaller.utils.hooks import collect_data_files, collect_dynamic_libs, collect_submodules, copy_metadata
from PySide6.QtCore import QSize
from PySide6.QtGui import QImageReader

import jawplan_resources

here, icon = Path(SPECPATH), Path(workpath) / "jawplan.png"
reader = QImageReader(str(jawplan_resources.FOLDER / "icon.svg"))
reader.setScaledSize(QSize(256, 256))
assert reader.read().save(str(icon))

# jawplan and pyvista import much of themselves, and of VTK, by name and only when it is needed.
by_name = ("jawplan", "jawplan_app", "jawplan_models", "pyvista", "vtkmodules.util", "vtkmodules.numpy_interface")
analysis = Analysis(
    [str(here / "application.py")],
    pathex=[str(here.parent / folder) for folder in ("app", "planner", "models", "resources")],
    hiddenimports=["vtkmodules.all", *(name for package in by_name for name in collect_submodules(package))],
    binaries=collect_dynamic_libs("open3d", search_patterns=["*.so*", "*.dll", "*.dylib"]),
    datas=[("../docs", "jawplan_manual"), *collect_data_files("jawplan_resources"), *copy_metadata("jawplan"), *copy_metadata("pyvista")],
    excludes=["IPython", "hypothesis", "mypy", "pytest", "tkinter"],
)
# A computer's own graphics driver needs its own C++ library, which may be newer than the builder's.
analysis.binaries = [entry for entry in analysis.binaries if not entry[0].startswith(("libstdc++", "libgcc_s"))]
program = EXE(
    PYZ(analysis.pure),
    analysis.scripts,
    exclude_binaries=True,
    name="jawplan",
    icon=None if sys.platform == "linux" else str(icon),
    hide_console="hide-early" if sys.platform == "win32" else None,
)
folder = Path(COLLECT(program, analysis.binaries, analysis.datas, name="jawplan").name)
shutil.copy(icon, folder)
shutil.copy(here.parent / "LICENSE", folder)
if sys.platform == "linux":
    for name in ("jawplan.desktop", "add-to-menu.sh"):
        shutil.copy(here / name, folder)
