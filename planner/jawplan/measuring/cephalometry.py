"""Classic measurements from the landmarks. Profile angles are taken after projecting on the midsagittal plane."""

from collections.abc import Mapping, Set
from dataclasses import dataclass
from math import dist

import numpy as np

from jawplan.geometry.transforms import transform_points, unit
from jawplan.head.anatomy import Anatomy
from jawplan.head.landmarks import FRANKFORT, PAIRED, stem_of
from jawplan.head.provenance import Provenance


@dataclass(frozen=True)
class Measure:
    unit: str
    sides: tuple[str, str] | None = None
    """What a positive and a negative value mean, where a sign would have to be guessed."""
    aim: tuple[float, float] | None = None
    """What a plan to the norms aims at, and how near counts as there."""

    def in_words(self, value: float) -> str:
        if self.sides is None or abs(value) < 0.05:
            return f"{round(value, 1) + 0.0:.1f}{self.unit}".replace("-", "−")
        return f"{abs(value):.1f}{self.unit} {self.sides[int(value < 0)]}"


DEGREES, MM, ASIDE = Measure("°"), Measure(" mm"), Measure(" mm", ("left", "right"), (0, 0.5))
ON_VERTICAL = {"Nose tip": "Prn", "Upper lip": "Ls", "Lower lip": "Li", "Fold": "B'", "Chin": "Pog'", "U1": "U1"}
"""Each is measured forward from the true vertical through subnasale."""
WIDTHS = {
    "Alar width": "Al",
    "Mouth width": "Ch",
    "Upper canine width": "U3",
    "Lower canine width": "L3",
    "Upper molar width": "U6",
    "Lower molar width": "L6",
}
MEASURES = {
    "SNA": Measure("°", aim=(82, 3)),
    "SNB": Measure("°", aim=(80, 3)),
    "ANB": Measure("°", aim=(2, 2)),
    "Wits": MM,
    "SN to mandibular plane": DEGREES,
    "FMA": DEGREES,
    "Occlusal plane": Measure("°", aim=(9, 7)),
    "Overjet": MM,
    "Overbite": MM,
    "Incisor show": Measure(" mm", aim=(3, 2)),
    "Cant, lower side": Measure("°", ("right", "left"), (0, 0.5)),
    "Cant at the molars": Measure(" mm", ("right", "left")),
    "Cant at the canines": Measure(" mm", ("right", "left")),
    "Upper midline": ASIDE,
    "Lower midline": ASIDE,
    "Chin point": ASIDE,
    **dict.fromkeys(("U1 to SN", "U1 to NA, angle", "IMPA", "L1 to NB, angle", "Interincisal angle"), DEGREES),
    **dict.fromkeys(("U1 to NA", "L1 to NB", "Upper face height", "Lower face height", "Posterior face height"), MM),
    **dict.fromkeys(("Co-A", "Co-Gn", "Right ramus height", "Left ramus height"), MM),
    "Convexity": Measure("°", aim=(14, 5)),
    "Nasolabial angle": Measure("°", aim=(106, 9)),
    "Upper lip to E-line": Measure(" mm", aim=(-4, 3)),
    "Lower lip to E-line": Measure(" mm", aim=(-2, 3)),
    **dict.fromkeys(("Upper lip to Sn-Pog'", "Lower lip to Sn-Pog'", "Middle third", "Lower third"), MM),
    **dict.fromkeys(("Upper lip length", "Lower lip length", "Lip gap"), MM),
    **{f"{name} to vertical": MM for name in ON_VERTICAL},
    **dict.fromkeys(WIDTHS, MM),
}
PROFILE_LINES = {
    "SN": ("S", "N"),
    "NA": ("N", "A"),
    "NB": ("N", "B"),
    "Frankfort": ("Po", "Or"),
    "Mandibular plane": ("Go", "Me"),
    "Occlusal plane": ("molars", "incisors"),
    "Upper incisor": ("U1A", "U1"),
    "Lower incisor": ("L1A", "L1"),
    "E-line": ("Prn", "Pog'"),
    "Convexity": ("G", "Sn", "Pog'"),
    "Nasolabial": ("Cm", "Sn", "Ls"),
}
FRONT_LINES = {
    "Orbits": ("Or_R", "Or_L"),
    "Cant": ("U6_R", "U6_L"),
    "Angles": ("Go_R", "Go_L"),
    "Midline": ("N", "ANS", "U1", "L1", "Pog"),
}


def _in_head(landmarks: Mapping[str, np.ndarray], head_frame: np.ndarray) -> dict[str, np.ndarray]:
    """With the points that are made from them."""
    head = dict(zip(landmarks, transform_points(np.linalg.inv(head_frame), list(landmarks.values())), strict=True))
    head |= {stem: (head[f"{stem}_L"] + head[f"{stem}_R"]) / 2 for stem in PAIRED}
    middles = {"molars": (head["U6"] + head["L6"]) / 2, "incisors": (head["U1"] + head["L1"]) / 2}
    return head | middles


def rests_on_estimates(anatomy: Anatomy, line: str) -> bool:
    """For one of the `traced_lines`."""
    made_from = {"molars": ("U6", "L6"), "incisors": ("U1", "L1")}
    ends = [stem for end in (PROFILE_LINES | FRONT_LINES)[line] for stem in made_from.get(end, (end,))]
    return any(name in ends or stem_of(name) in ends for name in anatomy.estimated)


def traced_lines(landmarks: Mapping[str, np.ndarray], head_frame: np.ndarray, profile: bool) -> dict[str, np.ndarray]:
    """The lines behind the measures, each (k, 3) in the head: those of the profile, or those seen from the front."""
    head = _in_head(landmarks, head_frame)
    return {
        name: np.array([head[at] for at in ends]) for name, ends in (PROFILE_LINES if profile else FRONT_LINES).items()
    }


def measure(landmarks: Mapping[str, np.ndarray], head_frame: np.ndarray) -> dict[str, float]:
    """Every one of `MEASURES`, in degrees or millimetres."""
    head = _in_head(landmarks, head_frame)
    # In the profile a point is a complex number: forward is real and up is imaginary.
    at = {name: complex(-point[1], point[2]) for name, point in head.items()}

    def turn(start: complex, end: complex) -> float:
        return float(np.degrees(np.angle(end * start.conjugate())))

    def direction(start: complex, end: complex) -> complex:
        return (end - start) / max(abs(end - start), 1e-9)

    def before(point: str, top: str, bottom: str) -> float:
        return ((at[point] - at[top]) * direction(at[top], at[bottom]).conjugate()).imag

    def height(top: str, bottom: str) -> float:
        return (at[top] - at[bottom]).imag

    upper_axis, lower_axis = at["U1"] - at["U1A"], at["L1"] - at["L1A"]
    bite = direction(at["molars"], at["incisors"])
    incisors = (at["U1"] - at["L1"]) * bite.conjugate()
    sna, snb = (turn(at["S"] - at["N"], at[point] - at["N"]) for point in "AB")
    return {
        "SNA": sna,
        "SNB": snb,
        "ANB": sna - snb,
        "Wits": ((at["A"] - at["B"]) * bite.conjugate()).real,
        "SN to mandibular plane": turn(at["Me"] - at["Go"], at["N"] - at["S"]),
        "FMA": turn(at["Me"] - at["Go"], at["Or"] - at["Po"]),
        "Occlusal plane": turn(bite, at["Or"] - at["Po"]),
        "Overjet": incisors.real,
        "Overbite": -incisors.imag,
        "Incisor show": (at["Sts"] - at["U1"]).imag,
        "Cant, lower side": float(np.degrees(np.arcsin(unit(head["U6_L"] - head["U6_R"])[2]))),
        "Upper midline": float(head["U1"][0]),
        "Lower midline": float(head["L1"][0]),
        "Chin point": float(head["Pog"][0]),
        "Convexity": turn(at["Pog'"] - at["Sn"], at["Sn"] - at["G"]),
        "Nasolabial angle": turn(at["Ls"] - at["Sn"], at["Cm"] - at["Sn"]),
        "Upper lip to E-line": before("Ls", "Prn", "Pog'"),
        "Lower lip to E-line": before("Li", "Prn", "Pog'"),
        "Upper lip to Sn-Pog'": before("Ls", "Sn", "Pog'"),
        "Lower lip to Sn-Pog'": before("Li", "Sn", "Pog'"),
        "Cant at the molars": height("U6_L", "U6_R"),
        "Cant at the canines": height("U3_L", "U3_R"),
        "U1 to SN": turn(at["S"] - at["N"], upper_axis),
        "U1 to NA, angle": turn(at["A"] - at["N"], upper_axis),
        "IMPA": turn(lower_axis, at["Go"] - at["Me"]),
        "L1 to NB, angle": turn(lower_axis, at["N"] - at["B"]),
        "Interincisal angle": turn(-upper_axis, -lower_axis) % 360,
        "U1 to NA": before("U1", "N", "A"),
        "L1 to NB": before("L1", "N", "B"),
        "Upper face height": height("N", "ANS"),
        "Lower face height": height("ANS", "Me"),
        "Posterior face height": abs(at["S"] - at["Go"]),
        "Co-A": abs(at["Co"] - at["A"]),
        "Co-Gn": abs(at["Co"] - at["Gn"]),
        "Right ramus height": dist(head["Co_R"], head["Go_R"]),
        "Left ramus height": dist(head["Co_L"], head["Go_L"]),
        "Middle third": height("G", "Sn"),
        "Lower third": height("Sn", "Me'"),
        "Upper lip length": height("Sn", "Sts"),
        "Lower lip length": height("Sti", "Me'"),
        "Lip gap": float(np.maximum(height("Sts", "Sti"), 0)),
        **{f"{name} to vertical": (at[point] - at["Sn"]).real for name, point in ON_VERTICAL.items()},
        **{name: dist(head[stem + "_L"], head[stem + "_R"]) for name, stem in WIDTHS.items()},
    }


def provenance_of_measures(anatomy: Anatomy) -> dict[str, Provenance]:
    """A number is as sure as the least sure landmark in it. Those to a side rest on the head's planes too."""
    key = anatomy.placed, anatomy.estimated, anatomy.absent
    return anatomy.cache.get("provenance of measures", key, lambda: _provenance(anatomy))


def _provenance(anatomy: Anatomy) -> dict[str, Provenance]:
    found = dict.fromkeys(MEASURES, Provenance.MEASURED)
    molars = {name for name in anatomy.absent if name[1] == "6"}
    kinds: tuple[tuple[Provenance, Set[str]], ...] = (
        (Provenance.PLACED, anatomy.placed),
        (Provenance.ESTIMATED, anatomy.estimated),
        (Provenance.ABSENT, anatomy.absent - molars),
        (Provenance.ABSENT, molars),
    )
    for kind, names in kinds:
        marked = {name: point + (np.nan if name in names else 0) for name, point in anatomy.landmarks.items()}
        for name, value in measure(marked, anatomy.head_frame).items():
            # A gap in the row still shows roughly where the occlusal plane lies.
            if names is molars and "molar" not in name:
                continue
            if np.isnan(value) or (MEASURES[name].sides and not names.isdisjoint(FRANKFORT)):
                found[name] = kind
    return found
