"""A case as one zip: a JSON description and plain arrays. It holds no pickle, and is whole without the source scan."""

import json
import zipfile
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np

from jawplan.case.anatomy_file import Description, restored, stored
from jawplan.case.case import Case
from jawplan.case.migration import described_as_format_3, from_format_2
from jawplan.case.records import Audit, Details, Ruler
from jawplan.files.atomic import replacing
from jawplan.files.mesh import MeshConvention
from jawplan.files.refusals import MAX_UNPACKED_BYTES, Unusable, reading
from jawplan.geometry.surface import Surface
from jawplan.geometry.volume import Volume
from jawplan.head.anatomy import Anatomy
from jawplan.head.movement import Movement
from jawplan.osteotomy.cuts import Blade, Cut, Join, LoadedSegment, Osteotomy
from jawplan.osteotomy.implants import Implant
from jawplan.osteotomy.plan import Plan
from jawplan.osteotomy.splint_settings import SplintSettings

FORMAT_VERSION = 3
OLDEST_VERSION = 2
SUFFIX = ".jawplan"
DESCRIPTION = "case.json"


def is_case(path: Path | str) -> bool:
    """By its name, or else by its content, since a case can be saved under any name."""
    if Path(path).suffix.lower() == SUFFIX:
        return True
    try:
        with zipfile.ZipFile(path) as archive:
            return DESCRIPTION in archive.namelist()
    except Exception:
        return False


def origin_of(path: Path) -> tuple[str, str]:
    """The command that wrote a case, if one did, and its patient's code."""
    with reading(path, "a jawplan case"), zipfile.ZipFile(path) as archive:
        description = json.loads(archive.read(DESCRIPTION))
        return description.get("command", ""), description.get("patient", "")


def save_case(case: Case, path: Path | str, command: str = "") -> None:
    of_anatomy, surfaces, arrays = stored(case.anatomy)

    def kept(mesh: Surface) -> str:
        key = next((key for key, surface in surfaces.items() if surface is mesh), f"segment{len(surfaces)}")
        surfaces[key] = mesh
        return key

    def described(cut: Osteotomy) -> Description:
        if isinstance(cut, Cut):
            return asdict(cut)
        if isinstance(cut, Join):
            return asdict(cut) | {"kind": cut.kind}
        return {"kind": "loaded", "segment": cut.segment, "source": cut.source, "surface": kept(cut.surface)}

    description = {
        "version": FORMAT_VERSION,
        "command": command,
        **of_anatomy,
        "label": case.label,
        "details": asdict(case.details),
        "series_key": case.series_key,
        "norm_set": case.norm_set,
        "notes": case.notes,
        "convention": asdict(case.convention),
        "bone_level": case.bone_level,
        "rulers": [asdict(ruler) for ruler in case.rulers],
        "current_plan": case.current,
        "plans": [
            {
                "name": plan.name,
                "cuts": [described(cut) for cut in plan.cuts],
                "movements": {name: asdict(movement) for name, movement in plan.movements.items()},
                "pivots": dict(plan.pivots),
                "bite_locked": plan.bite_locked,
                "rami_follow": plan.rami_follow,
                "notes": plan.notes,
                "splint_settings": asdict(plan.splint_settings),
                "accepted": dict(plan.accepted),
                "trims_overlap": plan.trims_overlap,
                "grafts": sorted(plan.grafts),
                "implants": [[each.name, each.bone, kept(each.surface), each.anchor] for each in plan.implants],
            }
            for plan in case.plans
        ],
        "audit": None,
    }
    if audit := case.audit:
        surfaces["face_after"] = audit.face
        description["audit"] = {
            "plan_name": audit.plan_name,
            "cuts": [described(cut) for cut in audit.cuts],
            "planned": {name: matrix.tolist() for name, matrix in audit.planned.items()},
            "achieved": {name: matrix.tolist() for name, matrix in audit.achieved.items()},
            "residuals": dict(audit.residuals),
            "reference": audit.reference,
        }
    for name, volume in (("scan", case.scan), ("dental_scan", case.dental_scan)):
        if volume is not None:
            arrays |= {f"{name}.values": volume.values, f"{name}.mm_from_index": volume.mm_from_index}
    arrays |= {f"{name}.{part}": getattr(surfaces[name], part) for name in surfaces for part in ("vertices", "faces")}
    description["arrays"] = sorted(arrays)
    with (
        replacing(path) as temporary,
        zipfile.ZipFile(temporary, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive,
    ):
        archive.writestr(DESCRIPTION, json.dumps(description, indent=1))
        for name, array in arrays.items():
            entry = zipfile.ZipInfo(f"{name}.npy")
            # A scan's noise hardly packs, and trying would take most of the time of a save.
            with archive.open(
                entry if name.endswith("scan.values") else entry.filename, "w", force_zip64=True
            ) as member:
                np.save(member, array, allow_pickle=False)


def load(path: Path | str) -> Case:
    """Opens a saved case, of this or an earlier release. Its lengths are in mm.

    Args:
        path: a `.jawplan` file.

    Example:
        >>> jawplan.demo_case().save("patient.jawplan")
        >>> jawplan.load("patient.jawplan").label
        'Built-in patient'
    """
    with reading(Path(path), "a jawplan case"), zipfile.ZipFile(path) as archive:
        if sum(member.file_size for member in archive.infolist()) > MAX_UNPACKED_BYTES:
            raise Unusable("unpacks to more than any case could", "open another copy of it")
        description = json.loads(archive.read(DESCRIPTION))
        if description["version"] > FORMAT_VERSION:
            raise Unusable(
                f"was saved by a newer jawplan (format {description['version']})", "update jawplan to open it"
            )
        if description["version"] < OLDEST_VERSION:
            raise Unusable("was saved by an unreleased jawplan", "import the scan again")
        arrays = {}
        for name in description["arrays"]:
            with archive.open(f"{name}.npy") as member:
                arrays[name] = np.load(member, allow_pickle=False)
                # The checksum is compared only at the member's end.
                member.read()
        if description["version"] == 2:
            return from_format_2(_case(described_as_format_3(description), arrays))
        return _case(description, arrays)


def _case(description: Description, arrays: dict[str, np.ndarray]) -> Case:
    surfaces = {}
    for name in (key.removesuffix(".faces") for key in arrays if key.endswith(".faces")):
        surface = surfaces[name] = Surface(arrays[f"{name}.vertices"], arrays[f"{name}.faces"])
        if not (
            np.isfinite(surface.vertices).all()
            and np.all((surface.faces >= 0) & (surface.faces < len(surface.vertices)))
        ):
            raise ValueError(name)

    def volume(name: str) -> Volume | None:
        present = any(key.startswith(f"{name}.") for key in arrays)
        return Volume(arrays[f"{name}.values"], arrays[f"{name}.mm_from_index"]) if present else None

    anatomy = restored(description, surfaces, arrays)
    plans = tuple(_plan(anatomy, plan, surfaces) for plan in description["plans"])
    return Case(
        plans,
        range(len(plans))[description["current_plan"]],
        description["label"],
        tuple(description["notes"]),
        MeshConvention(**description["convention"]),
        volume("scan"),
        description["bone_level"],
        tuple(Ruler(tuple(map(tuple, ruler["points"])), tuple(ruler["on"])) for ruler in description["rulers"]),
        description["audit"] and _audit(description["audit"], surfaces),
        volume("dental_scan"),
        Details(**description["details"]),
        description["series_key"],
        description.get("norm_set", Case.norm_set),
    )


def _cuts(described: list[Description], surfaces: dict[str, Surface]) -> tuple[Osteotomy, ...]:
    def blades(each: list[Description]) -> tuple[Blade, ...]:
        return tuple(
            Blade(b["name"], *(tuple(b[key]) for key in ("origin", "normal", "across", "size", "fold"))) for b in each
        )

    def shape(nested: Any) -> Any:
        return tuple(map(shape, nested)) if isinstance(nested, list) else nested

    def restored_cut(cut: Description) -> Osteotomy:
        if cut["kind"] == "loaded":
            return LoadedSegment(cut["segment"], cut["source"], surfaces[cut["surface"]])
        if cut["kind"] == "join":
            return Join(cut["source"], cut["into"])
        nested: Description = {"blades": blades(cut["blades"]), "limits": blades(cut["limits"])}
        return Cut(**cut | nested | {"shape": shape(cut["shape"])})

    return tuple(map(restored_cut, described))


def _plan(anatomy: Anatomy, plan: Description, surfaces: dict[str, Surface]) -> Plan:
    movements = {name: Movement(**words) for name, words in plan["movements"].items()}
    pivots = {name: pivot if isinstance(pivot, str) else tuple(pivot) for name, pivot in plan["pivots"].items()}
    cuts, notes = _cuts(plan["cuts"], surfaces), tuple(plan["notes"])
    choices = (
        plan["bite_locked"],
        plan["rami_follow"],
        notes,
        SplintSettings(**plan["splint_settings"]),
        plan["accepted"],
        plan.get("trims_overlap", False),
        frozenset(plan.get("grafts", ())),
        tuple(
            Implant(name, bone, surfaces[key], tuple(anchor)) for name, bone, key, anchor in plan.get("implants", ())
        ),
    )
    return Plan(anatomy, cuts, movements, pivots, plan["name"], *choices)


def _audit(audit: Description, surfaces: dict[str, Surface]) -> Audit:
    planned, achieved = ({name: np.array(rows) for name, rows in audit[key].items()} for key in ("planned", "achieved"))
    cuts = _cuts(audit["cuts"], surfaces)
    return Audit(
        audit["plan_name"], cuts, planned, achieved, audit["residuals"], surfaces["face_after"], audit["reference"]
    )
