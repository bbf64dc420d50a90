"""Headings, text, tables and pictures on A4 pages. Every string is set as plain text, since much of it is typed."""

import re
from collections.abc import Sequence
from importlib.metadata import version
from io import BytesIO
from pathlib import Path
from typing import Any
from xml.sax.saxutils import escape

import numpy as np
from PIL import Image as Raster
from reportlab.lib.pagesizes import A4
from reportlab.lib.styles import ParagraphStyle
from reportlab.lib.units import mm
from reportlab.pdfbase import pdfmetrics
from reportlab.pdfbase.cidfonts import UnicodeCIDFont
from reportlab.platypus import Flowable, Image, Paragraph, SimpleDocTemplate, Table

from jawplan.files.atomic import replacing
from jawplan.prediction import DISCLAIMER
from jawplan.reports.lettering import SCRIPT, ShapedText, registered
from jawplan.reports.tables import TextTable

MARGIN = 14 * mm
WIDTH = A4[0] - 2 * MARGIN - 12
KOREAN_FONT, KOREAN = "HYSMyeongJo-Medium", "[\uac00-\ud7af]+"
"""PDF readers have their own font for it."""
pdfmetrics.registerFont(UnicodeCIDFont(KOREAN_FONT))

_BODY = ParagraphStyle("body", fontName=registered("Plain"), fontSize=8.5, leading=11, spaceAfter=3)
STYLES = {
    "body": _BODY,
    "title": ParagraphStyle("title", _BODY, fontName=registered("Bold"), fontSize=16, leading=21),
    "heading": ParagraphStyle(
        "heading", _BODY, fontName="Bold", fontSize=11, leading=14, spaceBefore=9, textColor="#1f4e79", keepWithNext=1
    ),
    "large": ParagraphStyle("large", _BODY, fontSize=10.5, leading=14),
    "operation": ParagraphStyle("operation", _BODY, fontName="Bold", fontSize=13, leading=17, spaceBefore=5),
    "column": ParagraphStyle("column", _BODY, fontName="Bold"),
    "small": ParagraphStyle("small", _BODY, fontSize=7, leading=9, textColor="#444444", alignment=1),
}


def text(words: str, style: str = "body") -> Flowable:
    plain = "".join(letter if letter.isprintable() or letter in "\u200c\u200d" else " " for letter in words)
    if SCRIPT.search(plain):
        return ShapedText(plain, STYLES[style])
    return Paragraph(re.sub(KOREAN, rf'<font name="{KOREAN_FONT}">\g<0></font>', escape(plain)), STYLES[style])


def grid(words: TextTable, shares: Sequence[float] | None = None, size: str = "body") -> Table:
    widths = np.array(shares or [1] * len(words.headings), float)
    cells = [
        [text(cell, "column") for cell in words.headings],
        *([text(cell, size) for cell in row] for row in words.rows),
    ]
    style: list[Any] = [
        ("LINEBELOW", (0, 0), (-1, 0), 0.6, "#1f4e79"),
        ("ROWBACKGROUNDS", (0, 1), (-1, -1), ["#ffffff", "#eef2f6"]),
        ("VALIGN", (0, 0), (-1, -1), "TOP"),
        ("TOPPADDING", (0, 0), (-1, -1), 1),
        ("BOTTOMPADDING", (0, 0), (-1, -1), 1.5),
    ]
    return Table(cells, (WIDTH * widths / widths.sum()).tolist(), style=style, repeatRows=1)


def as_jpeg(pixels: np.ndarray) -> BytesIO:
    """From RGB in 0 to 1."""
    Raster.fromarray((255 * pixels).astype(np.uint8)).save(file := BytesIO(), "JPEG", quality=92, subsampling=0)
    file.seek(0)
    return file


def pictures(captioned: Sequence[tuple[str, np.ndarray]], across: int | None = None) -> Table:
    """A row of pictures, each as wide as if there were `across` of them."""
    width = WIDTH / (across or len(captioned))
    images = [Image(as_jpeg(each), width - 4, (width - 4) * each.shape[0] / each.shape[1]) for _, each in captioned]
    padding: list[Any] = [(f"{side}PADDING", (0, 0), (-1, -1), 1) for side in ("LEFT", "RIGHT", "TOP", "BOTTOM")]
    return Table([images, [text(caption, "small") for caption, _ in captioned]], width, style=padding)


def write_pages(path: Path | str, running_title: str, parts: list[Flowable], stamp: str = "") -> None:
    def footer(canvas: Any, document: Any) -> None:
        lines = (f"{running_title[-90:]} · jawplan {version('jawplan')} · page {document.page}", DISCLAIMER)
        for height, line in zip((10 * mm, 6.5 * mm), lines, strict=True):
            paragraph = text(line, "small")
            paragraph.wrap(WIDTH, MARGIN)
            paragraph.drawOn(canvas, MARGIN, height)

    with replacing(path) as temporary:
        margins: dict = dict.fromkeys(("leftMargin", "rightMargin", "topMargin"), MARGIN) | {"bottomMargin": 16 * mm}
        document = SimpleDocTemplate(
            str(temporary), pagesize=A4, title="Surgical plan", author="", keywords=stamp, **margins
        )
        document.build(parts, onFirstPage=footer, onLaterPages=footer)
