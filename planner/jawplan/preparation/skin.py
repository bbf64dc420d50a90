"""The outer skin alone: no table, tubes, airways or flat ends."""

import numpy as np
from scipy import ndimage
from scipy.spatial import cKDTree

from jawplan.geometry.queries import SurfaceQueries, queries_of
from jawplan.geometry.solids import capped
from jawplan.geometry.subdivision import evened, without_terraces
from jawplan.geometry.surface import Surface
from jawplan.geometry.transforms import lengths, smoothstep, transform_points, unit
from jawplan.geometry.volume import Volume, largest_part, without_cavities
from jawplan.head_model.model import Head
from jawplan.head_model.projection import project
from jawplan.preparation.flat_cuts import flat_faces, patch_areas, widened
from jawplan.preparation.grey_values import AIR, SKIN_LEVEL, SOFT_TISSUE, resized
from jawplan.preparation.observing import beside

TUBE_RADIUS_MM = 4.0
STANDS_OFF_MM = 4.0
BURIED_MM = 7.0
FOLDS = ("En_L", "En_R", "Ex_L", "Ex_R", "Al_L", "Al_R", "Sto", "Ch_L", "Ch_R")
ROD_SEARCH_MM = 16
LIES_ON_MM, BLUNTEST_RIM_MM, LARGEST_REST_MM2 = 1.0, 7.0, 5000.0


def skin_of_scan(scan: Volume, head: Head, voxel: float, cut_off: Surface) -> Surface:
    """Open wherever the scan shows no skin."""
    rough = resized(scan, 1.8, 2.6).contour(SKIN_LEVEL)
    rough = rough.only(~beside(cut_off, rough.face_centres))
    outline, _ = project(head.skin, SurfaceQueries(rough), ((60.0, 10.0), (15.0, 5.0)))
    scan = resized(scan, 0.75, 1.3)
    scan = scan.cropped(scan.box_around(outline.vertices, 12))
    rim = outline.vertices[outline.boundary_edges[:, 0]]
    centre = rim.mean(axis=0)
    up = np.linalg.svd(rim - centre, full_matrices=False)[2][2]
    up *= np.sign(up @ (head.landmarks["N"] - centre))
    longer = outline.vertices.copy()
    longer[outline.boundary_edges[:, 0]] -= 12 * up
    depth = scan.holding(scan.inside(capped(outline.with_vertices(longer))).astype(np.float32)).blurred(3.0).values

    features = _thin_features(head.with_skin(outline.vertices))
    protected = np.zeros(depth.shape, bool)
    for point, radius in features:
        near = scan.cropped(box := scan.box_around(point[None], radius))
        everywhere = np.ones(near.values.shape, bool)
        protected[box] |= (np.linalg.norm(near.points_of(everywhere) - point, axis=1) < radius).reshape(
            everywhere.shape
        )

    body = (scan.values > SKIN_LEVEL) | (depth > 0.9)
    core = scan.holding(body.astype(np.float32)).blurred(3.0).values
    # Blurring wipes out what is thin. Ears and nose are thin too, but the model knows where they are.
    kept = body & ((core > 0.4) | (depth > 0.42) | protected) & ((depth > 0.002) | protected)
    kept = without_cavities(largest_part(kept))
    values = np.minimum(scan.values, SOFT_TISSUE + 60)
    changed = kept != (values > SKIN_LEVEL)
    patched = scan.holding(np.where(kept, np.float32(SOFT_TISSUE), np.float32(AIR))).blurred(0.8).values
    values = np.where(ndimage.binary_dilation(changed), patched, values)
    skin = evened(scan.holding(values).blurred(max(0.5, 0.4 * voxel)).contour(SKIN_LEVEL))
    skin = Surface.from_pyvista(skin.to_pyvista().clip(normal=-up, origin=centre).clean())
    # A ball rolled along the inside of the skin does not fit into a tube that lies on it.
    balls, tree = skin.vertices - TUBE_RADIUS_MM * skin.normals, cKDTree(skin.vertices, balanced_tree=False)
    sharp = np.isfinite(tree.query(balls, distance_upper_bound=0.79 * TUBE_RADIUS_MM)[0]) & (voxel < 2)
    foreign = (SurfaceQueries(outline).rough_height(skin.vertices, 3) > STANDS_OFF_MM + voxel) | sharp
    folds = [(head.landmarks[name], 13.0) for name in FOLDS]
    for point, radius in features + folds:
        foreign &= np.linalg.norm(skin.vertices - point, axis=1) > radius
    foreign |= _under_ear_rods(skin, outline, head, scan)
    # Where the model plugged a nostril or an open mouth, the scan shows no skin.
    foreign |= scan.at(skin.vertices - (1 + voxel) * skin.normals, SOFT_TISSUE) < SKIN_LEVEL - 200
    unwanted = beside(cut_off, skin.vertices, 1.5)[skin.faces].any(axis=1) | (
        patch_areas(skin, foreign[skin.faces].any(axis=1)) > 12
    )
    unwanted = widened(skin, unwanted, 3.2)
    skin = skin.only(~unwanted & ~_lying_on_skin(skin, unwanted, head, tree)).without_crumbs(0.004)
    if len(skin.faces) == 0:
        return skin
    detailed = features + [(head.landmarks[name], 22.0) for name in ("Ls", "Li", *FOLDS)]
    clear = np.min([lengths(skin.vertices - point) - radius for point, radius in detailed], axis=0)
    return without_terraces(skin, 0.8 * voxel, smoothstep(clear, 0, 12))


def _under_ear_rods(skin: Surface, outline: Surface, head: Head, scan: Volume) -> np.ndarray:
    """A rod can't be told from the ear that it sits in, but it goes on sideways where no ear does."""
    to_head = np.linalg.inv(head.pose(scale=False))
    vertices, marked = transform_points(to_head, skin.vertices), np.zeros(len(skin.vertices), bool)
    widest = transform_points(to_head, outline.vertices)[:, 0]
    for name, sign in (("Po_L", 1), ("Po_R", -1)):
        ear = transform_points(to_head, head.landmarks[name])
        reach = np.mgrid[0:1, -ROD_SEARCH_MM:ROD_SEARCH_MM, -ROD_SEARCH_MM:ROD_SEARCH_MM].reshape(3, -1).T + ear
        beyond = [reach * (0, 1, 1) + (sign * ((sign * widest).max() + off), 0, 0) for off in (4, 7)]
        solid = np.all(scan.at(transform_points(np.linalg.inv(to_head), beyond), AIR) > SKIN_LEVEL, axis=0)
        if solid.any():
            in_line = cKDTree(reach[solid, 1:]).query(vertices[:, 1:], distance_upper_bound=2)[0] < 2
            marked |= in_line & (sign * (vertices[:, 0] - ear[0]) > 0)
    return marked


def _lying_on_skin(skin: Surface, unwanted: np.ndarray, head: Head, tree: cKDTree) -> np.ndarray:
    """The smooth back of a chin rest or a band: an island within its own rim, higher than the skin round it."""
    up = head.pose(scale=False)[:3, 2]
    heights, marks = skin.vertices @ up, head.landmarks
    smooth = (heights < marks["B'"] @ up) & (np.linalg.norm(skin.vertices - marks["Me'"], axis=1) < 50)
    smooth |= (heights > marks["G"] @ up) & (np.linalg.norm(skin.vertices - marks["G"], axis=1) < 85)
    # Chin and brow have no edge or crease of their own that this ball would not fit into.
    balls = skin.vertices[smooth] + np.multiply.outer((-1, 1), BLUNTEST_RIM_MM * skin.normals[smooth])
    smooth[smooth] = np.isfinite(tree.query(balls, distance_upper_bound=0.9 * BLUNTEST_RIM_MM)[0]).any(axis=0)
    clear = ~widened(skin, unwanted | smooth[skin.faces].any(axis=1), 2.5)
    parts = np.full(len(skin.faces), -1)
    parts[clear] = skin.only(clear).face_components
    areas = np.bincount(parts[clear], skin.face_areas[clear], 1)
    islands = np.flatnonzero((areas > 20) & (areas < LARGEST_REST_MM2))
    lying = np.zeros(len(parts), bool)
    if len(islands) == 0 or areas.max() < LARGEST_REST_MM2:
        return lying
    rest = skin.only(clear & (areas[parts] >= LARGEST_REST_MM2))
    bridged = SurfaceQueries(project(head.skin, SurfaceQueries(rest), ((40.0, 10.0), (6.0, 5.0)))[0])
    for island in islands:
        if np.median(bridged.height(skin.face_centres[parts == island])) > LIES_ON_MM:
            lying |= parts == island
    return widened(skin, lying | (widened(skin, lying, 16.0) & ~clear), 2.0)


def outer_skin(mesh: Surface, fitted: Surface) -> Surface:
    """`fitted` is the model's skin lying on the mesh. A clean mesh comes back as it is."""
    located = SurfaceQueries(fitted).closest(mesh.vertices)
    offsets, normals = mesh.vertices - located.of(fitted.vertices), located.of(fitted.normals)
    height = np.copysign(np.linalg.norm(offsets, axis=1), np.sum(offsets * normals, axis=1))[mesh.faces[:, 0]]
    components, facing = mesh.face_components, unit(mesh.face_vectors)
    on_head = np.bincount(components, mesh.face_areas * (np.abs(height) < 6))
    # A small piece that lies wholly on the head is skin that a gap has cut off, not a loose bit.
    is_skin = np.bincount(components, mesh.face_areas * (np.abs(height) < 3)) > 0.8 * np.bincount(
        components, mesh.face_areas
    )
    unwanted = ((on_head < 0.02 * on_head.max()) & ~is_skin)[components]
    suspects = np.flatnonzero(~unwanted & (height < -3))
    if len(suspects):
        # Airways can't be seen from outside. The lining of a face mask can, but it faces inwards.
        hidden = np.zeros(len(height), bool)
        hidden[suspects] = queries_of(mesh).openness(mesh.face_centres[suspects], facing[suspects]) < 0.3
        unwanted |= patch_areas(mesh, hidden & (height < -BURIED_MM)) > 300
    lining = np.sum(facing * normals[mesh.faces[:, 0]], axis=1) < 0.2
    unwanted |= patch_areas(mesh, lining & (height < 0)) > 4000
    unwanted |= widened(mesh, flat_faces(mesh, 1.0), 3.5)
    return mesh.only(~unwanted).without_crumbs(0.004) if unwanted.any() else mesh


def _thin_features(head: Head) -> list[tuple[np.ndarray, float]]:
    mean = head.model.skin.vertices
    above_jaw = mean[:, 2] > head.model.landmarks["Sto"][2]
    ears = [above_jaw & (side * mean[:, 0] > (side * mean[above_jaw, 0]).max() - 9) for side in (1, -1)]
    nose = (2 * head.landmarks["Prn"] + head.landmarks["Sn"]) / 3
    return [(head.skin.vertices[ear].mean(axis=0), 38.0) for ear in ears] + [(nose, 17.0)]
