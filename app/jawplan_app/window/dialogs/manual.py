"""The manual, which ships with the program."""

from importlib.resources import files
from pathlib import Path

from PySide6.QtCore import Qt, QUrl
from PySide6.QtGui import QImage
from PySide6.QtWidgets import QDialog, QHBoxLayout, QListWidget, QTextBrowser, QWidget

PICTURE_WIDTH = 700
FIRST_PAGES = ("planning", "seeing", "operations", "keys", "checks", "splints", "guides")


class Page(QTextBrowser):
    def loadResource(self, kind: int, name: QUrl | str) -> object:
        loaded = super().loadResource(kind, name)
        if loaded is not None and QUrl(name).path().endswith(".png"):
            return QImage.fromData(loaded).scaledToWidth(PICTURE_WIDTH, Qt.TransformationMode.SmoothTransformation)
        return loaded


class Manual(QDialog):
    def __init__(self, parent: QWidget) -> None:
        super().__init__(parent)
        self.setWindowTitle("jawplan's manual")
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.resize(980, 640)
        paths = {
            Path(str(page)).stem: Path(str(page))
            for page in files("jawplan_manual").iterdir()
            if page.name.endswith(".md")
        }
        self._paths = {name: paths[name] for name in (*FIRST_PAGES, *sorted(paths)) if name in paths}
        self.contents, self.page = QListWidget(), Page()
        self.contents.setFixedWidth(220)
        self.contents.setWordWrap(True)
        self.contents.addItems(
            [path.read_text(encoding="utf-8").partition("\n")[0].lstrip("# ") for path in self._paths.values()]
        )
        self.contents.currentRowChanged.connect(
            lambda row: self.page.setSource(QUrl.fromLocalFile([*self._paths.values()][row]))
        )
        layout = QHBoxLayout(self)
        layout.addWidget(self.contents)
        layout.addWidget(self.page)

    def turn_to(self, page: str) -> None:
        self.contents.setCurrentRow(list(self._paths).index(page))


def show_manual(parent: QWidget, page: str) -> None:
    manual = Manual(parent)
    manual.turn_to(page)
    manual.show()
