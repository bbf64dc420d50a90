"""The fine shape of bone and teeth, averaged over every source sharp enough to show it."""

from dataclasses import replace
from pathlib import Path

import numpy as np
from scipy.spatial import cKDTree

from jawplan.files.scan import read_scan
from jawplan.geometry.queries import SurfaceQueries
from jawplan.geometry.surface import Surface
from jawplan.geometry.transforms import transform_points
from jawplan.geometry.volume import surface_of_mask
from jawplan.head_model.fit import fit_head
from jawplan.head_model.model import HeadModel
from jawplan.head_model.projection import partners
from jawplan.preparation.grey_values import BONE_LEVEL, volume_of
from jawplan.preparation.observing import observe
from jawplan.research.head_model.people import labelled_mandibles
from jawplan.research.head_model.template import facekit
from jawplan_models.procrustes import procrustes

FACEKIT_FIRST_TOOTH_VERTEX = 17039


def sharp_sources(data: Path) -> list[tuple[Path, dict[str, tuple[int, ...]]]]:
    """Each scan, with the labels that make up each channel; none for a CT."""
    scans = data / "scans"
    one_label: tuple[int, ...] = (1,)
    return [
        (scans / "dental-segmentator-labels.nii.gz", {"cranium": (1, 3), "mandible": (2, 4, 5)}),
        (scans / "vtk-fullhead.nii.gz", {}),
        *((path, {"mandible": one_label}) for path in labelled_mandibles(data)[::3]),
    ]


def relief(model: HeadModel, scan: Path, labels: dict[str, tuple[int, ...]]) -> np.ndarray:
    """How far the scan's bone stands out of the fitted cranium, then mandible, at each vertex; NaN where unseen."""
    image = read_scan(scan)
    volume = volume_of(image)
    surfaces = {"bone": volume.contour(BONE_LEVEL)} if not labels else {}
    for name, values in labels.items():
        part = volume.cropped(volume.box_around(volume.points_of(np.isin(volume.values, values)), 4))
        surfaces[name] = surface_of_mask(part, np.isin(part.values, values), 1.3)
    head = fit_head(model, observe(surfaces, volume.spacing.max())).head
    heights = []
    for name in ("cranium", "mandible"):
        bone = head.bones[name]
        heights.append(np.full(len(bone.vertices), np.nan))
        if source := surfaces.get(name, surfaces.get("bone")):
            # Round the teeth a scan's surface is tooth, not bone.
            clear = (
                SurfaceQueries(head.bones["lower_teeth" if name == "mandible" else "upper_teeth"]).distance(
                    bone.vertices
                )
                > 3
            )
            heights[-1] = np.where(clear, _heights(bone, SurfaceQueries(source), 3.0), np.nan)
    return np.concatenate(heights)


def with_average_detail(model: HeadModel, reliefs: list[np.ndarray], data: Path) -> HeadModel:
    # The template counts as one source, with no relief.
    average = np.nansum(reliefs, axis=0) / (1 + np.isfinite(reliefs).sum(axis=0))
    bones = dict(model.bones)
    cranium, mandible = np.split(average, [len(bones["cranium"].vertices)])
    bones["cranium"], bones["mandible"] = (
        _raised(bones["cranium"], cranium, 12),
        _raised(bones["mandible"], mandible, 12),
    )
    head, _ = facekit(data)
    others = _separate(head.only(head.faces.min(axis=1) >= FACEKIT_FIRST_TOOTH_VERTEX))
    for row in ("upper_teeth", "lower_teeth"):
        bones[row] = Surface.joined(_halfway(tooth, others) for tooth in _separate(bones[row]))
    return replace(model, bones=bones)


def _heights(surface: Surface, source: SurfaceQueries, reach: float) -> np.ndarray:
    nearest, seen = partners(surface, source, reach)
    return np.where(seen, np.sum((nearest - surface.vertices) * surface.normals, axis=1), np.nan)


def _raised(surface: Surface, heights: np.ndarray, smoothing: int) -> Surface:
    links = surface.adjacency
    moves = heights[:, None] * surface.normals
    for _ in range(smoothing):
        moves = links @ moves / links.sum(axis=1)[:, None]
    return surface.with_vertices(surface.vertices + moves)


def _separate(teeth: Surface) -> list[Surface]:
    components = teeth.face_components
    return [teeth.only(components == number) for number in np.unique(components)]


def _halfway(tooth: Surface, others: list[Surface]) -> Surface:
    centre = tooth.vertices.mean(axis=0)
    other = min(others, key=lambda candidate: np.linalg.norm(candidate.vertices.mean(axis=0) - centre))
    points, tree = other.vertices - other.vertices.mean(axis=0) + centre, cKDTree(tooth.vertices)
    for _ in range(15):
        points = transform_points(procrustes(points, tooth.vertices[tree.query(points)[1]], scale=False), points)
    heights = _heights(tooth, SurfaceQueries(other.with_vertices(points)), 1.0)
    # The tooth keeps its size, or its neighbours would no longer touch it.
    return _raised(tooth, np.nan_to_num(heights - np.nanmean(heights)) / 2, 3)
