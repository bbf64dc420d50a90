"""The model's landmarks, settled on the patient's own surfaces."""

import numpy as np

from jawplan.geometry.queries import SurfaceQueries
from jawplan.geometry.subdivision import subdivided
from jawplan.geometry.surface import Surface
from jawplan.geometry.transforms import smoothstep, unit
from jawplan.head.landmarks import on_mandible, on_skin, stem_of
from jawplan.head_model.model import Head

FORWARD, UP = np.array([0, -1.0, 0]), np.array([0, 0, 1.0])
EXTREMES = {
    # The way the surface faces there, and whether the landmark is its peak (1) or its hollow (-1).
    "N": (FORWARD, -1),
    "A": (FORWARD, -1),
    "ANS": (FORWARD, 1),
    "U1": (-UP, 1),
    "U3": (-UP, 1),
    "L1": (UP, 1),
    "L3": (UP, 1),
    "B": (FORWARD, -1),
    "Pog": (FORWARD, 1),
    "Gn": (FORWARD - UP, 1),
    "Me": (-UP, 1),
    "Co": (UP, 1),
    "Go": (-FORWARD - UP, 1),
    "N'": (FORWARD, -1),
    "Prn": (FORWARD, 1),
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
IN_SPACE = {"S": 14.0, "Po": 7.0}
"""These lie in a hollow and on no surface; bone must be this near for them to count as seen."""


def settle_landmarks(
    head: Head, cranium: Surface, mandible: Surface, skin: Surface
) -> tuple[dict[str, np.ndarray], set[str]]:
    """All landmarks, and the names of those with no bone near enough to settle on."""
    turns = {jaw: head.pose(jaw, scale=False)[:3, :3] for jaw in ("cranium", "mandible")}
    queries_by_bone = {surface: SurfaceQueries(surface) for surface in (cranium, mandible, skin)}
    landmarks, unseen = {}, set()
    for name, guess in head.landmarks.items():
        surface = skin if on_skin(name) else mandible if on_mandible(name) else cranium
        stem, nearest = stem_of(name), queries_by_bone[surface].nearest(guess[None])[0]
        if not on_skin(name) and np.linalg.norm(nearest - guess) > IN_SPACE.get(
            stem, SEARCH_MM - 1 if stem in EXTREMES else 5
        ):
            landmarks[name] = guess
            unseen.add(name)
        elif stem in EXTREMES:
            turn = turns["mandible" if on_mandible(name) else "cranium"]
            facing, sense = EXTREMES[stem]
            if stem in ON_THE_SLOPE:
                near = np.linalg.norm(head.skin.face_centres - guess, axis=1) < SEARCH_MM
                facing = (head.skin.face_vectors[near].sum(axis=0) @ turn) * (0, 1, 1)
            # The midline between two incisors is a notch, not their edge.
            left = turn[:, 0] if stem == name and stem not in ("U1", "L1") else None
            found = _extreme(surface, nearest, turn @ unit(facing), sense, left)
            if found is not None and stem in ("U3", "L3"):
                # In a closed bite the canine's tip is a low bump among others, so only its height is taken.
                up = turn[:, 2]
                level = guess + up * ((found - guess) @ up)
                landmarks[name] = _drawn_to(surface, level, queries_by_bone[surface].nearest(level[None])[0])
                continue
            if found is not None and stem in ("U1", "L1"):
                landmarks[name] = found - turn[:, 0] * ((found - guess) @ turn[:, 0])
                continue
            landmarks[name] = nearest if found is None else queries_by_bone[surface].nearest(found[None])[0]
        else:
            landmarks[name] = (
                guess if stem in IN_SPACE else nearest if on_skin(name) else _drawn_to(surface, guess, nearest)
            )
    return landmarks, unseen


def _patch(surface: Surface, centre: np.ndarray) -> Surface:
    near = np.sum((surface.vertices - centre) ** 2, axis=1) < (SEARCH_MM + 3) ** 2
    patch = surface.only(near[surface.faces[:, 0]])
    while 0 < len(patch.faces) < 3000:
        patch = subdivided(patch, curved=False)
    return patch


def _drawn_to(surface: Surface, guess: np.ndarray, nearest: np.ndarray) -> np.ndarray:
    """The nearest point, softly: in the gap where a tooth is missing it stays between the neighbours."""
    patch = _patch(surface, guess)
    weights = patch.face_areas * np.exp(-np.sum((patch.face_centres - guess) ** 2, axis=1) / 8)
    gap = np.linalg.norm(nearest - guess)
    return guess + smoothstep(gap, 4.5, 1.5) * (weights @ (patch.face_centres - guess)) / max(weights.sum(), 1e-12)


def _extreme(
    surface: Surface, guess: np.ndarray, facing: np.ndarray, sense: int, left: np.ndarray | None
) -> np.ndarray | None:
    """A soft maximum, which unlike a hard one does not jump between rival bumps. `left` keeps it on the midline."""
    patch = _patch(surface, guess)
    offsets = patch.face_centres - guess
    height = offsets @ facing
    aside = np.sum(offsets**2, axis=1) - height**2
    score = sense * height - aside / (2 * TETHER_MM) - np.maximum(np.abs(height) - 3, 0) ** 2
    if left is not None:
        score -= (offsets @ left) ** 2
    weights = np.maximum(patch.face_vectors @ facing, 0) * (np.linalg.norm(offsets, axis=1) < SEARCH_MM)
    if weights.any():
        # The walls of canals and marrow spaces face the right way too.
        weights *= np.isinf(SurfaceQueries(patch).ray_lengths(patch.face_centres + 0.05 * facing, facing))
    if not weights.any():
        return None
    weights *= np.exp(np.minimum(score - score[weights > 0].max(), 0) / 0.25)
    return guess + weights @ offsets / weights.sum()
