"""Each engine against real faces after surgery, by region, beside predicting no change."""

from collections import defaultdict
from pathlib import Path

import numpy as np

from jawplan.anatomy import Anatomy
from jawplan.evaluation.table import table
from jawplan.geometry.queries import Locator
from jawplan.geometry.transforms import transform_points
from jawplan.learning.outcomes import read_outcomes
from jawplan.prediction.predictor import Predictor
from jawplan.progress import Progress


def facial_regions(anatomy: Anatomy) -> dict[str, np.ndarray]:
    """Masks of the face's measured vertices."""
    to_head = np.linalg.inv(anatomy.head_frame)
    marks = {name: transform_points(to_head, point) for name, point in anatomy.landmarks.items()}
    x, y, z = transform_points(to_head, anatomy.face.vertices).T
    face = ~anatomy.rebuilt_face & (z < 5) & (z > marks["Me'"][2] - 3) & (y < marks["Sto"][1] + 65)
    lips, middle = (
        anatomy.lips.height(anatomy.face.vertices),
        face & (np.abs(anatomy.lips.across(anatomy.face.vertices)) < 1.1),
    )
    middle &= y < marks["Sto"][1] + 35
    nose = middle & (z >= marks["Sn"][2]) & (x < marks["Al_L"][0] + 2) & (x > marks["Al_R"][0] - 2)
    regions = {
        "Nose": nose,
        "Upper lip": middle & (z < marks["Sn"][2]) & (lips > 0),
        "Lower lip": middle & (lips <= 0) & (z > marks["B'"][2]),
        "Chin": middle & (z <= marks["B'"][2]),
    }
    return regions | {"Cheeks": face & ~np.any(list(regions.values()), axis=0), "Whole face": face}


def outcome_errors(
    folder: Path, engines: list[str], weights: Path, progress: Progress
) -> dict[str, dict[str, list[float]]]:
    """Mean distance to the real face in mm: by predictor, then region, then case."""
    errors: dict[str, dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
    for outcome in read_outcomes(folder):
        progress(0, f"Scoring {outcome.name}")
        plan, real, predictor = outcome.case.plan, Locator(outcome.after), Predictor(outcome.case, weights=weights)
        faces = {"No change": plan.anatomy.face} | {
            engine: predictor.prepare(plan, engine).predict(plan) for engine in engines
        }
        on_edge = np.zeros(len(outcome.after.vertices))
        on_edge[outcome.after.boundary_edges] = 1
        for region, vertices in facial_regions(plan.anatomy).items():
            # All predictors are scored on the same vertices: those that the scan reaches.
            scanned = np.all(
                [real.spots(face.vertices[vertices]).of(on_edge) < 0.99 for face in faces.values()], axis=0
            )
            for name, face in faces.items():
                if scanned.any():
                    errors[name][region].append(float(real.distance(face.vertices[vertices][scanned]).mean()))
    return errors


def outcomes_report(folder: Path, engines: list[str], weights: Path, progress: Progress) -> str:
    errors = outcome_errors(folder, engines, weights, progress)
    rows = [
        (region, len(cases), *(np.mean(errors[name][region]) for name in errors))
        for region, cases in errors["No change"].items()
    ]
    return table(("Mean distance (mm)", "Cases", *errors), rows)
