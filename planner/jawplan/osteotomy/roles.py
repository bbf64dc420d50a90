"""What each segment is, from the teeth and condyles that it holds, and so what it rides on."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from jawplan.geometry.queries import queries_of
from jawplan.geometry.surface import Surface
from jawplan.head.anatomy import Anatomy
from jawplan.head.landmarks import CONDYLES
from jawplan.head.teeth import BONES, TEETH, arch_line
from jawplan.osteotomy.cuts import Cut, Join, LoadedSegment, Osteotomy
from jawplan.osteotomy.sheets import height_in
from jawplan.osteotomy.sketch import Sketch

ON_LOADED_MM = 1.0
ARCH_STRIDE = 4


@dataclass(frozen=True)
class Role:
    jaw: str
    """Either "upper" or "lower"."""
    bears_teeth: bool
    landmarks: tuple[str, ...]
    """Those of teeth and condyles that it holds."""

    @property
    def condyles(self) -> tuple[str, ...]:
        return tuple(name for name in self.landmarks if name in CONDYLES)

    @property
    def is_ramus(self) -> bool:
        return len(self.condyles) == 1 and not self.bears_teeth


def lies_on(piece: Surface, bone: Surface, points: np.ndarray) -> np.ndarray:
    """For a piece cut elsewhere from `bone`. A landmark may stand off the bone, as over a toothless ridge."""
    return queries_of(piece).distance(queries_of(bone).nearest(points)) < ON_LOADED_MM


class Segments:
    """The pieces that some cuts give. It needs no sawing, so the window can ask at any time."""

    def __init__(self, anatomy: Anatomy, cuts: tuple[Osteotomy, ...]) -> None:
        self._anatomy = anatomy
        self._cuts = cuts
        self.origins = {
            name: cut.source
            for cut in cuts
            for name in (cut.segment, cut.rest)
            if name not in ("", cut.source) and not isinstance(cut, Join)
        }
        """What each piece was cut from, even if it has since been joined to another or removed."""
        self._hosts = {cut.source: cut.into for cut in cuts if isinstance(cut, Join)}
        gone = {*self._hosts, *(cut.segment for cut in cuts if cut.removes)}
        self.sources = {name: self.host_of(source) for name, source in self.origins.items() if name not in gone}
        """Likewise for those that are left, in terms of each other."""
        groups = {cut.source for cut in cuts if cut.rest}
        self.names = tuple(name for name in ("cranium", "mandible", *self.sources) if name not in groups)
        self.roles: dict[str, Role] = {}
        self.tooth_segments: list[str] = []
        """The segment that carries each of many points along both rows of teeth."""
        for jaw in BONES:
            self._add_roles(jaw)

    def bone_of(self, segment: str) -> str:
        while segment in self.origins:
            segment = self.origins[segment]
        return segment

    def host_of(self, piece: str) -> str:
        """Itself, unless it has been joined to another."""
        return self.host_of(self._hosts[piece]) if piece in self._hosts else piece

    def owners(self, bone: str, points: np.ndarray) -> np.ndarray:
        """The segment that holds each point of the "cranium" or the "mandible". A removed one goes with its stump."""
        cuts = [cut for cut in self._cuts if self.bone_of(cut.source) == bone and not cut.removes]
        surface, count = getattr(self._anatomy, bone), len(points)
        if any(isinstance(cut, Cut) and cut.is_free for cut in cuts):
            points = np.r_[points, Sketch.of(surface).nodes]
        owners = np.full(len(points), bone, object)
        for cut in cuts:
            reached = owners == cut.source
            if isinstance(cut, Join):
                owners[reached] = cut.into
            elif reached.any():
                if isinstance(cut, LoadedSegment):
                    freed = lies_on(cut.surface, surface, points)
                else:
                    freed = (
                        Sketch.of(surface).frees(cut, reached[count:], points)
                        if cut.is_free
                        else height_in(cut, points) >= 0
                    )
                owners[reached & freed] = cut.segment
                owners[reached & ~freed] = cut.rest or cut.source
        return owners[:count]

    def carries_teeth(self, segment: str) -> bool:
        """Itself, or on a piece that was cut from it."""
        if segment in self.roles and self.roles[segment].bears_teeth:
            return True
        return any(self.carries_teeth(name) for name, source in self.sources.items() if source == segment)

    @cached_property
    def upper_jaw(self) -> tuple[str, ...]:
        """What has to move to move the upper teeth; nothing before they are cut free."""
        return self._with_teeth_from("cranium")

    @cached_property
    def lower_jaw(self) -> tuple[str, ...]:
        return ("mandible",) if self.roles["mandible"].bears_teeth else self._with_teeth_from("mandible")

    @cached_property
    def rami(self) -> tuple[str, ...]:
        return tuple(name for name in self.names if self.roles[name].is_ramus)

    @cached_property
    def mandible_is_split(self) -> bool:
        """Whether the lower teeth can move while a condyle stays in its joint."""
        return any(role.condyles and not role.bears_teeth for role in self.roles.values())

    @cached_property
    def parents(self) -> dict[str, str]:
        """What each thing that can move rides on, parents first."""
        parents = {"jaws": "cranium"} if self.upper_jaw else {}
        parents |= dict.fromkeys((*self.upper_jaw, *self.lower_jaw), "jaws" if self.upper_jaw else "cranium")
        for name in ("mandible", *self.sources):
            role = self.roles.get(name)
            seated = role is not None and role.condyles and not role.bears_teeth
            parents.setdefault(name, "cranium" if seated else self.sources.get(name, "cranium"))
        return parents

    def _with_teeth_from(self, bone: str) -> tuple[str, ...]:
        return tuple(name for name, source in self.sources.items() if source == bone and self.carries_teeth(name))

    def _add_roles(self, jaw: str) -> None:
        marks = self._anatomy.landmarks
        teeth = [jaw[0].upper() + tooth for tooth in TEETH]
        named = [*teeth, *CONDYLES] if jaw == "lower" else teeth
        points = np.r_[[marks[name] for name in named], arch_line(marks, jaw)[::ARCH_STRIDE]]
        owners = self.owners(BONES[jaw], points)
        on_arch = owners[len(named) :]
        for segment in (name for name in self.names if self.bone_of(name) == BONES[jaw]):
            held = tuple(name for name, owner in zip(named, owners, strict=False) if owner == segment)
            bears_teeth = not set(held).isdisjoint(teeth)
            # Behind the first molars the arch is a guess, too rough to give teeth to the skull or a ramus.
            if segment != "cranium" and not held:
                bears_teeth = segment in on_arch
            self.roles[segment] = Role(jaw, bears_teeth, held)
        self.tooth_segments += [owner if self.roles[owner].bears_teeth else owners[0] for owner in on_arch]
