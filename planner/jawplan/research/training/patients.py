"""The people and synthetic patients that the network learns from, and those it is scored on."""

import hashlib
import zlib
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np

from jawplan.case.case_file import is_case, load
from jawplan.errors import FileError
from jawplan.geometry.solids import to_solid, to_surface
from jawplan.head.anatomy import Anatomy
from jawplan.head_model.model import Head, load_head_model
from jawplan.importing.patient import import_scan
from jawplan.research.head_model.people import openkbp_heads
from jawplan.research.synthetic import Deformity, anatomy_of, draw_head, fattened

SHARP_SCANS = ("vtk-fullhead.nii.gz", "dental-segmentator-labels.nii.gz")
"""The head model has seen these, so they can only be learned from. The Visible Human is never learned from."""


@dataclass(frozen=True)
class Subject:
    name: str
    anatomy: Callable[[], Anatomy]
    operations: int

    def rng(self, purpose: str) -> np.random.Generator:
        return np.random.default_rng(zlib.crc32(f"{self.name} {purpose}".encode()))


def scanned(scan: Path, work: Path, operations: int = 3, name: str = "") -> Subject:
    """Imported once, then read back from `work`."""
    name = name or scan.name.partition(".")[0]

    def anatomy() -> Anatomy:
        case = scan if is_case(scan) else work / "cases" / f"{name}.jawplan"
        if not case.exists():
            import_scan(scan).save(case)
        return load(case).anatomy

    return Subject(name, anatomy, operations)


def own_subjects(folder: Path, work: Path) -> dict[str, Subject]:
    """By file name: each scan, DICOM folder or case in the folder is one person. A changed one is prepared afresh."""
    if not folder.is_dir():
        raise FileError(folder, "is not a folder", "give a folder with one scan or case for each person")
    subjects = {}
    for path in sorted(folder.glob("[!.]*")):
        if not work.resolve().is_relative_to(path.resolve()):
            files = sorted(path.rglob("*")) if path.is_dir() else [path]
            stamp = repr([(file.resolve(), file.stat().st_size, file.stat().st_mtime_ns) for file in files])
            subjects[path.name] = scanned(path, work, name=hashlib.sha256(stamp.encode()).hexdigest()[:16])
    return subjects


def synthetic(number: int, left_out: bool) -> Subject:
    return Subject(f"{'fresh' if left_out else 'synthetic'}-{number:04}", partial(_drawn, number, left_out), 2)


def _drawn(number: int, left_out: bool) -> Anatomy:
    """Those left out are plain patients; the others range wider, and some have their mouths open."""
    rng, model = np.random.default_rng([number, left_out]), load_head_model()
    head = draw_head(model, rng, Deformity.random(rng), 0.7 if left_out else rng.uniform(0.4, 1.2))
    if not left_out and rng.random() < 0.2:
        head = Head(model, head.points + rng.uniform(0.02, 0.14) * model.opening_modes[0])
    return anatomy_of(head, fine=left_out)


def varied(number: int) -> Subject:
    return Subject(f"varied-{number:04}", partial(_varied, number), 2)


def _varied(number: int) -> Anatomy:
    """With heavy cheeks and lips, on a coarser mesh, and with the top of the skull outside the field of view."""
    rng, model = np.random.default_rng([number, 3]), load_head_model()
    head = draw_head(model, rng, Deformity.random(rng), rng.uniform(0.5, 1.1))
    anatomy = anatomy_of(fattened(head, rng.uniform(3, 13), rng.uniform(0, 10)), fine=False)
    cranium, mandible = (to_solid(bone).simplify(rng.uniform(0, 0.5)) for bone in (anatomy.cranium, anatomy.mandible))
    unseen, seen = cranium.split_by_plane((0, 0, 1), anatomy.landmarks["Or_L"][2] + rng.uniform(0, 60))
    return replace(anatomy, cranium=to_surface(seen), mandible=to_surface(mandible), rebuilt_bone=to_surface(unseen))


def training_subjects(data: Path, work: Path, people: int, drawn: int, heavy: int = 0) -> list[Subject]:
    real = [scanned(scan, work) for scan in openkbp_heads(data, left_out=False)[:people]]
    sharp = [scanned(data / "scans" / name, work, operations=8) for name in SHARP_SCANS]
    return [*sharp, *real, *(synthetic(number, left_out=False) for number in range(drawn)), *map(varied, range(heavy))]
