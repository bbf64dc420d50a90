"""From the names that other programs and textbooks give a landmark to ours."""

import re
import unicodedata

MIDLINE = {
    "S": ("sella", "sella turcica"),
    "N": ("na", "nasion"),
    "ANS": ("anterior nasal spine",),
    "PNS": ("posterior nasal spine",),
    "A": ("subspinale",),
    "B": ("supramentale",),
    "Pog": ("pg", "pogonion"),
    "Gn": ("gnathion",),
    "Me": ("menton",),
    "U1": ("u1 tip", "u1 mid", "upper incisor", "upper incisor tip", "upper incisor edge", "incision superius"),
    "L1": ("l1 tip", "l1 mid", "lower incisor", "lower incisor tip", "lower incisor edge", "incision inferius"),
    "G": ("gl", "glabella"),
    "Prn": ("pn", "pronasale", "nose tip", "nasal tip"),
    "Sn": ("subnasale",),
    "Ls": ("labrale superius", "labiale superius", "labrale superior", "upper lip"),
    "Li": ("labrale inferius", "labiale inferius", "labrale inferior", "lower lip"),
    "Sto": ("stm", "stomion"),
    "Sts": ("stms", "stos", "stomion superius", "upper stomion"),
    "Sti": ("stmi", "stoi", "stomion inferius", "lower stomion"),
    "Cm": ("columella",),
    "U1A": ("u1 apex", "u1 root", "upper incisor apex"),
    "L1A": ("l1 apex", "l1 root", "lower incisor apex"),
    "N'": (),
    "B'": ("sublabiale",),
    "Pog'": (),
    "Me'": (),
}
PAIRED = {
    "Or": ("orbitale",),
    "Po": ("porion",),
    "Go": ("gonion",),
    "Co": ("cd", "condylion"),
    "Sig": ("sigmoid notch", "mandibular notch"),
    "MaF": ("mandibular foramen",),
    "MeF": ("mental foramen",),
    "U3": ("upper canine",),
    "L3": ("lower canine",),
    "U6": ("upper molar", "upper first molar"),
    "L6": ("lower molar", "lower first molar"),
    "Al": ("alare",),
    "Ch": ("cheilion",),
    "Ex": ("exocanthion",),
    "En": ("endocanthion",),
}
ONLY_ON_SKIN = {"G", "Prn", "Cm", "Sn", "Ls", "Li", "Sts", "Sto", "Sti", "Al", "Ch", "Ex", "En"}
"""A prime on these changes nothing."""
SIDES = {"L": ("l", "lt", "left"), "R": ("r", "rt", "right")}
SKIN_MARK = re.compile(r"['′’‘`´ʹʼ]|soft[\s_-]*(tissue)?|(?<![a-z])(skin|st|prime)(?![a-z])")


def standard_name(typed: str) -> str:
    """Our name for a landmark, or what was typed if that names none of ours. A paired one needs its side."""
    words, marks = SKIN_MARK.subn("", typed.casefold())
    name = _KNOWN.get(_key(words))
    if name and marks and not name.endswith("'") and name.partition("_")[0] not in ONLY_ON_SKIN:
        name = f"{name}'" if f"{name}'" in MIDLINE else None
    return name or typed


def _key(words: str) -> str:
    return re.sub(r"point|[\s_.,()\[\]]|(?<=.)-", "", unicodedata.normalize("NFKC", words).casefold())


def _known() -> dict[str, str]:
    known = {_key(other): name for name, others in MIDLINE.items() for other in (name, *others)}
    for name, others in PAIRED.items():
        for side, side_words in SIDES.items():
            forms = [form for other in (name, *others) for word in side_words for form in (other + word, word + other)]
            if name[1].isdigit():
                # Dentists' UR3 and UR6. "O" is a canine's tip, but on a molar it does not name the mesiobuccal cusp.
                tooth = name[0] + side + name[1]
                forms += [tooth, tooth + ("o" if name[1] == "3" else "mb")]
            known.update(dict.fromkeys(map(_key, forms), f"{name}_{side}"))
    return known


_KNOWN = _known()
