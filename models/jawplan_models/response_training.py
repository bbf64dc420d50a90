"""Teaching P2P-Conv the skin response. Each step is supervised by whole responses, not by one plan."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, fields
from functools import cached_property
from pathlib import Path

import numpy as np
import torch
from safetensors.torch import load_file, save_file
from torch import Tensor

from jawplan_models.p2p_conv import Neighbourhoods, P2PConv
from jawplan_models.response_network import (
    LEVER_MM,
    Inputs,
    compact_response,
    mirrored,
    mirrored_response,
    neighbourhoods_of,
)
from jawplan_models.training import Settings, train

TYPICAL_MOVEMENT = torch.tensor([3.5] * 3 + [np.radians(3.0) * LEVER_MM] * 3, dtype=torch.float32)
"""Millimetres on each axis of shift and of turn, so that the loss reads as the error of a typical plan."""
SEGMENTS_PER_STEP = 2


@dataclass(frozen=True, eq=False)
class Example:
    positions: Tensor
    inputs: Inputs
    target: Tensor
    """(segments, skin, 3, 6)"""

    @cached_property
    def neighbourhoods(self) -> Neighbourhoods:
        return neighbourhoods_of(self.positions.numpy(), self.target.shape[1])


def save_examples(examples: Sequence[Example], path: Path) -> None:
    tensors: dict[str, Tensor] = {}
    for number, example in enumerate(examples):
        parts = {"target": example.target, **vars(example.inputs)}
        tensors |= {f"{number}.{name}": tensor.half().contiguous() for name, tensor in parts.items()}
        tensors[f"{number}.positions"] = example.positions.float()
    save_file(tensors, path)


def load_examples(path: Path) -> list[Example]:
    tensors = load_file(path)
    return [
        Example(
            tensors[f"{n}.positions"],
            Inputs(*(tensors[f"{n}.{f.name}"] for f in fields(Inputs))),
            tensors[f"{n}.target"],
        )
        for n in range(sum(name.endswith(".target") for name in tensors))
    ]


def response_loss(predicted: Tensor, target: Tensor, weights: Tensor | float = 1.0) -> Tensor:
    """The distance error in mm, with the large errors counted more, since a surgeon sees those."""
    squared = ((predicted - target) * TYPICAL_MOVEMENT.to(target.device)).square().sum(dim=(-1, -2))
    return (weights * ((squared + 1e-4).sqrt() + 0.3 * squared.clamp(max=16))).mean()


def train_response(
    network: P2PConv,
    examples: Sequence[Example],
    settings: Settings,
    checkpoint: Path | None = None,
    report: Callable[[int, float], None] | None = None,
) -> None:
    def loss_of_step(rng: np.random.Generator, _: int) -> Tensor:
        example = examples[int(rng.integers(len(examples)))]
        # A ramus only turns and moves little skin, so it is drawn less often than a jaw.
        effect = (
            example.target[..., :3].float().square().sum(dim=(-1, -2)).mean(dim=1).numpy().astype(float) ** 0.3 + 1e-6
        )
        chosen = rng.choice(len(effect), min(SEGMENTS_PER_STEP, len(effect)), replace=False, p=effect / effect.sum())
        inputs = Inputs(*(part[chosen].float() for part in vars(example.inputs).values()))
        neighbourhoods, target = example.neighbourhoods, example.target[chosen].float()
        if rng.random() < 0.5:
            (neighbourhoods, inputs), target = mirrored(neighbourhoods, inputs), mirrored_response(target)
        predicted = compact_response(network, neighbourhoods, inputs)
        # The lips are few points, and where everyone looks first.
        weights = (1 + 4 * inputs.lip_freedom).to(predicted.device)
        return response_loss(predicted, target.to(predicted.device), weights / weights.mean())

    train(network, loss_of_step, settings, checkpoint, report)
