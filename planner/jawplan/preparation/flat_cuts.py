"""Where a scan's edge, not the patient, made the surface: the flat end of the volume, or the side of its cylinder."""

import numpy as np
from scipy.spatial import cKDTree

from jawplan.geometry.queries import SurfaceQueries
from jawplan.geometry.samples import Samples, scatter
from jawplan.geometry.surface import Surface
from jawplan.geometry.transforms import unit

STRAIGHT_MM = 0.09
GUESSED_PLANES = 1400
SEED_MM2 = 200.0
SMALLEST_CUT_MM2 = 450.0
SURELY_CUT_MM2 = 5000.0
RULER_MM = 12.0
SLAB_MM = 12.0
"""A curved cut is followed this far from each flat strip of it."""


def flat_faces(surface: Surface, voxel: float = 1.0) -> np.ndarray:
    """Mask of the faces on such cuts. Coarse voxels leave flat terraces of their own, which don't count."""
    return surface.cache.get("flat faces", voxel, lambda: _flat_faces(surface, voxel))


def _flat_faces(surface: Surface, voxel: float) -> np.ndarray:
    flat, coarseness = np.zeros(len(surface.faces), bool), max(1.0, voxel**2 / 4)
    if len(flat) == 0:
        return flat
    surface = _steadied(surface)
    samples = scatter(surface, 2.0, 40_000)
    area_each = surface.face_areas.sum() / len(samples)
    guess, member = _on_planes(samples)
    for _ in range(14):
        counts = np.bincount(guess)
        if counts.max(initial=0) * area_each < SEED_MM2 * coarseness:
            break
        members = np.bincount(member[guess == counts.argmax()], minlength=len(samples)) > 0
        centre, normal = samples.points[members].mean(axis=0), unit(samples.normals[members].mean(axis=0))
        near = np.flatnonzero((np.abs(surface.vertices @ normal - centre @ normal) < SLAB_MM)[surface.faces[:, 0]])
        slab = surface.only(near)
        cut = _straight_round(slab, samples, members, SMALLEST_CUT_MM2 * coarseness)
        if slab.face_areas[cut].sum() > SURELY_CUT_MM2 * coarseness or _has_crease(slab, cut):
            flat[near[cut]] = True
            members |= SurfaceQueries(slab.only(cut)).distance(samples.points, 3) < 2
        members |= (np.abs((samples.points - centre) @ normal) < 1) & (samples.normals @ normal > 0.99)
        guess, member = guess[~members[member]], member[~members[member]]
    return flat


def _on_planes(samples: Samples) -> np.ndarray:
    """(2, pairs): one of the first samples, and a sample that lies in its plane and faces its way."""
    points, normals = (samples.points - samples.points[:1]).astype(np.float32), samples.normals.astype(np.float32)
    all_points, all_normals, pairs = points.T.copy(), normals.T.copy(), []
    for guess, (point, normal) in enumerate(zip(points[:GUESSED_PLANES], normals, strict=False)):
        alike = np.flatnonzero(normal @ all_normals > 0.998)
        level = alike[np.abs(normal @ all_points.take(alike, axis=1) - normal @ point) < STRAIGHT_MM]
        pairs.append(np.stack([np.full(len(level), guess), level]))
    return np.concatenate(pairs, axis=1)


def _steadied(surface: Surface) -> Surface:
    """A dense mesh smoothed over about a millimetre: noise and resampling leave a ripple on a cut."""
    links, vertices = surface.adjacency, surface.vertices
    shares = links.multiply(1 / np.maximum(links.sum(axis=1), 1)[:, None]).tocsr()
    for _ in range(int(np.clip(2.2 / np.median(surface.face_areas[::7]), 0, 12))):
        vertices = shares @ vertices
    return surface.with_vertices(vertices)


def _straight_round(surface: Surface, samples: Samples, members: np.ndarray, smallest: float) -> np.ndarray:
    """The faces that a ruler lies flat on, in one direction, in and beside a flat patch."""
    centre, normal = samples.points[members].mean(axis=0), unit(samples.normals[members].mean(axis=0))
    heights = (surface.vertices @ normal - centre @ normal)[surface.faces[:, 0]]
    facing = unit(surface.face_vectors) @ normal
    plane = (np.abs(heights) < 1.5 * STRAIGHT_MM) & (facing > 0.993)
    level = patch_areas(surface, plane) > smallest

    beside = (np.abs((samples.points - centre) @ normal) < 4) & (np.linalg.norm(samples.points - centre, axis=1) < 60)
    tilts = np.cross(samples.normals[beside], normal)
    tilts = unit(tilts[(np.linalg.norm(tilts, axis=1) > 0.08) & (samples.normals[beside] @ normal > 0.3)])[:1500]
    if len(tilts) == 0:
        return level
    agree = np.abs(tilts @ tilts.T) > 0.9995
    best = agree.sum(axis=1).argmax()
    axis = unit(np.sign(tilts[agree[best]] @ tilts[best]) @ tilts[agree[best]])
    ruled = (np.abs(unit(surface.face_vectors) @ axis) < 0.1) & (facing > -0.2)
    ruled &= patch_areas(surface, ruled) > smallest
    if ruled.any():
        ends = surface.only(ruled).face_centres + np.array([-1, -0.5, 0.5, 1])[:, None, None] * RULER_MM * axis
        strip = SurfaceQueries(surface.only(ruled))
        touches = strip.distance(ends[1:3], 1) < 1.5 * STRAIGHT_MM
        # A ruler that touches on one side only has to go on touching further along that side.
        onward = touches & ~touches[::-1]
        touches[onward] = strip.distance(ends[::3][onward], 1) < 1.5 * STRAIGHT_MM
        ruled[ruled] = touches.any(axis=0)
    return level | (patch_areas(surface, ruled) > smallest)


def _has_crease(surface: Surface, patch: np.ndarray) -> bool:
    """A cut meets the skin at an angle. A temple that happens to be flat runs smoothly into the rest."""
    beside = widened(surface, patch, 3.0) & ~patch
    if not beside.any():
        return bool(patch.any())
    cut = SurfaceQueries(surface.only(patch))
    centres = surface.face_centres[beside]
    located = cut.closest(centres)
    normals = located.of(cut.surface.normals)
    turned = np.sum(normals * unit(surface.face_vectors[beside]), axis=1) < 0.92
    # Beside a cut the skin falls away. Where it rises, as an ear does, nothing was cut.
    falls_away = np.sum((centres - located.of(cut.surface.vertices)) * normals, axis=1) < 0
    return bool(np.mean(turned & falls_away) > 0.08)


def patch_areas(surface: Surface, chosen: np.ndarray) -> np.ndarray:
    """For each chosen face, the area of its connected patch."""
    patches, areas = surface.only(chosen), np.zeros(len(chosen))
    components = patches.face_components
    areas[chosen] = np.bincount(components, patches.face_areas)[components]
    return areas


def widened(surface: Surface, chosen: np.ndarray, margin: float) -> np.ndarray:
    """The chosen faces and all within `margin` mm of them."""
    if not chosen.any():
        return chosen
    part = surface.only(chosen)
    near = np.all(
        (surface.vertices > part.vertices.min(axis=0) - margin)
        & (surface.vertices < part.vertices.max(axis=0) + margin),
        axis=1,
    )
    near[near] = np.isfinite(cKDTree(part.vertices).query(surface.vertices[near], distance_upper_bound=margin)[0])
    return near[surface.faces].any(axis=1)
