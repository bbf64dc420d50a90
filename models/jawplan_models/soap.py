"""SOAP (Vyas et al. 2024): Adam in the principal axes of each weight matrix's gradients."""

from collections.abc import Iterable

import torch
from torch import Tensor, nn

LONGEST_TURNED_SIDE = 300
"""Longer sides keep their own axes, which would cost more to find than they gain."""
STEPS_BETWEEN_TURNS = 40


class Soap(torch.optim.Optimizer):
    """For matrices. All its state exists from the start, so that it can be loaded and broadcast in place."""

    def __init__(self, matrices: Iterable[nn.Parameter], betas: tuple[float, float], weight_decay: float) -> None:
        super().__init__(matrices, {"lr": 0.0, "betas": betas, "weight_decay": weight_decay})
        for matrix in self.param_groups[0]["params"]:
            state = self.state[matrix]
            state.update(step=torch.zeros((), device=matrix.device))
            state.update(exp_avg=torch.zeros_like(matrix), exp_avg_sq=torch.zeros_like(matrix))
            for side in _turned_sides(matrix):
                state[f"axes{side}"] = torch.eye(matrix.shape[side], device=matrix.device)
                state[f"covariance{side}"] = torch.zeros_like(state[f"axes{side}"])

    @staticmethod
    def suits(parameter: Tensor) -> bool:
        return parameter.ndim == 2 and bool(_turned_sides(parameter))

    @torch.no_grad()
    def step(self) -> None:  # type: ignore[override]
        group = self.param_groups[0]
        rate, (first, second) = group["lr"], group["betas"]
        for matrix in (matrix for matrix in group["params"] if matrix.grad is not None):
            state, gradient = self.state[matrix], matrix.grad
            count = int(state["step"].add_(1))
            for side in _turned_sides(matrix):
                rows = gradient.movedim(side, 0)
                state[f"covariance{side}"].addmm_(rows, rows.T, beta=second, alpha=1 - second)
                if count < 10 or count % STEPS_BETWEEN_TURNS == 0:
                    _follow_axes(state, side)
            state["exp_avg"].lerp_(gradient, 1 - first)
            state["exp_avg_sq"].lerp_(_turned(gradient, state).square(), 1 - second)
            spread = (state["exp_avg_sq"] / (1 - second**count)).sqrt_().add_(1e-8)
            # An axis that has just turned may have momentum but no second moment yet.
            change = (_turned(state["exp_avg"], state) / (spread * (1 - first**count))).clamp_(-2, 2)
            matrix.mul_(1 - rate * group["weight_decay"]).add_(_turned(change, state, back=True), alpha=-rate)


def _turned_sides(matrix: Tensor) -> list[int]:
    return [side for side, length in enumerate(matrix.shape) if length <= LONGEST_TURNED_SIDE]


def _turned(values: Tensor, state: dict[str, Tensor], back: bool = False) -> Tensor:
    for side in _turned_sides(values):
        axes = state[f"axes{side}"] if back else state[f"axes{side}"].T
        values = axes @ values if side == 0 else values @ axes.T
    return values


def _follow_axes(state: dict[str, Tensor], side: int) -> None:
    """One round of power iteration. The second moments stay with their axes as those change places."""
    axes = state[f"axes{side}"]
    stretched = state[f"covariance{side}"] @ axes
    order = (stretched * axes).sum(dim=0).argsort(descending=True, stable=True)
    state["exp_avg_sq"].copy_(state["exp_avg_sq"].index_select(side, order))
    axes.copy_(torch.linalg.qr(stretched[:, order].cpu()).Q)
