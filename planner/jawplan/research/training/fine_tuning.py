"""Fine-tuning the network on real results.

A result shows one plan, not the whole response, and only across the skin, not along it. So the target is the
network's own response, changed by the least that makes this plan's face lie on the scan.
"""

import hashlib
from pathlib import Path

import numpy as np
import torch

from jawplan.files.refusals import reading
from jawplan.geometry.queries import SurfaceQueries
from jawplan.geometry.surface import Surface
from jawplan.geometry.transforms import transform_points
from jawplan.head_model.projection import partners
from jawplan.prediction.engines.network import clouds_of
from jawplan.prediction.predictor import Predictor
from jawplan.prediction.tissue.soft_tissue import SUBSETS
from jawplan.progress import Progress, portion, silent
from jawplan.research.training.outcomes import Outcome, read_outcomes
from jawplan.research.training.response import fit_and_save
from jawplan_models import response_network as net
from jawplan_models.p2p_conv import P2PConv
from jawplan_models.response_training import Example
from jawplan_models.training import Settings
from jawplan_models.weights import load_weights

FURTHEST_MISS_MM = 6.0
SCAN_NOISE_MM = 0.7
"""Where the bone under a point moved less than this, a miss there says little about the response."""


def fine_tune(
    folder: Path, work: Path, start: Path, output: Path, steps: int, seed: int = 0, progress: Progress = silent
) -> None:
    network = net.new_network()
    with reading(start, "a jawplan network"):
        load_weights(network, start)
    examples, identity = [], hashlib.sha256(start.read_bytes())
    for outcome in read_outcomes(folder):
        progress(0.1, f"Preparing {outcome.name}")
        examples += _examples(outcome, network, start)
        identity.update(outcome.after.vertices.round(2).tobytes() + repr(outcome.case.plan.movements).encode())
    settings = Settings(steps, learning_rate=2e-4, warm_up_steps=steps // 10, seed=seed)
    checkpoint = work / f"checkpoint-{identity.hexdigest()[:12]}-{steps}-{seed}.safetensors"
    fit_and_save(network, examples, settings, checkpoint, output, {"fine_tuned": "yes"}, portion(progress, 0.2, 1))


def _examples(outcome: Outcome, network: P2PConv, weights: Path) -> list[Example]:
    plan, predictor = outcome.case.plan, Predictor(outcome.case, "network", weights)
    face, tissue, clouds = predictor.predict(plan), predictor.patient.tissue, clouds_of(predictor.patient)
    nearest, seen = partners(Surface(face.vertices, face.faces), SurfaceQueries(outcome.after), FURTHEST_MISS_MM)
    misses = (nearest - face.vertices) @ tissue.frame[:3, :3] * (seen & ~plan.anatomy.rebuilt_face)[:, None]
    misses = SurfaceQueries(face.before).closest(transform_points(tissue.frame, tissue.skin_subsets.points)).of(misses)
    attachment, examples = tissue.attachment(plan), []
    motions = np.stack(
        [(tissue.from_scan @ plan.matrices[name] @ tissue.frame - np.eye(4))[:3] for name in attachment.segments]
    )
    for subset in range(SUBSETS):
        inputs = clouds.inputs(subset, attachment)
        with torch.no_grad():
            present = net.compact_response(network, clouds.neighbourhoods[subset], inputs).numpy()
        drive = net.drive(motions, inputs.anchors.numpy())
        # Each segment answers for a miss in proportion to its hold on that skin.
        hold = (inputs.share.numpy() + 0.05) * inputs.gate.numpy()
        scale = np.sum(hold * np.sum(drive**2, axis=2), axis=0) + SCAN_NOISE_MM**2
        change = np.einsum("pa,spb,sp->spab", misses[clouds.rows(subset)], drive, hold / scale)
        examples.append(
            Example(torch.tensor(clouds.positions(subset)), inputs, torch.tensor(present + change, dtype=torch.float32))
        )
    return examples
