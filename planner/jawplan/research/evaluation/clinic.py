"""The import against the test clinic's truth."""

import json
import tempfile
from collections import defaultdict
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import SimpleITK as sitk
from scipy.spatial import cKDTree

import jawplan
from jawplan.case.case import Case
from jawplan.errors import JawplanError
from jawplan.progress import Progress
from jawplan.research.clinic.bending import read_profiles
from jawplan.research.clinic.heads import SHARES, source_head
from jawplan.research.clinic.scanning import Scanned, Visit, image_of, scan_visit
from jawplan.research.evaluation.table import table

FAR_MM = 3.0
Score = dict[str, Any]
_source_head = cache(source_head)


def visit_clinic(seed: int, data: Path, work: Path) -> tuple[str, Visit, Scanned]:
    rng = np.random.default_rng(seed)
    name, visit = str(rng.choice(list(SHARES), p=list(SHARES.values()))), Visit.random(rng)
    return name, visit, scan_visit(_source_head(name, data, work), read_profiles(data), visit, rng)


def imported(scanned: Scanned, seed: int) -> Case:
    """Through files whose axes run any way."""
    order = np.random.default_rng(seed).choice(["LPS", "RAS", "LPI", "PIL", "RPI", "ASR"])
    with tempfile.TemporaryDirectory() as folder:
        paths = [Path(folder) / f"{number}.{('nrrd', 'nii')[seed % 2]}" for number in range(len(scanned.volumes))]
        for volume, path in zip(scanned.volumes, paths, strict=True):
            sitk.WriteImage(sitk.DICOMOrient(image_of(volume), order), path)
        return jawplan.import_scan(paths)


def scored(case: Case, scanned: Scanned) -> Score:
    anatomy = case.with_mouth_closed(False).anatomy
    true, found = scanned.landmarks, anatomy.landmarks
    pairs = [(name, name[:-1] + "R") for name in true if name.endswith("_L") and name[:-1] + "R" in true]
    paths = [canal.path[3:-3] for canal in anatomy.canals.values()]
    return {
        "errors": {name: float(np.linalg.norm(found[name] - true[name])) for name in true},
        "estimated": sorted(anatomy.estimated & true.keys()),
        "teeth": len(scanned.teeth),
        "wrong teeth": [n for n, is_there in scanned.teeth.items() if anatomy.dentition[n].is_present != is_there],
        "mirrored": bool(sum((found[a] - found[b]) @ (true[a] - true[b]) for a, b in pairs) < 0),
        "closed": anatomy.closure is not None,
        "canal": [_off_centre(path, scanned.canal) for path in paths] if len(scanned.canal) else [],
    }


def _off_centre(path: np.ndarray, true: np.ndarray) -> float:
    """The mean distance to the middle of the true canal's nearest cross-section."""
    tree = cKDTree(true)
    middles = [true[near].mean(axis=0) for near in tree.query_ball_point(true[tree.query(path)[1]], 3.5)]
    return float(np.linalg.norm(path - middles, axis=1).mean())


def score_of(seed: int, data: Path, work: Path) -> Score:
    """Kept in `work`, so that a run resumes and several can share it."""
    if not (path := work / f"clinic {seed}.json").exists():
        name, visit, scanned = visit_clinic(seed, data, work)
        score: Score = {"head": name, "open": visit.opening > 3, "toothless": len(visit.missing) > 12}
        try:
            score |= scored(imported(scanned, seed), scanned)
        except JawplanError as error:
            score["refused"] = str(error)
        work.mkdir(parents=True, exist_ok=True)
        path.write_text(json.dumps(score), encoding="utf-8")
    return json.loads(path.read_text(encoding="utf-8"))


def clinic_report(data: Path, work: Path, progress: Progress, first_seed: int, scans: int) -> str:
    scores = []
    for done in range(scans):
        progress(done / scans, f"Scan {first_seed + done}")
        scores.append(score_of(first_seed + done, data, work))
    groups = {name: [score for score in scores if score["head"] == name] for name in SHARES} | {"all": scores}
    headings = (
        "Head",
        "Scans",
        "Refused",
        "Measured",
        "Mean error (mm)",
        f"Over {FAR_MM:g} mm",
        "Teeth right",
        "Mirrored",
    )
    rows = [_row(name, group) for name, group in groups.items() if group]
    return "\n\n".join([table(headings, rows), *_remarks([score for score in scores if "refused" not in score])])


def _row(name: str, group: list[Score]) -> tuple[object, ...]:
    done = [score for score in group if "refused" not in score]
    errors = np.array([error for s in done for mark, error in s["errors"].items() if mark not in s["estimated"]])
    measured = len(errors) / max(sum(len(score["errors"]) for score in done), 1)
    teeth = 1 - sum(len(score["wrong teeth"]) for score in done) / max(sum(score["teeth"] for score in done), 1)
    figures = f"{measured:.1%}", float(errors.mean()), f"{np.mean(errors > FAR_MM):.2%}", f"{teeth:.1%}"
    return name, len(group), len(group) - len(done), *figures, sum(score["mirrored"] for score in done)


def _remarks(scores: list[Score]) -> list[str]:
    by_landmark = defaultdict(list)
    for score in scores:
        for name in score["errors"].keys() - set(score["estimated"]):
            by_landmark[name.partition("_")[0]].append(score["errors"][name])
    worst = sorted(by_landmark, key=lambda name: -np.mean(by_landmark[name]))[:5]
    dentate = [score for score in scores if not score["toothless"]]
    opened, shut = ([score["closed"] for score in dentate if score["open"] == is_open] for is_open in (True, False))
    remarks = [
        "Worst landmarks: " + ", ".join(f"{name} {np.mean(by_landmark[name]):.1f} mm" for name in worst) + ".",
        f"Mouths closed on import: {sum(opened)} of {len(opened)} open ones, and {sum(shut)} of {len(shut)} others.",
    ]
    if canals := [miss for score in scores for miss in score["canal"]]:
        remarks.append(f"{len(canals)} unlabelled canals: {np.mean(canals):.2f} mm off, the worst {max(canals):.2f}.")
    return remarks
