"""The landmarks' names, and what each lies on. Paired ones end in _L and _R; a prime marks a point on the skin."""

CRANIUM = {
    "S": "sella",
    "N": "nasion",
    "Or": "orbitale",
    "Po": "porion",
    "ANS": "anterior nasal spine",
    "PNS": "posterior nasal spine",
    "A": "A point",
    "U1": "upper incisor midpoint",
    "U1A": "upper incisor apex",
    "U3": "upper canine tip",
    "U6": "upper first molar cusp",
}
MANDIBLE = {
    "L1": "lower incisor midpoint",
    "L1A": "lower incisor apex",
    "L3": "lower canine tip",
    "L6": "lower first molar cusp",
    "B": "B point",
    "Pog": "pogonion",
    "Gn": "gnathion",
    "Me": "menton",
    "Go": "gonion",
    "Co": "condylion",
    "Sig": "sigmoid notch",
    "MaF": "mandibular foramen",
    "MeF": "mental foramen",
}
SKIN = {
    "G": "glabella",
    "N'": "soft-tissue nasion",
    "Prn": "nose tip",
    "Cm": "columella",
    "Sn": "subnasale",
    "Ls": "upper lip",
    "Sts": "upper lip's stomion",
    "Sto": "stomion",
    "Sti": "lower lip's stomion",
    "Li": "lower lip",
    "B'": "labiomental fold",
    "Pog'": "soft-tissue pogonion",
    "Me'": "soft-tissue menton",
    "Al": "alare",
    "Ch": "mouth corner",
    "Ex": "outer eye corner",
    "En": "inner eye corner",
}
PAIRED = {"Or", "Po", "U3", "U6", "L3", "L6", "Go", "Co", "Sig", "MaF", "MeF", "Al", "Ch", "Ex", "En"}
SIDES = {"left": "_L", "right": "_R"}
CONDYLES = ("Co_L", "Co_R")
NAMES = tuple(
    stem + side for stem in CRANIUM | MANDIBLE | SKIN for side in (SIDES.values() if stem in PAIRED else ("",))
)


def stem_of(name: str) -> str:
    return name.partition("_")[0]


def on_skin(name: str) -> bool:
    return stem_of(name) in SKIN


def on_mandible(name: str) -> bool:
    return stem_of(name) in MANDIBLE


def describe(name: str) -> str:
    """A landmark in words, such as "left gonion"."""
    side = next((f"{word} " for word, ending in SIDES.items() if name.endswith(ending)), "")
    return side + (CRANIUM | MANDIBLE | SKIN)[stem_of(name)]


FRANKFORT = ("N", "Po_L", "Po_R", "Or_L", "Or_R")
"""These set the head's planes. The eyes' corners only steady them."""
TOOTH_NAMES = tuple(name for name in NAMES if name[0] in "UL" and name[1:2].isdigit())
