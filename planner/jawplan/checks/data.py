"""Findings about what the plan rests on."""

from collections.abc import Iterator, Sequence

import numpy as np

from jawplan.checks.finding import Finding
from jawplan.head.landmarks import CONDYLES, FRANKFORT, describe
from jawplan.osteotomy.plan import Plan

COARSEST_VOXEL_MM = 1.5
LOOK = "Check its outline on the slices, then accept this, or align it by points."


def unconfirmed_scans(plan: Plan) -> Iterator[Finding]:
    anatomy = plan.anatomy
    for jaw, arch in sorted(anatomy.arches.items(), reverse=True):
        if arch.doubt:
            message = f"The scan of the {jaw} arch is not confirmed as this patient's, rightly placed: {arch.doubt}."
            incisors = plan.planned_landmarks()["U1" if jaw == "upper" else "L1"]
            yield Finding(f"unconfirmed_{jaw}_arch", "stop", message, LOOK, incisors, arch.surface.identity)
    if (photo := anatomy.photo) is not None and photo.doubt:
        message = f"The scan of the face is not confirmed as this patient's, rightly placed: {photo.doubt}."
        yield Finding("unconfirmed_face_scan", "stop", message, LOOK, anatomy.landmarks["Prn"], photo.surface.identity)


def estimated_references(plan: Plan) -> Iterator[Finding]:
    anatomy = plan.anatomy
    lower_jaw_moves = not np.allclose(plan.matrices[plan.layout.lower_jaw[0]], np.eye(4))
    references: list[tuple[str, str, Sequence[str]]] = [("planes", "The head's planes rest", FRANKFORT)]
    if lower_jaw_moves or plan.layout.mandible_is_split:
        references.append(("hinge", "The jaw's hinge rests", CONDYLES))
    for name, what, landmarks in references:
        if estimated := [landmark for landmark in landmarks if landmark in anatomy.estimated]:
            yield Finding(
                f"estimated_{name}",
                "caution",
                f"{what} on estimated landmarks: {', '.join(map(describe, estimated))}.",
                "Place them yourself, or use a scan that shows them.",
                anatomy.landmarks[estimated[0]],
            )


def coarse_scan(plan: Plan) -> Iterator[Finding]:
    if (voxel := plan.anatomy.voxel_mm or 0) > COARSEST_VOXEL_MM:
        yield Finding(
            "coarse_scan",
            "caution",
            f"The scan's voxels of {voxel:.1f} mm are too coarse to plan on.",
            "Use one with slices of 1 mm or less.",
            plan.anatomy.landmarks["A"],
        )


def open_mouth(plan: Plan) -> Iterator[Finding]:
    if (closure := plan.anatomy.closure) is None:
        return
    scanned, place = f"The mouth is open by {closure.degrees:.0f}° in the scan", plan.anatomy.landmarks["L1"]
    if closure.applied:
        message = (
            f"{scanned}. It was closed about the condyles, so the lower lip and chin before surgery are simulated."
        )
        yield Finding("mouth_closed", "caution", message, "Check the bite; Patient can show it as scanned.", place)
    else:
        message = f"{scanned}, so the measures before surgery mislead."
        yield Finding("mouth_open", "caution", message, "Close it, under Patient.", place)


def notes_on_data(plan: Plan, notes: Sequence[str]) -> Iterator[Finding]:
    for number, note in enumerate(notes, 1):
        yield Finding(f"data_{number}", "caution", note, "Allow for it as you plan.", plan.anatomy.landmarks["N"])
