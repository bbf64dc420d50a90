"""The skin response, and CPD's M-step carrying it from an engine's samples to the patient's own face."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import torch
from scipy.spatial import cKDTree

from jawplan.geometry.surface import Surface
from jawplan.geometry.transforms import lengths, smoothstep, transform_points, unit
from jawplan.prediction.tissue.soft_tissue import SoftTissue
from jawplan_models.cpd import CoherentField
from jawplan_models.device import CPU, Outcome
from jawplan_models.sampling import poisson_disk

KERNEL_MM = 7.5
CENTRES = 2400
STIFFNESS = 0.2
FADE_MM = 10.0


@dataclass(frozen=True, eq=False)
class Response:
    """For each segment, the matrix that turns its motion into the displacement of the face's movable vertices."""

    segments: tuple[str, ...]
    matrices: np.ndarray
    """(segments, 12, 3 vertices), in the tissue's frame."""

    def displacement(self, motions: Mapping[str, np.ndarray]) -> Outcome[np.ndarray]:
        """(vertices, 3), from each segment's 3 x 4 transform minus the identity."""
        total = np.zeros(self.matrices.shape[2], np.float32)
        for name, matrix in zip(self.segments, self.matrices, strict=True):
            if motions[name].any():
                total += motions[name].astype(np.float32).ravel() @ matrix
        return Outcome(total.reshape(-1, 3), CPU)


class Interpolator:
    def __init__(self, tissue: SoftTissue) -> None:
        face = transform_points(tissue.from_scan, tissue.anatomy.face.vertices)
        inset = np.minimum(tissue.inset(face), tissue.marks["N'"][2] - face[:, 2])
        self.movable = np.flatnonzero(inset > 0)
        """The vertices of the face that surgery can move."""
        self.points = face[self.movable]
        number = np.full(len(face), -1)
        number[self.movable] = np.arange(len(self.movable))
        corners = number[tissue.anatomy.face.faces]
        whole = np.all(corners >= 0, axis=1)
        self.mesh = Surface(self.points, corners[whole])
        self.rims = number[tissue.anatomy.lip_edges]
        # A long triangle can tie a vertex well inside the region to skin that never moves.
        border = self.points[np.intersect1d(corners[~whole], number[self.movable])]
        to_border, _ = cKDTree(border).query(self.points, distance_upper_bound=2.5 * FADE_MM)
        self.inset = np.minimum(inset[self.movable], to_border)
        self.fade = smoothstep(self.inset, 0, FADE_MM).astype(np.float32)
        samples = tissue.skin_subsets.points
        # Measured skin can stand off the envelope, and then moves with the tissue under it.
        located = tissue.skin.closest(self.points)
        nearest = located.of(tissue.envelope.vertices)
        self.normals = unit(located.of(tissue.envelope.normals)).astype(np.float32)
        """The envelope's, which are free of the scan's noise."""
        standoff = np.linalg.norm(self.points - nearest, axis=1)
        self._targets = tissue.lips.apart(self.points)
        self.apart = cKDTree(self._targets, balanced_tree=False, compact_nodes=False, copy_data=True)
        """A search among the vertices that does not reach across the lips."""
        self._targets[:, :3] += (nearest - self.points) * smoothstep(standoff, 3, 14)[:, None]
        start, end = self.mesh.edges.T
        between_targets, on_face = (lengths(at.take(start, 0) - at.take(end, 0)) for at in (self._targets, self.points))
        self.jumpy = np.isin(np.arange(len(self.points)), start[between_targets > 2 * on_face])
        """These move with tissue that is far from their neighbours'."""
        self._samples = tissue.lips.apart(samples)
        self._centres = self._samples[poisson_disk(self._samples, CENTRES, np.sqrt(tissue.density(samples)))]
        self._fields: dict[torch.device, CoherentField] = {}

    def field_on(self, device: torch.device) -> CoherentField:
        if device not in self._fields:
            self._fields[device] = CoherentField(self._samples, KERNEL_MM, STIFFNESS, self._centres, device)
        return self._fields[device]

    def interpolate(self, segments: tuple[str, ...], sampled: np.ndarray, device: torch.device) -> Response:
        """`sampled` is an engine's (samples, 3, segments, 12)."""
        values = self.field_on(device).fit(sampled.reshape(len(sampled), -1)).displacement(self._targets, np.float32)
        values *= self.fade[:, None]
        by_vertex = values.reshape(len(values), 3, len(segments), 12)
        return Response(segments, np.ascontiguousarray(by_vertex.transpose(2, 3, 0, 1)).reshape(len(segments), 12, -1))
