"""The `mechanics` engine: linear elasticity of this patient's tissue."""

from dataclasses import dataclass

import numpy as np
import torch

from jawplan.geometry.transforms import smoothstep
from jawplan.osteotomy.plan import Plan
from jawplan.prediction.patient_model import PatientModel
from jawplan.prediction.tissue.reshaping import held_round_implants
from jawplan.prediction.tissue.response import Response
from jawplan.prediction.tissue.soft_tissue import BOUNDARY_SPACING_MM, THICKEST_MM, Attachment, SoftTissue
from jawplan.progress import Progress, silent
from jawplan_models.elasticity import Grid, Slit, Springs, solve


@dataclass(frozen=True)
class Material:
    """The same for every patient. Stiffness is relative to the cheek's, since its own value cancels."""

    poisson: float = 0.46
    periosteum_mm: float = 0.3
    """The bond to bone gives like a layer of tissue this thick."""
    mucosa_mm: float = 11.0
    """Likewise the lining that lies on teeth and gums, across its thickness."""
    friction: float = 0.1
    """The share of that stiffness which acts along the teeth."""
    cartilage: float = 6.0
    muscle: float = 3.0
    """The ring round the mouth and the slings that tie its corners to the cheekbones."""
    cell_mm: float = 3.2
    """At the lips; cells grow to two and a half times this."""


POPULATION = Material()
HOLLOW = 0.005


@dataclass(frozen=True)
class MechanicalEngine:
    material: Material = POPULATION
    name = "mechanics"

    def response(self, patient: PatientModel, plan: Plan, device: torch.device, progress: Progress) -> Response:
        sampled = mechanical_response(patient.tissue, patient.attachment(plan), self.material, device, progress)
        return patient.interpolator.interpolate(plan.segments[1:], sampled, device)


def reshaped_skin(patient: PatientModel, plan: Plan, device: torch.device, progress: Progress) -> np.ndarray:
    """(movable vertices, 3): what implants and removed bone do to the face. No rigid motion says that."""
    attachment = patient.attachment(plan)
    held = held_round_implants(plan, patient.tissue.boundary.samples.transformed(patient.tissue.frame))
    still = Attachment(("shape",), np.full_like(attachment.segment, -1), attachment.strength * held)
    sampled = mechanical_response(patient.tissue, still, POPULATION, device, progress, patient.tissue.reshaping(plan))
    return patient.interpolator.interpolate(still.segments, sampled, device).matrices[0, 3].reshape(-1, 3).copy()


def mechanical_response(
    tissue: SoftTissue,
    attachment: Attachment,
    material: Material = POPULATION,
    device: torch.device | None = None,
    progress: Progress = silent,
    offsets: np.ndarray | None = None,
) -> np.ndarray:
    """(skin samples, 3, segments, 12), in the tissue's frame."""
    grid, lips, boundary = _grid(tissue, material.cell_mm), tissue.lips, tissue.boundary
    normals = boundary.samples.normals
    across = normals[:, :, None] * normals[:, None]
    sliding = (across + material.friction * (np.eye(3) - across)) / material.mucosa_mm
    per_area = np.where(boundary.sliding[:, None, None], sliding, np.eye(3) / material.periosteum_mm)
    stiffness = per_area * (BOUNDARY_SPACING_MM**2 * attachment.strength)[:, None, None]
    solid = _stiffness(tissue, grid, material)
    if offsets is not None:
        # The grid's tissue runs on inside the bone, where it would hold back a surface that changes its shape.
        solid[tissue.in_bone(grid.gauss_points().reshape(-1, 3), solid.ravel() > 0).reshape(solid.shape)] *= HOLLOW
    field = solve(
        grid,
        solid,
        material.poisson,
        Springs(boundary.samples.points, stiffness, attachment.segment, len(attachment.segments), offsets),
        fixed=lambda nodes: tissue.inset(nodes) < 1e-6,
        slit=Slit(lambda points: lips.height(points) > 0, lambda nodes: _in_slit(tissue, nodes)),
        device=device,
        checkpoint=lambda done: progress(done, "Solving the tissue's mechanics"),
    )
    return field.at(tissue.skin_subsets.points)


def _in_slit(tissue: SoftTissue, nodes: np.ndarray) -> np.ndarray:
    """The lips are parted from the skin right through to the mouth."""
    molars = max(tissue.marks["U6_L"][1], tissue.marks["U6_R"][1])
    return (np.abs(tissue.lips.across(nodes)) < 0.999) & (nodes[:, 1] < molars)


def _grid(tissue: SoftTissue, cell: float) -> Grid:
    marks = tissue.marks
    inside = tissue.envelope.vertices[tissue.inset(tissue.envelope.vertices) > 0]
    low, high = inside.min(axis=0) - 1, inside.max(axis=0) + 1
    right, left = min(marks["Ch_R"][0], -5), max(marks["Ch_L"][0], 5)

    def lines(stops: list[float], fine_from: float, fine_to: float) -> np.ndarray:
        """Through every stop, so that the slit ends on a line."""
        result = [np.array(stops[:1])]
        for start, end in zip(stops, stops[1:], strict=False):
            at = np.linspace(start, end, 200)
            size = cell * np.minimum(1 + np.maximum(np.maximum(fine_from - at, at - fine_to), 0) / 20, 2.5)
            count = np.r_[0, np.cumsum(np.diff(at) / size[1:])]
            result.append(np.interp(np.linspace(0, count[-1], max(round(count[-1]), 1) + 1)[1:], count, at))
        return np.concatenate(result)

    return Grid(
        lines([low[0], right, left, high[0]], right - 5, left + 5),
        lines([low[1], tissue.back], -8, 24),
        lines([tissue.bottom, 0, tissue.top], marks["B"][2] - 6, marks["Sn"][2] + 6),
    )


def _stiffness(tissue: SoftTissue, grid: Grid, material: Material) -> np.ndarray:
    points = grid.gauss_points().reshape(-1, 3)
    reach = grid.cell_sizes.mean(axis=1).repeat(8) / 2
    height = tissue.skin.height(points.reshape(-1, 8, 3).mean(axis=1)).repeat(8)
    at_skin = np.abs(height) < 2 * reach
    height[at_skin] = tissue.skin.height(points[at_skin])
    filled = np.clip(0.5 - height / reach, 0, 1) * smoothstep(-height, THICKEST_MM + 2, THICKEST_MM - 2)
    solid = np.flatnonzero(filled)
    hollow = np.minimum(*tissue.mouth.depth(points[solid]))
    filled[solid] *= np.clip(0.5 - hollow / reach[solid], 0, 1)
    filled[solid] *= (
        1
        + (material.cartilage - 1) * tissue.cartilage(points[solid])
        + (material.muscle - 1) * tissue.muscle(points[solid])
    )
    return filled.reshape(-1, 8)
