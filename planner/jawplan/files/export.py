"""A plan and its predicted face as meshes and numbers, in the frame and unit that the data came in."""

from __future__ import annotations

import json
import re
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from jawplan.case import Case
from jawplan.colours import deviation_colours, fitting_scale, skin_colours
from jawplan.dental.splints import STAGES, Splint
from jawplan.errors import FileError
from jawplan.files.atomic import replacing
from jawplan.files.mesh import MeshConvention, write_mesh
from jawplan.geometry.surface import Surface
from jawplan.geometry.transforms import transform_points, unit
from jawplan.measuring.cephalometry import MEASURES, measure
from jawplan.measuring.changes import cut_warnings, landmarks_after, plan_warnings
from jawplan.photo import portrait
from jawplan.prediction import DISCLAIMER
from jawplan.prediction.face import PredictedFace
from jawplan.progress import Progress, silent

if TYPE_CHECKING:
    from jawplan.estimation.estimate import Estimate

SUMMARY = "summary.json"
FIXED_FILES = ("face_before.ply", "face_predicted.ply", "overview.png")
PHOTO, ESTIMATE = "photo_predicted.ply", "estimated.ply"
WINDOWS_DEVICES = re.compile(r"(?i)con|prn|aux|nul|(com|lpt)\d")


def export(
    case: Case, face: PredictedFace, folder: Path | str, warnings: Sequence[str] = (), progress: Progress = silent
) -> None:
    """Writes the current plan and its `face` into `folder`. Only an earlier export there is ever replaced."""
    folder, plan, anatomy = Path(folder), case.plan, case.anatomy
    files = _segment_files(plan.segments)
    earlier, names = _earlier_export(folder), {*files.values(), *FIXED_FILES, *[PHOTO] * (anatomy.photo is not None)}
    for name in {*names, SUMMARY} - earlier:
        if (folder / name).exists():
            raise FileError(
                folder / name, "is already in that folder and is not from an export", "choose another folder"
            )
    progress(0.0, "Writing the meshes")
    # Listing the files first lets the next export replace this one even if it is interrupted.
    _write_json(
        folder / SUMMARY,
        {"program": "jawplan", "incomplete": True, "files": sorted(earlier | names)},
    )
    for stale in earlier - {*names, SUMMARY}:
        (folder / stale).unlink(missing_ok=True)
    estimated = {"estimated": anatomy.rebuilt_face}
    heat = deviation_colours(face.deviation, fitting_scale(face.deviation))
    write_mesh(folder / "face_before.ply", face.before, case.convention, {"colour": skin_colours(anatomy), **estimated})
    write_mesh(
        folder / "face_predicted.ply", face, case.convention, {"colour": heat, "deviation": face.deviation, **estimated}
    )
    if anatomy.photo is not None:
        photo, texture = portrait(anatomy, face)
        write_mesh(folder / PHOTO, photo, case.convention, {"colour": texture})
    for name, piece in plan.planned_pieces().items():
        write_mesh(folder / files[name], piece, case.convention)
    # Matplotlib's figures take a moment to load, which the window's start should not wait for.
    from jawplan.reports.pictures import write_overview

    write_overview(folder / "overview.png", plan, face)
    _write_json(folder / SUMMARY, summary(case, face, warnings) | {"files": sorted(names)})


def export_estimate(case: Case, estimate: Estimate, folder: Path | str) -> Path:
    """Every vertex is marked as estimated, and coloured by its deviation where there is one."""
    values = {"colour": estimate.colours(), "estimated": np.ones(len(estimate.vertices), bool)}
    values |= {} if estimate.deviation is None else {"deviation": np.nan_to_num(estimate.deviation)}
    return _write_own_mesh(Path(folder) / ESTIMATE, estimate, case.convention, values)


def export_splints(case: Case, splints: Sequence[Splint], folder: Path | str) -> None:
    """Each with the teeth as they stand in it. They are in millimetres whatever the data's unit, as printers assume."""
    convention, made = MeshConvention(case.convention.space), {splint.stage: splint for splint in splints}
    for stage in STAGES:
        for ending, part in (("", None), ("_upper_teeth", "upper"), ("_lower_teeth", "lower")):
            path = Path(folder) / f"splint_{stage}{ending}.stl"
            if stage in made:
                _write_own_mesh(path, getattr(made[stage], part) if part else made[stage], convention)
            elif _is_ours(path):
                # A splint left from an earlier plan could be printed by mistake.
                path.unlink()


def _is_ours(path: Path) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return b"jawplan SPACE=" in file.read(200)


def _write_own_mesh(
    path: Path, surface: Surface, convention: MeshConvention, values: dict[str, np.ndarray] | None = None
) -> Path:
    if path.exists() and not _is_ours(path):
        raise FileError(path, "is already in that folder and is not from an export", "choose another folder")
    write_mesh(path, surface, convention, values)
    return path


def summary(case: Case, face: PredictedFace, warnings: Sequence[str] = ()) -> dict[str, Any]:
    """Points and matrices line up with the exported meshes. Movements and measurements are always mm and degrees."""
    plan, anatomy = case.plan, case.anatomy
    from_file = case.convention.lps_from_file
    to_file = np.linalg.inv(from_file)
    head_frame = to_file @ anatomy.head_frame
    head_frame[:3, :3] = unit(head_frame[:3, :3].T).T
    after, files = landmarks_after(plan, face), _segment_files(plan.segments)
    measured = [measure(marks, anatomy.head_frame) for marks in (anatomy.landmarks, after)]
    return {
        "program": "jawplan",
        "engine": face.engine,
        "space": case.convention.space,
        "mm_per_unit": case.convention.mm_per_unit,
        "head_frame": head_frame.tolist(),
        "segments": {
            name: {"matrix": (to_file @ plan.matrices[name] @ from_file).tolist(), "file": files[name]}
            for name in plan.segments
        },
        "movements": {name: str(movement) for name, movement in plan.moved.items()},
        "landmarks": {
            name: {
                "before": transform_points(to_file, point).tolist(),
                "after": transform_points(to_file, after[name]).tolist(),
                "estimated": name in anatomy.estimated,
            }
            for name, point in anatomy.landmarks.items()
        },
        "measurements": {
            name: {"before": measured[0][name], "after": measured[1][name], "unit": kind.unit.strip()}
            for name, kind in MEASURES.items()
        },
        "estimated": sorted(anatomy.estimated & {"cranium", "mandible", "face"}),
        "warnings": [*case.notes, *plan_warnings(plan), *cut_warnings(plan), *warnings],
        "disclaimer": DISCLAIMER,
    }


def _segment_files(segments: Sequence[str]) -> dict[str, str]:
    """A typed name can't lead out of the folder, or onto another segment's file."""
    files: dict[str, str] = {}
    for name in segments:
        stem = re.sub(r"[^\w -]", "_", name)[:60].strip(" -") or "segment"
        while WINDOWS_DEVICES.fullmatch(stem) or f"{stem}.stl".casefold() in map(str.casefold, files.values()):
            stem += "_"
        files[name] = f"{stem}.stl"
    return files


def _earlier_export(folder: Path) -> set[str]:
    try:
        earlier = json.loads((folder / SUMMARY).read_bytes())
        names = {SUMMARY, *earlier["files"]} if earlier["program"] == "jawplan" else set()
    except (OSError, ValueError, KeyError, TypeError):
        return set()
    return {
        name for name in names if name in (SUMMARY, PHOTO, *FIXED_FILES) or re.fullmatch(r"[\w -]+\.stl", str(name))
    }


def _write_json(path: Path, content: dict[str, Any]) -> None:
    with replacing(path) as temporary:
        temporary.write_text(json.dumps(content, indent=1, ensure_ascii=False), encoding="utf-8")
