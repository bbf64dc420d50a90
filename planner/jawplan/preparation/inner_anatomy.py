"""Teeth, foramina and canals, from whatever the data shows of them."""

from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
from scipy.spatial import cKDTree

from jawplan.geometry.surface import NO_SURFACE, Surface
from jawplan.geometry.volume import Volume, largest_part, surface_of_mask
from jawplan.head.canal import Canal
from jawplan.head.dentition import APICES, LANDMARK_TEETH, Dentition, Tooth, present, surface_of
from jawplan.head.landmarks import SIDES
from jawplan.head.provenance import Provenance
from jawplan.head_model.model import Head
from jawplan.head_model.teeth import model_teeth
from jawplan.preparation.canals import canal_through, estimated_canal, traced_canal, usual_path
from jawplan.preparation.dentition.finding import find_teeth
from jawplan.preparation.dentition.pictures import COARSEST_MM, FINE_MM, picture_of_scan, picture_of_solids
from jawplan.preparation.field_of_view import FieldOfView
from jawplan.preparation.foramina import find_foramen, mental_opening
from jawplan.preparation.grey_values import resized

SWELLING_MM = 0.9
"""A threshold makes a crown larger than its true edge by up to this."""
FEWEST_CANAL_POINTS = 30
FINEST_DETAIL_MM, COARSEST_DETAIL_MM, BLUR_MM = 0.4, 1.5, 0.42


@dataclass(frozen=True, eq=False)
class Evidence:
    """What the data holds besides the surfaces of bone and skin."""

    view: FieldOfView = field(default_factory=FieldOfView)
    scan: Volume | None = None
    """In HU."""
    voxel: float = 0.0
    """In mm, before any resampling."""
    teeth: Surface = NO_SURFACE
    canal: Surface = NO_SURFACE
    """Both as segmented elsewhere."""
    jaws: Volume | None = None
    """The part of `scan` round the jaws, at its own resolution."""

    @cached_property
    def detail(self) -> Volume | None:
        """As fine as teeth and canals need, with a fine scan's noise averaged down."""
        if self.jaws is None:
            return self.scan
        jaws = resized(self.jaws, FINEST_DETAIL_MM, COARSEST_DETAIL_MM)
        return jaws.blurred(np.sqrt(max(BLUR_MM**2 - (jaws.spacing.min() / 2) ** 2, 0.01)))

    @property
    def is_sharp(self) -> bool:
        return self.voxel <= COARSEST_MM


def dentition_of(head: Head, bones: dict[str, Surface], evidence: Evidence) -> dict[int, Tooth]:
    """`bones` holds the measured one of "upper" and "lower", or both."""
    guesses, in_view = model_teeth(head), evidence.view.holds
    teeth = {n: replace(t, provenance=Provenance.ABSENT) if n % 10 == 8 else t for n, t in guesses.items()}
    segmented = _jaws_with(evidence.teeth, guesses) & bones.keys()
    if segmented:
        picture = picture_of_solids([evidence.teeth], guesses, True, evidence.voxel, in_view)
        teeth |= _with_own_surfaces(find_teeth(head, guesses, picture, segmented), picture.volume)
    if others := bones.keys() - segmented:
        if evidence.detail is None:
            picture = picture_of_solids(list(bones.values()), guesses, False, evidence.voxel, in_view)
        else:
            picture = picture_of_scan(evidence.detail, guesses, evidence.voxel, in_view)
        teeth |= find_teeth(head, guesses, picture, others)
    return teeth


def _jaws_with(segmented: Surface, guesses: Dentition) -> set[str]:
    if len(segmented.faces) == 0:
        return set()
    apices = np.array([tooth.apex for tooth in guesses.values()])
    near = cKDTree(segmented.vertices).query(apices)[0] < 9
    return {"upper" if number < 30 else "lower" for number, is_near in zip(guesses, near, strict=True) if is_near}


def _with_own_surfaces(teeth: Dentition, picture: Volume) -> dict[int, Tooth]:
    """The segmentation, shared out among the fitted teeth."""
    found = [tooth for tooth in teeth.values() if tooth.provenance is Provenance.MEASURED]
    if not found:
        return dict(teeth)
    cores = [tooth.surface.vertices - 0.8 * tooth.surface.normals for tooth in found]
    points = picture.points_of(mask := picture.values > 0.5)
    gaps, nearest = cKDTree(np.concatenate(cores)).query(points)
    owners = np.zeros(mask.shape, np.uint8)
    numbers = np.repeat([tooth.number for tooth in found], [len(core) for core in cores])
    owners[mask] = np.where(gaps < 5, numbers[nearest], 0)
    own = dict(teeth)
    for tooth in found:
        box = picture.box_around(tooth.surface.vertices, 6)
        surface = surface_of_mask(picture.cropped(box), largest_part(owners[box] == tooth.number))
        own[tooth.number] = replace(tooth, surface=surface) if len(surface.faces) > 100 else tooth
    return own


def tooth_landmarks(teeth: Dentition) -> dict[str, tuple[np.ndarray, Provenance]]:
    landmarks = {}
    for name, numbers in LANDMARK_TEETH.items():
        own = [teeth[number] for number in numbers]
        seen = all(tooth.root_measured if name in APICES else tooth.provenance.is_sure for tooth in own)
        unseen = Provenance.ESTIMATED if any(tooth.is_present for tooth in own) else Provenance.ABSENT
        point = np.mean([tooth.apex if name in APICES else tooth.tip for tooth in own], axis=0)
        landmarks[name] = point, Provenance.MEASURED if seen else unseen
    return landmarks


def white_parts(teeth: Dentition) -> Surface:
    crowns = (tooth.crown for tooth in present(teeth) if tooth.provenance.is_sure)
    return Surface.joined(crown.with_vertices(crown.vertices + SWELLING_MM * crown.normals) for crown in crowns)


def measured_roots(teeth: Dentition) -> Surface:
    return surface_of(tooth for tooth in present(teeth) if tooth.root_measured)


def canals_of(
    head: Head, mandible: Surface, evidence: Evidence, is_measured: bool
) -> tuple[dict[str, Canal], dict[str, tuple[np.ndarray, bool]]]:
    """By side; and the foramina, each with whether it was seen."""
    canals: dict[str, Canal] = {}
    foramina: dict[str, tuple[np.ndarray, bool]] = {}
    can_see = is_measured and evidence.voxel <= FINE_MM
    for (side, ending), sign in zip(SIDES.items(), (1, -1), strict=True):
        axes = head.pose("mandible", scale=False)[:3, :3] * (sign, 1, 1)
        ends, seen = {}, {}
        for name in ("MaF" + ending, "MeF" + ending):
            guess = head.landmarks[name]
            ends[name], seen[name] = find_foramen(name[:3], guess, axes, mandible, evidence.detail, can_see)
        path = usual_path(mandible, ends, ending, axes, head.size)
        given = evidence.canal.vertices[(evidence.canal.vertices - head.landmarks["Me"]) @ axes[:, 0] > 0]
        if len(given) > FEWEST_CANAL_POINTS:
            canals[side] = canal_through(given, path)
            if (opening := mental_opening(given, canals[side], mandible, axes)) is not None:
                ends["MeF" + ending], seen["MeF" + ending] = opening, True
        elif can_see and evidence.detail is not None:
            canals[side] = traced_canal(path, axes[:, 0], mandible, evidence.detail, all(seen.values()))
        else:
            canals[side] = estimated_canal(path)
        foramina |= {name: (ends[name], seen[name]) for name in ends}
    return canals, foramina
