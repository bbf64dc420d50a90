"""Impossible landmarks that count as measured, on the coarse real heads. It uses none of the import's rules."""

from itertools import combinations
from pathlib import Path

import numpy as np
from scipy.spatial import cKDTree

from jawplan.head.anatomy import Anatomy
from jawplan.progress import Progress
from jawplan.research.evaluation.table import table
from jawplan.research.training.patients import scanned

DOWNWARDS = (
    ("N", "Or_L", "ANS", "A", "U1", "B", "Pog", "Me"),
    ("N", "Or_R", "PNS", "Me"),
    ("G", "N'", "Prn", "Sn", "Ls", "Sto", "Li", "B'", "Pog'", "Me'"),
    *((f"Co_{side}", f"Sig_{side}", f"MaF_{side}", f"Go_{side}") for side in "LR"),
)
BACKWARDS = (
    ("Prn", "Sn", "A", "PNS"),
    ("ANS", "A"),
    ("N'", "N", "S"),
    ("Pog'", "Pog", "Me", "Go_L"),
    *((f"Or_{side}", f"Sig_{side}", f"Co_{side}", f"Po_{side}") for side in "LR"),
)
SPANS_MM = {
    ("S", "N"): (55, 90),
    ("ANS", "PNS"): (35, 70),
    ("ANS", "A"): (1, 15),
    ("N", "ANS"): (38, 70),
    ("Co_L", "Co_R"): (80, 130),
    ("Go_L", "Go_R"): (70, 125),
    ("Co_L", "Go_L"): (38, 85),
    ("Co_R", "Go_R"): (38, 85),
    ("Or_L", "Or_R"): (48, 95),
    ("Ch_L", "Ch_R"): (30, 72),
    ("Al_L", "Al_R"): (24, 56),
}
SLACK_MM, OFF_SURFACE_MM, OFF_MIDLINE_MM = 1.0, 3.0, 12.0
IN_NO_SURFACE = ("S", "U1A", "L1A")


def impossibilities(anatomy: Anatomy) -> list[str]:
    frame = anatomy.head_frame
    sure = {name: point for name, point in anatomy.landmarks.items() if anatomy.provenance(name).is_sure}
    at = {name: (point - anatomy.landmarks["N"]) @ frame[:3, :3] for name, point in sure.items()}
    found = []
    for chains, way, word in ((DOWNWARDS, (0, 0, -1), "below"), (BACKWARDS, (0, 1, 0), "behind")):
        for first, second in {pair for chain in chains for pair in combinations(chain, 2) if set(pair) <= at.keys()}:
            if (at[first] - at[second]) @ way > SLACK_MM:
                found.append(f"{first} {word} {second}")
    for (first, second), (least, most) in SPANS_MM.items():
        if {first, second} <= at.keys() and not least < (span := np.linalg.norm(at[first] - at[second])) < most:
            found.append(f"{first} {span:.0f} mm from {second}")
    surfaces = cKDTree(np.r_[anatomy.cranium.face_centres, anatomy.mandible.face_centres, anatomy.skin.face_centres])
    for name, (left, _, _) in at.items():
        side = {"_L": 1, "_R": -1}.get(name[-2:], 0)
        if side * left < 0 or (side == 0 and abs(left) > OFF_MIDLINE_MM):
            found.append(f"{name} on the wrong side")
        if name not in IN_NO_SURFACE and surfaces.query(sure[name])[0] > OFF_SURFACE_MM:
            found.append(f"{name} on no surface")
    return sorted(found)


def landmarks_report(data: Path, work: Path, progress: Progress) -> str:
    scans, shares, faults = sorted((data / "openkbp").glob("pt_???.nii.gz")), [], []
    for done, scan in enumerate(scans):
        progress(done / len(scans), scan.name)
        anatomy = scanned(scan, work).anatomy()
        shares.append(np.mean([anatomy.provenance(name).is_sure for name in anatomy.landmarks]))
        if found := impossibilities(anatomy):
            faults.append(f"{scan.name}: {', '.join(found)}")
    headings = "Heads", "Landmarks measured", "Heads with an impossible one"
    return "\n\n".join([table(headings, [(len(scans), f"{np.mean(shares):.0%}", len(faults))]), *faults])
