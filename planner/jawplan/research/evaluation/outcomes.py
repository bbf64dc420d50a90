"""Each engine against real faces after surgery, by region, beside predicting no change."""

from collections import defaultdict
from pathlib import Path

import numpy as np

from jawplan.measuring.regions import regional_errors
from jawplan.prediction import EngineName
from jawplan.prediction.predictor import Predictor
from jawplan.progress import Progress
from jawplan.research.evaluation.table import table
from jawplan.research.training.outcomes import read_outcomes


def outcome_errors(
    folder: Path, engines: list[EngineName], weights: Path, progress: Progress
) -> dict[str, dict[str, list[float]]]:
    """Mean distance to the real face in mm: by predictor, then region, then case."""
    errors: dict[str, dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
    for outcome in read_outcomes(folder):
        progress(0, f"Scoring {outcome.name}")
        plan, predictor = outcome.case.plan, Predictor(outcome.case, weights=weights)
        faces = {"No change": plan.anatomy.face} | {
            engine: predictor.prepare(plan, engine).predict(plan) for engine in engines
        }
        for region, means in regional_errors(plan.anatomy, faces, outcome.after).items():
            for name, mean in means.items():
                errors[name][region].append(mean)
    return errors


def outcomes_report(folder: Path, engines: list[EngineName], weights: Path, progress: Progress) -> str:
    errors = outcome_errors(folder, engines, weights, progress)
    rows = [
        (region, len(cases), *(np.mean(errors[name][region]) for name in errors))
        for region, cases in errors["No change"].items()
    ]
    return table(("Mean distance (mm)", "Cases", *errors), rows)
