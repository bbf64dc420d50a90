"""The `network` engine: P2P-Conv on Poisson-disk subsets of this patient's skin and bone."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import torch

from jawplan.files.networks import loaded
from jawplan.geometry.samples import Samples
from jawplan.geometry.transforms import smoothstep
from jawplan.osteotomy.plan import Plan
from jawplan.prediction.patient_model import PatientModel
from jawplan.prediction.tissue.response import Response
from jawplan.prediction.tissue.soft_tissue import SKIN_POINTS, SUBSETS, Attachment, SoftTissue
from jawplan.progress import Progress, silent
from jawplan_models import response_network as net
from jawplan_models.device import CPU
from jawplan_models.p2p_conv import Neighbourhoods, P2PConv
from jawplan_models.parallel import in_parallel
from jawplan_models.sampling import poisson_disk

BONE_POINTS = 4096 - SKIN_POINTS
WEIGHING_POINTS = 2400


@dataclass(frozen=True)
class NetworkEngine:
    weights: Path | None
    """With none, skin follows nearby bone by distance alone: what the network starts from, kept for comparison."""

    @property
    def name(self) -> str:
        return "network" if self.weights else "distance"

    def response(self, patient: PatientModel, plan: Plan, device: torch.device, progress: Progress) -> Response:
        network = load_network(self.weights, device) if self.weights else None
        sampled = clouds_of(patient).response(patient.attachment(plan), network, progress)
        return patient.interpolator.interpolate(plan.segments[1:], sampled, device)


def clouds_of(patient: PatientModel) -> Clouds:
    return patient.cache.get("clouds", (), lambda: Clouds(patient.tissue))


def unfamiliar(patient: PatientModel, plan: Plan) -> str | None:
    """Why the network should not be trusted here, judged by the ranges that it was trained over."""
    tissue, attachment = patient.tissue, patient.attachment(plan)
    marks = tissue.marks
    if not 85 < marks["N"][2] - marks["Me"][2] < 165:
        return "this face is smaller or larger than any that the network was trained on"
    if np.linalg.norm(marks["U1"] - marks["L1"]) > 35:
        return "the mouth is wider open than any that the network was trained on"
    upper = (attachment.segment >= 0) & ~tissue.boundary.lower
    if np.any(tissue.boundary.samples.points[upper, 2] > (marks["Or_L"][2] + marks["Or_R"][2]) / 2 + 3):
        return "a segment reaches above the orbital floor, and the network was trained on jaw surgery only"
    return None


def load_network(path: Path, device: torch.device) -> P2PConv:
    return loaded(path, "a jawplan network", _new_network, device)


def _new_network(_: dict[str, str]) -> P2PConv:
    return net.new_network()


class Clouds:
    """The subsets that the network reads. They don't depend on the cuts, so they are made once for a patient."""

    def __init__(self, tissue: SoftTissue) -> None:
        self._tissue, boundary = tissue, tissue.boundary.samples
        self._skin, self._bone = self._points(tissue.skin_subsets), self._points(boundary)
        self._density = tissue.density(boundary.points) * (
            1 + smoothstep(tissue.skin.distance(boundary.points), 25, 10)
        )
        self._weighing = self._thinned(np.arange(len(boundary)), WEIGHING_POINTS)
        # The points are too few for five disjoint subsets, so each is thinned from its own random part of them.
        rng = np.random.default_rng(0)
        pools = (rng.permutation(len(boundary))[: max(2 * BONE_POINTS, 3 * len(boundary) // 4)] for _ in range(SUBSETS))
        self._subsets = [np.resize(self._thinned(pool, BONE_POINTS), BONE_POINTS) for pool in pools]

    def _thinned(self, pool: np.ndarray, count: int) -> np.ndarray:
        return pool[poisson_disk(self._bone.positions[pool], min(count, len(pool)), self._density[pool])]

    def _points(self, samples: Samples) -> net.Points:
        tissue, points = self._tissue, samples.points
        freedom = tissue.lips.freedom(points)
        traits = [
            2 * freedom,
            np.tanh(tissue.lips.height(points) / 12),
            2 * tissue.cartilage(points),
            2 * np.exp(-tissue.inset(points).clip(0) / 20),
        ]
        return net.Points(points, samples.normals, tissue.lips.apart(points)[:, 3], np.stack(traits, axis=1))

    @staticmethod
    def rows(subset: int) -> slice:
        """The subset's place among the tissue's skin samples."""
        return slice(subset * SKIN_POINTS, (subset + 1) * SKIN_POINTS)

    def positions(self, subset: int) -> np.ndarray:
        return np.r_[self._skin.positions[self.rows(subset)], self._bone.positions[self._subsets[subset]]]

    @cached_property
    def neighbourhoods(self) -> list[Neighbourhoods]:
        return in_parallel(lambda subset: net.neighbourhoods_of(self.positions(subset), SKIN_POINTS), range(SUBSETS))

    def inputs(self, subset: int, attachment: Attachment) -> net.Inputs:
        bone = net.Bone(
            self._bone,
            1 / self._density,
            self._tissue.boundary.sliding,
            attachment.strength,
            attachment.segment,
            len(attachment.segments),
        )
        return net.prepare(self._skin[self.rows(subset)], bone[self._subsets[subset]], bone[self._weighing])

    def response(self, attachment: Attachment, network: P2PConv | None, progress: Progress = silent) -> np.ndarray:
        """(skin samples, 3, segments, 12), the subsets merged. With no network, distance weighting alone."""
        levels = self.neighbourhoods

        def part(subset: int) -> np.ndarray:
            progress(subset / SUBSETS, "Running the network")
            inputs = self.inputs(subset, attachment)
            # Every other subset is read in a mirror, so that merging them averages out any lean to one side.
            if subset % 2:
                compact = net.mirrored_response(net.compact_response(network, *net.mirrored(levels[subset], inputs)))
            else:
                compact = net.compact_response(network, levels[subset], inputs)
            return net.expanded(compact.cpu().numpy(), inputs.anchors.numpy())

        return np.concatenate(in_parallel(part, range(SUBSETS), network.output.weight.device if network else CPU))
