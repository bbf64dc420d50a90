"""Published norms. They depend on the population, so each set carries its source."""

from typing import NamedTuple


class NormSet(NamedTuple):
    source: str
    norms: dict[str, str]
    """By measure, in its own unit."""


def _turkish(*values: str) -> NormSet:
    names = "Convexity", "Nasolabial angle", "Upper lip to Sn-Pog'", "Lower lip to Sn-Pog'", "Incisor show", "Lip gap"
    source = "Celebi et al., Sci World J 2013:806203; 48 Turkish adults of each sex, by Legan and Burstone's analysis."
    return NormSet(source, dict(zip(names, values, strict=True)))


def _facebase(*values: str) -> NormSet:
    source = "Weinberg et al. 2016 (FaceBase), people of European ancestry at age 25, as tabulated by Cliniface."
    return NormSet(source, dict(zip(("Upper lip length", "Alar width", "Mouth width"), values, strict=True)))


NORM_SETS = {
    "Peterson": NormSet(
        "Peterson's Principles of Oral and Maxillofacial Surgery, 4th ed.",
        {
            "SNA": "82",
            "SNB": "80",
            "ANB": "2 ± 2",
            "SN to mandibular plane": "32 ± 4",
            "Occlusal plane": "9 (2 to 17)",
            "Incisor show": "3 ± 2",
            "Convexity": "14 ± 5",
            "Nasolabial angle": "106 ± 9",
            "Upper lip to E-line": "−4",
            "Lower lip to E-line": "−2",
        },
    ),
    "Steiner": NormSet(
        "Steiner, Am J Orthod 1953;39:729, as later texts quote it; American children and adolescents.",
        {
            "SNA": "82",
            "SNB": "80",
            "ANB": "2",
            "SN to mandibular plane": "32",
            "U1 to NA, angle": "22",
            "U1 to NA": "4",
            "L1 to NB, angle": "25",
            "L1 to NB": "4",
            "Interincisal angle": "131",
        },
    ),
    "Celebi, women": _turkish("14.7 ± 5.1", "108 ± 7", "2.8 ± 2.1", "2.1 ± 1.6", "3.2 ± 1.9", "1.1 ± 1.7"),
    "Celebi, men": _turkish("13.6 ± 4.2", "106 ± 10", "3.9 ± 1.7", "2.4 ± 1.9", "2.7 ± 1.8", "1.1 ± 1.4"),
    "FaceBase, women": _facebase("20.3 ± 2.4", "32.7 ± 2.3", "47.9 ± 3.5"),
    "FaceBase, men": _facebase("22.6 ± 2.5", "35.9 ± 2.6", "50.1 ± 3.8"),
}
