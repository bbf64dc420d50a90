"""The named operations: which cuts each makes, and how they go together."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from jawplan.errors import PlanError
from jawplan.head.anatomy import Anatomy
from jawplan.head.landmarks import SIDES
from jawplan.osteotomy.cuts import Cut, Osteotomy, title_of
from jawplan.osteotomy.cutting import Cuts, merged, without
from jawplan.osteotomy.placement import chin, rami, upper_jaw

Step = tuple[str, str]
"""A cut's kind, and the segment that it frees."""
RAMUS_CUTS = {"bsso": rami.sagittal_split, "ivro": rami.vertical_ramus, "inverted_l": rami.inverted_l}
PLACERS: dict[Step, Callable[[Anatomy], Cut]] = {
    ("lefort1", "maxilla"): upper_jaw.lefort1,
    ("lefort1_high", "maxilla"): upper_jaw.high_lefort1,
    ("lefort1_stepped", "maxilla"): upper_jaw.stepped_lefort1,
    ("segmental", "maxilla_left"): upper_jaw.palatal_split,
    ("segmental", "maxilla_front"): upper_jaw.front_segment,
    ("sarpe", "maxilla_left"): partial(upper_jaw.palatal_split, kind="sarpe"),
    **{("paramedian", f"maxilla_{side}"): partial(upper_jaw.paramedian_split, side=side) for side in SIDES},
    ("subapical", "maxilla_front"): upper_jaw.upper_subapical,
    **{(kind, f"ramus_{side}"): partial(placer, side=side) for kind, placer in RAMUS_CUTS.items() for side in SIDES},
    **{("condylectomy", f"condyle_{side}"): partial(rami.condylectomy, side=side) for side in SIDES},
    ("chin", "chin"): chin.genioplasty,
    ("wedge", "chin"): chin.below_wedge,
    ("wedge", "chin_wedge"): chin.chin_wedge,
    ("subapical", "mandible_front"): chin.lower_subapical,
}
"""The first for each segment is its usual cut."""
SPLITS = ("maxilla_front", "maxilla_left", "maxilla_right")


class Operation(NamedTuple):
    title: str
    part: str
    """Its place in the order of surgery: "maxilla", "mandible" or "chin"."""
    steps: tuple[Step, ...]
    needs: tuple[str, ...] = ()
    """Segments that must be free, by any cut."""
    clears: tuple[str, ...] = ()
    """Segments whose other cuts it replaces."""

    @property
    def segments(self) -> tuple[str, ...]:
        return (*self.needs, *(segment for _, segment in self.steps))


def _in_pieces(title: str, *steps: Step) -> Operation:
    return Operation(title, "maxilla", steps, ("maxilla",), SPLITS)


def _on_rami(kind: str, both: str, one: str) -> dict[str, Operation]:
    sides = {f"{kind}_{s}": Operation(f"{s.capitalize()} {one}", "mandible", ((kind, f"ramus_{s}"),)) for s in SIDES}
    return {kind: Operation(both, "mandible", tuple(each.steps[0] for each in sides.values())), **sides}


OPERATIONS = {
    "lefort1": _in_pieces("Le Fort I"),
    "lefort1_flat": Operation("Le Fort I", "maxilla", (("lefort1", "maxilla"),)),
    "lefort1_high": Operation("High Le Fort I", "maxilla", (("lefort1_high", "maxilla"),), ("maxilla",)),
    "lefort1_stepped": Operation("Stepped Le Fort I", "maxilla", (("lefort1_stepped", "maxilla"),), ("maxilla",)),
    "lefort1_two_piece": _in_pieces("Le Fort I in two pieces", ("segmental", "maxilla_left")),
    "lefort1_three_piece": _in_pieces(
        "Le Fort I in three pieces", ("segmental", "maxilla_front"), ("segmental", "maxilla_left")
    ),
    "lefort1_paramedian": _in_pieces(
        "Le Fort I with paramedian splits", ("paramedian", "maxilla_left"), ("paramedian", "maxilla_right")
    ),
    "sarpe": _in_pieces("SARPE", ("sarpe", "maxilla_left")),
    "subapical_upper": Operation("Upper subapical osteotomy", "maxilla", (("subapical", "maxilla_front"),)),
    **{
        f"condylectomy_{side}": Operation(
            f"{side.capitalize()} condylectomy", "mandible", (("condylectomy", f"condyle_{side}"),)
        )
        for side in SIDES
    },
    **_on_rami("bsso", "BSSO", "sagittal split"),
    **_on_rami("ivro", "Vertical ramus osteotomies", "vertical ramus osteotomy"),
    **_on_rami("inverted_l", "Inverted L osteotomies", "inverted L"),
    "subapical_lower": Operation("Lower subapical osteotomy", "mandible", (("subapical", "mandible_front"),)),
    "chin": Operation("Genioplasty", "chin", (("chin", "chin"),), clears=("chin_wedge",)),
    "chin_wedge": Operation("Reduction genioplasty", "chin", (("wedge", "chin"), ("wedge", "chin_wedge"))),
}


def operation_named(name: str) -> Operation:
    if name not in OPERATIONS:
        raise PlanError(f'There is no cut called "{name}"; choose from {", ".join(OPERATIONS)}.')
    return OPERATIONS[name]


def default_cut(anatomy: Anatomy, step: Step) -> Cut:
    if step not in PLACERS:
        raise PlanError(f"{title_of(step[1])} is not freed by a standard cut, so it has no default place.")
    key = anatomy.identity, anatomy.roots, anatomy.canal, tuple(anatomy.canals.values()), step
    return anatomy.cache.get("default cuts", key, lambda: PLACERS[step](anatomy), keep=len(PLACERS))


def usual_step(segment: str) -> Step:
    return next((step for step in PLACERS if step[1] == segment), ("", segment))


def step_of(cut: Osteotomy) -> Step:
    """A piece that was cut elsewhere counts as freed in the usual way."""
    return usual_step(cut.segment) if cut.kind == "loaded" else (cut.kind, cut.segment)


def propose(anatomy: Anatomy, *operations: str) -> Cuts:
    """The default cuts of operations that are done together."""
    named = {name: operation_named(name) for name in operations}
    steps: dict[str, tuple[Step, str]] = {}
    for name, operation in named.items():
        for step in operation.steps:
            if (other := steps.setdefault(step[1], (step, name)))[0] != step:
                raise PlanError(f'"{other[1]}" and "{name}" cut the same bone; choose one of them.')
    needed = {segment for operation in named.values() for segment in operation.needs} - steps.keys()
    return _together((), (default_cut(anatomy, s) for s in (*map(usual_step, needed), *(s for s, _ in steps.values()))))


def with_operation(anatomy: Anatomy, cuts: Cuts, name: str) -> Cuts:
    operation = operation_named(name)
    kept = {segment for _, segment in operation.steps} | {cut.segment for cut in cuts if cut.kind == "subapical"}
    cuts = without(cuts, [segment for segment in operation.clears if segment not in kept])
    freed, made = {cut.segment for cut in cuts}, set(map(step_of, cuts))
    steps = [
        *(usual_step(s) for s in operation.needs if s not in freed | kept),
        *(s for s in operation.steps if s not in made),
    ]
    return _together(cuts, (default_cut(anatomy, step) for step in steps))


def without_operation(cuts: Cuts, name: str) -> Cuts:
    segments = operation_named(name).segments
    return without(cuts, [*segments, *["chin_wedge"] * ("chin" in segments)])


def _together(cuts: Cuts, added: Iterable[Cut]) -> Cuts:
    """The upper front teeth are cut from the maxilla if that is free, and else from the skull."""
    cuts = merged(cuts, added)
    source = "maxilla" if any(cut.segment == "maxilla" for cut in cuts) else "cranium"
    return tuple(replace(cut, source=source) if step_of(cut) == ("subapical", "maxilla_front") else cut for cut in cuts)


def operations_in(cuts: Cuts) -> tuple[str, ...]:
    present = {*map(step_of, cuts), *(cut.segment for cut in cuts)}
    parts = {name: {*each.steps, *each.needs} for name, each in OPERATIONS.items() if name != "lefort1_flat"}
    made = [name for name in parts if parts[name] <= present]
    return tuple(one for one in made if not any(parts[one] < parts[other] for other in made))
