"""Training the network that ships, from the public data to the weights file."""

import zlib
from dataclasses import asdict, dataclass
from pathlib import Path

import torch

from jawplan.errors import JawplanError
from jawplan.files.refusals import reading
from jawplan.progress import Progress, portion, silent
from jawplan.research.training.examples import write_examples
from jawplan.research.training.patients import training_subjects
from jawplan.research.training.runs import loss_reporter, save_trained
from jawplan_models.p2p_conv import P2PConv
from jawplan_models.response_network import new_network
from jawplan_models.response_training import Example, load_examples, train_response
from jawplan_models.training import Settings, training_device
from jawplan_models.weights import load_weights

CREDIT = "Learned from simulated surgery on OpenKBP heads and on draws from jawplan's head model: see CREDITS.md."


@dataclass(frozen=True)
class Recipe:
    people: int
    synthetic: int
    varied: int
    steps: int
    rate: float
    seed: int


def train_network(
    data: Path, work: Path, output: Path, recipe: Recipe, start: Path | None = None, progress: Progress = silent
) -> None:
    """Examples and checkpoints are kept in `work`, so the same call resumes after a kill."""
    subjects, examples = training_subjects(data, work, recipe.people, recipe.synthetic, recipe.varied), []
    for done, subject in enumerate(subjects):
        progress(0.4 * done / len(subjects), f"Solving the mechanics of {subject.name}")
        try:
            examples += load_examples(write_examples(subject, work / "examples"))
        except JawplanError as error:
            progress(0.4 * done / len(subjects), f"Left out: {error}")
    if not examples:
        raise JawplanError(f"No head in {data} could be used; check that it is the folder of public data.")
    torch.manual_seed(recipe.seed)
    network, name = new_network(), "-".join(f"{key}{value}" for key, value in asdict(recipe).items())
    if start is not None:
        with reading(start, "a jawplan network"):
            name = f"{load_weights(network, start).get('recipe')}-then-{name}"
    settings = Settings(
        recipe.steps, recipe.rate, warm_up_steps=min(200, recipe.steps // 10), seed=recipe.seed, soap=True
    )
    checkpoint = work / f"checkpoint-{zlib.crc32(name.encode()):08x}.safetensors"
    fit_and_save(network, examples, settings, checkpoint, output, {"recipe": name}, portion(progress, 0.4, 1))


def fit_and_save(
    network: P2PConv,
    examples: list[Example],
    settings: Settings,
    checkpoint: Path,
    output: Path,
    metadata: dict[str, str],
    progress: Progress,
) -> None:
    train_response(network.to(training_device()), examples, settings, checkpoint, loss_reporter(settings, progress))
    save_trained(network, output, {"credit": CREDIT, **metadata})
