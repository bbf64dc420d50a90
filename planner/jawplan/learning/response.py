"""Training the network that ships, from the public data to the weights file."""

from dataclasses import asdict, dataclass
from pathlib import Path

import torch

from jawplan.errors import JawplanError
from jawplan.files.atomic import replacing
from jawplan.learning.examples import write_examples
from jawplan.learning.patients import training_subjects
from jawplan.progress import Progress, portion, silent
from jawplan_models.p2p_conv import P2PConv
from jawplan_models.response_network import new_network
from jawplan_models.response_training import Example, load_examples, train_response
from jawplan_models.training import Settings, process_rank, training_device
from jawplan_models.weights import save_weights

CREDIT = "Learned from simulated surgery on OpenKBP heads and on draws from jawplan's head model: see CREDITS.md."


@dataclass(frozen=True)
class Recipe:
    people: int
    synthetic: int
    steps: int
    seed: int


def train_network(data: Path, work: Path, output: Path, recipe: Recipe, progress: Progress = silent) -> None:
    """Examples and checkpoints are kept in `work`, so the same call resumes after a kill."""
    subjects, examples = training_subjects(data, work, recipe.people, recipe.synthetic), []
    for done, subject in enumerate(subjects):
        progress(0.4 * done / len(subjects), f"Solving the mechanics of {subject.name}")
        try:
            examples += load_examples(write_examples(subject, work / "examples"))
        except JawplanError as error:
            progress(0.4 * done / len(subjects), f"Left out: {error}")
    if not examples:
        raise JawplanError(f"No head in {data} could be used; check that it is the folder of public data.")
    torch.manual_seed(recipe.seed)
    settings = Settings(
        recipe.steps, learning_rate=1.2e-3, warm_up_steps=min(100, recipe.steps // 10), seed=recipe.seed
    )
    name = "-".join(f"{key}{value}" for key, value in asdict(recipe).items())
    checkpoint = work / f"checkpoint-{name}.safetensors"
    fit_and_save(new_network(), examples, settings, checkpoint, output, {"recipe": name}, portion(progress, 0.4, 1))


def fit_and_save(
    network: P2PConv,
    examples: list[Example],
    settings: Settings,
    checkpoint: Path,
    output: Path,
    metadata: dict[str, str],
    progress: Progress,
) -> None:
    losses = []

    def report(step: int, loss: float) -> None:
        losses.append(loss)
        if step % 100 == 0 or step == settings.steps:
            progress(step / settings.steps, f"Step {step}: loss {sum(losses) / len(losses):.3f} mm")
            losses.clear()

    checkpoint.parent.mkdir(parents=True, exist_ok=True)
    train_response(network.to(training_device()), examples, settings, checkpoint, report)
    if process_rank() == 0:
        with replacing(output) as temporary:
            save_weights(network, temporary, {"credit": CREDIT, **metadata})
