"""Opening cases of earlier formats, with every segment where it was planned."""

from dataclasses import replace
from typing import Any

import numpy as np

from jawplan.case.case import Case
from jawplan.head.usual_places import with_usual_places
from jawplan.osteotomy.cuts import Cut
from jawplan.osteotomy.loaded import with_rest_of_mandible
from jawplan.osteotomy.plan import PIVOTS, Plan
from jawplan.osteotomy.rami import swing

SURE_RESIDUAL_MM = 0.05
UNJUDGED = "an earlier jawplan loaded it, which could not tell; loading it again judges it"
RAMI = {"ramus_left": "Co_L", "ramus_right": "Co_R"}


def described_as_format_3(description: dict[str, Any]) -> dict[str, Any]:
    residuals = dict(description["arch_residuals"])
    if description["photo_residual"] is not None:
        residuals["photo"] = description["photo_residual"]
    landmarks = with_usual_places({name: np.array(point, float) for name, point in description["landmarks"].items()})
    return description | {
        "landmarks": landmarks,
        "estimated": [*description["estimated"], *(landmarks.keys() - description["landmarks"].keys())],
        "absent": [],
        "placed": [],
        "dentition": [],
        "canals": {},
        "closure": None,
        "details": {},
        "series_key": "",
        "voxel_mm": None,
        "doubts": {name: "" if residual < SURE_RESIDUAL_MM else UNJUDGED for name, residual in residuals.items()},
        "plans": [_with_sheets(plan) | {"splint_settings": {}, "accepted": {}} for plan in description["plans"]],
        "audit": description["audit"] and _with_sheets(description["audit"]) | {"reference": "cranium"},
    }


def _with_sheets(holder: dict[str, Any]) -> dict[str, Any]:
    """In format 2 a cut's kind gave its shape, and a free plane had no end."""

    def sheet(cut: dict[str, Any]) -> dict[str, Any]:
        blades, limits = ([blade | {"fold": (0.0, 0.0)} for blade in cut[group]] for group in ("blades", "limits"))
        if cut["kind"] == "lefort1":
            blades[0]["fold"], blades[1]["fold"] = (blades[0]["size"][0], 0.55), (0.0, 0.2)
        elif cut["kind"] == "plane":
            blades[0]["size"] = (250.0, 250.0)
        return cut | {
            "blades": blades,
            "limits": limits,
            "shape": ["all", 0, ["any", 1, 2, 3]] * (cut["kind"] == "bsso"),
        }

    return holder | {"cuts": [cut if cut["kind"] == "loaded" else sheet(cut) for cut in holder["cuts"]]}


def from_format_2(case: Case) -> Case:
    return replace(case, plans=tuple(map(_plan_from_format_2, case.plans)))


def _plan_from_format_2(saved: Plan) -> Plan:
    """Loading the tooth-bearing piece dropped the rest of the mandible, which comes back with its rami unmoved."""
    matrices = _matrices_by_name(saved)
    whole = with_rest_of_mandible(saved)
    regained = dict.fromkeys(set(whole.layout.rami) - set(saved.segments), np.eye(4))
    return replace(whole, bite_locked=saved.bite_locked, notes=saved.notes).at_matrices(matrices | regained)


def _matrices_by_name(plan: Plan) -> dict[str, np.ndarray]:
    """In format 2 a segment's name gave its parent and pivot, and following rami had no movement of their own."""
    cuts = {name: cut for cut in plan.cuts for name in (cut.segment, cut.rest) if name}
    parents = {"jaws": "cranium", "maxilla": "jaws"} if "maxilla" in cuts else {}
    parents["mandible"] = "jaws" if parents else "cranium"
    for name, cut in cuts.items():
        parents.setdefault(name, "cranium" if name in RAMI else cut.source)
    matrices = {"cranium": np.eye(4)}
    for name, parent in parents.items():
        pivot = {**PIVOTS, **RAMI, **plan.pivots}.get(name)
        if pivot is None:
            point = cuts[name].centre
        else:
            point = plan.anatomy.landmarks[pivot] if isinstance(pivot, str) else np.array(pivot)
        if plan.rami_follow and name in RAMI:
            cut = cuts[name]
            matrices[name] = swing(cut if isinstance(cut, Cut) else None, point, matrices["mandible"])
        else:
            matrices[name] = matrices[parent] @ plan.movement(name).matrix(plan.anatomy.head_frame, point)
    return matrices
