"""Deformable CPD for users' own point sets."""

import warnings
from collections.abc import Callable
from functools import wraps
from typing import Any, ParamSpec

from jawplan_models import cpd
from jawplan_models.device import CPU, run_with_fallback

Arguments = ParamSpec("Arguments")


def _falling_back[**Arguments](fit: Callable[Arguments, cpd.Warp]) -> Callable[Arguments, cpd.Warp]:
    @wraps(fit)
    def fit_anywhere(*points: Any, **options: Any) -> cpd.Warp:
        first = options.pop("device", None) or CPU
        outcome = run_with_fallback(lambda device: fit(*points, **{**options, "device": device}), first)
        for warning in outcome.warnings:
            warnings.warn(warning, RuntimeWarning, stacklevel=2)
        return outcome.value

    return fit_anywhere


fit_template = _falling_back(cpd.fit_template)
