"""The plan as it is read in the operating room: whole movements from the skull, and each site along the cuts."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from jawplan.geometry.transforms import transform_points
from jawplan.head.landmarks import SIDES
from jawplan.head.movement import Movement, amount_in_words
from jawplan.osteotomy.cuts import PALATAL_KINDS, title_of
from jawplan.osteotomy.joints import OsteotomyInterface, joints_of
from jawplan.osteotomy.plan import Plan

PIRIFORM_MM = (8.0, 18.0)
"""How far to the side of the nasal spine the rim is looked for."""
BUTTRESS_MM = 8.0
"""Before and behind the first molar."""
OUTER_CUT_MM = 8.0


@dataclass(frozen=True, eq=False)
class Site:
    name: str
    side: str
    """Either "left", "right", or empty in the middle."""
    place: np.ndarray
    """In the scan's frame, on the bone as planned."""
    gap: float
    """Millimetres across the cut; negative where bone overlaps and has to be removed."""
    step: float | None = None
    """How far the freed bone stands forward of the other there."""

    @property
    def reading(self) -> str:
        gap = f"gap {self.gap:.1f} mm" if self.gap > 0 else f"remove {-self.gap:.1f} mm"
        words = [] if self.step is None or abs(self.step) < 0.05 else [amount_in_words("forward", self.step)]
        return ", ".join([*words, gap if abs(self.gap) >= 0.05 else "no gap"])


def whole_movements(plan: Plan) -> dict[str, Movement]:
    """Each piece's from the skull, at the point where it is read. The upper jaw comes first, and rami last."""
    names = [name for name in plan.parents if name != "jaws"]
    names.sort(key=lambda name: (plan.bone_of(name) == "mandible", name in plan.layout.rami))
    frame = plan.anatomy.head_frame
    return {name: Movement.from_matrix(plan.matrices[name], frame, plan.reading_point(name)) for name in names}


def sites_of(plan: Plan) -> list[Site]:
    interfaces, chin = joints_of(plan), plan.landmark_segments["Pog"]
    le_fort = [each for each in interfaces if each.other == "cranium" and plan.roles[each.segment].bears_teeth]
    sites = list(_along_le_fort(plan, [each for each in le_fort if each.blade in ("level", "rear level", "")]))
    for interface in (each for each in interfaces if each not in le_fort):
        if interface.segment in plan.layout.rami and interface.cut.kind not in ("ivro", "inverted_l"):
            sites += _along_split(plan, interface)
        elif interface.segment == chin and not plan.roles[chin].bears_teeth:
            sites.append(_at_chin(plan, interface))
        else:
            sites.append(_at_widest(plan, interface))
    # Several pieces can meet at one cut.
    by_size = sorted(sites, key=lambda site: abs(site.gap))
    largest = {(site.name, site.side): site for site in by_size}
    return [site for site in sites if largest[site.name, site.side] is site]


def _in_head(plan: Plan, points: np.ndarray) -> np.ndarray:
    return transform_points(np.linalg.inv(plan.anatomy.head_frame), points)


def _site(plan: Plan, interface: OsteotomyInterface, sample: int, name: str, side: str, stepped: bool = False) -> Site:
    point = interface.samples.points[sample]
    freed, other = (transform_points(plan.matrices[each], point) for each in (interface.segment, interface.other))
    step = float(-(freed - other) @ plan.anatomy.head_frame[:3, 1]) if stepped else None
    return Site(name, side, (freed + other) / 2, float(interface.widths(plan)[sample]), step)


def _along_le_fort(plan: Plan, interfaces: list[OsteotomyInterface]) -> Iterator[Site]:
    if not interfaces:
        return
    samples = [(interface, index) for interface in interfaces for index in range(len(interface.samples))]
    x, y, _ = _in_head(plan, np.concatenate([interface.samples.points for interface in interfaces])).T
    downwards = np.concatenate([interface.samples.normals for interface in interfaces]) @ plan.anatomy.head_frame[:3, 2]
    for (side, ending), sign in zip(SIDES.items(), (1, -1), strict=True):
        spine, molar = _in_head(plan, np.array([plan.anatomy.landmarks[name] for name in ("ANS", "U6" + ending)]))
        aside = sign * (x - spine[0])
        regions = {
            "Piriform rim": ((aside > PIRIFORM_MM[0]) & (aside < PIRIFORM_MM[1]), -y),
            "Buttress": ((aside > 0) & (np.abs(y - molar[1]) < BUTTRESS_MM), aside),
        }
        for name, (region, outermost) in regions.items():
            if (region := region & (downwards < -0.5)).any():
                interface, sample = samples[int(np.where(region, outermost, -np.inf).argmax())]
                yield _site(plan, interface, sample, name, side, stepped=True)


def _along_split(plan: Plan, interface: OsteotomyInterface) -> Iterator[Site]:
    if interface.blade not in ("outer vertical", ""):
        return
    side = "left" if plan.roles[interface.segment].condyles == ("Co_L",) else "right"
    _, y, z = _in_head(plan, interface.samples.points).T
    facing_back = interface.samples.normals @ plan.anatomy.head_frame[:3, 1] > 0.5
    if not facing_back.any():
        return
    # On a piece that was cut elsewhere, the outer cut is the foremost one across the jaw.
    outer = facing_back & (bool(interface.blade) | (y < y[facing_back].min() + OUTER_CUT_MM))
    yield _site(plan, interface, int(np.where(outer, z, -np.inf).argmax()), "BSSO outer cut, top", side)
    yield _site(plan, interface, int(np.where(outer, z, np.inf).argmin()), "BSSO outer cut, bottom", side)


def _at_widest(plan: Plan, interface: OsteotomyInterface) -> Site:
    name, side = f"{title_of(interface.segment)}'s cut", ""
    if interface.cut.kind in ("ivro", "inverted_l"):
        name, side = f"Ramus, {interface.blade or 'vertical'} cut", interface.segment.removeprefix("ramus_")
    elif interface.cut.kind in (*PALATAL_KINDS, "subapical"):
        side = next((side for side in SIDES if side in interface.blade), "")
        name = "Behind the canine" if side else "Under the roots" if interface.blade == "level" else "Palatal split"
        name += ", lower" * (plan.bone_of(interface.segment) == "mandible")
    return _site(plan, interface, int(np.abs(interface.widths(plan)).argmax()), f"{name}, at most", side)


def _at_chin(plan: Plan, interface: OsteotomyInterface) -> Site:
    front = np.linalg.norm(interface.samples.points - plan.anatomy.landmarks["Pog"], axis=1).argmin()
    return _site(plan, interface, int(front), "Chin step", "", stepped=True)
