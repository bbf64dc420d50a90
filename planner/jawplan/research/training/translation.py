"""Training the bidirectional network, from scans to the weights file."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch

from jawplan.errors import JawplanError
from jawplan.estimation.estimate import load_translator, new_translator
from jawplan.estimation.regression import corresponding
from jawplan.estimation.sides import Side, model_surface
from jawplan.head_model.model import Head, HeadModel
from jawplan.progress import Progress, portion, silent
from jawplan.research.head_model.people import openkbp_heads
from jawplan.research.training.pairs import PAIRED_SUBSETS, fitted_sides, real_pair, synthetic_pair
from jawplan.research.training.patients import Subject, scanned
from jawplan.research.training.runs import loss_reporter, save_trained
from jawplan_models.device import CPU
from jawplan_models.training import Settings, process_count, process_rank, training_device
from jawplan_models.translation import OTHER
from jawplan_models.translation_training import Pair, train_translator

PRETRAINING_SHARE = 0.12
"""The first steps see synthetic patients alone."""
LATER_SYNTHETIC_SHARE = 0.15


@dataclass(frozen=True)
class Recipe:
    steps: int = 2500
    epochs: int = 0
    """If not 0, this many passes over all N2 x N2 pairs of every person take the place of `steps`."""
    batch: int = 1
    learning_rate: float = 1e-3
    final_rate_share: float = 0.02
    stairs: int = 0
    weight_decay: float = 0.05
    synthetic: int = 120
    pairing: bool = True
    varied: bool = True
    architecture: str = "P2P-Conv"
    seed: int = 0

    def settings(self, people: int) -> Settings:
        steps = self.epochs * people * PAIRED_SUBSETS**2 // (self.batch * process_count()) or self.steps
        return Settings(
            steps,
            self.learning_rate,
            min(50, steps // 10),
            self.final_rate_share,
            self.weight_decay,
            seed=self.seed,
            stairs=self.stairs,
        )


PRESETS = {
    "shipped": Recipe(),
    "paper": Recipe(epochs=200, batch=3, final_rate_share=0.1, stairs=4, weight_decay=0, synthetic=0, varied=False),
}


def public_subjects(data: Path, work: Path, fold: int = 0) -> dict[str, Subject]:
    return {scan.name: scanned(scan, work) for scan in openkbp_heads(data, left_out=False, fold=fold)}


def train_estimator(
    subjects: Mapping[str, Subject],
    model: HeadModel,
    work: Path,
    output: Path,
    recipe: Recipe,
    start: Path | None = None,
    progress: Progress = silent,
) -> None:
    """Prepared people and checkpoints are kept in `work`, so the same call resumes after a kill."""
    people, drawn = _prepared(subjects, recipe.synthetic, model, work, portion(progress, 0, 0.3))
    torch.manual_seed(recipe.seed)
    translator, settings = new_translator(recipe.architecture), recipe.settings(len(people))
    if start is None:
        mean = Head(model, model.shape.mean)
        translator.start_from(*(Side(kind, model_surface(mean, kind), mean).subsets(1).points[0] for kind in OTHER))
    else:
        translator.load_state_dict(load_translator(start, CPU).state_dict())
    # A few people of one's own would give a worse regression than the one that came with `start`.
    if len(people) > max(int(translator.bone_regression.people), 2):
        translator.bone_regression.fit(*corresponding([fitted_sides(name, model, work) for name in people], "face"))
    persons = list(people.values())

    def draw(rng: np.random.Generator, step: int) -> Pair:
        early = start is None and step < PRETRAINING_SHARE * settings.steps
        pool = drawn if drawn and (early or rng.random() < LATER_SYNTHETIC_SHARE) else persons
        return pool[rng.integers(len(pool))]

    identity = hashlib.sha256(repr((recipe, list(people))).encode() + (start.read_bytes() if start else b""))
    checkpoint = work / f"checkpoint-{identity.hexdigest()[:12]}.safetensors"
    report = loss_reporter(settings, portion(progress, 0.3, 1))
    translator.to(training_device())
    train_translator(translator, draw, settings, recipe.batch, recipe.pairing, recipe.varied, checkpoint, report)
    save_trained(
        translator, output, {"architecture": recipe.architecture, "recipe": repr(recipe), "people": str(len(people))}
    )


def _prepared(
    subjects: Mapping[str, Subject], synthetic: int, model: HeadModel, work: Path, progress: Progress
) -> tuple[dict[str, Pair], list[Pair]]:
    people, total = {}, len(subjects) + synthetic
    # Under torchrun each process starts somewhere else, and finds the others' work done when it gets there.
    order = np.roll(list(subjects), -process_rank() * len(subjects) // process_count())
    for done, name in enumerate(order):
        progress(done / total, f"Preparing {name}")
        try:
            people[subjects[name].name] = real_pair(subjects[name], model, work)
        except JawplanError as error:
            progress(done / total, f"Left out {name}: {error}")
    if not people:
        raise JawplanError("There is no scan here that shows both face and bone; give a folder of head CTs or cases.")
    drawn = []
    for number in range(synthetic):
        progress((len(subjects) + number) / total, "Drawing synthetic patients")
        drawn.append(synthetic_pair(number, model, work))
    return {subject.name: people[subject.name] for subject in subjects.values() if subject.name in people}, drawn
