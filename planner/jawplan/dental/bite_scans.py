"""Finding each row of teeth in scans of the bite."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from jawplan.dental.arches import FEATURE_MM, crown_samples, read_arch, teeth_by_segment
from jawplan.errors import FileError
from jawplan.geometry.edge_fitting import SurfaceEdges
from jawplan.geometry.queries import SurfaceQueries
from jawplan.geometry.registration import find_on, register
from jawplan.geometry.samples import Samples
from jawplan.geometry.transforms import transform_points, unit
from jawplan.head.teeth import BONES, occlusal_frame
from jawplan.osteotomy.plan import Plan
from jawplan_models.procrustes import procrustes

SHOWN_MM, NEAR_MM = 0.12, 1.0
FEWEST_SHOWN = 150
"""Samples of the crowns, about 50 mm²."""
LEAST_AGREEMENT = 0.7
"""Of the crowns that the scan comes near, this share must lie on it."""
DISAGREEING_MM = 0.4


def scanned_bite(plan: Plan, paths: Sequence[Path | str]) -> dict[str, np.ndarray]:
    """Where each tooth-bearing segment stands against the first lower one, as a transform from before surgery."""
    marks = plan.anatomy.landmarks
    parts = {
        name: (jaw, crown_samples(part, marks, jaw))
        for jaw in BONES
        for name, part in teeth_by_segment(plan, jaw).items()
    }
    reference = next(name for name, (jaw, _) in parts.items() if jaw == "lower")
    pairs = defaultdict(list)
    for path in paths:
        scan = SurfaceQueries(read_arch(path, "bite scan"))
        found: dict[str, tuple[np.ndarray, np.ndarray]] = {}
        for name, (jaw, crowns) in parts.items():
            neighbours = [pose for other, (pose, _) in found.items() if parts[other][0] == jaw]
            if (shown := _shown(crowns, occlusal_frame(marks, jaw), scan, neighbours)) is not None:
                found[name] = shown
        for jaw in BONES:
            if not any(parts[name][0] == jaw for name in found) or (jaw == "lower" and reference not in found):
                raise FileError(path, f"does not show this patient's {jaw} teeth", "scan both arches in their bite")
        for name, (pose, points) in found.items():
            pairs[name].append((points, transform_points(np.linalg.inv(found[reference][0]) @ pose, points)))
    if pairs.keys() != parts.keys():
        raise FileError(paths[0], "does not show the teeth of every piece", "give a scan of each side")
    return {name: _agreed(each, paths) for name, each in pairs.items()}


def _shown(
    crowns: Samples, frame: np.ndarray, scan: SurfaceQueries, starts: list[np.ndarray]
) -> tuple[np.ndarray, np.ndarray] | None:
    """From the crowns to the scan, and their points that lie on it."""
    edges = SurfaceEdges(scan, NEAR_MM, is_open=True)
    for pose in _poses(crowns, frame, scan, starts):
        near = crowns[np.isfinite(edges.offsets(crowns.transformed(pose)))]
        pose = register(near, scan, pose, (0.3, 0.05), 10)[0]
        offsets = np.abs(edges.offsets(crowns.transformed(pose)))
        shown = offsets < SHOWN_MM
        if shown.sum() >= max(FEWEST_SHOWN, LEAST_AGREEMENT * np.isfinite(offsets).sum()):
            return pose, crowns.points[shown]
    return None


def _poses(crowns: Samples, frame: np.ndarray, scan: SurfaceQueries, starts: list[np.ndarray]) -> Iterator[np.ndarray]:
    """A scan from the cheek shows too little of a whole row to find it by, so each side's outer faces are tried."""
    yield from (register(crowns, scan, start, (4, 0.15))[0] for start in starts)
    yield find_on(crowns, scan, FEATURE_MM)[0]
    in_arch = crowns.transformed(np.linalg.inv(frame))
    outward = np.sum(unit(in_arch.points * (1, 1, 0) - (0, 10, 0)) * in_arch.normals, axis=1) > 0.3
    for side in (in_arch.points[:, 0] > 8, in_arch.points[:, 0] < -8, in_arch.points[:, 1] < -8):
        if np.sum(side & outward) > FEWEST_SHOWN:
            yield find_on(crowns[side & outward], scan, FEATURE_MM * 2 / 3)[0]


def _agreed(pairs: list[tuple[np.ndarray, np.ndarray]], paths: Sequence[Path | str]) -> np.ndarray:
    before, after = (np.concatenate(points) for points in zip(*pairs, strict=True))
    matrix = procrustes(before, after, scale=False)
    if np.median(np.linalg.norm(transform_points(matrix, before) - after, axis=1)) > DISAGREEING_MM:
        raise FileError(paths[-1], "shows another bite than the other file", "scan both sides without moving the casts")
    return matrix
