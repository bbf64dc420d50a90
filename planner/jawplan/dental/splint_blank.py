"""A splint's body before the teeth are taken out of it: the wafer, its wire holes, its label and a palatal strap."""

import numpy as np
from scipy import ndimage
from scipy.spatial import cKDTree

from jawplan.geometry.letters import PIXELS_PER_MM, RAISED_MM, letter_depths
from jawplan.geometry.queries import SurfaceQueries
from jawplan.geometry.transforms import affine, smoothstep, unit
from jawplan.geometry.volume import Volume
from jawplan.head.teeth import CROWNS_MM
from jawplan.osteotomy.splint_settings import SplintSettings

VOXEL_MM = 0.15
FLANGE_MM, LINGUAL_WALL_MM = 3.8, 1.8
HOLE_RADIUS_MM = 0.6
LOWEST_WALL_MM = 4.0
"""An overbite would otherwise leave nothing in front of the incisors. It also has to hold the letters."""
STRAP_WIDTH_MM, STRAP_THICKNESS_MM, HIGHEST_STRAP_MM = 8.0, 3.0, 7.0
CLEAR_OF_PALATE_MM = 6.0
"""From the bone: its mucosa, and room for that to swell."""
MOLAR_STATION = 14
"""The first molar's place along an arch's line."""


def first_heights(row: SurfaceQueries, columns: np.ndarray, way: int) -> np.ndarray:
    """How far each column's first tooth lies along `way` from the frame's plane; infinite where it has none."""
    origins = np.concatenate([columns, np.full_like(columns[..., :1], -80 * way)], axis=-1)
    return row.ray_lengths(origins, np.array([0, 0, way])) - 80


def blank_splint(
    teeth: tuple[SurfaceQueries, SurfaceQueries],
    lines: tuple[np.ndarray, np.ndarray],
    settings: SplintSettings,
    label: str,
    palate: SurfaceQueries | None,
) -> Volume:
    """Positive inside, and about a distance near its surface. With a `palate`, a strap runs across under it."""
    both, step = np.concatenate(lines), 2 * VOXEL_MM
    low, high = both.min(axis=0)[:2] - 16, both.max(axis=0)[:2] + 16
    columns = np.stack(np.meshgrid(*(np.arange(a, b, step) for a, b in zip(low, high, strict=True))), axis=-1)
    covered, levels = np.zeros(columns.shape[:2], bool), []
    for row, line, way in zip(teeth, lines, (1, -1), strict=True):
        heights = first_heights(row, columns, way)
        aside, station = cKDTree(line[:, :2]).query(columns)
        crown = (aside < CROWNS_MM - 1) & np.isfinite(heights)
        tips = way * line[:, 2] + 2
        np.minimum.at(tips, station[crown], heights[crown])
        # Level from cusp to cusp, so that the rim does not dip between the teeth.
        tips = ndimage.gaussian_filter1d(ndimage.minimum_filter1d(tips, 9, mode="nearest"), 4, mode="nearest")
        levels.append(ndimage.gaussian_filter(tips[station], 2 / step) + settings.depth)
        covered |= (crown & (heights < levels[-1])) | (aside < 1.5)
    for share in np.linspace(0, 1, 12):
        between = ((1 - share) * lines[0] + share * lines[1])[:, :2]
        covered[tuple(np.rint((between - low) / step).astype(int).T[::-1])] = True
    rounded = ndimage.distance_transform_edt(ndimage.distance_transform_edt(~covered, step) < 6, step) > 6
    outward = ndimage.distance_transform_edt(~(covered | rounded), step)
    centre = both[:, :2].mean(axis=0) + (0, 8)
    middle = (lines[0] + lines[1])[:, :2] / 2
    radius = np.linalg.norm(middle - centre, axis=1)[cKDTree(middle).query(columns)[1]]
    buccal = np.clip((np.linalg.norm(columns - centre, axis=-1) - radius) / 4 + 0.5, 0, 1)
    outline = ndimage.gaussian_filter(LINGUAL_WALL_MM + (FLANGE_MM - LINGUAL_WALL_MM) * buccal - outward, 1 / step)
    holed = outline
    for station in np.linspace(0, len(middle) - 1, 2 * settings.wire_holes + 1)[1::2].astype(int):
        ray = middle[station] + np.outer(np.arange(0, 20, 0.1), unit(middle[station] - centre))
        inside = ndimage.map_coordinates(outline, ((ray - low) / step).T[::-1], order=1, cval=-1)
        hole = ray[np.flatnonzero(inside > min(FLANGE_MM / 2, 0.9 * inside.max()))[-1]]
        holed = np.minimum(holed, np.linalg.norm(columns - hole, axis=-1) - HOLE_RADIUS_MM)
    box = ndimage.find_objects((outline > -1 - RAISED_MM).view(np.uint8))[0]
    fine = np.mgrid[box[0].start : box[0].stop : 0.5, box[1].start : box[1].stop : 0.5]
    holed, outline, top, below = (
        ndimage.map_coordinates(plane, fine, np.float32, order=1, mode="nearest") for plane in (holed, outline, *levels)
    )
    bottom, places = np.minimum(-below, top - LOWEST_WALL_MM), low + step * np.moveaxis(fine[::-1], 0, -1)
    highest = top[holed > 0].max() + 0.5 + (HIGHEST_STRAP_MM if palate else 0)
    z = np.arange(bottom[holed > 0].min() - 0.5, highest, VOXEL_MM, dtype=np.float32)[:, None, None]
    values = np.minimum(np.minimum(top - z, z - bottom), holed)
    _raise_letters(values, label, outline, places - centre, z[:, 0, 0], (top + bottom) / 2, middle - centre)
    if palate is not None:
        np.maximum(values, _strap(places, z, top, lines[0], palate), out=values)
    return Volume(values, affine(np.eye(3) * VOXEL_MM, (*places[0, 0], z.min())))


def _raise_letters(
    values: np.ndarray,
    label: str,
    outline: np.ndarray,
    places: np.ndarray,
    z: np.ndarray,
    level: np.ndarray,
    line: np.ndarray,
) -> None:
    """On the outer wall, to be read from the front. `places` and the arch's `line` are about the arch's centre."""
    bearings, radii = np.arctan2(places[..., 0], -places[..., 1]), np.linalg.norm(places, axis=-1)
    outer = radii > np.interp(bearings, np.arctan2(line[:, 0], -line[:, 1]), np.linalg.norm(line, axis=1))
    wall = outer & (np.abs(bearings) < 1.4) & (outline < 0.3) & (outline > -RAISED_MM - 0.4)
    turns = np.linspace(-1.4, 1.4, 57)
    order = np.argsort(bearings[wall])
    radius = ndimage.gaussian_filter1d(np.interp(turns, bearings[wall][order], radii[wall][order]), 2, mode="nearest")
    steps = np.diff(radius[:, None] * np.c_[np.sin(turns), np.cos(turns)], axis=0)
    lengths = np.r_[0, np.cumsum(np.linalg.norm(steps, axis=1))]
    along = np.interp(bearings[wall], turns, lengths - lengths[len(turns) // 2])
    letters = letter_depths(label)
    pixels = np.array(np.broadcast_arrays(level[wall] - z[:, None], along)) * PIXELS_PER_MM
    inside = ndimage.map_coordinates(letters, pixels + np.array(letters.shape)[:, None, None] / 2, order=1, cval=-1)
    values[:, wall] = np.maximum(values[:, wall], np.minimum(inside, outline[wall] + RAISED_MM))


def _strap(places: np.ndarray, z: np.ndarray, top: np.ndarray, line: np.ndarray, palate: SurfaceQueries) -> np.ndarray:
    """From one first molar to the other, arched to leave the tongue room."""
    right, left = line[[MOLAR_STATION, -1 - MOLAR_STATION], :2]
    half, across = np.linalg.norm(left - right) / 2, unit(left - right)
    offsets = places - (left + right) / 2
    x, y = offsets @ across, offsets @ (-across[1], across[0])
    band = np.minimum(STRAP_WIDTH_MM / 2 - np.abs(y), half - np.abs(x))
    ends = (band > 0) & (np.abs(x) > half - CROWNS_MM)
    base = np.polyval(np.polyfit(x[ends], top[ends], 1), x)
    arch = smoothstep(np.abs(x), half - CROWNS_MM + 1, 0)
    under = (band > 0) & (arch > 0.5)
    room = (first_heights(palate, places[under], 1) - CLEAR_OF_PALATE_MM - base[under]) / arch[under]
    surface = base + np.clip(room.min(initial=np.inf), 0, HIGHEST_STRAP_MM) * arch
    slope = np.hypot(1, np.linalg.norm(np.gradient(surface, VOXEL_MM), axis=0))
    return np.minimum(np.minimum(surface - z, z - surface + STRAP_THICKNESS_MM * slope), band).astype(np.float32)
