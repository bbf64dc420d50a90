"""Tables 2 and 3 of Ma et al. 2023, and their ablations, on the OpenKBP heads."""

import json
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path

import numpy as np
from scipy import stats

from jawplan.errors import JawplanError
from jawplan.estimation.estimate import MERGED_SUBSETS, estimated_head, load_translator, steadied_head
from jawplan.estimation.regression import corresponding, source_row, with_target_row
from jawplan.estimation.sides import Side
from jawplan.estimation.templates import templates_for
from jawplan.files.atomic import replacing
from jawplan.geometry.transforms import transform_points
from jawplan.head_model.model import load_head_model
from jawplan.progress import Progress
from jawplan.research.evaluation.estimates import Truth
from jawplan.research.evaluation.table import table
from jawplan.research.head_model.build import build_head_model
from jawplan.research.head_model.people import openkbp_heads
from jawplan.research.training.pairs import fitted_sides, sides_of
from jawplan.research.training.patients import scanned
from jawplan.research.training.translation import Recipe, public_subjects, train_estimator
from jawplan_models.device import best_device
from jawplan_models.linear_maps import pca_regression, sparse_representation
from jawplan_models.translation import ARCHITECTURES, OTHER, Translator
from jawplan_resources import TRANSLATOR_WEIGHTS

OURS, SHIPPED, PRODUCT = "P2P-Conv", "P2P-Conv, shipped weights", "jawplan estimate"
NO_AUGMENTATION, ONE_TEMPLATE, SPARSE = (
    f"{OURS}, {change}" for change in ("no augmentation", "mean template only", "one subset")
)
LINEAR = {"PCA regression": pca_regression, "Sparse representation": sparse_representation}
COLUMNS = ("Point set", "Mesh", "Mesh, jaws", "Landmarks", "Landmarks, jaws")
Scores = dict[str, dict[str, list[list[float]]]]
"""By what is estimated, then method, then person, then column."""


def paper_report(data: Path, work: Path, progress: Progress, folds: int, steps: int) -> str:
    """Every network gets `steps` steps on the same people. Each finished part is kept in `work`."""
    scores: Scores = {kind: defaultdict(list) for kind in OTHER}
    for fold in range(folds):
        for person in _fold(data, work, fold, Recipe(steps), progress):
            for kind, methods in person.items():
                for method, row in methods.items():
                    if method not in (SHIPPED, PRODUCT) or folds == 1:
                        scores[kind][method].append(row)
    people = len(scores["face"][OURS])
    return (
        f"{people} people in {folds} of 5 folds; {steps} steps for each network. Millimetres: mean ± standard "
        f"deviation (95% confidence interval); p is of the paired t-test on the mesh against {OURS}.\n\n"
        + "\n\n".join(comparison(f"{kind.capitalize()} from {OTHER[kind]}", scores[kind]) for kind in OTHER)
    )


def comparison(title: str, methods: Mapping[str, list[list[float]]]) -> str:
    def cell(values: np.ndarray) -> str:
        mean, margin = values.mean(), stats.t.ppf(0.975, len(values) - 1) * stats.sem(values)
        return f"{mean:.2f} ± {values.std(ddof=1):.2f} ({mean - margin:.2f}–{mean + margin:.2f})"

    def against_ours(rows: list[list[float]]) -> str:
        p = stats.ttest_rel(np.array(rows)[:, 1], np.array(methods[OURS])[:, 1]).pvalue
        return "< 0.001" if p < 0.001 else f"{p:.3f}"

    return table(
        (title, *COLUMNS, "p"),
        [
            (name, *map(cell, np.transpose(rows)), "" if name == OURS else against_ours(rows))
            for name, rows in methods.items()
        ],
    )


def _fold(data: Path, work: Path, fold: int, recipe: Recipe, progress: Progress) -> Iterator[dict]:
    """The head model, and so every template and synthetic patient, is built without the fold's own people."""
    own, model = work / f"fold-{fold}" if fold else work, load_head_model()
    if fold:
        if not (own / "head.safetensors").exists():
            build_head_model(data, work / "head-model", own / "head.safetensors", progress, fold)
        model = load_head_model(own / "head.safetensors")
    subjects = public_subjects(data, work, fold)
    recipes = {name: replace(recipe, architecture=name) for name in ARCHITECTURES}
    recipes[NO_AUGMENTATION] = replace(recipe, pairing=False, varied=False)
    paths = {name: own / f"{name}-{recipe.steps}.safetensors" for name in recipes}
    for name, path in paths.items():
        if not path.exists():
            train_estimator(subjects, model, own, path, recipes[name], progress=progress)
    paths |= {} if fold else {SHIPPED: TRANSLATOR_WEIGHTS}
    translators = {name: load_translator(path, best_device()) for name, path in paths.items()}
    known = [sides for subject in subjects.values() if (sides := fitted_sides(subject.name, model, own))]
    shapes = {kind: corresponding(known, kind) for kind in OTHER}
    for scan in openkbp_heads(data, left_out=True, fold=fold):
        subject = scanned(scan, work)
        progress(fold / 5, f"Scoring {subject.name}")
        kept = own / f"scores-{recipe.steps}" / f"{subject.name}.json"
        try:
            if not kept.exists():
                anatomy = subject.anatomy()
                sides = sides_of(subject.name, anatomy, model, own)
                found = {
                    kind: _scores(sides[source], Truth(anatomy, sides[kind]), shapes[source], translators)
                    for kind, source in OTHER.items()
                }
                with replacing(kept) as temporary:
                    temporary.write_text(json.dumps(found), encoding="utf-8")
            yield json.loads(kept.read_bytes())
        except JawplanError as error:
            progress(fold / 5, f"Left out: {error}")


def _scores(
    side: Side, truth: Truth, shapes: tuple[np.ndarray, np.ndarray], translators: Mapping[str, Translator]
) -> dict[str, list[float]]:
    templates, row = templates_for(side), source_row(side)
    heads = {"Mean template": with_target_row(side, np.zeros(shapes[1].shape[1])), "Head model": side.head}
    heads |= {name: with_target_row(side, method(*shapes, row[None])) for name, method in LINEAR.items()}
    scores = {name: truth.scores(head) for name, head in heads.items()}
    subsets = side.subsets(MERGED_SUBSETS)
    for name, translator in translators.items():
        clouds = translator.merged(side.kind, subsets)
        ways = {name: (clouds, templates)}
        if name == OURS:
            ways |= {ONE_TEMPLATE: (clouds, templates[:1]), SPARSE: (clouds[:1], templates)}
        for way, given in ways.items():
            head = estimated_head(side, translator, *given)
            scores[way] = truth.scores(head, transform_points(side.frame, clouds[0]))
        if name == SHIPPED:
            scores[PRODUCT] = truth.scores(steadied_head(side, translator, clouds))
    return scores
