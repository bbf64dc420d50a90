"""The model's landmarks, settled on the patient's own surfaces."""

import numpy as np

from jawplan.geometry.queries import SurfaceQueries, queries_of
from jawplan.geometry.subdivision import subdivided
from jawplan.geometry.surface import Surface
from jawplan.geometry.transforms import unit
from jawplan.geometry.volume import Volume
from jawplan.head.landmarks import TOOTH_NAMES, on_mandible, on_skin, stem_of
from jawplan.head_model.model import Head
from jawplan.preparation.grey_values import SKIN_LEVEL

FORWARD, UP = np.array([0, -1.0, 0]), np.array([0, 0, 1.0])
EXTREMES = {
    # The way the surface faces there, and whether the landmark is its peak (1) or its hollow (-1).
    "N": (FORWARD, -1),
    "A": (FORWARD, -1),
    "PNS": (-FORWARD, 1),
    "ANS": (FORWARD, 1),
    "B": (FORWARD, -1),
    "Pog": (FORWARD, 1),
    "Gn": (FORWARD - UP, 1),
    "Me": (-UP, 1),
    "Co": (UP, 1),
    "Go": (-FORWARD - UP, 1),
    "N'": (FORWARD, -1),
    "Prn": (FORWARD, 1),
    "Cm": (FORWARD - 1.4 * UP, 1),
    "Sn": (FORWARD - 0.6 * UP, -1),
    "Ls": (FORWARD + 0.3 * UP, 1),
    "Sto": (FORWARD, -1),
    "Li": (FORWARD - 0.3 * UP, 1),
    "B'": (FORWARD - 0.3 * UP, -1),
    "Pog'": (FORWARD, 1),
}
SEARCH_MM = 9.0
TETHER_MM = 7.0
"""A feature flatter than this radius pulls its landmark only part of the way from where the model put it."""
ON_THE_SLOPE = {"Ls", "Sto", "Li", "B'"}
"""These are found against the profile's own slope there, which a deformity can make steep."""
OUTWARD = np.array([1.0, 0, 0])
RIDGES = {
    # The way the ridge faces on the left side, the way it runs, and whether its highest (1) or lowest point is meant.
    "Or": (FORWARD + 1.3 * UP, OUTWARD, -1),
    "Po": (0.6 * OUTWARD - UP, FORWARD, 1),
    "Sig": (UP, FORWARD, -1),
}
FOUND_ELSEWHERE = {"S", "MaF", "MeF", *map(stem_of, TOOTH_NAMES)}
FURTHEST_BONE_MM = 8.0
BELOW_SPINE_MM, PORION_START_MM, THICKEST_CHIN_MM = 1.5, 2.5, 25.0
LEAST_CREASE_MM = 2.0
LIP_GAP_DEPTH_MM = 6.5
"""Behind the line of the lips. The crease of closed ones is shallower."""


def settle_landmarks(
    head: Head, cranium: Surface, mandible: Surface, skin: Surface, scan: Volume | None = None
) -> tuple[dict[str, np.ndarray], set[str]]:
    """All landmarks, and the names of those that found nothing to settle on.

    Sella, the foramina and those of the teeth stay where the model has them.
    """
    landmarks, unseen = dict(head.landmarks), set()
    for name in (name for name in head.landmarks if stem_of(name) not in FOUND_ELSEWHERE):
        surface = skin if on_skin(name) else mandible if on_mandible(name) else cranium
        found = _settled(name, head, surface, landmarks)
        if found is not None:
            landmarks[name] = found
            continue
        unseen.add(name)
        if on_skin(name):
            landmarks[name] = queries_of(skin).nearest(landmarks[name][None])[0]
    back = head.pose(scale=False)[:3, 1]
    landmarks |= _stomions(landmarks, skin, back, scan)
    if not _lips_show(landmarks, back):
        unseen |= {"Ls", "Li", "Sts", "Sto", "Sti", "Ch_L", "Ch_R"}
    return landmarks, unseen


def _lips_show(marks: dict[str, np.ndarray], back: np.ndarray) -> bool:
    """By a gap or a crease between them. Tape, a dressing or coarse voxels hide both."""
    along, offset = unit(marks["Li"] - marks["Ls"]), marks["Sto"] - marks["Ls"]
    return marks["Sts"] is not marks["Sti"] or bool((offset - along * (offset @ along)) @ back > LEAST_CREASE_MM)


def _settled(name: str, head: Head, surface: Surface, settled: dict[str, np.ndarray]) -> np.ndarray | None:
    stem, guess, queries = stem_of(name), head.landmarks[name], queries_of(surface)
    turn = head.pose("mandible" if on_mandible(name) else "cranium", scale=False)[:3, :3]
    if name == "A":
        guess = guess + (settled["ANS"] - head.landmarks["ANS"]) / 2
    nearest = queries.nearest(guess[None])[0]
    if not on_skin(name) and np.linalg.norm(nearest - guess) > FURTHEST_BONE_MM * head.size:
        return None
    if name == "Me'":
        down = -head.pose("mandible", scale=False)[:3, 2]
        length = queries.ray_lengths(settled["Me"][None], down)[0]
        return settled["Me"] + length * down if length < THICKEST_CHIN_MM else None
    if stem in RIDGES:
        facing, along, sense = RIDGES[stem]
        axes = turn * (1 if name.endswith("_L") else -1, 1, 1)
        if stem == "Po":
            # From too low a start the floor of the ear canal would pass for its roof.
            guess = guess + PORION_START_MM * turn @ (FORWARD / 2 + UP)
        found = _on_ridge(surface, guess, axes @ unit(facing), axes @ along, sense * turn[:, 2])
    elif stem in EXTREMES:
        facing, sense = EXTREMES[stem]
        if stem in ON_THE_SLOPE:
            near = np.linalg.norm(head.skin.face_centres - guess, axis=1) < SEARCH_MM
            facing = (head.skin.face_vectors[near].sum(axis=0) @ turn) * (0, 1, 1)
        patch = _patch(surface, nearest)
        if name == "A":
            # Above the spine the hollow is the nose.
            patch = patch.only((patch.face_centres - settled["ANS"]) @ turn[:, 2] < -BELOW_SPINE_MM)
        found = _extreme(patch, nearest, turn @ unit(facing), sense, turn[:, 0] if stem == name else None)
    else:
        return nearest
    return None if found is None else queries.nearest(found[None])[0]


def _on_ridge(
    surface: Surface, guess: np.ndarray, facing: np.ndarray, along: np.ndarray, way: np.ndarray
) -> np.ndarray | None:
    """The point of a ridge's crest that lies furthest this `way`."""
    patch = _patch(surface, guess)
    offsets = patch.face_centres - guess
    weights = _seen_areas(patch, facing) * (np.linalg.norm(offsets, axis=1) < SEARCH_MM)
    height, place = offsets @ facing, offsets @ along
    stations = np.linspace(-5, 5, 11)
    score = height - (np.sum(offsets**2, axis=1) - height**2 - place**2) / (2 * TETHER_MM)
    votes = weights * (np.abs(place - stations[:, None]) < 1) * np.exp((score - score.max(initial=0)) / 0.25)
    crossed = votes.sum(axis=1) > 0
    if crossed.sum() < len(stations) / 2:
        return None
    crest = votes[crossed] @ offsets / votes[crossed].sum(axis=1, keepdims=True)
    votes = np.exp((crest @ way - stations[crossed] ** 2 / (2 * TETHER_MM)) / 0.4)
    return guess + votes @ crest / votes.sum()


def _stomions(
    landmarks: dict[str, np.ndarray], skin: Surface, back: np.ndarray, scan: Volume | None
) -> dict[str, np.ndarray]:
    """Where each lip ends, seen from the front: both at stomion if they meet."""
    line = np.linspace(landmarks["Ls"], landmarks["Li"], 80)
    depths = queries_of(skin).ray_lengths(line - 10 * back, back) - 10
    if scan is not None:
        # The model's skin bridges an open mouth, but the scan has air there.
        steps = np.arange(-3, 2 * LIP_GAP_DEPTH_MM, 0.25)
        tissue = scan.at(line[:, None] + steps[:, None] * back) > SKIN_LEVEL
        depths = np.maximum(depths, np.where(tissue.any(axis=1), steps[tissue.argmax(axis=1)], np.inf))
    apart = np.flatnonzero(depths > LIP_GAP_DEPTH_MM)
    if len(apart) < 4 or apart[0] == 0 or apart[-1] == len(line) - 1:
        return dict.fromkeys(("Sts", "Sti"), landmarks["Sto"])
    rows = [apart[0] - 1, apart[-1] + 1]
    edges = line[rows] + depths[rows, None] * back
    return dict(zip(("Sts", "Sti", "Sto"), queries_of(skin).nearest(np.r_[edges, [edges.mean(axis=0)]]), strict=True))


def _patch(surface: Surface, centre: np.ndarray) -> Surface:
    near = np.sum((surface.vertices - centre) ** 2, axis=1) < (SEARCH_MM + 3) ** 2
    patch = surface.only(near[surface.faces[:, 0]])
    while 0 < len(patch.faces) < 3000:
        patch = subdivided(patch, curved=False)
    return patch


def _seen_areas(patch: Surface, facing: np.ndarray) -> np.ndarray:
    """Of each face, from that direction. The walls of canals and marrow spaces face the right way too."""
    areas = np.maximum(patch.face_vectors @ facing, 0)
    if not areas.any():
        return areas
    return areas * np.isinf(SurfaceQueries(patch).ray_lengths(patch.face_centres + 0.05 * facing, facing))


def _extreme(
    patch: Surface, guess: np.ndarray, facing: np.ndarray, sense: int, left: np.ndarray | None
) -> np.ndarray | None:
    """A soft maximum, which unlike a hard one does not jump between rival bumps. `left` keeps it on the midline."""
    offsets = patch.face_centres - guess
    height = offsets @ facing
    aside = np.sum(offsets**2, axis=1) - height**2
    score = sense * height - aside / (2 * TETHER_MM) - np.maximum(np.abs(height) - 3, 0) ** 2
    if left is not None:
        score -= (offsets @ left) ** 2
    weights = _seen_areas(patch, facing) * (np.linalg.norm(offsets, axis=1) < SEARCH_MM)
    if not weights.any():
        return None
    weights *= np.exp(np.minimum(score - score[weights > 0].max(), 0) / 0.25)
    return guess + weights @ offsets / weights.sum()
