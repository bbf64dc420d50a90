"""Real people's teeth, planted in the built-in patient's jaws and scanned as a CT would see them."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from scipy import ndimage
from scipy.spatial import cKDTree
from scipy.spatial.transform import Rotation

from jawplan.case.case import Case
from jawplan.dental.arches import crown_samples, read_arch
from jawplan.dental.bite import proposed_bite
from jawplan.files.mesh import LPS_MILLIMETRES, read_mesh
from jawplan.geometry.queries import SurfaceQueries
from jawplan.geometry.registration import register
from jawplan.geometry.samples import Samples, scatter
from jawplan.geometry.solids import capped
from jawplan.geometry.surface import Surface
from jawplan.geometry.transforms import affine, transform_points
from jawplan.geometry.volume import Volume
from jawplan.head.anatomy import Anatomy
from jawplan.head.surface_scans import Arch
from jawplan.head.teeth import BONES, TEETH, arch_line, cusps
from jawplan.osteotomy.plan import Plan

TRUTH_MM = 0.2
SOFT_HU, WAFER_HU, BONE_HU, DENTINE_HU, ENAMEL_HU, METAL_HU = 40, 600, 900, 1600, 2500, 12_000
ENAMEL_MM, CROWN_MM = 1.0, 10.0
CLIPPED_HU = 3071
UPRIGHT = ("bodyparts3d", "label map")
"""These come in LPS, and with roots, which could pass for cusps if they were turned over."""


@dataclass(frozen=True)
class Scanner:
    voxel_mm: float
    noise_hu: float
    crowns: int = 0
    """Of metal."""
    wafer: bool = False
    clipped: bool = False

    @staticmethod
    def random(rng: np.random.Generator) -> Scanner:
        voxel, noise = rng.uniform(0.3, 1.0), rng.uniform(20, 70)
        return Scanner(voxel, noise, int(rng.choice([0, 2, 5])), rng.random() < 0.4, rng.random() < 0.5)


def public_arches(data: Path, labelled: Anatomy) -> dict[str, dict[str, Surface]]:
    """By person and jaw, each in its file's own pose. `labelled` is from the label map."""
    people = {
        person: {jaw: read_arch(data / "crowns" / f"{person}-{jaw}.ply") for jaw in BONES}
        for person in ("person1", "person2")
    }
    people["artisynth"] = {jaw: read_arch(data / "artisynth" / f"{jaw}-cast.obj") for jaw in BONES}
    teeth = {jaw: sorted((data / "bodyparts3d").glob(f"*_{jaw}_*_tooth.ply")) for jaw in BONES}
    people["bodyparts3d"] = {
        jaw: Surface.joined(read_mesh(path, LPS_MILLIMETRES) for path in paths) for jaw, paths in teeth.items()
    }
    roots, parts = labelled.roots, labelled.roots.face_components
    above, below = (SurfaceQueries(getattr(labelled, bone)).distance(roots.face_centres) for bone in BONES.values())
    is_upper = (np.bincount(parts, above < below) > np.bincount(parts) / 2)[parts]
    return people | {"label map": {"upper": roots.only(is_upper), "lower": roots.only(~is_upper)}}


def planted(host: Anatomy, arches: dict[str, Surface], upright: bool = False) -> Anatomy:
    """The host with these as its arches, biting together, and its landmarks moved onto them."""
    placed, marks = {}, dict(host.landmarks)
    for jaw, arch in arches.items():
        crowns = crown_samples(getattr(host, BONES[jaw]), host.landmarks, jaw)
        placed[jaw] = arch.transformed(_laid_on(crowns, arch, upright))
        names = [jaw[0].upper() + tooth for tooth in TEETH]
        beyond_tips = cusps(marks, jaw) + (0, 0, -3 if jaw == "upper" else 3)
        marks.update(zip(names, SurfaceQueries(placed[jaw]).nearest(beyond_tips), strict=True))
    apart = replace(host, landmarks=marks, arches={jaw: Arch(arch, 0.0) for jaw, arch in placed.items()})
    closing = proposed_bite(Plan(apart)).matrices["mandible"]
    marks = marks | {"L" + tooth: transform_points(closing, marks["L" + tooth]) for tooth in TEETH}
    arches_in_bite = {**apart.arches, "lower": Arch(placed["lower"].transformed(closing), 0.0)}
    return replace(apart, landmarks=marks, mandible=host.mandible.transformed(closing), arches=arches_in_bite)


def _laid_on(crowns: Samples, arch: Surface, upright: bool) -> np.ndarray:
    """Another person's teeth share no detail with the host's, so each way of matching their main axes is tried."""
    # A cast's base is coarsely meshed, and smooth enough to fit anything.
    arch = arch.only(arch.face_areas < 2 * np.median(arch.face_areas))
    frames = []
    for points in (crowns.points, scatter(arch, 1).points):
        axes = np.linalg.svd(points - points.mean(axis=0), full_matrices=False)[2].T
        frames.append(affine(axes * np.linalg.det(axes), points.mean(axis=0)))
    turns = (affine(turn) for turn in Rotation.create_group("D4").as_matrix())
    queries = SurfaceQueries(arch)
    starts = [frames[1] @ turn @ np.linalg.inv(frames[0]) for turn in turns]
    tries = [register(crowns[:1500], queries, start, (10, 1)) for start in starts if start[2, 2] > 0 or not upright]
    return np.linalg.inv(min(tries, key=lambda found: found[1])[0])


def true_densities(host: Anatomy) -> Volume:
    """HU round the teeth, finer than any scanner sees."""
    lines = {jaw: arch_line(host.landmarks, jaw) for jaw in BONES}
    lattice = Volume.around(np.concatenate(list(lines.values())), TRUTH_MM, 15)
    values = np.full(lattice.values.shape, SOFT_HU, np.int16)
    for jaw, way in (("upper", 1), ("lower", -1)):
        line, arch = cKDTree(lines[jaw]), host.arches[jaw].surface
        bone = lattice.inside(getattr(host, BONES[jaw]))
        bone[bone] = np.isinf(line.query(lattice.points_of(bone), distance_upper_bound=CROWN_MM + 1.5)[0])
        values[bone] = BONE_HU
        teeth, parts = np.zeros(values.shape, bool), arch.face_components
        for part in np.unique(parts):
            teeth |= lattice.inside(capped(arch.only(parts == part)))
        dentine = ndimage.binary_erosion(teeth, iterations=round(ENAMEL_MM / TRUTH_MM))
        # Some scans end at the gums, where a tooth goes on into its root.
        dentine = np.logical_or.accumulate(dentine[::way], axis=0)[::way]
        teeth |= dentine
        teeth[teeth] = np.isfinite(line.query(lattice.points_of(teeth), distance_upper_bound=CROWN_MM)[0])
        values[teeth] = np.where(dentine[teeth], DENTINE_HU, ENAMEL_HU)
    return lattice.holding(values)


def scanned(host: Case, truth: Volume, scanner: Scanner, rng: np.random.Generator) -> Case:
    """The host with this scan of the teeth, and landmarks as far off as automatic ones are."""
    values, line = truth.values.astype(np.float32), arch_line(host.anatomy.landmarks, "upper")
    if scanner.wafer:
        for point in line[::3]:
            part = values[truth.box_around(point[None] - (0, 0, 1), np.array([2.5, 6, 6]))]
            part[part == SOFT_HU] = WAFER_HU
    fillings = line[rng.integers(len(line), size=scanner.crowns)] + np.outer(
        rng.choice([-3, 3], scanner.crowns), (0, 0, 1)
    )
    for point in fillings:
        part = values[truth.box_around(point[None], 3.5)]
        part[part >= DENTINE_HU] = METAL_HU
    # A scanner's blur is about one and a half voxels wide.
    blurred = truth.holding(values).blurred(0.65 * scanner.voxel_mm)
    corners = truth.mm_from_index[:3, 3] + np.outer((0, 1), TRUTH_MM * np.array(values.shape[::-1]))
    lattice = Volume.around(corners + rng.uniform(0, scanner.voxel_mm, 3), scanner.voxel_mm, -1.5)
    points = lattice.points_of(~lattice.values)
    seen = blurred.at(points, SOFT_HU) + rng.normal(0, scanner.noise_hu, len(points))
    seen += streaks(points, fillings, rng)
    seen = np.minimum(seen, CLIPPED_HU) if scanner.clipped else seen
    marks = {name: point + rng.normal(0, 0.7, 3) for name, point in host.anatomy.landmarks.items()}
    case = host.with_anatomy(replace(host.anatomy, landmarks=marks, arches={}, voxel_mm=scanner.voxel_mm))
    return replace(case, dental_scan=lattice.holding(seen.astype(np.int16).reshape(lattice.values.shape)))


def streaks(points: np.ndarray, metal: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """The HU that bright and dark rays from each piece of `metal` add at the points."""
    added = np.zeros(len(points))
    for source in metal.repeat(12, axis=0):
        near = np.flatnonzero(np.abs(points[:, 2] - source[2] - rng.uniform(-3, 3)) < 1.2)
        (x, y, _), turn = (points[near] - source).T, rng.uniform(0, np.pi)
        across = x * np.sin(turn) - y * np.cos(turn)
        added[near] += rng.choice([-700, 700]) * np.exp(-(across**2) / 0.8 - np.hypot(x, y) / 22)
    return added


def as_from_a_scanner(arch: Surface, rng: np.random.Generator) -> tuple[Surface, np.ndarray]:
    """With an intraoral scanner's noise and in a random pose, which is given too."""
    pose = affine(Rotation.random(rng=rng).as_matrix(), rng.uniform(-50, 50, 3))
    return arch.with_vertices(arch.vertices + rng.normal(0, 0.02, arch.vertices.shape)).transformed(pose), pose
