"""Text in scripts that join their letters, stack their marks or run from the right, shaped by HarfBuzz."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import matplotlib
import uharfbuzz as harfbuzz
from fontTools.pens.basePen import BasePen
from reportlab.lib.styles import ParagraphStyle
from reportlab.pdfbase import pdfmetrics
from reportlab.pdfbase.ttfonts import TTFont
from reportlab.pdfgen.canvas import FILL_NON_ZERO
from reportlab.platypus import Flowable

from jawplan_resources import FONTS

_DEJAVU = Path(matplotlib.get_data_path()) / "fonts" / "ttf"
FILES = {
    "Plain": _DEJAVU / "DejaVuSans.ttf",
    "Bold": _DEJAVU / "DejaVuSans-Bold.ttf",
    "Arabic": FONTS / "NotoSansArabic-Regular.ttf",
    "Figures": FONTS / "NotoSansArabic-Regular.ttf",
    "Hebrew": FONTS / "NotoSansHebrew-Regular.ttf",
    "Devanagari": FONTS / "NotoSansDevanagari-Regular.ttf",
    "Thai": FONTS / "NotoSansThai-Regular.ttf",
    "Chinese": FONTS / "DroidSansFallbackFull.ttf",
}
LETTERS = {
    "Arabic": r"\u0600-\u065f\u066a-\u06ef\u06fa-\u077f\u08a0-\u08ff\ufb50-\ufdff\ufe70-\ufefc",
    "Figures": r"\u0660-\u0669\u06f0-\u06f9",
    "Hebrew": r"\u0590-\u05ff\ufb1d-\ufb4f",
    "Devanagari": r"\u0900-\u097f",
    "Thai": r"\u0e00-\u0e7f",
    "Chinese": r"\u2e80-\u9fff\uf900-\ufaff\uff00-\uffef",
}
FROM_THE_RIGHT = ("Arabic", "Hebrew")
SCRIPT = re.compile("|".join(rf"(?P<{font}>[{letters}][{letters}\u200c\u200d]*)" for font, letters in LETTERS.items()))
INVISIBLE = 3


@dataclass(frozen=True)
class Run:
    font: str
    words: str

    def glyphs(self) -> list[tuple[Any, Any]]:
        buffer = harfbuzz.Buffer()
        buffer.add_str(self.words)
        buffer.guess_segment_properties()
        harfbuzz.shape(_font(self.font), buffer)
        return list(zip(buffer.glyph_infos, buffer.glyph_positions, strict=True))

    @property
    def ems(self) -> float:
        return sum(position.x_advance for _, position in self.glyphs()) / _font(self.font).face.upem


class _Pen(BasePen):
    """From a glyph's outline to a PDF path. The base class turns quadratic curves into cubic ones."""

    def __init__(self, path: Any) -> None:
        super().__init__()
        self.path = path

    def _moveTo(self, point: Any) -> None:
        self.path.moveTo(*point)

    def _lineTo(self, point: Any) -> None:
        self.path.lineTo(*point)

    def _curveToOne(self, first: Any, second: Any, end: Any) -> None:
        self.path.curveTo(*first, *second, *end)

    def _closePath(self) -> None:
        self.path.close()


class ShapedText(Flowable):
    """Drawn as outlines, over hidden text that can be searched and copied."""

    def __init__(self, words: str, style: ParagraphStyle) -> None:
        super().__init__()
        self._words = words
        self.style = style

    def wrap(self, width: float, _: float) -> tuple[float, float]:
        self._lines = [""]
        for word in self._words.split():
            longer = f"{self._lines[-1]} {word}".strip()
            if self._lines[-1] and self._length(longer) > width:
                self._lines.append(word)
            else:
                self._lines[-1] = longer
        self.width, self.height = width, 1.15 * self.style.leading * len(self._lines)
        return self.width, self.height

    def draw(self) -> None:
        self.canv.setFillColor(self.style.textColor)
        for number, line in enumerate(self._lines):
            size = self.style.fontSize * min(1, self.width / self._length(line))
            x = max(self.width - self._length(line), 0) / 2 if self.style.alignment == 1 else 0
            y = self.height * (1 - number / len(self._lines)) - 1.05 * self.style.fontSize
            for run in runs_from_the_left(line, self.style.fontName):
                self._draw_run(run, x, y, size)
                x += size * run.ems

    def _length(self, line: str) -> float:
        return self.style.fontSize * sum(run.ems for run in runs_from_the_left(line, self.style.fontName))

    def _draw_run(self, run: Run, x: float, y: float, size: float) -> None:
        canvas, font = self.canv, _font(run.font)
        canvas.saveState()
        hidden = canvas.beginText(x, y)
        hidden.setFont(registered(run.font), size)
        hidden.setTextRenderMode(INVISIBLE)
        hidden.setHorizScale(100 * run.ems / max(pdfmetrics.stringWidth(run.words, run.font, 1), 1e-3))
        hidden.textOut(run.words[::-1] if run.font in FROM_THE_RIGHT else run.words)
        canvas.drawText(hidden)
        canvas.transform(size / font.face.upem, 0, 0, size / font.face.upem, x, y)
        for glyph, position in run.glyphs():
            canvas.saveState()
            canvas.translate(position.x_offset, position.y_offset)
            font.draw_glyph_with_pen(glyph.codepoint, pen := _Pen(canvas.beginPath()))
            if pen.path.getCode():
                canvas.drawPath(pen.path, stroke=0, fill=1, fillMode=FILL_NON_ZERO)
            canvas.restoreState()
            canvas.translate(position.x_advance, 0)
        canvas.restoreState()


def runs_from_the_left(line: str, usual_font: str) -> list[Run]:
    """The line runs from the left, but neighbouring words of a script that runs from the right change places."""
    ordered: list[Run] = []
    turned: list[Run] = []
    runs = list(_runs(line, usual_font))
    for run, following in zip(runs, [*runs[1:], None], strict=True):
        joins_two = turned and following and following.font in FROM_THE_RIGHT and not re.search(r"[^\W\d]", run.words)
        if run.font in FROM_THE_RIGHT:
            turned.insert(0, run)
        elif joins_two:
            turned.insert(0, Run(run.font, "".join(re.findall(r"\d+|\D", run.words)[::-1])))
        else:
            ordered += [*turned, run]
            turned = []
    return ordered + turned


def _runs(line: str, usual_font: str) -> Iterator[Run]:
    start = 0
    for match in SCRIPT.finditer(line):
        if match.start() > start:
            yield Run(usual_font, line[start : match.start()])
        yield Run(str(match.lastgroup), match[0])
        start = match.end()
    if start < len(line):
        yield Run(usual_font, line[start:])


@cache
def registered(font: str) -> str:
    pdfmetrics.registerFont(TTFont(font, FILES[font]))
    return font


@cache
def _font(font: str) -> Any:
    return harfbuzz.Font(harfbuzz.Face(FILES[font].read_bytes()))
