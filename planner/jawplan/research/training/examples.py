"""Training examples: what the network reads of a head and its cuts, and what the mechanics answer."""

from pathlib import Path

import torch

from jawplan.files.atomic import replacing
from jawplan.prediction.engines.mechanics import mechanical_response
from jawplan.prediction.engines.network import Clouds
from jawplan.prediction.tissue.soft_tissue import SUBSETS, SoftTissue
from jawplan.research.training.patients import Subject
from jawplan.research.training.surgeries import random_cuts
from jawplan_models.response_network import compacted
from jawplan_models.response_training import Example, save_examples

SUBSETS_KEPT = 3


def write_examples(subject: Subject, folder: Path) -> Path:
    """One file for each subject, made only if it is not there yet."""
    path = folder / f"{subject.name}.safetensors"
    if path.exists():
        return path
    anatomy, rng = subject.anatomy(), subject.rng("cuts")
    tissue = SoftTissue(anatomy)
    clouds, examples = Clouds(tissue), []
    for _ in range(subject.operations):
        attachment = tissue.attachment(random_cuts(anatomy, rng))
        response = mechanical_response(tissue, attachment)
        for subset in rng.permutation(SUBSETS)[:SUBSETS_KEPT]:
            inputs = clouds.inputs(subset, attachment)
            target = compacted(response[clouds.rows(subset)], inputs.anchors.numpy())
            examples.append(Example(torch.tensor(clouds.positions(subset)), inputs, torch.from_numpy(target)))
    with replacing(path) as temporary:
        save_examples(examples, temporary)
    return path
