"""The second paper's comparison, with its rebuilt part measured too: a band of each head is hidden."""

import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from jawplan.completion.method import Completion, complete
from jawplan.files.mesh import read_mesh
from jawplan.geometry.queries import SurfaceQueries
from jawplan.geometry.samples import scatter
from jawplan.geometry.surface import Surface
from jawplan.importing.patient import import_scan
from jawplan.progress import Progress
from jawplan.research.evaluation.table import table

BAND_MM = 20.0


def hide_band(head: Surface, axis: np.ndarray, inset: float = 0.0) -> tuple[Surface, Surface]:
    """What is left, and what is hidden: `BAND_MM` of the head, `inset` mm from its end along `axis`."""
    depth = (head.vertices @ axis).max() - head.face_centres @ axis
    hidden = (depth >= inset) & (depth < inset + BAND_MM)
    return head.only(~hidden), head.only(hidden)


def seam_gap(result: Completion, surface: Surface) -> float:
    """Mean step, in mm, across the edges between observed and rebuilt vertices, beyond the posterior mean's own."""
    edges = surface.edges[result.observed[surface.edges[:, 0]] & ~result.observed[surface.edges[:, 1]]]
    offsets = surface.vertices - result.posterior_mean.vertices
    return float(np.linalg.norm(offsets[edges[:, 0]] - offsets[edges[:, 1]], axis=1).mean())


def _trials(data: Path, progress: Progress) -> Iterator[tuple[str, Surface, Surface]]:
    for name, title in (("control", "Healthy infant"), ("sagittal", "Scaphocephalic infant")):
        head = read_mesh(data / "head-scans" / f"infant-{name}.ply")
        for part, axis, inset in (
            ("lowest band", (0, -1, 0), 0),
            ("band round the vault", (0, 1, 0), 30),
            ("occiput", (0, 0, -1), 0),
        ):
            yield f"{title}, {part}", *hide_band(head, np.array(axis), inset)
    for name, title in (("visible-human-male.zip", "Visible Human"), ("vtk-fullhead.nii.gz", "VTK head")):
        progress(0.5, f"Importing {name}")
        anatomy = import_scan(data / "scans" / name).anatomy
        head, up = anatomy.measured_skin, anatomy.head_frame[:3, 2]
        for part, mark in (("band through the cheeks", "Or_L"), ("band through the chin", "Pog'")):
            yield (
                f"{title}, {part}",
                *hide_band(head, up, (head.vertices @ up).max() - anatomy.landmarks[mark] @ up - BAND_MM / 2),
            )


def completion_report(data: Path, work: Path, progress: Progress) -> str:
    rows = []
    for title, partial, hidden in _trials(data, progress):
        progress(0.5, title)
        start = time.perf_counter()
        result = complete(partial)
        whole = result.whole()[0]
        seconds = time.perf_counter() - start
        scan = SurfaceQueries(partial)
        shapes = (result.posterior_mean, result.pasted, result.refined)
        errors = [float(scan.distance(shape.vertices[result.observed]).mean()) for shape in shapes]
        unseen = float(SurfaceQueries(whole).distance(scatter(hidden, 2).points).mean())
        rows.append((title, *errors, *(seam_gap(result, shape) for shape in shapes[1:]), unseen, f"{seconds:.1f}"))
    headings = ("Posterior mean", "Pasted", "Refined", "Seam, pasted", "Seam, refined", "Hidden part", "Seconds")
    return table(("Head, and what was hidden", *headings), rows)
