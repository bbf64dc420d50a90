"""Own and foreign dental scans against simulated and real CTs: which are confirmed, doubted or refused."""

from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from scipy.spatial import cKDTree

from jawplan.case.case import Case
from jawplan.case.demo import demo_case
from jawplan.dental.arches import read_arch
from jawplan.dental.registering import with_arch
from jawplan.errors import FileError
from jawplan.files.mesh import write_mesh
from jawplan.geometry.surface import Surface
from jawplan.geometry.transforms import affine
from jawplan.head.teeth import BONES, CROWNS_MM, arch_line
from jawplan.importing.patient import import_scan
from jawplan.progress import Progress
from jawplan.research.dental_scans import (
    UPRIGHT,
    Scanner,
    as_from_a_scanner,
    planted,
    public_arches,
    scanned,
    true_densities,
)
from jawplan.research.evaluation.table import table

SCANS_OF_EACH = 5
SEED = 100
WITHIN_MM = 0.2
Pairing = tuple[str, Case, str, Surface]
"""Its kind, the patient, the jaw that the arch is loaded as, and the arch."""


def arches_report(data: Path, work: Path, progress: Progress) -> str:
    work.mkdir(parents=True, exist_ok=True)
    rng, outcomes, errors = np.random.default_rng(SEED), defaultdict(list), []
    for kind, case, jaw, arch in _pairings(data, rng, progress):
        scan, pose = as_from_a_scanner(arch, rng)
        write_mesh(path := work / "arch.ply", scan)
        try:
            found = with_arch(case, path, jaw).anatomy.arches[jaw]
        except FileError:
            outcomes[kind].append("Refused")
            continue
        outcomes[kind].append("Stop" if found.doubt else "Confirmed")
        if kind == "Own" and not found.doubt:
            true = read_arch(path).transformed(np.linalg.inv(pose)).vertices
            on_crowns = cKDTree(arch_line(case.anatomy.landmarks, jaw)).query(true)[0] < CROWNS_MM
            errors.append(np.linalg.norm(found.surface.vertices - true, axis=1)[on_crowns].max())
    verdicts = ("Confirmed", "Stop", "Refused")
    rows = [(kind, len(each), *map(each.count, verdicts)) for kind, each in outcomes.items()]
    close = sum(error < WITHIN_MM for error in errors)
    return (
        f"{table(('Arch', 'Pairings', *verdicts), rows)}\n\n{close} of {len(outcomes['Own'])} own arches are confirmed "
        f"with every crown within {WITHIN_MM} mm of its true place; the median is {np.median(errors):.2f} mm, and the "
        f"worst {max(errors):.2f} mm."
    )


def _pairings(data: Path, rng: np.random.Generator, progress: Progress) -> Iterator[Pairing]:
    demo, labels = demo_case(), import_scan(data / "scans" / "dental-segmentator-labels.nii.gz")
    people = {
        name: planted(demo.anatomy, arches, name in UPRIGHT)
        for name, arches in public_arches(data, labels.anatomy).items()
    }
    arches = {name: {jaw: arch.surface for jaw, arch in person.arches.items()} for name, person in people.items()}
    for done, (name, person) in enumerate(people.items()):
        progress(done / (len(people) + 1), name)
        truth, own, others = true_densities(person), arches[name], [each for each in arches if each != name]
        for number in range(SCANS_OF_EACH):
            case = scanned(demo.with_anatomy(person), truth, Scanner.random(rng), rng)
            jaw, other_jaw = list(BONES)[:: 1 if number % 2 else -1]
            yield from (("Own", case, side, own[side]) for side in BONES)
            yield "Another person's", case, jaw, arches[others[number % len(others)]][jaw]
            if number < 2:
                yield "On the wrong jaw", case, jaw, own[other_jaw]
                yield "2 to 5% too large or small", case, jaw, own[jaw].transformed(_misscaling(rng))
                # BodyParts3D's teeth are their own mirror image.
                if name != "bodyparts3d":
                    yield "Mirrored", case, jaw, own[jaw].transformed(np.diag([-1.0, 1, 1, 1]))
    progress(len(people) / (len(people) + 1), "Real scans")
    for case, owner in ((import_scan(data / "scans" / "visible-human-male.zip"), ""), (labels, "label map")):
        for name in (name for name in arches if name != owner):
            yield from (("Another person's, on a real scan", case, jaw, arches[name][jaw]) for jaw in BONES)


def _misscaling(rng: np.random.Generator) -> np.ndarray:
    return affine(np.eye(3) * (1 + rng.choice([-1, 1]) * rng.uniform(0.02, 0.05)))
