"""Training the network that ships, from the public data to the weights file."""

from dataclasses import asdict, dataclass
from pathlib import Path

import torch

from jawplan.errors import JawplanError
from jawplan.learning.examples import write_examples
from jawplan.learning.patients import training_subjects
from jawplan.progress import Progress, silent
from jawplan_models.response_network import new_network
from jawplan_models.response_training import load_examples, train_response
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
    network, losses = new_network().to(training_device()), []

    def report(step: int, loss: float) -> None:
        losses.append(loss)
        if step % 100 == 0:
            progress(0.4 + 0.6 * step / recipe.steps, f"Step {step}: loss {sum(losses) / len(losses):.3f} mm")
            losses.clear()

    settings = Settings(
        recipe.steps, learning_rate=1.2e-3, warm_up_steps=min(100, recipe.steps // 10), seed=recipe.seed
    )
    name = "-".join(f"{key}{value}" for key, value in asdict(recipe).items())
    train_response(network, examples, settings, work / f"checkpoint-{name}.safetensors", report)
    if process_rank() == 0:
        save_weights(network, output, {"credit": CREDIT, "recipe": name})
