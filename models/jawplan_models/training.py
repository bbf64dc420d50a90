"""A seeded training loop that resumes exactly, and shares its work when started by torchrun."""

import atexit
import json
import math
import os
from collections.abc import Callable
from dataclasses import asdict, dataclass
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, distributed, nn

from jawplan_models.device import best_device
from jawplan_models.soap import Soap
from jawplan_models.weights import check_shapes, read_tensors, write_tensors

BETAS = (0.9, 0.99)


@dataclass(frozen=True)
class Settings:
    """AdamW or SOAP, with a linear warm-up and a cosine decay to `final_rate_share` of the learning rate."""

    steps: int
    learning_rate: float = 1e-3
    warm_up_steps: int = 100
    final_rate_share: float = 0.02
    weight_decay: float = 0.01
    largest_gradient_norm: float = 1.0
    seed: int = 0
    checkpoint_every: int = 200
    stairs: int = 0
    """If not 0, the rate falls in this many steps."""
    soap: bool = False
    """Each step then takes a fifth longer, and teaches about as much as two."""

    def rate_at(self, step: int) -> float:
        """The learning rate of a step, counted from zero."""
        if step < self.warm_up_steps:
            return self.learning_rate * (step + 1) / self.warm_up_steps
        decayed = (step - self.warm_up_steps) / max(self.steps - 1 - self.warm_up_steps, 1)
        decayed = min(math.floor(decayed * (self.stairs + 1)) / self.stairs, 1) if self.stairs else decayed
        cosine = (1 + math.cos(math.pi * decayed)) / 2
        return self.learning_rate * (self.final_rate_share + (1 - self.final_rate_share) * cosine)


def process_rank() -> int:
    """This process's number under torchrun, else 0. Only process 0 should write results."""
    return int(os.environ.get("RANK", 0))


def process_count() -> int:
    return int(os.environ.get("WORLD_SIZE", 1))


def training_device() -> torch.device:
    """The best device; under torchrun, this process's own GPU."""
    device = best_device()
    return torch.device("cuda", int(os.environ.get("LOCAL_RANK", 0))) if device.type == "cuda" else device


def train(
    module: nn.Module,
    loss_of_step: Callable[[np.random.Generator, int], Tensor],
    settings: Settings,
    checkpoint_path: Path | None = None,
    report: Callable[[int, float], None] | None = None,
) -> None:
    """Train the module in place, on the device where it is, going on from `checkpoint_path` if that file exists.

    `loss_of_step` gets a generator that depends only on the seed, the step and the process, and the step's number.
    `report` gets the number of steps done and that step's loss. Under torchrun the gradients and
    losses are averaged, and only process 0 reports and uses the checkpoint.
    """
    parameters = [parameter for parameter in module.parameters() if parameter.requires_grad]
    optimisers = _optimisers(parameters, settings)
    state, leads = _training_state(module, optimisers), process_rank() == 0
    if leads and checkpoint_path is not None and Path(checkpoint_path).exists():
        _resume(state, checkpoint_path, settings)

    module.train()
    shared = _join_other_processes(parameters[0].device)
    if shared:
        for tensor in state.values():
            distributed.broadcast(tensor, src=0)
    for step in range(int(state["steps_done"]), settings.steps):
        module.zero_grad()
        loss = loss_of_step(np.random.default_rng([settings.seed, step, process_rank()]), step)
        loss.backward()
        loss = _average_over_processes(parameters, loss) if shared else loss.detach()
        _clip_gradients(parameters, settings.largest_gradient_norm, step)
        for optimiser in optimisers:
            for group in optimiser.param_groups:
                group["lr"] = settings.rate_at(step)
            optimiser.step()
        state["steps_done"] += 1

        due = (step + 1) % settings.checkpoint_every == 0 or step + 1 == settings.steps
        if leads and due and checkpoint_path is not None:
            write_tensors(state, checkpoint_path, {"settings": _describe(settings)})
        if leads and report is not None:
            report(step + 1, float(loss))
    module.zero_grad()
    module.eval()


def _optimisers(parameters: list[nn.Parameter], settings: Settings) -> list[torch.optim.Optimizer]:
    if not settings.soap:
        return [_adamw(parameters, settings)]
    others = [parameter for parameter in parameters if not Soap.suits(parameter)]
    return [Soap(filter(Soap.suits, parameters), BETAS, settings.weight_decay), _adamw(others, settings)]


def _adamw(parameters: list[nn.Parameter], settings: Settings) -> torch.optim.AdamW:
    groups = [
        {"params": [matrix for matrix in parameters if matrix.ndim > 1], "weight_decay": settings.weight_decay},
        {"params": [vector for vector in parameters if vector.ndim <= 1], "weight_decay": 0.0},
    ]
    optimiser = torch.optim.AdamW(groups, betas=BETAS, fused=True)
    # Made now instead of at the first step, the moments can be loaded and broadcast in place.
    for parameter in parameters:
        optimiser.state[parameter] = {
            "step": torch.zeros((), device=parameter.device),
            "exp_avg": torch.zeros_like(parameter),
            "exp_avg_sq": torch.zeros_like(parameter),
        }
    return optimiser


def _training_state(module: nn.Module, optimisers: list[torch.optim.Optimizer]) -> dict[str, Tensor]:
    """The live tensors that together decide how training goes on."""
    state = {f"module.{name}": tensor for name, tensor in module.state_dict().items()}
    for name, parameter in module.named_parameters():
        for optimiser in optimisers:
            state |= {f"{moment}.{name}": tensor for moment, tensor in optimiser.state.get(parameter, {}).items()}
    return state | {"steps_done": torch.tensor(0, device=next(module.parameters()).device)}


def _describe(settings: Settings) -> str:
    return json.dumps({name: value for name, value in asdict(settings).items() if name != "checkpoint_every"})


def _resume(state: dict[str, Tensor], path: Path, settings: Settings) -> None:
    stored, metadata = read_tensors(path)
    if metadata.get("settings") != _describe(settings):
        raise ValueError(
            f"{path} was trained with {metadata.get('settings')}, not {_describe(settings)}. "
            "Use those settings to resume, or another checkpoint file to start afresh."
        )
    check_shapes(stored, state, path)
    for name, tensor in state.items():
        tensor.copy_(stored[name])


def _clip_gradients(parameters: list[nn.Parameter], largest_norm: float, step: int) -> None:
    gradients = [parameter.grad for parameter in parameters if parameter.grad is not None]
    norm = nn.utils.get_total_norm(gradients)
    if not norm.isfinite():
        raise FloatingPointError(f"The gradient of step {step + 1} is {norm}: check its example or lower the rate.")
    if norm > largest_norm:
        nn.utils.clip_grads_with_norm_(parameters, largest_norm, norm)


def _join_other_processes(device: torch.device) -> bool:
    """Joins torchrun's other processes, and tells whether there are any."""
    if process_count() > 1 and not distributed.is_initialized():
        if device.type == "cuda":
            torch.cuda.set_device(device)
        distributed.init_process_group("nccl" if device.type == "cuda" else "gloo")
        # It stays open for later calls: torchrun's store cannot safely host a second group of the same name.
        atexit.register(distributed.destroy_process_group)
    return distributed.is_available() and distributed.is_initialized()


def _average_over_processes(parameters: list[nn.Parameter], loss: Tensor) -> Tensor:
    """Replaces each gradient by its mean and returns the mean loss, in a single message."""
    gradients = [torch.zeros_like(parameter) if parameter.grad is None else parameter.grad for parameter in parameters]
    message = torch.cat([tensor.flatten() for tensor in (*gradients, loss.detach().to(gradients[0].dtype))])
    distributed.all_reduce(message)
    message /= distributed.get_world_size()
    for parameter, mean in zip(parameters, message[:-1].split([each.numel() for each in parameters]), strict=True):
        parameter.grad = mean.view_as(parameter)
    return message[-1]
