"""The head model and the import, on people who were left out of the model."""

from pathlib import Path

import numpy as np

from jawplan.errors import JawplanError
from jawplan.files.scan import read_scan
from jawplan.geometry.queries import SurfaceQueries
from jawplan.geometry.samples import scatter
from jawplan.geometry.surface import Surface
from jawplan.geometry.transforms import transform_points
from jawplan.head.anatomy import Anatomy
from jawplan.head.teeth import cusps
from jawplan.head_model.fit import fit_head
from jawplan.head_model.model import Part, load_head_model
from jawplan.preparation.grey_values import BONE_LEVEL, SKIN_LEVEL, Calibration, resized, volume_of
from jawplan.preparation.observing import observe_scan
from jawplan.progress import Progress
from jawplan.research.evaluation.table import table
from jawplan.research.head_model.people import openkbp_heads
from jawplan.research.training.patients import scanned

AGREED_MM = 2.5
CROWN_MM = 10.0


def mandible_gaps(anatomy: Anatomy, label: Path) -> tuple[float, float]:
    """Mean distance from our mandible to the clinicians' and back, teeth aside: their label has none."""
    image = read_scan(label)
    mask = volume_of(image)
    theirs = mask.holding(mask.values > 0).padded(0).contour(0.5)
    arch = cusps(anatomy.landmarks, "lower")
    arch = np.r_[[2 * arch[0] - arch[1]], arch, [2 * arch[-1] - arch[-2]]]
    crowns = np.concatenate([np.linspace(a, b, 10) for a, b in zip(arch, arch[1:], strict=False)])

    def gap(source: Surface, target: Surface) -> float:
        points = scatter(source, 1.5).points
        clear = np.linalg.norm(points[:, None] - crowns, axis=2).min(axis=1) > CROWN_MM
        return float(SurfaceQueries(target).distance(points[clear]).mean())

    return gap(anatomy.mandible, theirs), gap(theirs, anatomy.mandible)


def import_report(data: Path, work: Path, progress: Progress) -> str:
    labels = {
        scan: scan.with_name(scan.name.replace(".nii", "_mandible.nii")) for scan in openkbp_heads(data, left_out=True)
    }
    labels = {scan: label for scan, label in labels.items() if label.exists()}
    gaps = []
    for done, (scan, label) in enumerate(labels.items()):
        try:
            gaps.append(mandible_gaps(scanned(scan, work).anatomy(), label))
            progress(done / len(labels), f"{scan.name}: {gaps[-1][0]:.2f} and {gaps[-1][1]:.2f} mm")
        except JawplanError as error:
            progress(done / len(labels), str(error))
    agreed = int(np.sum(np.max(gaps, axis=1) < AGREED_MM))
    headings = (
        "Labelled heads",
        "Imported",
        f"Within {AGREED_MM} mm",
        "Ours to theirs (mm)",
        "Theirs to ours (mm)",
        "Worst (mm)",
    )
    return table(headings, [(len(labels), len(gaps), agreed, *np.mean(gaps, axis=0), np.max(gaps))])


def model_report(data: Path, work: Path, progress: Progress) -> str:
    """Compactness, and how near the mean and the modes alone come to each head's surfaces."""
    model, scans, errors = load_head_model(), openkbp_heads(data, left_out=True), []
    variances = np.cumsum(np.sum(model.shape.modes.astype(float) ** 2, axis=(1, 2)))
    counts = (1, 5, 10, 20, 50, len(variances))
    compactness = table(
        ("Modes", *map(str, counts)),
        [("Share of the model's variance", *(f"{variances[n - 1] / variances[-1]:.0%}" for n in counts))],
    )
    face = (model.shape.mean[:, 1] < model.landmarks["Po_L"][1]) & (model.shape.mean[:, 2] < model.landmarks["N"][2])
    parts = (Part.SKIN, Part.CRANIUM, Part.MANDIBLE)
    for done, scan in enumerate(scans):
        progress(done / len(scans), f"Fitting {scan.name}")
        image = read_scan(scan)
        raw = volume_of(image)
        volume = resized(Calibration(raw).applied(raw), 1.5, 2.4)
        head = fit_head(model, observe_scan(volume, 2.4), free_form=False).head
        skin, bone = (SurfaceQueries(volume.contour(level)) for level in (SKIN_LEVEL, BONE_LEVEL))
        shapes = (transform_points(head.pose("bone"), model.shape.mean), head.points)
        errors.append(
            [
                [(bone if part else skin).distance(shape[face & (model.parts == part)]).mean() for part in parts]
                for shape in shapes
            ]
        )
    rows = [
        (name, *map(float, row))
        for name, row in zip(("Mean, posed and scaled", "All modes"), np.mean(errors, axis=0), strict=True)
    ]
    return (
        compactness
        + "\n\n"
        + table((f"{len(scans)} heads left out", "Skin (mm)", "Cranium (mm)", "Mandible (mm)"), rows)
    )
