"""What every training run shares: its progress lines and its result."""

from collections.abc import Callable
from pathlib import Path

from torch import nn

from jawplan.files.atomic import replacing
from jawplan.progress import Progress
from jawplan_models.training import Settings, process_rank
from jawplan_models.weights import save_weights


def loss_reporter(settings: Settings, progress: Progress) -> Callable[[int, float], None]:
    losses = []

    def report(step: int, loss: float) -> None:
        losses.append(loss)
        if step % 100 == 0 or step == settings.steps:
            progress(step / settings.steps, f"Step {step}: loss {sum(losses) / len(losses):.3f} mm")
            losses.clear()

    return report


def save_trained(network: nn.Module, output: Path, metadata: dict[str, str]) -> None:
    if process_rank() == 0:
        with replacing(output) as temporary:
            save_weights(network, temporary, metadata)
