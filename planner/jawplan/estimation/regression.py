"""The other surface by PCA regression over the training people, which corrects the head model's own guess."""

from dataclasses import replace

import numpy as np

from jawplan.estimation.sides import CHANNEL, Side, facial_points
from jawplan.geometry.transforms import transform_points
from jawplan.head_model.model import Head, HeadModel
from jawplan_models.linear_maps import LowRankRegression
from jawplan_models.translation import OTHER, Kind

HALF_TRUSTED_PEOPLE = 24
"""A regression over this many people counts for as much as the head model."""


def new_bone_regression(model: HeadModel) -> LowRankRegression:
    """Only bone gains by one. A face comes no closer, and its lips may fold."""
    return LowRankRegression(3 * len(facial_points(model, "face")), 3 * len(model.channel("bone")))


def source_row(side: Side) -> np.ndarray:
    return _from_mean(side, side.head, facial_points(side.head.model, side.kind))


def corresponding(people: list[dict[Kind, Side]], source: Kind) -> tuple[np.ndarray, np.ndarray]:
    """A row for each person and each of the two surfaces: how it differs from the mean's, in the source's frame."""
    pairs = [(sides[source], sides[OTHER[source]].head) for sides in people]
    targets = [_from_mean(side, head, _others(side)) for side, head in pairs]
    return np.array([source_row(side) for side, _ in pairs]), np.array(targets)


def with_target_row(side: Side, row: np.ndarray) -> Head:
    model, other, points = side.head.model, _others(side), side.head.points.copy()
    points[other] = transform_points(side.frame, model.shape.mean[other] + row.reshape(-1, 3))
    return Head(model, points)


def corrected(side: Side, regression: LowRankRegression) -> Side:
    share = int(regression.people) / (int(regression.people) + HALF_TRUSTED_PEOPLE)
    row = share * regression.predict(source_row(side)) + (1 - share) * _from_mean(side, side.head, _others(side))
    return replace(side, head=with_target_row(side, row))


def _others(side: Side) -> np.ndarray:
    return side.head.model.channel(CHANNEL[OTHER[side.kind]])


def _from_mean(side: Side, head: Head, points: np.ndarray) -> np.ndarray:
    return (transform_points(np.linalg.inv(side.frame), head.points[points]) - head.model.shape.mean[points]).ravel()
