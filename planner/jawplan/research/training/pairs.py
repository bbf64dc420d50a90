"""People as the bidirectional network learns from them: subsets of face and bone, each aligned on its own."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import numpy as np

from jawplan.estimation.sides import Side, measured_surface, model_surface
from jawplan.files.atomic import replacing
from jawplan.geometry.surface import NO_SURFACE
from jawplan.head.anatomy import Anatomy
from jawplan.head_model.model import Head, HeadModel
from jawplan.research.synthetic import Deformity, draw_head
from jawplan.research.training.patients import Subject
from jawplan_models.translation import OTHER, Kind
from jawplan_models.translation_training import Pair

PAIRED_SUBSETS = 10
"""The paper's N2."""


def sides_of(name: str, anatomy: Anatomy, model: HeadModel, work: Path) -> dict[Kind, Side]:
    """The two fits are made once, then read back from `work`."""
    path, surfaces = work / "fits" / f"{name}.npy", {kind: measured_surface(anatomy, kind) for kind in OTHER}
    if not path.exists():
        fits = [Side.of(surface, kind, model).head.points for kind, surface in surfaces.items()]
        with replacing(path) as temporary:
            np.save(temporary, np.array(fits, np.float32))
    return {kind: replace(side, surface=surfaces[kind]) for kind, side in fitted_sides(name, model, work).items()}


def fitted_sides(name: str, model: HeadModel, work: Path) -> dict[Kind, Side]:
    """The kept fits without their surfaces, or nothing for someone who could not be prepared."""
    path = work / "fits" / f"{name}.npy"
    fits = np.load(path).astype(float) if path.exists() else ()
    return {kind: Side(kind, NO_SURFACE, Head(model, fit)) for kind, fit in zip(OTHER, fits, strict=False)}


def real_pair(subject: Subject, model: HeadModel, work: Path) -> Pair:
    return _kept(work, subject.name, lambda: sides_of(subject.name, subject.anatomy(), model, work), PAIRED_SUBSETS)


def synthetic_pair(number: int, model: HeadModel, work: Path) -> Pair:
    def sides() -> dict[Kind, Side]:
        rng = np.random.default_rng([number, 2])
        head = draw_head(model, rng, Deformity.random(rng), rng.uniform(0.7, 1.3))
        return {kind: Side(kind, model_surface(head, kind), head) for kind in OTHER}

    return _kept(work, f"synthetic-{number:04}", sides, 1)


def _kept(work: Path, name: str, make: Callable[[], dict[Kind, Side]], subsets: int) -> Pair:
    path = work / "pairs" / f"{name}.safetensors"
    if not path.exists():
        sides = make()
        clouds = {kind: side.subsets(subsets) for kind, side in sides.items()}
        with replacing(path) as temporary:
            Pair(clouds, np.linalg.inv(sides["bone"].frame) @ sides["face"].frame).save(temporary)
    return Pair.load(path)
