"""Whether an optical scan is of the patient in the CT, at the right size and not mirrored."""

from dataclasses import dataclass

import numpy as np

from jawplan.geometry.edge_fitting import EdgeFit, Edges, fit_to_edges
from jawplan.geometry.queries import queries_of
from jawplan.geometry.samples import Samples
from jawplan.geometry.surface import Surface
from jawplan.geometry.transforms import transform_points

CLEARLY_BETTER = 0.8
"""One fit must leave at most this share of another's residual."""
SAME_RESIDUAL_MM = 0.01


@dataclass(frozen=True)
class Tolerances:
    """Lengths are in mm. Between `confirmed` and `refused` the data can't tell."""

    confirmed: float
    refused: float
    swell: float
    scale: float
    """As a share of the size."""


@dataclass(frozen=True, eq=False)
class Comparison:
    """A scan's samples, fitted as they are and as their mirror image."""

    scan: Surface
    samples: Samples
    rounding: np.ndarray
    edges: Edges
    fit: EdgeFit
    mirrored: EdgeFit

    def flaw(self, tolerances: Tolerances) -> str | None:
        """What shows that the right patient's scan has been altered."""
        if _fits(self.mirrored, tolerances) and _is_better(self.mirrored, self.fit):
            return "fits better as its mirror image, so its left and right are swapped"
        scaled = fit_to_edges(self.samples, self.rounding, self.edges, self.fit.matrix, scaled=True)
        excess = 1 / scaled.scale - 1
        if abs(excess) > tolerances.scale and _fits(scaled, tolerances) and _is_better(scaled, self.fit):
            return f"is {abs(excess):.1%} too {'large' if excess > 0 else 'small'} for this patient"
        return None

    def is_foreign(self, tolerances: Tolerances) -> bool:
        return self.fit.residual > tolerances.refused or abs(self.fit.swell) > 2 * tolerances.swell

    def doubt(self, tolerances: Tolerances) -> str:
        if not _fits(self.fit, tolerances):
            return f"it lies {self.miss:.2f} mm from the CT, more than a match should"
        if not _is_better(self.fit, self.mirrored) and self._asymmetry() > tolerances.confirmed:
            return "its mirror image fits as well"
        return ""

    @property
    def miss(self) -> float:
        """The residual, or the swelling that had to be allowed for, if that is more."""
        return max(min(self.fit.residual, self.edges.reach), abs(self.fit.swell) / 2)

    def _asymmetry(self) -> float:
        """A scan that is its own mirror image can't have its sides swapped."""
        reflected = transform_points(np.linalg.inv(self.fit.matrix) @ self.mirrored.matrix, self.samples.points)
        return float(np.percentile(queries_of(self.scan).distance(reflected), 75))


def _fits(fit: EdgeFit, tolerances: Tolerances) -> bool:
    return fit.residual <= tolerances.confirmed and abs(fit.swell) <= tolerances.swell


def _is_better(first: EdgeFit, second: EdgeFit) -> bool:
    return first.residual < min(CLEARLY_BETTER * second.residual, second.residual - SAME_RESIDUAL_MM)
