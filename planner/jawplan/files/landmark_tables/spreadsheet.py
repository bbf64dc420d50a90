"""Landmarks in CSV, as spreadsheets save it and people edit it."""

import csv
import io
import re
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from jawplan.errors import JawplanError
from jawplan.files.landmark_tables.markups import LPS_SIGNS, Points
from jawplan.files.numbers import parse_number
from jawplan.files.refusals import Unusable

DELIMITERS = ";\t|,"
AXES = {"lps": "LPS", "ras": "RAS", "xyz": None}
AXIS_WORDS = {"left": "l", "posterior": "p", "superior": "s", "right": "r", "anterior": "a"}
NAME_HEADINGS = ("label", "landmark", "landmarks", "name", "point", "abbreviation", "id")
FILLER_WORDS = {"coordinate", "coord", "position", "pos", "lps", "ras"}
MM_PER_UNIT = {"mm": 1.0, "cm": 10.0, "m": 1000.0, "inch": 25.4, "inches": 25.4, "in": 25.4}
NOT_PLACED = {"", "-", "na", "n/a", "#n/a", "nan", "null", "none"}
SUMMARIES = {"total", "sum", "mean", "average"}
FORMULA = re.compile(r"'*\s*[=+\-@]|'*[\t\r]")
HEAD_THE_COLUMNS = "give it one row for each landmark under the headings name, x, y, z"

Row = tuple[int, list[str]]
"""A line number and that line's cells."""


@dataclass(frozen=True)
class Columns:
    headings: list[str]
    name: int
    axes: list[int]
    space: str | None = None
    scales: tuple[float, ...] = (1.0, 1.0, 1.0)
    defined: int | None = None
    """3D Slicer's column that says whether a point has been placed."""


def as_text(typed: str) -> str:
    """A cell that a spreadsheet shows and does not run as a formula."""
    return f"'{typed}" if FORMULA.match(typed) else typed


def format_csv(landmarks: Mapping[str, np.ndarray], descriptions: Mapping[str, str]) -> str:
    """With 3D Slicer's headings, which name the frame."""
    text = io.StringIO()
    writer = csv.writer(text)
    writer.writerow(["label", "l", "p", "s", "description"])
    writer.writerows(
        [as_text(name), *(f"{value:.6f}" for value in point), descriptions[name]] for name, point in landmarks.items()
    )
    return text.getvalue()


def parse_csv(text: str) -> Points:
    columns, titles, rows = _table(text)
    rows = [row for row in rows if _holds_a_point(row[1], columns)]
    cells = [cell for _, row in rows for index, cell in enumerate(row) if index in columns.axes]
    # Only "1,005" is in doubt: as thousands, "12,345" would lie twelve metres away.
    decimal_comma = any(
        re.search(r",\d", cell) and not re.fullmatch(r"\D*[1-9],\d{3}(\.\d*)?\D*", cell) for cell in cells
    )
    scale = np.multiply(LPS_SIGNS[columns.space or _named_space([*titles, *columns.headings])], columns.scales)
    return [(_name(row, columns), _position(line, row, columns, decimal_comma) * scale) for line, row in rows]


def _table(text: str) -> tuple[Columns, list[str], list[Row]]:
    """The columns, the cells above their headings and the rows below."""
    readings = [_rows(text, delimiter) for delimiter in DELIMITERS]
    for rows in readings:
        for index, (_, cells) in enumerate(rows):
            if columns := _headed_columns(cells):
                return columns, [cell for _, above in rows[:index] for cell in above], rows[index + 1 :]
    for rows in readings:
        # Without headings, only a name and exactly three numbers on every row leave no doubt.
        filled = [(line, [cell for cell in cells if cell]) for line, cells in rows]
        table = [(line, cells) for line, cells in filled if len(cells) > 1]
        if table and all(len(cells) == 4 and all(re.search(r"\d", cell) for cell in cells[1:]) for _, cells in table):
            return Columns([""] * 4, 0, [1, 2, 3]), [cells[0] for _, cells in filled if len(cells) == 1], table
    raise Unusable("has no columns that are clearly a name and three coordinates", HEAD_THE_COLUMNS)


def _rows(text: str, delimiter: str) -> list[Row]:
    reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)
    return [(reader.line_num, [cell.strip() for cell in row]) for row in reader]


def _headed_columns(cells: list[str]) -> Columns | None:
    words = [re.findall(r"[^\W_]+", cell.casefold()) for cell in cells]
    meanings = [[word for word in each if word not in FILLER_WORDS and word not in MM_PER_UNIT] for each in words]
    letters = [AXIS_WORDS.get(each[0], each[0]) if len(each) == 1 else "" for each in meanings]
    found = [axes for axes in AXES if set(axes) <= set(letters)]
    if not found:
        return None
    if any(letters.count(letter) > 1 for letter in found[0]):
        raise Unusable("has more than one set of coordinate columns", "keep the one set that you want")
    axes = [letters.index(letter) for letter in found[0]]
    named = [index for heading in NAME_HEADINGS for index, each in enumerate(words) if heading in each]
    others = [index for index, cell in enumerate(cells) if index not in axes and cell]
    name = next(iter(named + others), min(axes) - 1)
    if name < 0:
        raise Unusable("has no column of landmark names", HEAD_THE_COLUMNS)
    scales = tuple(next((MM_PER_UNIT[word] for word in words[axis][::-1] if word in MM_PER_UNIT), 1.0) for axis in axes)
    return Columns(
        cells, name, axes, AXES[found[0]], scales, letters.index("defined") if "defined" in letters else None
    )


def _named_space(cells: list[str]) -> str:
    named = set(re.findall(r"(?<![A-Z])(?:LPS|RAS)(?![A-Z])", " ".join(cells).upper()))
    if len(named) > 1:
        raise Unusable("names both LPS and RAS", "head the coordinate columns l, p, s or r, a, s")
    return named.pop() if named else "LPS"


def _cell(cells: list[str], index: int) -> str:
    return cells[index] if index < len(cells) else ""


def _holds_a_point(cells: list[str], columns: Columns) -> bool:
    """Not so for empty rows, remarks, totals, repeated headings and landmarks that were never placed."""
    if cells == columns.headings or (columns.defined is not None and _cell(cells, columns.defined) == "0"):
        return False
    if _cell(cells, columns.name).casefold() in SUMMARIES:
        return False
    return any(_cell(cells, axis).casefold() not in NOT_PLACED for axis in columns.axes)


def _name(cells: list[str], columns: Columns) -> str:
    name = _cell(cells, columns.name)
    return name.removeprefix("'") if FORMULA.match(name) else name


def _position(line: int, cells: list[str], columns: Columns, decimal_comma: bool) -> np.ndarray:
    if any(cells[len(columns.headings) :]):
        raise Unusable(
            f"has more cells than headings on line {line}, perhaps from decimal commas",
            "use decimal points, or semicolons between the cells",
        )
    position = []
    for cell in (_cell(cells, axis) for axis in columns.axes):
        if cell.casefold() in NOT_PLACED:
            raise Unusable(f"lacks a coordinate on line {line}", "give all three, or delete the row")
        if re.fullmatch(rf"\D*[1-9]{'[.]' if decimal_comma else ','}\d{{3}}\D*", cell):
            raise Unusable(
                f'has "{cell}" on line {line}, where the mark could stand for decimals or for thousands',
                "write all numbers with one decimal mark and none for thousands",
            )
        try:
            position.append(parse_number(cell, decimal_comma))
        except JawplanError:
            raise Unusable(f'has "{cell}" on line {line}, which is not a number', "correct that cell") from None
    return np.array(position)
