"""The report's first page, to be taped to the wall of the operating room."""

from dataclasses import asdict
from datetime import date

import numpy as np
from reportlab.lib.utils import ImageReader
from reportlab.platypus import Flowable, KeepInFrame, Spacer, Table

from jawplan.case.case import Case
from jawplan.case.records import DETAIL_TITLES
from jawplan.checks.finding import Finding, counted
from jawplan.geometry.queries import SurfaceQueries
from jawplan.geometry.transforms import unit
from jawplan.measuring.sites import Site, sites_of
from jawplan.osteotomy.plan import Plan
from jawplan.reports import operation
from jawplan.reports.pages import WIDTH, as_jpeg, grid, text
from jawplan.reports.pictures import seen_from
from jawplan.reports.tables import TextTable

PIXELS = (720, 720)
BLANK = "_" * 14
LABEL_POINTS = 8.5
INK = {"gap": "#14489c", "remove": "#b3141e", "none": "#222222"}


class SideView(Flowable):
    """The jaws from one side, with each site's reading joined to its place."""

    def __init__(self, plan: Plan, bone: tuple[SurfaceQueries, np.ndarray], side: str, sites: list[Site]) -> None:
        super().__init__()
        marks, axes = plan.anatomy.landmarks, plan.anatomy.head_frame[:3, :3]
        self.width = WIDTH / 2 - 4
        self.height = self.width * PIXELS[1] / PIXELS[0]
        self._side = side
        sign = 1 if side == "left" else -1
        eye, up = axes @ unit((0.85 * sign, -0.52, 0)), axes[:, 2]
        right = np.cross(up, eye)
        tall = 1.85 * float((marks["ANS"] - marks["Me"]) @ up)
        # The labels of the front stand before the face, so the jaws are off centre.
        centre = (marks["ANS"] + marks["Me"] + 2 * marks["L6_L" if sign > 0 else "L6_R"]) / 4
        centre += tall * (0.05 * up - 0.07 * sign * right)
        self._picture = seen_from(*bone, centre, eye, up, tall, PIXELS)
        offsets = np.array([site.place - centre for site in sites]).reshape(-1, 3)
        self._places = (self.width / 2, self.height / 2) + offsets @ np.c_[right, up] * self.height / tall
        self._sites = sites

    def wrap(self, *_: float) -> tuple[float, float]:
        return self.width, self.height

    def draw(self) -> None:
        canvas = self.canv
        canvas.drawImage(ImageReader(as_jpeg(self._picture)), 0, 0, self.width, self.height)
        front_is_left = self._side == "left"
        self._box([f"Patient's {self._side.upper()}"], not front_is_left, self.height - 15, INK["none"], 11)
        front = self.height
        for index in np.argsort(-self._places[:, 1]):
            site, (x, y) = self._sites[index], self._places[index]
            lines = [site.name.removeprefix("BSSO ").capitalize(), *site.reading.split(", ")]
            ink = INK["none" if abs(site.gap) < 0.05 else "gap" if site.gap > 0 else "remove"]
            if site.name.startswith("BSSO"):
                # These lie far back, so their labels go above and below the ramus.
                is_top = site.name.endswith("top")
                bottom = y + 28 if is_top else 0
                edge = self._box(lines, not front_is_left, bottom, ink, LABEL_POINTS)
                start = edge + (15 if front_is_left else -15), bottom if is_top else 10 * len(lines) + 3
            else:
                front = max(min(front - 4, y + 60 if site.side else y) - 10 * len(lines) - 3, 0)
                start = self._box(lines, front_is_left, front, ink, LABEL_POINTS), front + 5 * len(lines)
            canvas.line(*start, x, y)
            canvas.circle(x, y, 2, fill=1)

    def _box(self, lines: list[str], on_left: bool, bottom: float, ink: str, size: float) -> float:
        """Returns its inner edge."""
        canvas, fonts = self.canv, ["Plain" if len(lines) > 1 else "Bold", *["Bold"] * len(lines)]
        lines = [line if len(line) < 24 else line[:22] + "…" for line in lines]
        width = 6 + max(canvas.stringWidth(line, font, size) for line, font in zip(lines, fonts, strict=False))
        left = 0 if on_left else self.width - width
        canvas.setStrokeColor(ink)
        canvas.setFillColor("#ffffff")
        canvas.roundRect(left, bottom, width, (size + 1.5) * len(lines) + 3, 2, fill=1)
        canvas.setFillColor(ink)
        for number, (line, font) in enumerate(zip(lines, fonts, strict=False)):
            canvas.setFont(font, size)
            canvas.drawString(left + 3, bottom + 3.5 + (size + 1.5) * (len(lines) - 1 - number), line)
        return left + width if on_left else left


def side_views(plan: Plan, bone: tuple[SurfaceQueries, np.ndarray], sites: list[Site]) -> Table:
    """Cuts that have no named site are left to the table."""
    named = [site for site in sites if not site.name.endswith("at most")]
    views = [
        SideView(plan, bone, side, [each for each in named if each.side in (side, "")]) for side in ("right", "left")
    ]
    return Table([views], WIDTH / 2, style=[(f"{side}PADDING", (0, 0), (-1, -1), 2) for side in ("LEFT", "RIGHT")])


def wall_page(case: Case, bone: tuple[SurfaceQueries, np.ndarray], findings: list[Finding]) -> Flowable:
    plan, details, sites = case.plan, asdict(case.details), sites_of(case.plan)
    fields = [name for name in DETAIL_TITLES if name != "name"]
    who = TextTable(
        [*(DETAIL_TITLES[name] for name in fields), "Plan, and its code"],
        [[*(details[name] or BLANK for name in fields), f"{plan.name} · {plan.code}"]],
    )
    parts = [
        text(case.title or f"Patient: {2 * BLANK}", "title"),
        grid(who, (1, 1, 1, 1.3, 1.4), "large"),
        text(operation.operation_in_words(plan), "operation"),
        text(operation.order_in_words(plan), "large"),
        *(text(line, "large") for line in operation.widening_lines(plan)),
        side_views(plan, bone, sites),
        grid(operation.whole_movement_table(plan), (2.3, 1.5, 1.3, 1.25, 2.9)),
    ]
    if sites:
        parts += [Spacer(1, 6), grid(operation.site_table(sites), (2.2, 2, 2, 2))]
    stopped = (
        " Not fit to operate from until each stop is mended or accepted." if any(f.stands for f in findings) else ""
    )
    parts.append(text(f"{counted(findings)}.{stopped}", "heading"))
    if findings:
        parts.append(grid(operation.finding_table(findings), (1.1, 5.4, 2.9)))
    parts += [Spacer(1, 16), text(f"Checked and signed: {3 * BLANK}   Date: {BLANK}   Printed {date.today()}")]
    return KeepInFrame(0, 0, parts, mode="shrink")
