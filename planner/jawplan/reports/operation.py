"""The operation in a surgeon's words: the same on the wall, in the window and on the command line."""

from contextlib import suppress

from jawplan.checks.finding import Finding
from jawplan.dental.splints import label_of
from jawplan.dental.stages import STAGES, has_dental_scans, on_both_jaws, position_at, stages_of
from jawplan.errors import PlanError
from jawplan.head.landmarks import describe, stem_of
from jawplan.head.movement import SHIFTS, TURNS, amount_in_words
from jawplan.measuring.sites import Site, whole_movements
from jawplan.osteotomy.cuts import title_of
from jawplan.osteotomy.grafts import grafts_of
from jawplan.osteotomy.operations import OPERATIONS
from jawplan.osteotomy.plan import Plan
from jawplan.osteotomy.widening import can_widen, widening
from jawplan.reports.tables import TextTable

TEETH = {"U1": "incisor", "L1": "incisor", "U3": "canine"}


def procedures(plan: Plan) -> dict[str, list[str]]:
    """Those on the "maxilla", the "mandible" and the "chin"."""
    named: dict[str, list[str]] = {"maxilla": [], "mandible": [], "chin": []}
    for operation in map(OPERATIONS.__getitem__, plan.operations):
        named[operation.part].append(operation.title)
    standard = {"mandible", *(name for operation in plan.operations for name in OPERATIONS[operation].segments)}
    for cut in (cut for cut in plan.cuts if cut.segment in set(plan.segments) - standard or cut.removes):
        if cut.segment not in standard:
            words = f"{'Removal of' if cut.removes else 'Cut for'} {title_of(cut.segment)}"
            named["mandible" if plan.bone_of(cut.segment) == "mandible" else "maxilla"].append(words)
    named["chin"] += [implant.name for implant in plan.implants]
    return named


def operation_in_words(plan: Plan) -> str:
    return " + ".join(name for names in procedures(plan).values() for name in names) or "No cuts"


def steps_of(plan: Plan) -> list[str]:
    named, first = procedures(plan), plan.splint_settings.first
    steps = list(named[first])
    if on_both_jaws(plan):
        steps.append("Intermediate splint")
    steps += named["mandible" if first == "maxilla" else "maxilla"]
    # After a SARPE the arch is opened by an appliance, over weeks.
    if (plan.layout.upper_jaw and "sarpe" not in plan.operations) or plan.layout.mandible_is_split:
        steps.append("Final splint")
    return steps + named["chin"]


def order_in_words(plan: Plan) -> str:
    first = f"{plan.splint_settings.first.capitalize()} first: " if on_both_jaws(plan) else ""
    return first + "  →  ".join(f"{number}. {step}" for number, step in enumerate(steps_of(plan), 1))


def _read_at(plan: Plan, segment: str) -> str:
    landmark = plan.reading_landmark(segment)
    if not landmark:
        return "cut"
    return "estimated " * (landmark in plan.anatomy.estimated) + TEETH.get(stem_of(landmark), describe(landmark))


def widening_lines(plan: Plan) -> list[str]:
    return [f"Upper arch widened by {widening(plan):.1f} mm"] if can_widen(plan) and widening(plan) > 0.05 else []


def movement_lines(plan: Plan) -> list[str]:
    """Whole movements from the skull."""
    moved = whole_movements(plan).items()
    return widening_lines(plan) + [
        f"{title_of(name)}, at the {_read_at(plan, name)}: {move}" for name, move in moved if str(move) != "not moved"
    ]


def whole_movement_table(plan: Plan) -> TextTable:
    rows = []
    for name, move in whole_movements(plan).items():
        turns = [amount_in_words(word, getattr(move, word)) for word in TURNS if abs(getattr(move, word)) >= 0.05]
        shifts = [amount_in_words(word, getattr(move, word)) for word in SHIFTS]
        if name not in plan.layout.rami or max(abs(getattr(move, word)) for word in SHIFTS) >= 0.05:
            rows.append([f"{title_of(name)} ({_read_at(plan, name)})", *shifts, ", ".join(turns) or "none"])
    return TextTable(("From the skull", "Forward", "Up", "Side", "Turned"), rows)


def site_table(sites: list[Site]) -> TextTable:
    readings = {(site.name, site.side): site.reading.replace(" mm", "") for site in sites}
    names = dict.fromkeys(site.name for site in sites)
    sides = ("right", "", "left")
    return TextTable(
        ("At the cuts (mm)", "Right", "Middle", "Left"),
        [[n, *(readings.get((n, s), "") for s in sides)] for n in names],
    )


def volume_table(plan: Plan) -> TextTable:
    """Bone that is taken out, and what is put in."""
    solids = {f"Removed: {title_of(name)}": solid for name, solid in plan.cut_away.items()}
    overlaps = {
        name.removesuffix(" overlap"): solid for name, solid in plan.removed_bone.items() if name not in plan.cut_away
    }
    solids |= {f"Overlap trimmed from {title_of(name)}": solid for name, solid in overlaps.items()}
    solids |= {f"Graft at {title_of(name)}": solid for name, solid in grafts_of(plan).items()}
    solids |= {f"{each.name}, on {title_of(plan.carrier_of(each))}": each.surface for each in plan.implants}
    return TextTable(
        ("Taken out or put in", "Volume"), [[name, f"{s.volume / 1000:.2f} cm³"] for name, s in solids.items()]
    )


def finding_table(findings: list[Finding]) -> TextTable:
    return TextTable(("Level", "Finding", "Name"), [[each.status, each.text, each.name] for each in findings])


def splint_table(plan: Plan) -> TextTable:
    settings, rows = plan.splint_settings, []
    if not (plan.cuts and has_dental_scans(plan)):
        return TextTable((), ())
    for stage in stages_of(plan):
        opening = "can't be"
        with suppress(PlanError):
            opening = f"{position_at(plan, stage, settings).opening_mm:.1f} mm"
        thickness = f"{settings.thickness:g} mm" if stage != "final" or settings.hinged_final else "holed"
        sizes = thickness, f"{settings.depth:g} mm", f"{settings.clearance:g} mm", str(settings.wire_holes)
        rows.append([STAGES[stage], *sizes, opening, label_of(plan, stage)])
    return TextTable(("Splint", "Thickness", "Depth", "Clearance", "Wire holes", "Mouth opened", "Marked"), rows)
