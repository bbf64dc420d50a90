"""The pieces that panels are made of."""

from collections.abc import Callable, Sequence
from functools import cache
from typing import cast

from PySide6.QtCore import QEvent, Qt, Signal
from PySide6.QtGui import QGuiApplication, QKeyEvent, QKeySequence, QResizeEvent, QValidator, QWheelEvent
from PySide6.QtWidgets import (
    QAbstractItemView,
    QComboBox,
    QDoubleSpinBox,
    QGridLayout,
    QHBoxLayout,
    QHeaderView,
    QLabel,
    QPushButton,
    QTableWidget,
    QTableWidgetItem,
    QVBoxLayout,
    QWidget,
)

from jawplan.errors import JawplanError
from jawplan.files.numbers import parse_number
from jawplan.head.movement import LARGEST_SHIFT_MM, LARGEST_TURN_DEGREES, SHIFTS, Movement, amount_in_words
from jawplan_app.state.workspace import Workspace

CELL_PADDING, ROW_HEIGHT = 12, 21


def label(text: str = "", role: str = "") -> QLabel:
    """Plain text always, since much of it is the user's own."""
    widget = QLabel(text)
    widget.setTextFormat(Qt.TextFormat.PlainText)
    widget.setWordWrap(True)
    widget.setProperty("role", role)
    return widget


def button(text: str, action: Callable[[], object], primary: bool = False, checkable: bool = False) -> QPushButton:
    widget = QPushButton(text)
    widget.setProperty("primary", primary)
    widget.setCheckable(checkable)
    # The arrow keys stay with the 3D view.
    widget.setFocusPolicy(Qt.FocusPolicy.TabFocus)
    widget.clicked.connect(lambda: action())
    return widget


def row(*widgets: QWidget) -> QWidget:
    holder = QWidget()
    layout = QHBoxLayout(holder)
    layout.setContentsMargins(0, 0, 0, 0)
    for widget in widgets:
        layout.addWidget(widget)
    return holder


class Panel(QWidget):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self.workspace = workspace
        self.column = QVBoxLayout(self)
        self.column.setContentsMargins(14, 8, 14, 10)
        self.column.setSpacing(7)

    def add(self, *items: QWidget | str) -> None:
        """A string is a heading."""
        for item in items:
            self.column.addWidget(label(item, "heading") if isinstance(item, str) else item)

    def refresh(self) -> None:
        """Shows the workspace's open case."""


class Choice(QComboBox):
    """A list that is filled again only when its entries change, so that an open one stays open."""

    def __init__(self) -> None:
        super().__init__()
        self._texts: list[str] = []
        self.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
        self.setMinimumContentsLength(8)

    def offer(self, texts: list[str], chosen: str | None = None) -> None:
        if texts != self._texts:
            self._texts = texts
            self.clear()
            self.addItems(texts)
        if chosen is not None:
            self.setCurrentIndex(texts.index(chosen) if chosen in texts else -1)


class NumberField(QDoubleSpinBox):
    """Takes a number however it is typed. `edited` is sent only for the user's own changes."""

    edited = Signal(float)
    refused = Signal(str)

    def __init__(self, limit: float, least: float | None = None, decimals: int = 1) -> None:
        super().__init__()
        self.setDecimals(decimals)
        self.setRange(-limit if least is None else least, limit)
        self.setSingleStep((1, 0.1, 0.05)[decimals])
        self.setKeyboardTracking(False)
        self.setAlignment(Qt.AlignmentFlag.AlignRight)
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.setFixedWidth(78)
        self.valueChanged.connect(self.edited)

    def show_value(self, value: float) -> None:
        if round(value, self.decimals()) != self.value():
            self.blockSignals(True)
            self.setValue(round(value, self.decimals()) + 0.0)
            self.blockSignals(False)

    def _typed(self, text: str) -> float:
        value = parse_number(text)
        if not self.minimum() <= value <= self.maximum():
            raise JawplanError(f"{text} is out of range; type {self.minimum():g} to {self.maximum():g}.")
        return value

    def validate(self, text: str, position: int) -> tuple[QValidator.State, str, int]:
        try:
            self._typed(text)
        except JawplanError:
            return QValidator.State.Intermediate, text, position
        return QValidator.State.Acceptable, text, position

    def fixup(self, text: str) -> str:
        try:
            self._typed(text)
        except JawplanError as error:
            self.refused.emit(str(error))
        return text

    def textFromValue(self, value: float) -> str:
        return super().textFromValue(round(value, self.decimals()) + 0.0)

    def valueFromText(self, text: str) -> float:
        try:
            return self._typed(text)
        except JawplanError:
            return self.value()

    def event(self, event: QEvent) -> bool:
        """Undo belongs to the case, not to the text in the field."""
        keys = QKeySequence.StandardKey
        claiming = event.type() == QEvent.Type.ShortcutOverride
        if claiming and any(cast(QKeyEvent, event).matches(key) for key in (keys.Undo, keys.Redo)):
            return False
        return super().event(event)

    def wheelEvent(self, event: QWheelEvent) -> None:
        """Scrolling past a field must not move a jaw."""
        if self.hasFocus():
            super().wheelEvent(event)
        else:
            event.ignore()


class MovementFields(QWidget):
    """A number for each word, with what it means beside it."""

    edited = Signal(str, float)
    refused = Signal(str)

    def __init__(self, words: Sequence[str]) -> None:
        super().__init__()
        grid = QGridLayout(self)
        grid.setContentsMargins(0, 0, 0, 0)
        grid.setVerticalSpacing(3)
        grid.setColumnStretch(2, 1)
        self.fields = {
            word: NumberField(LARGEST_SHIFT_MM if word in SHIFTS else LARGEST_TURN_DEGREES) for word in words
        }
        self._meanings = {word: label(role="hint") for word in words}
        for line, word in enumerate(words):
            for column, widget in enumerate((label(word.capitalize()), self.fields[word], self._meanings[word])):
                grid.addWidget(widget, line, column)
            self._meanings[word].setWordWrap(False)
            self.fields[word].edited.connect(lambda value, word=word: self.edited.emit(word, value))
            self.fields[word].refused.connect(self.refused)

    def show_movement(self, movement: Movement) -> None:
        for word, field in self.fields.items():
            field.show_value(getattr(movement, word))
            self._meanings[word].setText(amount_in_words(word, getattr(movement, word)))


class Table(QTableWidget):
    """Read-only. Copying gives all of it, with its headings, ready for a spreadsheet."""

    def __init__(self) -> None:
        super().__init__(0, 1)
        self.headings: Sequence[str] = ()
        self.rows: Sequence[Sequence[str]] = []
        self.setEditTriggers(QAbstractItemView.EditTrigger.NoEditTriggers)
        self.setShowGrid(False)
        self.setTextElideMode(Qt.TextElideMode.ElideNone)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setAlternatingRowColors(True)
        self.verticalHeader().hide()
        self.verticalHeader().setDefaultSectionSize(ROW_HEIGHT)
        self.horizontalHeader().setSectionResizeMode(QHeaderView.ResizeMode.Fixed)
        self.horizontalHeader().setMinimumSectionSize(20)
        self.horizontalHeader().setDefaultAlignment(Qt.AlignmentFlag.AlignLeft)
        self.ensurePolished()
        self._width_of = cache(lambda text: self.fontMetrics().horizontalAdvance(text) + CELL_PADDING)
        self.setMinimumHeight(130)

    def show_table(self, words: tuple[Sequence[str], Sequence[Sequence[str]]]) -> None:
        headings, rows = words
        if headings != self.headings:
            self.headings, self.rows = headings, []
            self.setColumnCount(max(len(headings), 1))
            self.setHorizontalHeaderLabels(list(headings) or [""])
        self.setRowCount(len(rows))
        for line, cells in enumerate(rows):
            if line >= len(self.rows) or cells != self.rows[line]:
                for column, text in enumerate(cells):
                    self.setItem(line, column, QTableWidgetItem(text))
        self.rows = rows
        self._fit()

    def _fit(self) -> None:
        """Each column as wide as its words. If that is too much, the widest columns wrap."""
        needs = [max(map(self._width_of, column)) for column in zip(self.headings, *self.rows, strict=False)]
        room, widths = self.viewport().width(), list(needs)
        while sum(widths) > room > 0:
            widths[widths.index(max(widths))] -= 2
        for column, width in enumerate(widths):
            self.setColumnWidth(column, width + (room - sum(widths)) // len(widths))
        for line, cells in enumerate(self.rows):
            heights = (self._height_of(text, self.columnWidth(column)) for column, text in enumerate(cells))
            self.setRowHeight(line, max(heights))

    def _height_of(self, text: str, width: int) -> int:
        if self._width_of(text) <= width:
            return ROW_HEIGHT
        return (
            8 + self.fontMetrics().boundingRect(0, 0, width - CELL_PADDING, 0, Qt.TextFlag.TextWordWrap, text).height()
        )

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        self._fit()

    def copy(self) -> None:
        from jawplan.reports.tables import as_cell

        lines = ("\t".join(map(as_cell, cells)) for cells in (self.headings, *self.rows))
        QGuiApplication.clipboard().setText("\n".join(lines))

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.matches(QKeySequence.StandardKey.Copy):
            self.copy()
        else:
            super().keyPressEvent(event)
