"""Teaching both directions of a `Translator` at once, from paired clouds with no correspondence."""

from collections.abc import Callable
from dataclasses import dataclass, fields
from pathlib import Path

import numpy as np
import torch
from safetensors.numpy import load_file, save_file
from torch import Tensor

from jawplan_models.p2p_losses import total_loss
from jawplan_models.training import Settings, train
from jawplan_models.translation import MIRROR, OTHER, Cloud, Kind, Translator

STRETCH = 0.04


@dataclass(frozen=True, eq=False)
class Pair:
    """One person. Each kind has several disjoint subsets, aligned by that surface alone."""

    clouds: dict[Kind, Cloud]
    bone_from_face: np.ndarray
    """The rigid 4 x 4 from the face's frame to the bone's."""

    def save(self, path: Path) -> None:
        arrays = {
            f"{kind}.{name}": values.astype(np.float16 if name == "normals" else np.float32)
            for kind, cloud in self.clouds.items()
            for name, values in vars(cloud).items()
        }
        save_file(arrays | {"bone_from_face": np.ascontiguousarray(self.bone_from_face)}, path)

    @staticmethod
    def load(path: Path) -> "Pair":
        arrays = load_file(path)
        clouds = {kind: Cloud(*(arrays[f"{kind}.{part.name}"] for part in fields(Cloud))) for kind in OTHER}
        return Pair(clouds, arrays["bone_from_face"])


def pair_loss(translator: Translator, pair: Pair, rng: np.random.Generator, pairing: bool, varied: bool) -> Tensor:
    """With `pairing`, any face subset goes with any bone subset: N2 x N2 pairs. `varied` mirrors and stretches."""
    clouds = {kind: cloud[int(rng.integers(len(cloud.points))) * pairing] for kind, cloud in pair.clouds.items()}
    turn, shift = pair.bone_from_face[:3, :3], pair.bone_from_face[:3, 3]
    if varied:
        if rng.random() < 0.5:
            clouds = {kind: cloud.mirrored() for kind, cloud in clouds.items()}
            turn, shift = turn * np.outer(MIRROR, MIRROR), shift * MIRROR
        # The two frames differ by a few degrees, so the same stretch in each is all but the same stretch.
        stretch = 1 + STRETCH * rng.standard_normal(3).clip(-2, 2)
        clouds = {kind: Cloud(cloud.points * stretch, cloud.normals, cloud.places) for kind, cloud in clouds.items()}
        shift = shift * stretch
    predicted_bone, predicted_face = translator.from_face(clouds["face"]), translator.from_bone(clouds["bone"])
    face, bone, linear, offset = map(
        predicted_face.new_tensor, (clouds["face"].points, clouds["bone"].points, turn.T, shift)
    )
    return total_loss(face @ linear + offset, bone, predicted_face, predicted_bone @ linear + offset)


def train_translator(
    translator: Translator,
    draw: Callable[[np.random.Generator, int], Pair],
    settings: Settings,
    batch: int = 1,
    pairing: bool = True,
    varied: bool = True,
    checkpoint: Path | None = None,
    report: Callable[[int, float], None] | None = None,
) -> None:
    """`draw` picks the person for a step, given its number."""

    def loss_of_step(rng: np.random.Generator, step: int) -> Tensor:
        losses = [pair_loss(translator, draw(rng, step), rng, pairing, varied) for _ in range(batch)]
        return torch.stack(losses).mean()

    train(translator, loss_of_step, settings, checkpoint, report)
