"""Deformable coherent point drift (Myronenko and Song 2010), in millimetres and in linear memory.

A displacement is a sum of Gaussians about a few centres. Their coefficients nearly cancel one another, so they are
solved for and summed in float64; skipping the centres out of reach of each tile of points pays for that.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
import torch
from scipy.spatial import KDTree
from torch import Tensor

from jawplan_models.device import CPU, float64_device
from jawplan_models.nearest import nearest_points
from jawplan_models.sampling import compact_groups, farthest_points, poisson_disk

REACH_IN_WIDTHS = 6.5
CPU_TILE_POINTS = 384
GPU_TILE_POINTS = 32768
# Added to the diagonal, as a share of its largest entry: close centres make the system singular to rounding.
RIDGE = 1e-12

USUAL_CENTRES = (100, 600)
BROAD_CENTRES = 20
BROAD_WIDTHS = 4.0
# The narrow Gaussians start this much stiffer, so that features are first carried to their match and not reshaped.
FIRST_STIFFENING = 1e3
COARSEST_POINTS = 2000
# A target counts as this many independent measurements however densely it is sampled.
INDEPENDENT_POINTS = 1000
SMALLEST_SIGMA_MM = 0.01


@dataclass(frozen=True, eq=False)
class _Kernel:
    centres: np.ndarray  # (centres, d)
    widths_mm: np.ndarray  # (centres,)
    variances: np.ndarray  # (centres,): the prior variance of the part of the field that has this width
    device: torch.device

    def at(self, points: np.ndarray, near: np.ndarray) -> Tensor:
        """exp(-distance² / 2 width²) from the points to the centres `near`, (points, near)."""
        rows, columns = points - points[0], self.centres[near] - points[0]
        rows = np.column_stack([rows, -(rows**2).sum(axis=1) / 2, np.ones(len(rows))])
        columns = np.column_stack([columns, np.ones(len(columns)), -(columns**2).sum(axis=1) / 2])
        return (self.tensor(rows) @ self.tensor(columns / self.widths_mm[near, None] ** 2).T).exp_()

    def roughness(self) -> Tensor:
        """The prior's precision (centres, centres) over the coefficients. Different widths are independent."""
        alike = self.widths_mm[:, None] == self.widths_mm
        return self.at(self.centres, np.arange(len(self.centres))) * self.tensor(alike / self.variances)

    def with_broad_part(self, variance: float) -> "_Kernel":
        """Adds a few far wider Gaussians, without which a surface would sooner bulge than shift as a whole."""
        broad = self.centres[farthest_points(self.centres, min(BROAD_CENTRES, len(self.centres)))]
        widths = np.append(self.widths_mm, np.full(len(broad), BROAD_WIDTHS * self.widths_mm.max()))
        variances = np.append(self.variances, np.full(len(broad), variance))
        return _Kernel(np.concatenate([self.centres, broad]), widths, variances, self.device)

    def tiles(self, points: np.ndarray) -> Iterator[tuple[np.ndarray, Tensor, Tensor]]:
        """For each compact group of points: its indices, those of the centres in reach, and the kernel between them."""
        size = CPU_TILE_POINTS if self.device.type == "cpu" else GPU_TILE_POINTS
        for rows in compact_groups(points, size):
            tile = points[rows]
            gaps = self.centres - self.centres.clip(tile.min(axis=0), tile.max(axis=0))
            near = np.flatnonzero((gaps**2).sum(axis=1) < (REACH_IN_WIDTHS * self.widths_mm) ** 2)
            yield rows, torch.as_tensor(near, device=self.device), self.at(tile, near)

    def tensor(self, array: np.ndarray) -> Tensor:
        return torch.tensor(array, dtype=torch.float64, device=self.device)


@dataclass(frozen=True, eq=False)
class Warp:
    """A smooth field that fades to zero a few widths away from the points it was fitted on."""

    kernel: _Kernel
    coefficients: Tensor  # (centres, c)

    def displacement(self, query: np.ndarray, dtype: type = np.float64) -> np.ndarray:
        """The field (n, c) at points (n, d)."""
        query = _checked_points(query, "query points", self.kernel.centres.shape[1], at_least=0)
        values: np.ndarray = np.empty((len(query), self.coefficients.shape[1]), dtype=dtype)
        for rows, near, kernel in self.kernel.tiles(query):
            values[rows] = (kernel @ self.coefficients.index_select(0, near)).cpu().numpy()
        return values

    def __call__(self, points: np.ndarray) -> np.ndarray:
        """The points (n, d), moved."""
        return points + self.displacement(points)


class _MStep:
    """Minimises sum(weight * |value - field(point)|²) + stiffness * |field|², in the kernel's norm (their eq. 22)."""

    def __init__(self, kernel: _Kernel, points: np.ndarray) -> None:
        self._kernel, self._count = kernel, len(points)
        self._tiles = [(torch.as_tensor(rows, device=kernel.device), *rest) for rows, *rest in kernel.tiles(points)]
        self._roughness = kernel.roughness()

    def factor(self, weights: Tensor, stiffness: np.ndarray) -> Tensor:
        """For weights (points,) and a stiffness (1,) or (centres,) that is the same for centres of one width."""
        normal = self._kernel.tensor(stiffness) * self._roughness
        roots = weights.sqrt()[:, None]
        for rows, near, kernel in self._tiles:
            weighted = kernel * roots[rows]
            if len(near) == len(normal):
                normal.addmm_(weighted.T, weighted)
            else:
                places = near[:, None] * len(normal) + near
                normal.view(-1).scatter_add_(0, places.view(-1), (weighted.T @ weighted).view(-1))
        normal.diagonal().add_(RIDGE * normal.diagonal().max())
        return torch.linalg.cholesky(normal)

    def solve(self, factor: Tensor, values: Tensor) -> Warp:
        """`values` come weighted."""
        projected = values.new_zeros(len(factor), values.shape[1])
        for rows, near, kernel in self._tiles:
            projected.index_add_(0, near, (values.index_select(0, rows).T @ kernel).T.contiguous())
        return Warp(self._kernel, torch.cholesky_solve(projected, factor).contiguous())

    def displacement(self, warp: Warp) -> Tensor:
        """`warp.displacement` at this step's own points, from the kernel values already at hand."""
        values = warp.coefficients.new_empty(self._count, warp.coefficients.shape[1])
        for rows, near, kernel in self._tiles:
            values[rows] = kernel @ warp.coefficients[near]
        return values


class CoherentField:
    """CPD with known correspondences: smooth fields through values at fixed points (m, d), factored once.

    `width_mm` is the Gaussians' standard deviation. `stiffness` is the values' noise variance over the field's own
    variance: about 1e-3 follows the values closely, and about 1 smooths them and shrinks them where points are few.
    `centres` is an array (centres, d), or how many to pick from the points. With one centre to each square
    width of surface, a constant ripples by 3%, and by 8% at free edges; with three, by a tenth of that or less.
    """

    def __init__(
        self,
        points: np.ndarray,
        width_mm: float,
        stiffness: float,
        centres: int | np.ndarray,
        device: torch.device | None = None,
    ) -> None:
        points = _checked_points(points, "points")
        _check_positive(stiffness=stiffness)
        self._count = len(points)
        self._kernel = _kernel_on(points, width_mm, centres, device)
        self._step = _MStep(self._kernel, points)
        self._factor = self._step.factor(self._kernel.tensor(np.ones(len(points))), np.array([stiffness]))

    def fit(self, values: np.ndarray) -> Warp:
        """The field through values (m, c)."""
        if values.ndim != 2 or len(values) != self._count:
            raise ValueError(f"This field needs values of shape ({self._count}, c), but got {values.shape}.")
        return self._step.solve(self._factor, self._kernel.tensor(values))


def fit_template(
    template_points: np.ndarray,
    target_points: np.ndarray,
    *,
    width_mm: float = 25.0,
    flexibility_mm: float = 2.0,
    broad_flexibility_mm: float = 5.0,
    centres: int | np.ndarray | None = None,
    outlier_share: float = 0.05,
    neighbours: int = 8,
    iterations: int = 40,
    initial_sigma_mm: float = 10.0,
    blur: float = 0.65,
    evenness: float = 0.02,
    device: torch.device | None = None,
    checkpoint: Callable[[float], None] | None = None,
) -> Warp:
    """The smooth warp that lays a roughly aligned template (m, 3) on a target (n, 3), which may cover only part of it.

    width_mm: the distance over which points move together.
    flexibility_mm: the prior's standard deviation of such movement.
    broad_flexibility_mm: that of a further movement, four times as wide. The published prior has none.
    centres: of the Gaussians, or how many. By default there is one to each square width of the template.
    outlier_share: the part of the target expected to match nothing.
    neighbours: how many template points each target point considers. So that they span the first, wide search,
        large clouds are fitted thinned first.
    iterations: the steps on the thinnest clouds; each four times denser pair gets a quarter as many.
    initial_sigma_mm: about how far apart the two start.
    blur: the least sigma, in template spacings. At 0, as published, the template slides along the surface to pair
        its points off with the target's.
    evenness: the part of each template point's mixture weight that is not learned. At 1, as published, the template
        crowds to wherever the target is densest.
    device: where to compute; by default the CPU.
    checkpoint: called with the fraction done.

    Example:
        >>> template = jawplan.demo_case().anatomy.envelope.vertices[::20]
        >>> warp = jawplan.fit_template(template, template + (3, 0, 0))
        >>> round(float((warp(template) - template)[:, 0].mean()))  # mm
        3
    """
    template = _checked_points(template_points, "template points")
    target = _checked_points(target_points, "target points", template.shape[1])
    _check_positive(width_mm=width_mm, flexibility_mm=flexibility_mm, initial_sigma_mm=initial_sigma_mm)
    _check_positive(neighbours=neighbours, iterations=iterations)
    if not 0 < evenness <= 1:
        raise ValueError(f"evenness must be above 0 and at most 1, but is {evenness}.")
    if not 0 <= outlier_share < 1:
        raise ValueError(f"outlier_share must be at least 0 and below 1, but is {outlier_share}.")
    if centres is None:
        centres = int(np.clip(len(template) * (_spacing(template) / width_mm) ** 2, *USUAL_CENTRES))
    kernel = _kernel_on(template, width_mm, centres, device)
    if broad_flexibility_mm > 0:
        kernel = kernel.with_broad_part((broad_flexibility_mm / flexibility_mm) ** 2)
    narrow = kernel.widths_mm < kernel.widths_mm.max()
    clutter = outlier_share / (1 - outlier_share) / np.prod(np.ptp(target, axis=0) + width_mm)

    warp = Warp(kernel, kernel.tensor(np.zeros_like(kernel.centres)))
    variance = initial_sigma_mm**2
    levels = _coarse_to_fine(template, target)
    for level, (sources, goals) in enumerate(levels):
        step, start, aims = _MStep(kernel, sources), kernel.tensor(sources), kernel.tensor(goals)
        moved, shares = start + step.displacement(warp), start.new_ones(len(start))
        alpha = len(goals) / INDEPENDENT_POINTS / flexibility_mm**2
        steps = max(iterations // 4**level, min(iterations, 3))
        least_variance = max(blur * _spacing(sources), SMALLEST_SIGMA_MM) ** 2
        for done in range(steps):
            variance = max(variance, least_variance)
            mass, pull, spread = _expectation(moved, shares, aims, variance, neighbours, clutter)
            shares = evenness + (1 - evenness) * mass / mass.mean()
            held_back = FIRST_STIFFENING ** ((1 - (done + 1) / steps) * narrow * (level == 0))
            warp = step.solve(step.factor(mass, alpha * variance * held_back), pull + mass[:, None] * (moved - start))
            change = start + step.displacement(warp) - moved
            moved = moved + change
            # Their eq. 23, about the previous positions so that nothing large cancels.
            spread = spread + mass @ change.square().sum(dim=1) - 2 * (pull * change).sum()
            variance = float(spread / (mass.sum() * template.shape[1]))
            if checkpoint is not None:
                checkpoint((level + (done + 1) / steps) / len(levels))
    return warp


def _expectation(
    moved: Tensor, shares: Tensor, target: Tensor, variance: float, neighbours: int, clutter: float
) -> tuple[Tensor, Tensor, Tensor]:
    """The posterior's mass (m,) on each moved point, its pull (m, d) on each, and its sum of squared distances."""
    distances, nearest = nearest_points(target, moved, min(neighbours, len(moved)))
    squares, nearest = distances.square(), nearest.flatten()
    # Measured from the nearest point's, the likelihoods cannot all underflow.
    posterior = shares.index_select(0, nearest).view_as(squares) * ((squares[:, :1] - squares) / (2 * variance)).exp()
    uniform = clutter * len(moved) * (2 * np.pi * variance) ** (moved.shape[1] / 2)
    posterior /= posterior.sum(dim=1, keepdim=True) + uniform * (squares[:, :1] / (2 * variance)).clamp(max=200).exp()
    mass, *sums = (
        shares.new_zeros(len(moved)).scatter_add_(0, nearest, weighted.flatten())
        for weighted in (posterior, *(posterior * column[:, None] for column in target.T))
    )
    return mass, torch.stack(sums, dim=1) - mass[:, None] * moved, (posterior * squares).sum()


def _coarse_to_fine(template: np.ndarray, target: np.ndarray) -> list[tuple[np.ndarray, np.ndarray]]:
    # In a k-d tree's order, neighbour queries stay in the cache.
    levels = [(template[KDTree(template).indices], target[KDTree(target).indices])]
    while max(map(len, levels[0])) > COARSEST_POINTS:
        template, target = (
            cloud[poisson_disk(cloud, len(cloud) // 4)] if len(cloud) > COARSEST_POINTS else cloud
            for cloud in levels[0]
        )
        levels.insert(0, (template, target))
    return levels


def _spacing(points: np.ndarray) -> float:
    """The side of the square of surface that a typical point stands for."""
    rank = min(8, len(points))
    radii = KDTree(points).query(points[:: 1 + len(points) // 500], [rank])[0]
    return float(np.median(radii) * np.sqrt(np.pi / max(rank - 1, 1)))


def _kernel_on(points: np.ndarray, width_mm: float, centres: int | np.ndarray, device: torch.device | None) -> _Kernel:
    _check_positive(width_mm=width_mm)
    if not isinstance(centres, np.ndarray):
        centres = points[farthest_points(points, min(centres, len(points)))]
    centres = _checked_points(centres, "centres", points.shape[1])
    ones = np.ones(len(centres))
    return _Kernel(centres, width_mm * ones, ones, float64_device(device or CPU))


def _checked_points(points: np.ndarray, name: str, dimensions: int | None = None, at_least: int = 1) -> np.ndarray:
    points = np.asarray(points, dtype=float)
    if points.ndim != 2 or len(points) < at_least or dimensions not in (None, points.shape[1]):
        raise ValueError(f"The {name} must have shape (n, {dimensions or 'd'}), but have {points.shape}.")
    if not np.isfinite(points).all():
        raise ValueError(f"The {name} must be finite, but some are NaN or infinite.")
    return points


def _check_positive(**settings: float) -> None:
    for name, value in settings.items():
        if not value > 0:
            raise ValueError(f"{name} must be positive, but is {value}.")
