"""Where some landmarks usually lie among the others, for the head model and for cases that were saved without them."""

from collections.abc import Mapping

import numpy as np

from jawplan.head.landmarks import NAMES, SIDES


def with_usual_places(marks: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
    """All landmarks. Those that are given stay as they are."""
    molars = (marks["L6_L"] + marks["L6_R"]) / 2
    usual = {
        "U1A": marks["U1"] + 0.75 * (marks["ANS"] - marks["U1"]) + 0.16 * (marks["PNS"] - marks["ANS"]),
        "L1A": marks["L1"] + 0.52 * (marks["Me"] - marks["L1"]) + 0.08 * (molars - marks["L1"]),
        "Cm": (marks["Prn"] + marks["Sn"]) / 2 + 0.12 * (marks["Sto"] - marks["Sn"]),
        "Sts": marks["Sto"],
        "Sti": marks["Sto"],
    }
    for side in SIDES.values():
        condyle, angle, molar, canine = (marks[stem + side] for stem in ("Co", "Go", "L6", "L3"))
        border, outward = (condyle + angle) / 2, molar - molars
        usual["MaF" + side] = border + 0.275 * (molar - border)
        usual["MeF" + side] = (molar + canine) / 2 + 0.58 * (marks["Me"] - marks["L1"]) + 0.11 * outward
        usual["Sig" + side] = condyle + 0.37 * (molar - condyle) + 0.04 * (angle - condyle) + 0.19 * outward
    return {name: marks[name] if name in marks else usual[name] for name in NAMES}
