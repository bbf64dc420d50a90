"""The clinic's heads, each in three layers that can move apart: soft tissue, cranium and mandible."""

import json
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import SimpleITK as sitk
from scipy import ndimage

import jawplan
from jawplan.geometry.solids import capped
from jawplan.geometry.volume import Volume
from jawplan.head.anatomy import Anatomy
from jawplan.head.dentition import present
from jawplan.head.mouth import with_mouth
from jawplan.preparation.grey_values import AIR, Calibration, volume_of

SCANS = {
    "visible human": "visible-human-male.zip",
    "vtk": "vtk-fullhead.nii.gz",
    "label map": "dental-segmentator-labels.nii.gz",
}
SHARES = {"visible human": 0.33, "vtk": 0.25, "label map": 0.32, "built-in": 0.1}
TRUTH = Path(__file__).with_name("truth.json")
SOFT_HU, MARROW_HU, CANAL_WALL_HU, THIN_BONE_HU, CORTEX_HU, DENTINE_HU, ENAMEL_HU = 40, 250, 550, 950, 1350, 1600, 2500
CANAL_LABEL = 5


@dataclass(frozen=True, eq=False)
class SourceHead:
    anatomy: Anatomy
    """As scanned. It only shapes the simulation, and is never the truth."""
    soft: Volume
    bones: dict[str, Volume]
    """What "cranium" and "mandible" add to `soft`, in HU."""
    landmarks: dict[str, np.ndarray]
    """Model-labelled: only those that the data shows."""
    absent_teeth: frozenset[int]
    labels: Volume | None


def source_head(name: str, data: Path, work: Path) -> SourceHead:
    labels = None
    if name == "built-in":
        anatomy = jawplan.demo_case().anatomy
        scan = _painted_meshes(anatomy)
    else:
        path, kept = data / "scans" / SCANS[name], work / f"clinic {name}.jawplan"
        if not kept.exists():
            work.mkdir(parents=True, exist_ok=True)
            jawplan.import_scan(path).save(kept)
        anatomy, image = with_mouth(jawplan.load(kept).anatomy, closed=False), jawplan.read_scan(path)
        scan = _own(image)
        if name == "label map":
            labels, scan = scan, _painted_labels(scan, anatomy)
        else:
            scan = Calibration(scan).applied(scan.cropped(scan.box_around(anatomy.envelope.vertices, 15)))
    truth = json.loads(TRUTH.read_text(encoding="utf-8"))[name]
    landmarks = {landmark: np.array(point) for landmark, point in truth["landmarks"].items()}
    return SourceHead(anatomy, *_layers(scan, anatomy), landmarks, frozenset(truth["absent teeth"]), labels)


def _own(image: sitk.Image) -> Volume:
    view = volume_of(image)
    return view.holding(np.array(view.values))


def _layers(scan: Volume, anatomy: Anatomy) -> tuple[Volume, dict[str, Volume]]:
    upper, lower = scan.inside(anatomy.cranium), scan.inside(anatomy.mandible)
    for _ in range(round(2 / scan.spacing.min())):
        upper, lower = ndimage.binary_dilation(upper) & ~lower, ndimage.binary_dilation(lower) & ~upper
        upper &= ~lower
    excess = np.maximum(scan.values - SOFT_HU, 0)
    bones = {"cranium": scan.holding(excess * upper), "mandible": scan.holding(excess * lower)}
    return scan.holding(scan.values - excess * (upper | lower)), bones


def _painted_labels(labels: Volume, anatomy: Anatomy) -> Volume:
    """Real shapes in made-up grey values, under the head model's skin."""
    values = np.where(labels.inside(capped(anatomy.envelope)), SOFT_HU, AIR).astype(np.float32)
    mandible, canal = labels.inside(anatomy.mandible), labels.values == CANAL_LABEL
    values[mandible] = MARROW_HU
    values[ndimage.binary_dilation(canal) & mandible] = CANAL_WALL_HU
    for label, density in enumerate((THIN_BONE_HU, CORTEX_HU, DENTINE_HU, DENTINE_HU, SOFT_HU), 1):
        values[labels.values == label] = density
    return _with_enamel(labels.holding(values), anatomy)


def _painted_meshes(anatomy: Anatomy) -> Volume:
    lattice = Volume.around(anatomy.envelope.vertices, 0.7, 10)
    values = np.where(lattice.inside(capped(anatomy.skin)), SOFT_HU, AIR).astype(np.float32)
    values[lattice.inside(anatomy.cranium)] = THIN_BONE_HU
    values[mandible := lattice.inside(anatomy.mandible)] = CORTEX_HU
    values[ndimage.binary_erosion(mandible, iterations=3)] = MARROW_HU
    for tooth in present(anatomy.dentition):
        values[lattice.inside(tooth.surface)] = DENTINE_HU
    return _with_enamel(lattice.holding(values), anatomy)


def _with_enamel(scan: Volume, anatomy: Anatomy) -> Volume:
    teeth = scan.values == DENTINE_HU
    shell = teeth & ~ndimage.binary_erosion(teeth, iterations=round(1 / scan.spacing.min()))
    points, is_crown = scan.points_of(shell), np.zeros(shell.sum(), bool)
    for tooth in present(anatomy.dentition):
        is_crown |= (np.linalg.norm(points - tooth.tip, axis=1) < 13) & (np.abs(tooth.depth(points)) < 7)
    scan.values[shell] = np.where(is_crown, ENAMEL_HU, DENTINE_HU)
    return scan.blurred(0.3)
