"""The people and synthetic patients that the network learns from, and those it is scored on."""

import zlib
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np

from jawplan.anatomy import Anatomy
from jawplan.files.case_file import load_case
from jawplan.head_model.building.people import openkbp_heads
from jawplan.head_model.model import Head, load_head_model
from jawplan.head_model.synthetic import Deformity, anatomy_of, draw_head
from jawplan.importing import import_scan

SHARP_SCANS = ("vtk-fullhead.nii.gz", "dental-segmentator-labels.nii.gz")
"""The head model has seen these, so they can only be learned from. The Visible Human is never learned from."""


@dataclass(frozen=True)
class Subject:
    name: str
    anatomy: Callable[[], Anatomy]
    operations: int

    def rng(self, purpose: str) -> np.random.Generator:
        return np.random.default_rng(zlib.crc32(f"{self.name} {purpose}".encode()))


def scanned(scan: Path, work: Path, operations: int = 3) -> Subject:
    """Imported once, then read back from `work`."""
    name = scan.name.partition(".")[0]

    def anatomy() -> Anatomy:
        case = work / "cases" / f"{name}.jawplan"
        if not case.exists():
            import_scan(scan).save(case)
        return load_case(case).anatomy

    return Subject(name, anatomy, operations)


def synthetic(number: int, left_out: bool) -> Subject:
    return Subject(f"{'fresh' if left_out else 'synthetic'}-{number:04}", partial(_drawn, number, left_out), 2)


def _drawn(number: int, left_out: bool) -> Anatomy:
    """Those left out are plain patients; the others range wider, and some have their mouths open."""
    rng, model = np.random.default_rng([number, left_out]), load_head_model()
    head = draw_head(model, rng, Deformity.random(rng), 0.7 if left_out else rng.uniform(0.4, 1.2))
    if not left_out and rng.random() < 0.2:
        head = Head(model, head.points + rng.uniform(0.02, 0.14) * model.opening_modes[0])
    return anatomy_of(head, fine=left_out)


def training_subjects(data: Path, work: Path, people: int, drawn: int) -> list[Subject]:
    real = [scanned(scan, work) for scan in openkbp_heads(data, left_out=False)[:people]]
    sharp = [scanned(data / "scans" / name, work, operations=8) for name in SHARP_SCANS]
    return [*sharp, *real, *(synthetic(number, left_out=False) for number in range(drawn))]
