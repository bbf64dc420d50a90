"""A plan and its predicted face as meshes and numbers, in the frame and unit that the data came in."""

from __future__ import annotations

import json
import re
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from jawplan.case.case import Case
from jawplan.checks.check import check
from jawplan.checks.gate import refuse_if_stopped
from jawplan.dental.splints import Splint
from jawplan.dental.stages import STAGES
from jawplan.errors import FileError
from jawplan.files.atomic import replacing
from jawplan.files.mesh import MeshConvention, write_mesh
from jawplan.geometry.surface import Surface
from jawplan.geometry.transforms import transform_points, unit
from jawplan.guides.guide import Guide
from jawplan.head.colours import deviation_colours, fitting_scale, skin_colours
from jawplan.head.norms import NORM_SETS
from jawplan.head.portrait import portrait
from jawplan.head.provenance import Provenance
from jawplan.measuring.airway import airway_of
from jawplan.measuring.asymmetry import asymmetry_by_region
from jawplan.measuring.cephalometry import MEASURES, measure, provenance_of_measures
from jawplan.measuring.changes import landmarks_after
from jawplan.measuring.sites import whole_movements
from jawplan.osteotomy.grafts import grafts_of
from jawplan.osteotomy.plan import Plan
from jawplan.prediction import DISCLAIMER
from jawplan.prediction.face import PredictedFace
from jawplan.progress import Progress, silent
from jawplan.reports.folder import SUMMARY, make_room, stamp, written_as

if TYPE_CHECKING:
    from jawplan.estimation.estimate import Estimate

FIXED_FILES = ("face_before.ply", "face_predicted.ply", "overview.png")
PHOTO, ESTIMATE = "photo_predicted.ply", "estimated.ply"
SPLINT_FILES = ("", "_upper_teeth", "_lower_teeth")
WINDOWS_DEVICES = re.compile(r"(?i)con|prn|aux|nul|(com|lpt)\d")


def export(
    case: Case,
    face: PredictedFace,
    folder: Path | str,
    warnings: Sequence[str] = (),
    progress: Progress = silent,
    overwrite: bool = False,
) -> None:
    """Writes the case's current plan as meshes, a picture and `summary.json`, in the data's own frame and unit.

    Args:
        case: the patient.
        face: as predicted from the current plan. Another plan's is refused.
        folder: made if need be. This patient's files from another plan are cleared from it.
        warnings: sentences to add to those in the summary.
        progress: called with the fraction done and the activity.
        overwrite: also replace files that are not jawplan's own for this patient.

    Example:
        >>> case = jawplan.demo_case()
        >>> jawplan.export(case, jawplan.Predictor(case).predict(case.plan), "out")
        >>> Path("out/maxilla.stl").exists()
        True
    """
    folder, plan, anatomy = Path(folder), case.plan, case.anatomy
    face.check_plan(plan)
    files, other_files = _solid_files(plan)
    names = sorted({*files.values(), *other_files.values(), *FIXED_FILES, *([PHOTO] if anatomy.photo else [])})
    progress(0.0, "Writing the meshes")
    make_room(folder, plan, [*names, SUMMARY], overwrite)
    # Listing the files first lets the next export replace this one even if it is interrupted.
    _write_json(folder / SUMMARY, _origin(plan) | {"incomplete": True, "files": names})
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
    for kind, solids in _other_solids(plan).items():
        for name, solid in solids.items():
            write_mesh(folder / other_files[kind, name], solid, case.convention)
    # Matplotlib's figures take a moment to load, which the window's start should not wait for.
    from jawplan.reports.pictures import write_overview

    write_overview(folder / "overview.png", plan, face)
    _write_json(folder / SUMMARY, summary(case, face, warnings) | {"files": names})


def export_estimate(case: Case, estimate: Estimate, folder: Path | str, overwrite: bool = False) -> Path:
    """Every vertex is marked as estimated, and coloured by its deviation where there is one."""
    path = Path(folder) / ESTIMATE
    earlier = written_as(path)
    if path.exists() and not overwrite and (earlier is None or earlier.patient != case.anatomy.patient_code):
        raise FileError(path, "is already in that folder and is not this patient's estimate", "choose another folder")
    values = {"colour": estimate.colours(), "estimated": np.ones(len(estimate.vertices), bool)}
    values |= {} if estimate.deviation is None else {"deviation": np.nan_to_num(estimate.deviation)}
    write_mesh(path, estimate, case.convention, values, stamp(case.plan))
    return path


def export_splints(case: Case, splints: Sequence[Splint], folder: Path | str, overwrite: bool = False) -> None:
    """Each with the teeth as they stand in it. They are in millimetres whatever the data's unit, as printers assume."""
    folder, meshes = Path(folder), {}
    for splint in splints:
        splint.check_plan(case.plan)
        for ending, mesh in zip(SPLINT_FILES, (splint, splint.upper, splint.lower), strict=True):
            meshes[f"splint_{splint.stage}{ending}.stl"] = mesh
    refuse_if_stopped(case.plan)
    every_name = [f"splint_{stage}{ending}.stl" for stage in STAGES for ending in SPLINT_FILES]
    make_room(
        folder, case.plan, [name for name in every_name if name in meshes or written_as(folder / name)], overwrite
    )
    for name, mesh in meshes.items():
        write_mesh(folder / name, mesh, MeshConvention(case.convention.space), remark=stamp(case.plan))


def export_guides(case: Case, guides: Sequence[Guide], folder: Path | str, overwrite: bool = False) -> None:
    """In millimetres, as splints are."""
    folder, files = Path(folder), {f"guide_{guide.name}.stl": guide for guide in guides}
    for guide in guides:
        guide.check_plan(case.plan)
    refuse_if_stopped(case.plan, "guide")
    make_room(folder, case.plan, files, overwrite)
    for name, guide in files.items():
        write_mesh(folder / name, guide, MeshConvention(case.convention.space), remark=stamp(case.plan))


def _other_solids(plan: Plan) -> dict[str, dict[str, Surface]]:
    """Removed bone lies as before surgery, and the others as planned."""
    return {"removed": plan.removed_bone, "grafts": grafts_of(plan), "implants": plan.planned_implants()}


def _solid_files(plan: Plan) -> tuple[dict[str, str], dict[tuple[str, str], str]]:
    """Those of the segments, and of the other solids."""
    others = [(kind, name) for kind, solids in _other_solids(plan).items() for name in solids]
    stems = [
        f"{kind.removesuffix('s')} {name}".removesuffix(" implant").replace(" ", "_").lower() for kind, name in others
    ]
    files = _file_names([*plan.segments, *stems])
    return dict(zip(plan.segments, files, strict=False)), dict(zip(others, files[len(plan.segments) :], strict=True))


def _origin(plan: Plan) -> dict[str, Any]:
    return {"program": "jawplan", "patient": plan.anatomy.patient_code, "plan": plan.code}


def summary(case: Case, face: PredictedFace, warnings: Sequence[str] = ()) -> dict[str, Any]:
    """Points and matrices line up with the exported meshes. Movements and measurements are always mm and degrees."""
    plan, anatomy = case.plan, case.anatomy
    from_file = case.convention.lps_from_file
    to_file = np.linalg.inv(from_file)
    head_frame = to_file @ anatomy.head_frame
    head_frame[:3, :3] = unit(head_frame[:3, :3].T).T
    after, (files, other_files) = landmarks_after(plan, face), _solid_files(plan)
    findings, provenance = check(case), provenance_of_measures(anatomy)
    norms, airway = NORM_SETS[case.norm_set], airway_of(case)
    measured = [measure(marks, anatomy.head_frame) for marks in (anatomy.landmarks, after)]
    return {
        **_origin(plan),
        "engine": face.engine,
        "space": case.convention.space,
        "mm_per_unit": case.convention.mm_per_unit,
        "head_frame": head_frame.tolist(),
        "segments": {
            name: {"matrix": (to_file @ plan.matrices[name] @ from_file).tolist(), "file": files[name]}
            for name in plan.segments
        },
        "operations": plan.operations,
        **{
            kind: {
                name: {"volume_mm3": solid.volume, "file": other_files[kind, name]} for name, solid in solids.items()
            }
            for kind, solids in _other_solids(plan).items()
        },
        "movements": {name: str(movement) for name, movement in plan.moved.items()},
        "whole_movements": {name: asdict(movement) for name, movement in whole_movements(plan).items()},
        "landmarks": {
            name: {
                "before": transform_points(to_file, point).tolist(),
                "after": transform_points(to_file, after[name]).tolist(),
                "estimated": name in anatomy.estimated,
                "provenance": anatomy.provenance(name),
            }
            for name, point in anatomy.landmarks.items()
        },
        "measurements": {
            name: {
                "before": None if provenance[name] is Provenance.ABSENT else measured[0][name],
                "after": None if provenance[name] is Provenance.ABSENT else measured[1][name],
                "unit": kind.unit.strip(),
                "norm": norms.norms.get(name),
                "estimated": not provenance[name].is_sure,
                "provenance": provenance[name],
            }
            for name, kind in MEASURES.items()
        },
        "norms": {"set": case.norm_set, "source": norms.source},
        "asymmetry": {"before": asymmetry_by_region(anatomy, face.before), "after": asymmetry_by_region(anatomy, face)},
        "airway": airway
        and {
            "volume_mm3": airway.volume,
            "narrowest_mm2": airway.narrowest[0],
            "narrowest_below_palate_mm": airway.narrowest[1],
        },
        "estimated": sorted(anatomy.estimated & {"cranium", "mandible", "face"}),
        "teeth": {number: tooth.provenance for number, tooth in sorted(anatomy.dentition.items())},
        "canals": {side: canal.provenance for side, canal in anatomy.canals.items()},
        "mouth_closed_by": (to_file @ anatomy.closing @ from_file).tolist(),
        "findings": [
            {
                **{part: getattr(finding, part) for part in ("name", "level", "message", "remedy", "accepted")},
                "place": transform_points(to_file, finding.place).tolist(),
            }
            for finding in findings
        ],
        "warnings": list(dict.fromkeys([*(finding.message for finding in findings), *face.warnings, *warnings])),
        "disclaimer": DISCLAIMER,
    }


def _file_names(names: Sequence[str]) -> list[str]:
    """A typed name can't lead out of the folder, or onto another solid's file."""
    files: list[str] = []
    for name in names:
        stem = re.sub(r"[^\w -]", "_", name)[:60].strip(" -") or "segment"
        stem = re.sub(r"(?i)^(splint|guide)_", r"segment_\1_", stem)
        while WINDOWS_DEVICES.fullmatch(stem) or f"{stem}.stl".casefold() in map(str.casefold, files):
            stem += "_"
        files.append(f"{stem}.stl")
    return files


def _write_json(path: Path, content: dict[str, Any]) -> None:
    with replacing(path) as temporary:
        temporary.write_text(json.dumps(content, indent=1, ensure_ascii=False), encoding="utf-8")
