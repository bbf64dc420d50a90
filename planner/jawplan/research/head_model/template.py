"""The first head, from which all others are measured: one skull set inside one skin, both remeshed."""

from collections.abc import Callable
from pathlib import Path

import numpy as np
from scipy import ndimage
from scipy.interpolate import RBFInterpolator

from jawplan.files.mesh import MeshConvention, read_mesh
from jawplan.geometry.queries import SurfaceQueries
from jawplan.geometry.samples import Samples, outer_samples
from jawplan.geometry.solids import capped
from jawplan.geometry.subdivision import subdivided
from jawplan.geometry.surface import Surface
from jawplan.geometry.transforms import affine, smoothstep, transform_points, unit
from jawplan.geometry.volume import Volume, largest_part, surface_of_mask, without_cavities
from jawplan.head.usual_places import with_usual_places
from jawplan.head_model.model import HeadModel, Part
from jawplan.research.head_model import markings
from jawplan.research.head_model.remeshing import remeshed
from jawplan_models.sampling import poisson_disk
from jawplan_models.shape_model import ShapeModel

LPS_FROM_Y_UP = affine([[1, 0, 0], [0, 0, -1], [0, 1, 0]])
FACEKIT_SKIN_VERTICES = 11248
NECK_POINT, NECK_NORMAL = np.array([0, -45, -117.0]), unit([0, -0.3, 1])
ANCHORS = {Part.CRANIUM: 2600, Part.UPPER_TEETH: 260, Part.MANDIBLE: 1100, Part.LOWER_TEETH: 240}


def facekit(data: Path) -> tuple[Surface, np.ndarray]:
    """FaceKit's mean with its teeth, and its modes."""
    with np.load(data / "ict-facekit" / "heads.npz") as heads:
        mean = Surface(heads["mean"], heads["faces"]).transformed(LPS_FROM_Y_UP)
        return mean, transform_points(LPS_FROM_Y_UP, heads["modes"].astype(np.float32))


def skin_of(head: Surface) -> Surface:
    return head.only(head.faces.max(axis=1) < FACEKIT_SKIN_VERTICES)


def build_template(data: Path) -> HeadModel:
    """A model with no modes yet."""
    scanned, _ = facekit(data)
    skin = _remeshed_skin(skin_of(scanned))
    parts = {path.stem: read_mesh(path, MeshConvention()) for path in sorted((data / "bodyparts3d").glob("*.ply"))}
    teeth = {name: part for name, part in parts.items() if name.endswith("_tooth")}
    spine = [name for name in parts if "vertebra" in name or name in ("atlas", "axis", "hyoid_bone")]
    soft = [name for name in parts if any(word in name for word in ("cartilage", "gingiva", "lip", "tongue"))]
    skull = [part for name, part in parts.items() if name not in {*teeth, *spine, *soft, "mandible"}]
    bones = {
        "cranium": remeshed(_fused(skull + _root_covers(teeth, "upper"), 0.7, closing=2), _cranium_edges),
        "mandible": remeshed(_fused([parts["mandible"], *_root_covers(teeth, "lower")], 0.5, closing=4), 1.4),
        "spine": Surface.joined(remeshed(_fused([parts[name]], 1.0), 4.0) for name in spine),
    }
    for jaw in ("upper", "lower"):
        row = (remeshed(_fused([tooth], 0.25), 0.95) for name, tooth in teeth.items() if jaw in name)
        bones[f"{jaw}_teeth"] = Surface.joined(row)

    into_skin = _seating(skin, bones["cranium"])
    bones = {name: bone.with_vertices(into_skin(bone.vertices)) for name, bone in bones.items()}
    marks = {name: into_skin(point[None])[0] for name, point in markings.skull_landmarks(teeth).items()}
    marks |= markings.both_sides(markings.SKIN_LANDMARKS)
    anchors = _anchors(bones)
    points = np.concatenate([skin.vertices, *(a.points for a in anchors)])
    return HeadModel(
        ShapeModel(points, np.empty((0, len(points), 3))),
        np.repeat([Part.SKIN, *ANCHORS], [len(skin.vertices), *ANCHORS.values()]),
        np.concatenate([skin.normals, *(a.normals for a in anchors)]),
        skin.faces,
        bones,
        with_usual_places(marks),
        np.empty(0),
    )


def _fused(parts: list[Surface], voxel: float, closing: int = 0) -> Surface:
    lattice = Volume.around(Surface.joined(parts).vertices, voxel, 8 * voxel)
    mask = np.logical_or.reduce([lattice.inside(part) for part in parts])
    if closing:
        mask = ndimage.binary_closing(mask, ndimage.generate_binary_structure(3, 2), closing // 2)
    return surface_of_mask(lattice, without_cavities(largest_part(mask)), 1.0).without_crumbs()


def _root_covers(teeth: dict[str, Surface], jaw: str) -> list[Surface]:
    """The source's roots break through its bone in places."""
    covers = []
    for tooth in (tooth for name, tooth in teeth.items() if jaw in name):
        heights = tooth.vertices[:, 2]
        depth = heights - heights.min() if jaw == "upper" else heights.max() - heights
        covers.append(
            tooth.with_vertices(tooth.vertices + tooth.normals * (1.9 * smoothstep(depth, 8, 15) - 0.8)[:, None])
        )
    return covers


def _cranium_edges(points: np.ndarray) -> np.ndarray:
    return 3.8 - 2.2 * smoothstep(points[:, 1], -60, -110) * smoothstep(points[:, 2], 1570, 1540)


def _skin_edges(points: np.ndarray) -> np.ndarray:
    folded = np.c_[np.abs(points[:, 0]), points[:, 1:]]
    density = 1 + 2.5 * smoothstep(points[:, 1], -20, -70) * smoothstep(np.abs(points[:, 2] + 10), 95, 65)
    for centre, radius in markings.FINE_SKIN:
        density += 8 * smoothstep(np.linalg.norm(folded - centre, axis=1), radius + 10, radius - 3)
    return 4.8 / np.sqrt(density)


def _remeshed_skin(skin: Surface) -> Surface:
    """With eyeballs in, the lips closed and the shoulders off."""
    rounded = subdivided(skin)
    lattice = Volume.around(skin.vertices[(skin.vertices - NECK_POINT) @ NECK_NORMAL > -8], 0.7, 4)
    mask = lattice.inside(capped(rounded))
    for side in (-1, 1):
        centre = np.array(markings.EYEBALL_CENTRE) * (side, 1, 1)
        box = lattice.box_around(centre[None], markings.EYEBALL_RADIUS + 2)
        near = lattice.cropped(box)
        distance = np.linalg.norm(near.points_of(~near.values) - centre, axis=1)
        mask[box] |= (distance < markings.EYEBALL_RADIUS).reshape(near.values.shape)
    mouth = lattice.box_around(np.array([[-26, -118, -38], [26, -98, -30]]), 5)
    mask[mouth] |= ndimage.binary_closing(mask[mouth], iterations=2)
    whole = remeshed(surface_of_mask(lattice, without_cavities(mask), 1.1).without_crumbs(), _skin_edges)
    head = whole.only((whole.face_centres - NECK_POINT) @ NECK_NORMAL > 0).without_crumbs()
    vertices, (rim, following) = head.vertices.copy(), head.boundary_edges.T
    halfway = (vertices[rim] + vertices[following]) / 2
    vertices[rim] = halfway / 2
    vertices[following] += halfway / 2
    vertices[rim] -= np.outer((vertices[rim] - NECK_POINT) @ NECK_NORMAL, NECK_NORMAL)
    return head.with_vertices(vertices)


def _seating(skin: Surface, cranium: Surface) -> Callable[[np.ndarray], np.ndarray]:
    """A smooth map that leaves the usual depth of tissue over the skull."""
    pairs = [
        (np.array(a) * (s, 1, 1), np.array(b) * (s, 1, 1))
        for a, b in markings.SEATING
        for s in {1, -np.sign(a[0]) or 1}
    ]
    source, target = (np.array(points, float) for points in zip(*pairs, strict=True))
    source[:, 0] += markings.SKULL_MIDLINE
    rough = RBFInterpolator(source, target, kernel="linear", degree=1, smoothing=3)
    vault = outer_samples(cranium, 4).points
    x, y, z = rough(vault).T
    vault = vault[z > np.interp(y, (-80, -20, 40, 70), (62, 52, 42, 15))]
    vault = vault[poisson_disk(vault, 90)]
    located = SurfaceQueries(skin).closest(rough(vault))
    under_scalp = located.of(skin.vertices) - markings.SCALP_MM * located.of(skin.normals)
    return RBFInterpolator(np.r_[source, vault], np.r_[target, under_scalp], kernel="linear", degree=1, smoothing=3)


def _anchors(bones: dict[str, Surface]) -> list[Samples]:
    whole = SurfaceQueries(Surface.joined(bone for name, bone in bones.items() if name != "spine"))
    anchors = []
    for part, count in ANCHORS.items():
        samples = outer_samples(bones[part.name.lower()], 0.7)
        samples = samples[whole.openness(samples.points, samples.normals) > 0.1][: 8 * count]
        _, y, z = samples.points.T
        density = 1 + 3 * smoothstep(y, 15, -15) * smoothstep(z, 70, 50)
        anchors.append(samples[poisson_disk(samples.points, count, density)])
    return anchors
