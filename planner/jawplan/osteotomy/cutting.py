"""Changing a list of cuts: adding cuts, taking them out, and naming their pieces."""

from collections.abc import Iterable, Sequence
from dataclasses import fields, replace

from jawplan.errors import PlanError
from jawplan.osteotomy.cuts import TITLES, Blade, Cut, Osteotomy, title_of

Cuts = tuple[Osteotomy, ...]


NAMING = ("segment", "source", "rest", "into")


def merged(cuts: Cuts, added: Iterable[Osteotomy]) -> Cuts:
    """The standard cuts come first and in one order, so that the order of clicks changes nothing."""
    by_segment = {cut.segment: cut for cut in (*cuts, *added)}
    order = [name for name in TITLES if name != "mandible"] + ["mandible"]
    order += [name for name in by_segment if name not in TITLES]
    return tuple(by_segment[name] for name in order if name in by_segment)


def without(cuts: Cuts, segments: Sequence[str]) -> Cuts:
    """Less the cuts that free these segments, and any made in them."""
    gone = {*segments, *(cut.segment for cut in cuts if cut.rest in segments)}
    kept = []
    for cut in cuts:
        if cut.segment in gone or (gone - {"mandible"}) & {cut.source, getattr(cut, "into", cut.source)}:
            gone |= {cut.segment, cut.rest} - {""}
        else:
            kept.append(cut)
    return tuple(kept)


def blade_named(cuts: Cuts, segment: str, name: str) -> tuple[Cut, Blade]:
    blades = {(cut.segment, blade.name): (cut, blade) for cut in cuts if isinstance(cut, Cut) for blade in cut.blades}
    if (segment, name) not in blades:
        known = ", ".join(f"{freed}: {blade}" for freed, blade in blades) or "none"
        raise PlanError(f'{title_of(segment)} has no blade "{name}"; the blades are {known}.')
    return blades[segment, name]


def renamed(cuts: Cuts, old: str, new: str) -> Cuts:
    def named(cut: Osteotomy) -> Osteotomy:
        changes: dict = {
            part.name: new for part in fields(cut) if part.name in NAMING and getattr(cut, part.name) == old
        }
        return replace(cut, **changes)

    return tuple(map(named, cuts))
