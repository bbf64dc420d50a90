"""Inputs as large as clinics bring, made from a case: a 0.25 mm CBCT, and a skull of five million triangles."""

import os
import subprocess
import time
from pathlib import Path

import numpy as np
import SimpleITK as sitk

from jawplan.case.case import Case
from jawplan.files.mesh import write_mesh
from jawplan.geometry.subdivision import subdivided
from jawplan.geometry.transforms import transform_points
from jawplan_app.benchmark.in_commands import jawplan_command
from jawplan_app.benchmark.timing import Rows

CBCT_SIZE, CBCT_MM = (800, 800, 700), 0.25
TRIANGLES = 5_000_000


def _measured(*arguments: object) -> str:
    """Time and peak memory of one command, on Linux."""
    start, process = time.perf_counter(), subprocess.Popen(jawplan_command(*arguments), stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    return "failed" if status else f"{time.perf_counter() - start:.0f} s, {usage.ru_maxrss / 1e6:.1f} GB"


def _write_cbct(case: Case, path: Path) -> None:
    """The case's CT with a CBCT's grey values, noise and round field of view."""
    assert case.scan is not None
    image, spacing = sitk.GetImageFromArray(case.scan.values), case.scan.spacing[::-1]
    image.SetSpacing(spacing.tolist())
    middle = transform_points(np.linalg.inv(case.scan.mm_from_index), case.anatomy.landmarks["PNS"]) * spacing
    origin = (middle - np.array(CBCT_SIZE) * CBCT_MM / 2).tolist()
    fine = sitk.Resample(
        image, CBCT_SIZE, sitk.Transform(), sitk.sitkLinear, origin, [CBCT_MM] * 3, defaultPixelValue=-1024
    )
    values, noise = sitk.GetArrayFromImage(fine), np.random.default_rng(0).normal(0, 70, (23, *CBCT_SIZE[:2]))
    outside = np.hypot(*(np.indices(CBCT_SIZE[:2]) - CBCT_SIZE[0] / 2)) > CBCT_SIZE[0] / 2
    for index, layer in enumerate(values):
        layer[:] = np.where(outside, 0, np.maximum(0.7 * layer + noise[index % len(noise)] + 1100, 0))
    cbct = sitk.GetImageFromArray(values)
    cbct.CopyInformation(fine)
    sitk.WriteImage(cbct, str(path))


def on_large_inputs(case: Case, source: Path | None, folder: Path) -> Rows:
    made, anatomy = folder / "large.jawplan", case.anatomy
    into = "-o", made, "--force"
    if source is not None:
        yield "Import of the scan as it is", _measured("import", source, *into)
    if case.scan is not None:
        _write_cbct(case, folder / "cbct.nrrd")
        yield "Import as a CBCT of 800 x 800 x 700 voxels", _measured("import", folder / "cbct.nrrd", *into)
    skull = anatomy.cranium
    while len(skull.faces) < TRIANGLES:
        skull = subdivided(skull, curved=False)
    meshes = {"skull": skull, "mandible": anatomy.mandible, "face": anatomy.skin}
    for role, mesh in meshes.items():
        write_mesh(folder / f"{role}.stl", mesh)
    yield "Triangles in the large skull", f"{len(skull.faces):,}"
    yield "Its import", _measured("import", *(f"--{role}={folder / role}.stl" for role in meshes), *into)
    moves = ("--cut", "lefort1,bsso,chin", "--move", "jaws forward=4")
    yield "Its cuts, prediction and export", _measured("predict", made, *moves, "-o", folder / "large")
