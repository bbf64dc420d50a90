"""A folder of outputs holds one plan's files, and jawplan replaces only what it wrote there for that patient."""

import json
import re
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from jawplan.errors import FileError
from jawplan.osteotomy.plan import Plan

SUMMARY = "summary.json"
EXPORTED = re.compile(r"[\w -]+\.stl|face_(before|predicted)\.ply|photo_predicted\.ply|overview\.png")
HEADER_BYTES = 200
LARGEST_REPORT_BYTES = 50 * 10**6
ELSEWHERE = "choose another folder, or give --force to a command"


@dataclass(frozen=True)
class Output:
    """Files that jawplan wrote together. Those of an earlier release name no patient or plan."""

    names: tuple[str, ...]
    patient: str | None
    plan: str | None


def stamp(plan: Plan) -> str:
    """What marks a file as made from this plan."""
    return f"PATIENT={plan.anatomy.patient_code} PLAN={plan.code}"


def make_room(folder: Path, plan: Plan, names: Iterable[str], overwrite: bool = False) -> None:
    """Clears away other plans' files, and the earlier output that `names` replaces, before anything new is written."""
    names = set(names)
    outputs = [output for output in (exported_in(folder), *_printables_in(folder)) if output is not None]
    ours = {name for output in outputs for name in output.names}
    for name in sorted(names - ours):
        if (folder / name).exists() and not overwrite:
            raise FileError(folder / name, "is already in that folder and is not from an export", ELSEWHERE)
    if not overwrite and any(output.patient != plan.anatomy.patient_code for output in outputs):
        raise FileError(folder, "holds files that jawplan can't tell are this patient's", ELSEWHERE)
    for output in outputs:
        if output.plan != plan.code or not names.isdisjoint(output.names):
            for name in output.names:
                _remove(folder / name)


def exported_in(folder: Path) -> Output | None:
    try:
        summary = json.loads((folder / SUMMARY).read_bytes())
        names = [name for name in summary["files"] if EXPORTED.fullmatch(name)]
        is_ours = summary["program"] == "jawplan"
    except OSError, ValueError, KeyError, TypeError:
        return None
    # The list goes last, so that an interrupted clearing can be taken up again.
    return Output((*names, SUMMARY), summary.get("patient"), summary.get("plan")) if is_ours else None


def written_as(path: Path) -> Output | None:
    """What a mesh's header says, if jawplan wrote it."""
    if not path.is_file():
        return None
    with path.open("rb") as file:
        header = file.read(HEADER_BYTES).decode("ascii", "replace")
    fields = dict(re.findall(r"(PATIENT|PLAN)=(\w+)", header))
    return Output((path.name,), fields.get("PATIENT"), fields.get("PLAN")) if "jawplan SPACE=" in header else None


def is_report_of(path: Path, plan: Plan) -> bool:
    """Whether a PDF, GIF or CSV is one that jawplan wrote for this patient."""
    with path.open("rb") as file:
        return f"PATIENT={plan.anatomy.patient_code} PLAN=".encode() in file.read(LARGEST_REPORT_BYTES)


def _printables_in(folder: Path) -> list[Output | None]:
    return [written_as(path) for path in sorted([*folder.glob("splint_*.stl"), *folder.glob("guide_*.stl")])]


def _remove(path: Path) -> None:
    try:
        path.unlink(missing_ok=True)
    except OSError:
        raise FileError(path, "is out of date and could not be removed", "choose another folder") from None
