"""From a predicted cloud to a mesh: CPD of four templates, all from the head model, with the best one kept."""

import numpy as np
import torch
from scipy.spatial import cKDTree

from jawplan.estimation.sides import CHANNEL, Side
from jawplan.geometry.transforms import transform_points
from jawplan.head_model.model import Head
from jawplan_models.cpd import Warp, fit_template
from jawplan_models.device import CPU
from jawplan_models.parallel import in_parallel
from jawplan_models.sampling import poisson_disk
from jawplan_models.translation import OTHER, spread_from

TRIAL_POINTS = 1500
BUILD_DEVIATIONS = 1.5
WIDTH_MM, FLEXIBILITY_MM = 30.0, 1.5


def shape_error(first: np.ndarray, second: np.ndarray) -> float:
    """Eq. 8, between two clouds."""
    gaps = (cKDTree(b).query(a)[0] for a, b in ((first, second), (second, first)))
    return float(np.mean([np.sqrt(np.mean(gap**2)) for gap in gaps]))


def templates_for(side: Side) -> list[np.ndarray]:
    """The model's points, aligned: its mean, its guess for this patient, and that guess fuller and leaner."""
    model = side.head.model
    guess = transform_points(np.linalg.inv(side.frame), side.head.points)
    seen = model.channel(CHANNEL[side.kind])[::20]
    near_face = np.linalg.norm(model.shape.mean - model.landmarks["PNS"], axis=1) < 90
    build = model.shape.posterior(seen, guess[seen], 8.0).principal(1, near_face.astype(float)).modes[0]
    return [model.shape.mean, guess, guess + BUILD_DEVIATIONS * build, guess - BUILD_DEVIATIONS * build]


def fitted_template(
    side: Side,
    predicted: np.ndarray,
    mean_cloud: np.ndarray,
    templates: list[np.ndarray],
    device: torch.device = CPU,
) -> Head:
    """The head, in the scan's frame, whose other surface lies on `predicted`. `mean_cloud` samples the mean's."""
    model = side.head.model
    other = model.channel(CHANNEL[OTHER[side.kind]])
    mean = model.shape.mean[other]
    clouds = [mean_cloud + spread_from(mean, template[other] - mean, mean_cloud) for template in templates]

    def fit(cloud: np.ndarray, target: np.ndarray, centres: int, iterations: int) -> Warp:
        return fit_template(
            cloud,
            target,
            width_mm=WIDTH_MM,
            flexibility_mm=FLEXIBILITY_MM,
            centres=centres,
            iterations=iterations,
            initial_sigma_mm=6.0,
            device=device,
        )

    best = 0
    if len(templates) > 1:
        some, sparse = poisson_disk(mean_cloud, TRIAL_POINTS), predicted[:: len(predicted) // 2000]
        errors = in_parallel(
            lambda cloud: shape_error(fit(cloud[some], sparse, 60, 10)(cloud[some]), sparse), clouds, device
        )
        best = int(np.argmin(errors))
    points = side.head.points.copy()
    points[other] = transform_points(side.frame, fit(clouds[best], predicted, 130, 20)(templates[best][other]))
    return Head(model, points)
