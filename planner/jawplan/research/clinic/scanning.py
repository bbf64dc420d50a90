"""One visit to the clinic: a bent head, a scanner, and whatever else was in it."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import SimpleITK as sitk
from scipy import ndimage
from scipy.spatial import cKDTree
from scipy.spatial.transform import Rotation

from jawplan.geometry.transforms import affine, transform_points
from jawplan.geometry.volume import Volume
from jawplan.head.anatomy import Anatomy
from jawplan.head.dentition import LANDMARK_TEETH, ROWS, jaw_of
from jawplan.head.landmarks import on_skin
from jawplan.head.teeth import BONES
from jawplan.preparation.grey_values import AIR
from jawplan.research.clinic.bending import Bend, Profile
from jawplan.research.clinic.heads import CANAL_LABEL, MARROW_HU, SourceHead
from jawplan.research.dental_scans import CLIPPED_HU, METAL_HU, WAFER_HU, streaks

FIELD_STEP_MM, AROUND_HEAD_MM, PLASTIC_HU = 3.5, 14.0, 100
FIELDS_MM = {"CT": (250, -15, 70), "large CBCT": (215, -15, 25), "medium CBCT": (160, -8, -28)}
"""The diameter, the floor's height over menton, and the ceiling's over nasion."""


@dataclass(frozen=True)
class Visit:
    scanner: str
    voxel_mm: tuple[float, float, float]
    noise_hu: float
    opening: float
    """In degrees."""
    missing: frozenset[int]
    metal: frozenset[int]
    wafer: bool
    rests: bool
    """A chin rest, a head band and ear rods."""
    given_as: str

    @staticmethod
    def random(rng: np.random.Generator) -> Visit:
        scanner = str(rng.choice(list(FIELDS_MM), p=(0.4, 0.4, 0.2)))
        side = rng.uniform(0.7, 1.0) if scanner == "CT" else rng.uniform(0.45, 0.7)
        voxel = side, side, rng.uniform(0.8, 1.4) if scanner == "CT" else side
        teeth = [number for row in ROWS.values() for number in row[1:-1]]
        missing = set(rng.choice(teeth, rng.choice([0, 1, 3, 6]), replace=False).tolist())
        if rng.random() < 0.1:
            missing |= set(ROWS[str(rng.choice(list(ROWS)))])
        back_teeth = [number for number in teeth if number % 10 > 3 and number not in missing]
        metal = rng.choice(back_teeth, min(rng.choice([0, 0, 2, 4]), len(back_teeth)), replace=False).tolist()
        is_open, wafer = rng.random() < 0.25, rng.random() < 0.2
        return Visit(
            scanner,
            voxel,
            rng.uniform(10, 25) if scanner == "CT" else rng.uniform(25, 70),
            rng.uniform(5, 12) if is_open else 1.2 * wafer,
            frozenset(missing),
            frozenset(metal),
            wafer and not is_open,
            scanner != "CT" and rng.random() < 0.5,
            str(rng.choice(["one volume", "two volumes", "with labels"], p=(0.75, 0.1, 0.15))),
        )


@dataclass(frozen=True, eq=False)
class Scanned:
    """All in the scanner's frame."""

    volumes: list[Volume]
    landmarks: dict[str, np.ndarray]
    """Those in view."""
    teeth: dict[int, bool]
    """Whether each is there."""
    canal: np.ndarray
    """Points in the true canals, if those are known and were not given as labels."""


def scan_visit(head: SourceHead, profiles: list[Profile], visit: Visit, rng: np.random.Generator) -> Scanned:
    bend, anatomy = Bend(head.anatomy, profiles, visit.opening, rng), head.anatomy
    tilt = Rotation.from_rotvec(rng.normal(0, (0.13, 0.05, 0.06))).as_matrix() * rng.uniform(0.88, 1.06)
    pose = affine(tilt, rng.uniform(-60, 60, 3)) @ np.linalg.inv(anatomy.head_frame)
    field = Volume.around(anatomy.envelope.vertices, FIELD_STEP_MM, 30)
    nodes = field.points_of(~field.values)
    soft, cranium = (
        (back(nodes) - nodes).reshape(*field.values.shape, 3) for back in (bend.soft_back, bend.cranium_back)
    )

    def soft_back(points: np.ndarray) -> np.ndarray:
        return points + np.stack([field.holding(soft[..., axis]).at(points) for axis in range(3)], axis=-1)

    def posed(marks: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
        return {name: transform_points(pose, bend.landmark(name, point, soft_back)) for name, point in marks.items()}

    guide = posed({name: anatomy.landmarks[name] for name in ("N", "Me", "Prn", "Pog'", "Me'", "G", "Po_L", "Po_R")})
    lattice, holds = _field_of_view(visit, guide, rng)
    lattice = lattice.cropped(lattice.box_around(transform_points(pose, anatomy.envelope.vertices), AROUND_HEAD_MM))
    back = _transform(np.linalg.inv(pose))
    ways = {
        "cranium": sitk.CompositeTransform([_displacing(field, cranium), back]),
        "mandible": _transform(np.linalg.inv(pose @ bend.mandible)),
    }
    # Soft tissue has no finer detail than this, and bending it takes most of the time.
    coarse = Volume.around(transform_points(lattice.mm_from_index, [(0, 0, 0), lattice.values.shape[::-1]]), 1.0, 2)
    flesh = _sampled(head.soft, coarse, sitk.CompositeTransform([_displacing(field, soft), back]), AIR)
    if visit.rests:
        _add_rests(coarse.holding(flesh), guide)
    values = _sampled(coarse.holding(flesh), lattice, sitk.Transform(), AIR)
    upper, lower = (_with_dental_work(head, jaw, visit) for jaw in BONES)
    skull = _sampled(upper, lattice, back, 0)
    bent = lattice.box_around(
        transform_points(pose, nodes[cranium.reshape(-1, 3).any(axis=1) & _near(nodes, anatomy)]), 10
    )
    skull[bent] = _sampled(upper, lattice.cropped(bent), ways["cranium"], 0)
    values += skull
    jaw = lattice.box_around(transform_points(pose @ bend.mandible, anatomy.mandible.vertices), 5)
    values[jaw] += _sampled(lower, lattice.cropped(jaw), ways["mandible"], 0)
    crowns = {}
    for number, tooth in anatomy.dentition.items():
        middle = tooth.tip - 3 * tooth.axis
        crowns[number] = posed({"U1" if jaw_of(number) == "upper" else "L1": middle}).popitem()[1]
    scan = _as_scanned(lattice.holding(values), visit, crowns, holds, rng)
    volumes, canal = [scan], np.empty((0, 3))
    if visit.given_as == "two volumes":
        middle, count = len(scan.values) // 2, len(scan.values)
        volumes = [
            scan.cropped((rows, slice(0, None), slice(0, None)))
            for rows in (slice(0, middle + 8), slice(middle - 8, count))
        ]
    if head.labels is not None and visit.given_as == "with labels":
        volumes.append(_labels(head, visit, lattice, ways))
    elif head.labels is not None:
        canal = transform_points(pose @ bend.mandible, head.labels.points_of(head.labels.values == CANAL_LABEL))
    gone = visit.missing | head.absent_teeth
    marks = posed({name: at for name, at in head.landmarks.items() if gone.isdisjoint(LANDMARK_TEETH.get(name, ()))})
    in_view = {name: point for name, point in marks.items() if holds(point[None], 6 if on_skin(name) else 3)[0]}
    teeth = {number: number not in gone for number, point in crowns.items() if holds(point[None], 3)[0]}
    return Scanned(volumes, in_view, teeth, canal)


def _near(points: np.ndarray, anatomy: Anatomy) -> np.ndarray:
    return np.isfinite(cKDTree(anatomy.cranium.vertices[::20]).query(points, distance_upper_bound=FIELD_STEP_MM)[0])


def _field_of_view(visit: Visit, guide: dict[str, np.ndarray], rng: np.random.Generator) -> tuple[Volume, Callable]:
    diameter, floor, ceiling = FIELDS_MM[visit.scanner]
    front = min(guide["Prn"][1], guide["Pog'"][1]) - rng.uniform(-4 if visit.scanner != "CT" else 8, 15)
    centre = np.array([guide["N"][0] + rng.normal(0, 3), front + diameter / 2])
    low = np.r_[centre - diameter / 2, guide["Me"][2] + floor - rng.uniform(0, 8)]
    high = np.r_[centre + diameter / 2, guide["N"][2] + ceiling]
    shape = np.ceil((high - low) / visit.voxel_mm).astype(int)

    def holds(points: np.ndarray, margin: float) -> np.ndarray:
        within = np.linalg.norm(points[..., :2] - centre, axis=-1) < diameter / 2 - margin
        return within & (points[..., 2] >= low[2] + margin) & (points[..., 2] <= high[2] - margin)

    return Volume(np.zeros(shape[::-1], bool), affine(np.diag(visit.voxel_mm), low)), holds


def _with_dental_work(head: SourceHead, jaw: str, visit: Visit) -> Volume:
    layer = head.bones[BONES[jaw]]
    layer = layer.holding(layer.values.copy())
    teeth = {number: head.anatomy.dentition[number] for number in ROWS[jaw] if number not in head.absent_teeth}
    kept = np.zeros(layer.values.shape, bool)
    for number in teeth.keys() - visit.missing if visit.missing else ():
        kept |= layer.inside(teeth[number].surface)
    for number in teeth.keys() & (visit.missing | visit.metal):
        tooth = teeth[number]
        part = layer.cropped(box := layer.box_around(tooth.surface.vertices, 3))
        own = part.inside(tooth.surface)
        if number in visit.metal:
            part.values[own] = np.where(tooth.depth(part.points_of(own)) < 5, METAL_HU, part.values[own])
            continue
        own = ndimage.binary_dilation(own, iterations=round(2 / part.spacing.min())) & ~kept[box]
        healed = np.minimum(part.values[own], 2.5 * MARROW_HU)
        part.values[own] = np.where(tooth.depth(part.points_of(own)) < tooth.crown_height + 3, 0, healed)
    return layer


def _labels(head: SourceHead, visit: Visit, lattice: Volume, ways: dict[str, sitk.Transform]) -> Volume:
    assert head.labels is not None
    values = np.zeros(lattice.values.shape, np.uint8)
    for (jaw, bone), own in zip(BONES.items(), ((1, 3), (2, 4, CANAL_LABEL)), strict=True):
        remains = (_with_dental_work(head, jaw, visit).values > 0.6 * head.bones[bone].values) | (
            head.labels.values == CANAL_LABEL
        )
        layer = head.labels.holding(head.labels.values * (np.isin(head.labels.values, own) & remains))
        values = np.maximum(values, _sampled(layer, lattice, ways[bone], 0, sitk.sitkNearestNeighbor).astype(np.uint8))
    return lattice.holding(values)


def _add_rests(scan: Volume, guide: dict[str, np.ndarray]) -> None:
    chin = (guide["Pog'"] + guide["Me'"]) / 2
    brow = guide["G"] + (0, 15, 16)
    for centre, reach, thickness in ((chin, np.array([60.0, 30, 30]), 4.2), (brow, np.array([12.0, 60, 85]), 3.5)):
        part = scan.cropped(scan.box_around(centre[None], reach))
        air = part.values < AIR / 2
        if air.all():
            continue
        near = ndimage.distance_transform_edt(air, part.spacing)[air] < thickness
        x, y, z = (part.points_of(air) - centre).T
        if centre is chin:
            cup = near & (x**2 + y**2 + z**2 < 26**2) & (z < guide["Pog'"][2] + 4 - chin[2])
            plastic = cup | ((np.abs(x) < 10) & (np.abs(y - 2) < 8) & (z < 0))
        else:
            plastic = near & (np.abs(z) < 9) & (y < 35)
        part.values[air] = np.where(plastic, PLASTIC_HU, part.values[air])
    for name, sign in (("Po_L", 1), ("Po_R", -1)):
        ear = guide[name] - (0, 0, 5)
        part = scan.cropped(scan.box_around(np.array([ear, ear + (sign * 90, 0, 0)]), 5))
        air = part.values < AIR / 2
        in_rod = np.linalg.norm((part.points_of(air) - ear)[:, 1:], axis=1) < 4
        part.values[air] = np.where(in_rod, PLASTIC_HU, part.values[air])


def _as_scanned(
    truth: Volume, visit: Visit, crowns: dict[int, np.ndarray], holds: Callable, rng: np.random.Generator
) -> Volume:
    if visit.wafer:
        for number in ROWS["upper"][1:-1]:
            part = truth.values[truth.box_around(crowns[number][None] - (0, 0, 4), np.array([2.5, 7, 7]))]
            np.maximum(part, WAFER_HU, out=part)
    scan = truth.blurred(0.45 * min(visit.voxel_mm))
    for number in visit.metal:
        slab = scan.cropped(scan.box_around(crowns[number][None], np.array([4.0, 45, 45])))
        body = slab.values > AIR / 2
        slab.values[body] += streaks(slab.points_of(body), crowns[number][None], rng)
    values = np.minimum(scan.values + visit.noise_hu * rng.standard_normal(scan.values.shape, np.float32), CLIPPED_HU)
    floor = scan.cropped((slice(1, 2), slice(0, None), slice(0, None)))
    in_cylinder = holds(floor.points_of(np.ones(floor.values.shape, bool)), 0).reshape(floor.values.shape)
    values = np.where(in_cylinder, values, np.float32(AIR))
    if visit.scanner != "CT":
        values = rng.uniform(0.6, 1.3) * values + rng.uniform(0, 1000)
    return scan.holding(values.astype(np.int16))


def image_of(volume: Volume, is_vector: bool = False) -> sitk.Image:
    image, spacing = sitk.GetImageFromArray(volume.values, is_vector), volume.spacing[::-1]
    image.SetSpacing(spacing.tolist())
    image.SetOrigin(volume.mm_from_index[:3, 3].tolist())
    image.SetDirection((volume.mm_from_index[:3, :3] / spacing).ravel().tolist())
    return image


def _transform(matrix: np.ndarray) -> sitk.Transform:
    return sitk.AffineTransform(matrix[:3, :3].ravel().tolist(), matrix[:3, 3].tolist())


def _displacing(field: Volume, displacements: np.ndarray) -> sitk.Transform:
    return sitk.DisplacementFieldTransform(image_of(field.holding(displacements), is_vector=True))


def _sampled(
    layer: Volume, lattice: Volume, back: sitk.Transform, outside: float, interpolator: int = sitk.sitkLinear
) -> np.ndarray:
    target = image_of(lattice.holding(np.zeros(lattice.values.shape, np.uint8)))
    return sitk.GetArrayFromImage(sitk.Resample(image_of(layer), target, back, interpolator, outside, sitk.sitkFloat32))
