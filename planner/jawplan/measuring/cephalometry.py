"""Classic measurements from the landmarks. Profile angles are taken after projecting on the midsagittal plane."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from jawplan.geometry.transforms import transform_points, unit
from jawplan.head.anatomy import Anatomy
from jawplan.head.landmarks import FRANKFORT, PAIRED
from jawplan.head.provenance import Provenance

NORM_SET = "Peterson's Principles of Oral and Maxillofacial Surgery, 4th ed."


@dataclass(frozen=True)
class Measure:
    unit: str
    norm: str = ""
    """Only where `NORM_SET` gives one."""
    sides: tuple[str, str] | None = None
    """What a positive and a negative value mean, where a sign would have to be guessed."""
    aim: tuple[float, float] | None = None
    """What a plan to the norms aims at, and how near counts as there."""

    def in_words(self, value: float) -> str:
        if self.sides is None or abs(value) < 0.05:
            return f"{round(value, 1) + 0.0:.1f}{self.unit}".replace("-", "−")
        return f"{abs(value):.1f}{self.unit} {self.sides[int(value < 0)]}"


MEASURES = {
    "SNA": Measure("°", "82", aim=(82, 3)),
    "SNB": Measure("°", "80", aim=(80, 3)),
    "ANB": Measure("°", "2 ± 2", aim=(2, 2)),
    "Wits": Measure(" mm"),
    "SN to mandibular plane": Measure("°", "32 ± 4"),
    "FMA": Measure("°"),
    "Occlusal plane": Measure("°", "9 (2 to 17)", aim=(9, 7)),
    "Overjet": Measure(" mm"),
    "Overbite": Measure(" mm"),
    "Incisor show": Measure(" mm", "3 ± 2", aim=(3, 2)),
    "Cant, lower side": Measure("°", sides=("right", "left"), aim=(0, 0.5)),
    "Upper midline": Measure(" mm", sides=("left", "right"), aim=(0, 0.5)),
    "Lower midline": Measure(" mm", sides=("left", "right"), aim=(0, 0.5)),
    "Chin point": Measure(" mm", sides=("left", "right"), aim=(0, 0.5)),
    "Convexity": Measure("°", "14 ± 5", aim=(14, 5)),
    "Nasolabial angle": Measure("°", "106 ± 9", aim=(106, 9)),
    "Upper lip to E-line": Measure(" mm", "−4", aim=(-4, 3)),
    "Lower lip to E-line": Measure(" mm", "−2", aim=(-2, 3)),
}


PROFILE_LINES = {
    "SN": ("S", "N"),
    "NA": ("N", "A"),
    "NB": ("N", "B"),
    "Frankfort": ("Po", "Or"),
    "Mandibular plane": ("Go", "Me"),
    "Occlusal plane": ("molars", "incisors"),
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

    bite = direction(at["molars"], at["incisors"])
    incisors = (at["U1"] - at["L1"]) * bite.conjugate()
    e_line = direction(at["Prn"], at["Pog'"])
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
        "Upper lip to E-line": ((at["Ls"] - at["Prn"]) * e_line.conjugate()).imag,
        "Lower lip to E-line": ((at["Li"] - at["Prn"]) * e_line.conjugate()).imag,
    }


def provenance_of_measures(anatomy: Anatomy) -> dict[str, Provenance]:
    """A number is as sure as the least sure landmark in it. Those to a side rest on the head's planes too."""
    found = dict.fromkeys(MEASURES, Provenance.MEASURED)
    kinds = {
        Provenance.PLACED: anatomy.placed,
        Provenance.ESTIMATED: anatomy.estimated,
        Provenance.ABSENT: anatomy.absent,
    }
    for kind, names in kinds.items():
        marked = {name: point + (np.nan if name in names else 0) for name, point in anatomy.landmarks.items()}
        for name, value in measure(marked, anatomy.head_frame).items():
            if np.isnan(value) or (MEASURES[name].sides and not names.isdisjoint(FRANKFORT)):
                found[name] = kind
    return found
