"""Telling mandible from cranium, and both from spine, where a threshold fuses them."""

import numpy as np
import SimpleITK as sitk
from scipy import ndimage

from jawplan.geometry.queries import SurfaceQueries, queries_of
from jawplan.geometry.surface import Surface
from jawplan.geometry.transforms import smoothstep, transform_points
from jawplan.geometry.volume import Volume, without_cavities
from jawplan.head.dentition import ROWS, Dentition, Tooth, jaw_of, present, surface_of
from jawplan.head_model.model import Head, Part

CRANIUM, MANDIBLE, OTHER = 1, 2, 3
SURE_BY_MM = 3.5
"""A voxel this much nearer to one of the model's bones than to any other is taken to be that bone."""
STRAY_MM = 10.0
TOOTH_SKIN_MM = 0.8
TOOTH_EXTRA_HU = 600.0
"""Enamel blooms at the level of bone, and would bury the teeth."""
STREAK_HU_PER_MM = 400.0
THIN_WALL_GAIN = 1.6


def _enclosed_in_slices(mask: np.ndarray, axis: int) -> np.ndarray:
    within_slice = ndimage.generate_binary_structure(3, 1)
    np.moveaxis(within_slice, axis, 0)[[0, 2]] = False
    gaps, _ = ndimage.label(np.pad(~mask, 1, constant_values=True), within_slice)
    return (gaps != np.expand_dims(np.moveaxis(gaps, axis, 0)[:, 0, 0], [a for a in range(3) if a != axis]))[
        1:-1, 1:-1, 1:-1
    ]


def _core(lattice: Volume, teeth: Surface) -> np.ndarray:
    if len(teeth.faces) == 0:
        return np.zeros(lattice.values.shape, bool)
    return lattice.inside(teeth.with_vertices(teeth.vertices - TOOTH_SKIN_MM * teeth.normals))


def _stands(tooth: Tooth) -> bool:
    """A tooth that was missed must not be cleared away as a streak, so an empty place counts too."""
    return tooth.is_present or tooth.number % 10 < 8


class JawFinder:
    """The fitted model says roughly where each bone is; the scan's own dark gaps say exactly where they part."""

    def __init__(self, head: Head, dentition: Dentition | None = None) -> None:
        """Teeth that have been measured take the place of the model's."""
        bones = head.bones
        self._head = head
        self._rows = [
            surface_of(tooth for tooth in dentition.values() if jaw_of(tooth.number) == jaw and _stands(tooth))
            if dentition
            else bones[f"{jaw}_teeth"]
            for jaw in ROWS
        ]
        self._measured = [
            surface_of(tooth for tooth in present(dentition or {}, jaw) if tooth.provenance.is_sure) for jaw in ROWS
        ]
        self._upper = SurfaceQueries(Surface.joined([bones["cranium"], self._rows[0]]))
        self._lower = SurfaceQueries(Surface.joined([bones["mandible"], self._rows[1]]))
        self._spine = SurfaceQueries(bones["spine"])

    def bone_field(self, scan: Volume, level: float, voxel: float) -> Volume:
        """Positive in bone. No one level serves: it is raised round the teeth and lowered on the sinus walls."""
        field, head = scan.values - np.float32(level), self._head
        cranium = head.points[head.model.channel("cranium")]
        midface = cranium[np.linalg.norm(cranium - head.landmarks["ANS"], axis=1) < 62]
        box = scan.box_around(midface, 3)
        part = scan.cropped(box)
        if part.values.size:
            solid = np.maximum(part.values, 0)
            ridge = solid - ndimage.grey_opening(solid, tuple(2 * np.ceil(1.2 / part.spacing).astype(int) + 1))
            noise = 3 * np.median(ridge[(part.values > -100) & (part.values < level)]) if solid.any() else 0
            gain = THIN_WALL_GAIN * np.maximum(ridge - noise, 0)
            faint = (field[box] < 0) & (field[box] + gain > -100) & (gain > 0)
            field[box][faint] += gain[faint] * smoothstep(
                np.abs(self._upper.rough_height(part.points_of(faint), 3)), 5, 3
            )

        crowns = head.points[np.isin(head.model.parts, (Part.UPPER_TEETH, Part.LOWER_TEETH))]
        box = scan.box_around(crowns, 30)
        bright = field[box] > -100
        points = scan.cropped(box).points_of(bright)
        teeth = np.abs(SurfaceQueries(Surface.joined(self._rows)).rough_height(points))
        bone = np.minimum(*(queries_of(head.bones[jaw]).rough_height(points) for jaw in ("cranium", "mandible")))
        on_crown = smoothstep(teeth, 6, 3) * smoothstep(bone, 1.5, 4)
        clear = np.maximum(np.minimum(teeth, bone) - 2 - voxel / 2, 0) * smoothstep(teeth, 30, 20)
        field[box][bright] -= TOOTH_EXTRA_HU / max(voxel, 1) * on_crown + STREAK_HU_PER_MM * clear
        return scan.holding(field)

    def separate(self, field: Volume, labels: np.ndarray | None = None) -> tuple[Surface, Surface]:
        """Cranium and mandible, closed, from a field that is positive in bone and falls by hundreds across its edge.

        A label that lies in one bone goes to it whole.
        """
        owners = np.full(field.values.shape, CRANIUM, np.uint8)
        bone = field.values > 0
        box = field.box_around(np.r_[self._lower.surface.vertices, self._spine.surface.vertices], 12)
        elsewhere = bone.copy()
        elsewhere[box] = False
        height = transform_points(np.linalg.inv(self._head.pose()), field.points_of(elsewhere))[:, 2]
        owners[elsewhere] = np.where(height < self._head.model.landmarks["U1"][2], OTHER, CRANIUM)
        owners[box] = self._flooded(field.cropped(box), None if labels is None else labels[box])
        return self._surface(field, owners, CRANIUM), self._surface(field, owners, MANDIBLE)

    def _flooded(self, field: Volume, labels: np.ndarray | None) -> np.ndarray:
        bone = field.values > 0
        points = field.points_of(bone)
        distances = np.abs([part.rough_height(points, 2.5) for part in (self._upper, self._lower, self._spine)])
        distances[2] = np.minimum(distances[2], STRAY_MM + SURE_BY_MM)
        ranked = np.sort(distances, axis=0)
        lead = ranked[1] - ranked[0]
        nearest = 1 + distances.argmin(axis=0)
        seeds = np.where(lead > SURE_BY_MM, nearest, 0)
        upper, lower = (_core(field, row)[bone] for row in self._measured)
        seeds = np.where(upper != lower, np.where(upper, CRANIUM, MANDIBLE), seeds)
        if labels is not None:
            for label in np.unique(labels[bone & (labels > 0)]):
                own = labels[bone] == label
                votes = np.bincount(seeds[own], minlength=4)[1:]
                if votes.max() > 0.9 * votes.sum() and votes[:2].min() < 0.03 * votes.sum():
                    seeds[own] = 1 + votes.argmax()
        markers, relief = np.zeros(bone.shape, np.uint8), -np.minimum(field.values, 1800)
        markers[bone] = seeds
        # Where metal saturates the scan there is no gap to find, and the model's border decides.
        relief[bone] += 100 * (np.maximum(SURE_BY_MM - lead, 0) - SURE_BY_MM)
        markers[~ndimage.binary_dilation(bone, iterations=3)] = OTHER + 1
        images = sitk.GetImageFromArray(np.rint(relief / 20).astype(np.int16)), sitk.GetImageFromArray(markers)
        owners = sitk.GetArrayFromImage(sitk.MorphologicalWatershedFromMarkers(*images, markWatershedLine=False))
        owners[bone] = np.where(owners[bone] > OTHER, nearest, owners[bone])
        return owners

    def _surface(self, field: Volume, owners: np.ndarray, owner: int) -> Surface:
        own = (owners == owner) & (field.values > 0)
        parts, _ = ndimage.label(own)
        sizes = np.bincount(parts[own])
        if len(sizes) == 0:
            return Surface.joined([])
        # A jaw that a scan shows in several pieces is still the jaw; a tube beside the skull is not.
        model = (self._upper if owner == CRANIUM else self._lower).surface.vertices
        indices = np.rint(field.indices_of(model)).astype(int)
        indices = indices[np.all((indices >= 0) & (indices < own.shape), axis=1)]
        touches = np.bincount(parts[tuple(indices.T)], minlength=len(sizes))
        volumes = sizes * np.prod(field.spacing)
        own = ((sizes == sizes.max()) | ((volumes > 120) & (touches > volumes / 60)))[parts] & own
        box = tuple(
            slice(max(axis.start - 3, 0), axis.stop + 3) for axis in ndimage.find_objects(own.view(np.uint8))[0]
        )
        part, own = field.cropped(box), own[box]
        values = np.clip(part.values, -1300, 1500)
        foreign = (values > 0) & ~own
        border = ndimage.binary_dilation(foreign)
        values = np.where(foreign, -values, values)
        values[border] = ndimage.uniform_filter(values, 3)[border] - 60
        values[foreign & ~ndimage.binary_dilation(own)] = -500
        solid = values > 0
        if owner == MANDIBLE:
            # Marrow is darker than the level, but is bone to a saw.
            enclosed = sum(_enclosed_in_slices(solid, axis).astype(np.uint8) for axis in range(3))
            solid |= (enclosed >= 2) | (ndimage.binary_closing(solid) & (values > -200))
        values = np.where(without_cavities(solid) & (values <= 0), 100, values)
        return part.holding(values).padded(-1500).contour(0).without_crumbs(0.002)
