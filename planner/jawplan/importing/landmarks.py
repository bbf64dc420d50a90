"""Landmarks from other programs, with an account of what became of each."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from jawplan.case.case import Case
from jawplan.errors import FileError, PlanError
from jawplan.files.landmarks import INCISORS, read_landmarks, write_landmarks
from jawplan.geometry.queries import queries_of
from jawplan.head.anatomy import Anatomy
from jawplan.head.landmarks import NAMES, TOOTH_NAMES, on_mandible
from jawplan.head.mouth import landmark_from_scan, with_mouth

SAME_POINT_MM = 1e-3
OFF_ITS_JAW_MM = 3.0


def load_landmarks(case: Case, paths: Sequence[Path | str]) -> tuple[Case, str]:
    """The case with the files' landmarks in place of its own, and which were used, in words."""
    anatomy, left_out = case.anatomy, {}
    used: dict[str, np.ndarray] = {}
    given = [(path, name, point) for path in paths for name, point in read_landmarks(path).items()]
    if not any(name in NAMES for _, name, _ in given):
        raise FileError(paths[0], "names none of the landmarks used here", "use names such as N, A, Pog or Go_L")
    for path, name, scanned in given:
        point = landmark_from_scan(anatomy, name, scanned)
        if reason := _why_unused(case.anatomy, name, point):
            left_out[name] = reason
            continue
        if name in used and np.linalg.norm(used[name] - point) > SAME_POINT_MM:
            raise FileError(path, f"puts {name} elsewhere than another of the files does", "delete one of the two")
        used[name] = point
        try:
            anatomy = anatomy.with_landmarks({name: point})
        except PlanError:
            remedy = "load the ones made on this scan"
            raise FileError(path, f"has landmarks far from their place on this head, such as {name}", remedy) from None
    halves = {tooth for name in used for tooth in INCISORS.get(name, ())}
    account = [f"Landmarks used: {', '.join(used) or 'none'}."]
    for reason in dict.fromkeys(left_out.values()):
        if names := [name for name in left_out if left_out[name] == reason and name not in halves]:
            account.append(f"{reason}: {', '.join(names)}.")
    return case.with_anatomy(anatomy), " ".join(account)


def save_landmarks(case: Case, path: Path | str) -> None:
    """Where they lie on the scan, each with its provenance."""
    anatomy = with_mouth(case.anatomy, closed=False)
    write_landmarks(path, anatomy.landmarks, {name: anatomy.provenance(name) for name in NAMES})


def _why_unused(anatomy: Anatomy, name: str, point: np.ndarray) -> str:
    if name not in NAMES:
        return "Not known here"
    if name in anatomy.estimated:
        is_our_own = np.linalg.norm(point - anatomy.landmarks[name]) < SAME_POINT_MM
        return "Still estimated" if is_our_own else ""
    if name in TOOTH_NAMES:
        jaws = (anatomy.mandible, anatomy.cranium)[:: 1 if on_mandible(name) else -1]
        own, other = (queries_of(jaw).distance(point[None])[0] for jaw in jaws)
        if own > max(OFF_ITS_JAW_MM, other):
            return "Left out, since on the other jaw"
    return ""
