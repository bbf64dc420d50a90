"""An anatomy as a JSON description and plain arrays."""

from typing import Any

import numpy as np

from jawplan.geometry.surface import Surface
from jawplan.head.anatomy import Anatomy
from jawplan.head.canal import Canal
from jawplan.head.closure import Closure
from jawplan.head.dentition import Tooth
from jawplan.head.landmarks import NAMES
from jawplan.head.provenance import Provenance
from jawplan.head.surface_scans import Arch, Photo

SURFACES = ("cranium", "mandible", "skin", "envelope", "rebuilt_bone", "teeth", "roots", "canal")
Description = dict[str, Any]


def stored(anatomy: Anatomy) -> tuple[Description, dict[str, Surface], dict[str, np.ndarray]]:
    surfaces = {name: getattr(anatomy, name) for name in SURFACES}
    surfaces |= {f"{jaw}_arch": arch.surface for jaw, arch in anatomy.arches.items()}
    surfaces |= {f"tooth_{number}": tooth.surface for number, tooth in anatomy.dentition.items()}
    optical: dict[str, Arch | Photo] = {**anatomy.arches, **({"photo": anatomy.photo} if anatomy.photo else {})}
    arrays = {f"{name}_deviation": scan.deviation for name, scan in optical.items() if scan.deviation is not None}
    arrays["rebuilt_skin"] = anatomy.rebuilt_skin
    arrays |= {f"{side}_canal": np.c_[canal.path, canal.margins] for side, canal in anatomy.canals.items()}
    if anatomy.photo is not None:
        surfaces["photo"], arrays["photo_colours"] = anatomy.photo.surface, anatomy.photo.colours
    if anatomy.skin_colours is not None:
        arrays["skin_colours"] = anatomy.skin_colours
    closure = anatomy.closure
    description = {
        "patient": anatomy.patient_code,
        "voxel_mm": anatomy.voxel_mm,
        "doubts": {name: scan.doubt for name, scan in optical.items()},
        "head_frame": anatomy.head_frame.tolist(),
        "landmarks": {name: point.tolist() for name, point in anatomy.landmarks.items()},
        "estimated": sorted(anatomy.estimated),
        "absent": sorted(anatomy.absent),
        "placed": sorted(anatomy.placed),
        "arch_residuals": {jaw: arch.residual for jaw, arch in anatomy.arches.items()},
        "photo_residual": anatomy.photo and anatomy.photo.residual,
        "dentition": [
            {
                "number": tooth.number,
                "tip_apex_axis": np.array([tooth.tip, tooth.apex, tooth.axis]).tolist(),
                "provenance": tooth.provenance,
                "root_measured": tooth.root_measured,
            }
            for tooth in anatomy.dentition.values()
        ],
        "canals": {side: canal.provenance for side, canal in anatomy.canals.items()},
        "placed_on_canals": {side: canal.placed for side, canal in anatomy.canals.items()},
        "closure": closure
        and {
            "degrees": closure.degrees,
            "marks": {name: point.tolist() for name, point in closure.marks.items()},
            "applied": closure.applied,
            "simulated": sorted(closure.simulated),
        },
    }
    return description, surfaces, arrays


def restored(description: Description, surfaces: dict[str, Surface], arrays: dict[str, np.ndarray]) -> Anatomy:
    def judged(name: str) -> tuple[str, np.ndarray | None]:
        return description["doubts"][name], arrays.get(f"{name}_deviation")

    photo, closure = description["photo_residual"], description["closure"]
    parts: Description = {name: surfaces[name] for name in SURFACES}
    parts |= {kind: frozenset(description[kind]) for kind in ("estimated", "absent", "placed")}
    return Anatomy(
        **parts,
        rebuilt_skin=arrays["rebuilt_skin"].reshape(len(surfaces["skin"].vertices)),
        landmarks={name: np.array(description["landmarks"][name], float).reshape(3) for name in NAMES},
        head_frame=np.array(description["head_frame"], float).reshape(4, 4),
        skin_colours=arrays.get("skin_colours"),
        arches={
            jaw: Arch(surfaces[f"{jaw}_arch"], miss, *judged(jaw))
            for jaw, miss in description["arch_residuals"].items()
        },
        photo=None if photo is None else Photo(surfaces["photo"], arrays["photo_colours"], photo, *judged("photo")),
        voxel_mm=description["voxel_mm"],
        dentition={tooth["number"]: _tooth(tooth, surfaces) for tooth in description["dentition"]},
        canals={
            side: Canal(
                arrays[f"{side}_canal"][:, :3],
                arrays[f"{side}_canal"][:, 3],
                Provenance(provenance),
                tuple(description.get("placed_on_canals", {}).get(side, ())),
            )
            for side, provenance in description["canals"].items()
        },
        closure=closure and _closure(closure, description["patient"]),
    )


def _tooth(tooth: Description, surfaces: dict[str, Surface]) -> Tooth:
    number, (tip, apex, axis) = tooth["number"], np.array(tooth["tip_apex_axis"], float)
    surface = surfaces[f"tooth_{number}"]
    return Tooth(number, surface, tip, apex, axis, Provenance(tooth["provenance"]), tooth["root_measured"])


def _closure(closure: Description, patient: str) -> Closure:
    marks = {name: np.array(point, float) for name, point in closure["marks"].items()}
    return Closure(closure["degrees"], marks, patient, closure["applied"], frozenset(closure["simulated"]))
