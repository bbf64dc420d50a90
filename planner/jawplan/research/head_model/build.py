"""The whole build, from the public data to the file that ships. Each slow step is kept, so a build resumes."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from jawplan.files.atomic import replacing
from jawplan.geometry.subdivision import without_ripple
from jawplan.head_model.model import Head, HeadModel, Part, load_head_model
from jawplan.progress import Progress, silent
from jawplan.research.head_model import detail, variation
from jawplan.research.head_model.people import openkbp_heads
from jawplan.research.head_model.template import build_template
from jawplan_models.shape_model import ShapeModel

MODES = 120
SHARE_OF_MEAN = {"openkbp": 0.35, "makehuman": 0.2}
"""The rest is the template's. OpenKBP's patients are older than ours, and were lying down."""
CREDIT = "Learned from BodyParts3D, ICT-FaceKit, MakeHuman, OpenKBP and others: see CREDITS.md. CC BY-SA 2.1 Japan."


def build_head_model(data: Path, work: Path, output: Path, progress: Progress = silent, fold: int = 0) -> None:
    work.mkdir(parents=True, exist_ok=True)
    progress(0.0, "Making the template")
    if not (work / "template.safetensors").exists():
        build_template(data).save(work / "template.safetensors", CREDIT)
    template = load_head_model(work / "template.safetensors")
    adults = variation.facekit_modes(template, data)
    loose = variation.starting_model(template, adults)

    scans, fits = openkbp_heads(data, left_out=False, fold=fold), []
    for done, scan in enumerate(scans):
        progress(0.1 + 0.7 * done / len(scans), f"Fitting {scan.name}")
        fits.append(_kept(work / f"{scan.name}.npy", partial(variation.measured_head, loose, scan)))
    measured = variation.steadied(template, _typical(np.stack(fits)))
    measured = np.concatenate([measured, variation.mirrored(template, measured)])

    progress(0.8, "Finding the modes")
    base, morphs = variation.makehuman_heads(loose, data)
    base = (base + variation.mirrored(template, base[None])[0]) / 2
    mean = SHARE_OF_MEAN["openkbp"] * measured.mean(axis=0) + SHARE_OF_MEAN["makehuman"] * base
    young = np.stack([base + move - mean for name, move in morphs.items() if name.endswith(("-baby", "-child"))])
    features = np.stack([move for name, move in morphs.items() if not name.startswith("macrodetails")])
    sources = [
        np.sqrt(0.45 / len(measured)) * (measured - mean),
        np.sqrt(0.55) * adults,
        np.sqrt(0.12 / len(young)) * young,
        0.1 * features,
    ]
    shape = ShapeModel(template.shape.mean, np.concatenate(sources)).principal(MODES, _importance(template))
    infant = np.mean([base + move - mean for name, move in morphs.items() if name.endswith("-baby")], axis=0)
    coefficients = np.linalg.lstsq(shape.modes.reshape(MODES, -1).T, infant.ravel())[0]
    head = Head(replace(template, shape=shape, infant=coefficients), template.shape.mean + mean)
    model = head.with_skin(without_ripple(head.skin).vertices).as_mean()

    sharp, reliefs = detail.sharp_sources(data), []
    for done, (scan, labels) in enumerate(sharp):
        progress(0.85 + 0.15 * done / len(sharp), f"Taking detail from {scan.name}")
        reliefs.append(_kept(work / f"relief-{scan.name}.npy", partial(detail.relief, model, scan, labels)))
    detail.with_average_detail(model, reliefs, data).save(output, CREDIT)


def _kept(path: Path, compute: Callable[[], np.ndarray]) -> np.ndarray:
    if not path.exists():
        with replacing(path) as temporary, temporary.open("wb") as file:
            np.save(file, compute().astype(np.float32))
    return np.load(path)


def _typical(fits: np.ndarray) -> np.ndarray:
    """Without the fits that went astray."""
    spread = np.linalg.norm(fits - np.median(fits, axis=0), axis=2).mean(axis=1)
    return fits[spread < 1.8 * np.median(spread)]


def _importance(model: HeadModel) -> np.ndarray:
    """Bone has fewer points than skin, and the neck's pose would otherwise take the first modes."""
    neck = model.shape.mean[:, 2] < model.landmarks["Me'"][2] - 10
    return np.where(model.parts != Part.SKIN, 3.0, np.where(neck, 0.3, 1.0))
