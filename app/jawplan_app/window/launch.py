"""Starting Qt, with jawplan's look."""

import os
import sys
from pathlib import Path

from PySide6.QtCore import QSettings, QTimer
from PySide6.QtGui import QColor, QFontDatabase, QIcon, QPalette
from PySide6.QtWidgets import QApplication

from jawplan_app.window.main_window import Window
from jawplan_resources import FOLDER, FONTS

Role = QPalette.ColorRole
PALETTE = {
    Role.Window: "#1b2128",
    Role.Base: "#14191f",
    Role.AlternateBase: "#1a2027",
    Role.Button: "#2b343f",
    Role.WindowText: "#e6ebf0",
    Role.Text: "#e6ebf0",
    Role.ButtonText: "#e6ebf0",
    Role.PlaceholderText: "#8492a2",
    Role.Link: "#7fb8f0",
    Role.Highlight: "#2f81d6",
    Role.HighlightedText: "#ffffff",
}


def style(application: QApplication) -> None:
    palette = QPalette(QColor(PALETTE[Role.Button]), QColor(PALETTE[Role.Window]))
    for role, colour in PALETTE.items():
        palette.setColor(role, QColor(colour))
    for role in (Role.WindowText, Role.Text, Role.ButtonText):
        palette.setColor(QPalette.ColorGroup.Disabled, role, QColor("#66727f"))
    application.setStyle("Fusion")
    application.setPalette(palette)
    application.setStyleSheet((FOLDER / "style.qss").read_text(encoding="utf-8"))
    application.setWindowIcon(QIcon(str(FOLDER / "icon.svg")))
    application.setApplicationName("jawplan")
    for font in sorted(FONTS.glob("*.ttf")):
        QFontDatabase.addApplicationFont(str(font))
    _keep_no_history(application)


def _keep_no_history(application: QApplication) -> None:
    """Qt's file dialogs would note each folder in its shared settings, and folders are named for patients."""
    QSettings.setPath(QSettings.Format.NativeFormat, QSettings.Scope.UserScope, os.devnull)
    if sys.platform != "linux":
        # The registry can't be sent elsewhere, so it is wiped whenever a dialog has gone.
        def wipe() -> None:
            QSettings(QSettings.Scope.UserScope, "QtProject").remove("FileDialog")

        application.focusWindowChanged.connect(lambda _: QTimer.singleShot(0, wipe))
        application.aboutToQuit.connect(wipe)


def shown_window() -> Window:
    if sys.platform == "linux" and os.environ.get("DISPLAY"):
        # VTK is unreliable in a native Wayland window.
        os.environ.setdefault("QT_QPA_PLATFORM", "xcb")
    style(QApplication(sys.argv[:1]))
    window = Window()
    window.show()
    return window


def run_window(path: Path | None = None, demo: bool = False) -> int:
    window = shown_window()

    def begin() -> None:
        if window.offer_recovery(path, any_patient=path is None and not demo):
            return
        if demo:
            window.opening.open_demo()
        elif path is not None:
            window.opening.open_paths([path])

    QTimer.singleShot(0, begin)
    return QApplication.exec()
