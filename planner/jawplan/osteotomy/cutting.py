"""Changing a list of cuts: adding operations, free planes and blades, and taking cuts out."""

from collections.abc import Iterable, Sequence

import numpy as np
from numpy.typing import ArrayLike

from jawplan.errors import PlanError
from jawplan.head.anatomy import Anatomy
from jawplan.osteotomy.cuts import TITLES, Blade, Cut, Osteotomy, title_of
from jawplan.osteotomy.placement import OPERATIONS, propose

Cuts = tuple[Osteotomy, ...]
KINDS_OF_ONE_OPERATION = (("lefort1", "lefort1_two_piece", "lefort1_three_piece"), ("bsso", "bsso_left", "bsso_right"))
FREE_PLANE_SIZE_MM = (35.0, 35.0)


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
        if cut.segment in gone or (cut.source in gone and cut.source != "mandible"):
            gone |= {cut.segment, cut.rest}
        else:
            kept.append(cut)
    return tuple(kept)


def segments_of(operation: str) -> tuple[str, ...]:
    if operation not in OPERATIONS:
        raise PlanError(f'There is no cut called "{operation}"; choose from {", ".join(OPERATIONS)}.')
    return OPERATIONS[operation]


def with_operation(anatomy: Anatomy, cuts: Cuts, operation: str) -> Cuts:
    wanted = segments_of(operation)
    for kinds in (kinds for kinds in KINDS_OF_ONE_OPERATION if operation in kinds):
        cuts = without(cuts, [name for kind in kinds for name in OPERATIONS[kind] if name not in wanted])
    missing = set(wanted) - {cut.segment for cut in cuts}
    if not missing:
        return cuts
    return merged(cuts, (cut for cut in propose(anatomy, operation) if cut.segment in missing))


def operations_in(cuts: Cuts) -> tuple[str, ...]:
    freed = {cut.segment for cut in cuts}
    made = [operation for operation, segments in OPERATIONS.items() if freed >= set(segments)]
    return tuple(one for one in made if not any(set(OPERATIONS[one]) < set(OPERATIONS[other]) for other in made))


def default_cut(anatomy: Anatomy, segment: str) -> Cut:
    for operation, segments in sorted(OPERATIONS.items(), key=lambda item: len(item[1])):
        if segment in segments:
            return next(cut for cut in propose(anatomy, operation) if cut.segment == segment)
    raise PlanError(f"{title_of(segment)} is not freed by a standard cut, so it has no default place.")


def blade_named(cuts: Cuts, segment: str, name: str) -> tuple[Cut, Blade]:
    blades = {(cut.segment, blade.name): (cut, blade) for cut in cuts if isinstance(cut, Cut) for blade in cut.blades}
    if (segment, name) not in blades:
        known = ", ".join(f"{freed}: {blade}" for freed, blade in blades) or "none"
        raise PlanError(f'{title_of(segment)} has no blade "{name}"; the blades are {known}.')
    return blades[segment, name]


def free_plane(
    anatomy: Anatomy, segments: Sequence[str], source: str, origin: ArrayLike, normal: ArrayLike, name: str
) -> Cut:
    if source not in segments:
        raise PlanError(f'There is no segment "{source}" to split; there are {", ".join(segments)}.')
    if name.casefold() in {taken.casefold() for taken in (*TITLES, *segments)}:
        raise PlanError(f'The name "{name}" is taken; give the new segment another.')
    if not np.linalg.norm(np.asarray(normal)) > 0:
        raise PlanError("A free plane needs a direction; give a normal that is not zero.")
    axes = anatomy.head_frame[:3, :3].T
    across = axes[np.abs(axes @ np.asarray(normal)).argmin()]
    return Cut("plane", name, source, (Blade.at("plane", origin, normal, across, FREE_PLANE_SIZE_MM),))
