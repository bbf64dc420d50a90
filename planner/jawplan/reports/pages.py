"""Headings, text, tables and pictures on A4 pages. Every string is set as plain text, since much of it is typed."""

import re
from collections.abc import Sequence
from importlib.metadata import version
from io import BytesIO
from pathlib import Path
from typing import Any
from xml.sax.saxutils import escape

import matplotlib
import numpy as np
from PIL import Image as Raster
from reportlab.lib.pagesizes import A4
from reportlab.lib.styles import ParagraphStyle
from reportlab.lib.units import mm
from reportlab.pdfbase import pdfmetrics
from reportlab.pdfbase.cidfonts import UnicodeCIDFont
from reportlab.pdfbase.ttfonts import TTFont
from reportlab.platypus import Flowable, Image, Paragraph, SimpleDocTemplate, Table

from jawplan.files.atomic import replacing
from jawplan.prediction import DISCLAIMER
from jawplan.reports.tables import TextTable

MARGIN = 14 * mm
WIDTH = A4[0] - 2 * MARGIN - 12
EAST_ASIAN = {"STSong-Light": "[\u2e80-\u9fff\uff00-\uffef]+", "HYSMyeongJo-Medium": "[\uac00-\ud7af]+"}
"""Scripts that the embedded font lacks, and that PDF readers have their own fonts for."""

for _name, _file in (("Plain", "DejaVuSans.ttf"), ("Bold", "DejaVuSans-Bold.ttf")):
    pdfmetrics.registerFont(TTFont(_name, Path(matplotlib.get_data_path()) / "fonts" / "ttf" / _file))
for _name in EAST_ASIAN:
    pdfmetrics.registerFont(UnicodeCIDFont(_name))

_BODY = ParagraphStyle("body", fontName="Plain", fontSize=8.5, leading=11, spaceAfter=3)
STYLES = {
    "body": _BODY,
    "title": ParagraphStyle("title", _BODY, fontName="Bold", fontSize=16, leading=21),
    "heading": ParagraphStyle(
        "heading", _BODY, fontName="Bold", fontSize=11, leading=14, spaceBefore=9, textColor="#1f4e79", keepWithNext=1
    ),
    "warning": ParagraphStyle("warning", _BODY, backColor="#fff3d1", borderPadding=2, spaceAfter=5),
    "column": ParagraphStyle("column", _BODY, fontName="Bold"),
    "small": ParagraphStyle("small", _BODY, fontSize=7, leading=9, textColor="#444444", alignment=1),
}


def text(words: str, style: str = "body") -> Paragraph:
    marked = escape("".join(letter if letter.isprintable() else " " for letter in words))
    for font, script in EAST_ASIAN.items():
        marked = re.sub(script, rf'<font name="{font}">\g<0></font>', marked)
    return Paragraph(marked, STYLES[style])


def grid(words: TextTable, shares: Sequence[float] | None = None) -> Table:
    widths = np.array(shares or [1] * len(words.headings), float)
    cells = [[text(cell, "column") for cell in words.headings], *([text(cell) for cell in row] for row in words.rows)]
    style: list[Any] = [
        ("LINEBELOW", (0, 0), (-1, 0), 0.6, "#1f4e79"),
        ("ROWBACKGROUNDS", (0, 1), (-1, -1), ["#ffffff", "#eef2f6"]),
        ("VALIGN", (0, 0), (-1, -1), "TOP"),
        ("TOPPADDING", (0, 0), (-1, -1), 1),
        ("BOTTOMPADDING", (0, 0), (-1, -1), 1.5),
    ]
    return Table(cells, (WIDTH * widths / widths.sum()).tolist(), style=style, repeatRows=1)


def pictures(captioned: Sequence[tuple[str, np.ndarray]], across: int | None = None) -> Table:
    """A row of RGB pictures in 0 to 1, each as wide as if there were `across` of them."""
    width, images = WIDTH / (across or len(captioned)), []
    for _, pixels in captioned:
        Raster.fromarray((255 * pixels).astype(np.uint8)).save(file := BytesIO(), "JPEG", quality=92, subsampling=0)
        images.append(Image(file, width - 4, (width - 4) * pixels.shape[0] / pixels.shape[1]))
    padding: list[Any] = [(f"{side}PADDING", (0, 0), (-1, -1), 1) for side in ("LEFT", "RIGHT", "TOP", "BOTTOM")]
    return Table([images, [text(caption, "small") for caption, _ in captioned]], width, style=padding)


def write_pages(path: Path | str, running_title: str, parts: list[Flowable]) -> None:
    def footer(canvas: Any, document: Any) -> None:
        lines = (f"{running_title[:90]} · jawplan {version('jawplan')} · page {document.page}", DISCLAIMER)
        for height, line in zip((10 * mm, 6.5 * mm), lines, strict=True):
            paragraph = text(line, "small")
            paragraph.wrap(WIDTH, MARGIN)
            paragraph.drawOn(canvas, MARGIN, height)

    with replacing(path) as temporary:
        margins: dict = dict.fromkeys(("leftMargin", "rightMargin", "topMargin"), MARGIN) | {"bottomMargin": 16 * mm}
        document = SimpleDocTemplate(str(temporary), pagesize=A4, title="Surgical plan", author="", **margins)
        document.build(parts, onFirstPage=footer, onLaterPages=footer)
