"""How heads differ, source by source, as displacements of the template's points."""

from dataclasses import replace
from pathlib import Path

import numpy as np
from scipy.interpolate import RBFInterpolator
from scipy.spatial import cKDTree

from jawplan.files.scan import read_scan
from jawplan.geometry.queries import SurfaceQueries
from jawplan.geometry.surface import Surface
from jawplan.geometry.transforms import smoothstep, transform_points
from jawplan.head_model.fit import fit_head
from jawplan.head_model.model import HeadModel, Part
from jawplan.head_model.projection import project
from jawplan.preparation.grey_values import SKIN_LEVEL, Calibration, resized, volume_of
from jawplan.preparation.observing import observe, observe_scan
from jawplan.research.head_model.template import LPS_FROM_Y_UP, facekit, skin_of
from jawplan_models.procrustes import procrustes
from jawplan_models.sampling import farthest_points, poisson_disk
from jawplan_models.shape_model import ShapeModel, smooth_modes


def with_bone_following(model: HeadModel, skin_moves: np.ndarray) -> np.ndarray:
    """(k, p, 3) displacements of all points from those of the skin, for sources that show no bone."""
    anchors = model.shape.mean[model.parts != Part.SKIN]
    over_bone = np.flatnonzero(cKDTree(anchors).query(model.skin.vertices)[0] < 15)
    guides = over_bone[poisson_disk(model.skin.vertices[over_bone], 400)]
    values = skin_moves[:, guides].swapaxes(0, 1)
    field = RBFInterpolator(model.skin.vertices[guides], values, kernel="linear", degree=1, smoothing=60)
    return np.concatenate([skin_moves, field(anchors).swapaxes(0, 1)], axis=1)


def without_pose(model: HeadModel, moves: np.ndarray) -> np.ndarray:
    """The displacements that remain once each head's cranium is back in the template's place and size."""
    mean, cranium = model.shape.mean, model.channel("cranium")
    poses = procrustes(mean[cranium] + moves[:, cranium], mean[cranium])
    return np.stack([transform_points(pose, mean + move) - mean for pose, move in zip(poses, moves, strict=True)])


def mirrored(model: HeadModel, moves: np.ndarray) -> np.ndarray:
    mean, flip = model.shape.mean, np.array([-1, 1, 1])
    by_point = moves.swapaxes(0, 1)
    result = np.empty_like(by_point)
    result[model.channel("skin")] = SurfaceQueries(model.skin).closest(model.skin.vertices * flip).of(by_point)
    for jaw in map(model.channel, ("cranium", "mandible")):
        distances, nearest = cKDTree(mean[jaw]).query(mean[jaw] * flip, 4)
        weights = 1 / (distances + 0.5) ** 2
        result[jaw] = np.einsum("pn,pnkd->pkd", weights / weights.sum(axis=1, keepdims=True), by_point[jaw[nearest]])
    return result.swapaxes(0, 1) * flip


def steadied(model: HeadModel, moves: np.ndarray) -> np.ndarray:
    """Smooth, and with lips and teeth going along with the jaws round them.

    Coarse scans and toothless mouths say nothing true about either, and a model should keep its teeth in their bite.
    """
    mean, result = model.shape.mean, moves.copy()
    teeth = cKDTree(mean[np.isin(model.parts, (Part.UPPER_TEETH, Part.LOWER_TEETH))])
    skin, bone = model.channel("skin"), model.channel("bone")
    from_teeth = teeth.query(mean[bone])[0]
    for points, trusted, replaced, count, smoothing in (
        (skin, np.linalg.norm((mean[skin] - model.landmarks["Sto"]) * (0.6, 1, 1), axis=1) > 19, 1.0, 700, 300),
        (bone, (from_teeth > 15) & (from_teeth < 45), smoothstep(from_teeth, 22, 10)[:, None], 200, 20_000),
    ):
        guides = points[trusted][farthest_points(mean[points[trusted]], count)]
        spread = RBFInterpolator(mean[guides], np.eye(count), kernel="cubic", smoothing=smoothing)(mean[points])
        result[:, points] += replaced * (spread.astype(np.float32) @ moves[:, guides] - moves[:, points])
    return result


def facekit_modes(model: HeadModel, data: Path) -> np.ndarray:
    head, modes = facekit(data)
    on_skin = SurfaceQueries(skin_of(head)).closest(model.skin.vertices).of(modes.swapaxes(0, 1)).swapaxes(0, 1)
    return without_pose(model, with_bone_following(model, on_skin))


def starting_model(template: HeadModel, known: np.ndarray) -> HeadModel:
    """Loose enough to fit heads unlike any seen so far."""
    mean, skin = template.shape.mean, template.parts == Part.SKIN
    neck = smoothstep(mean[:, 2] - 0.45 * mean[:, 1], 0, -90)
    modes = [
        known[:30],
        smooth_modes(mean, 50, 3.5, 30),
        smooth_modes(mean, 30, 2.5 * skin, 35),
        smooth_modes(mean, 70, 14 * skin * neck, 8),
        smooth_modes(mean, 45, 2.5 * template.jaw_share, 6),
        smooth_modes(mean, 28, 1.5 * (template.parts >= Part.MANDIBLE), 16),
        smooth_modes(mean, 28, 1.2 * ~skin * (mean[:, 1] < 0), 24),
    ]
    return replace(template, shape=ShapeModel(mean, np.concatenate(modes)))


def measured_head(model: HeadModel, scan: Path) -> np.ndarray:
    """A coarse CT's displacements, with its mouth closed."""
    image = read_scan(scan)
    raw = volume_of(image)
    volume = resized(Calibration(raw).applied(raw), 1.5, 2.4)
    fit = fit_head(model, observe_scan(volume, 2.4), free_form=False)
    # These voxels hold the build of a face but not its features, so the skin is kept stiff.
    skin, _ = project(fit.head.skin, SurfaceQueries(volume.contour(SKIN_LEVEL)), rounds=((60.0, 8.0),))
    moves = fit.closed - model.shape.mean
    to_model = np.linalg.inv(fit.head.pose())[:3, :3]
    moves[model.channel("skin")] += (skin.vertices - fit.head.skin.vertices) @ to_model.T
    return without_pose(model, moves[None])[0]


def makehuman_heads(model: HeadModel, data: Path) -> tuple[np.ndarray, dict[str, np.ndarray]]:
    """The displacements to MakeHuman's base head, and what each of its morphs adds to them."""
    with np.load(data / "makehuman" / "heads.npz") as heads:
        base = Surface(heads["base"], heads["faces"]).transformed(LPS_FROM_Y_UP)
        names, targets = heads["names"].tolist(), transform_points(LPS_FROM_Y_UP, heads["targets"])
    fit = fit_head(model, observe({"skin": base}))
    skin, _ = project(fit.head.skin, SurfaceQueries(base), rounds=((40.0, 14.0), (10.0, 6.0)))
    morphs = SurfaceQueries(base).closest(skin.vertices).of(targets.swapaxes(0, 1)).swapaxes(0, 1)
    shapes = skin.vertices + np.concatenate([np.zeros_like(morphs[:1]), morphs])
    above_neck = (model.skin.vertices[:, 2] > model.landmarks["Me'"][2]).astype(float)
    poses = procrustes(shapes, model.skin.vertices, above_neck)
    moves = np.stack([transform_points(*pair) for pair in zip(poses, shapes, strict=True)]) - model.skin.vertices
    moves = steadied(model, without_pose(model, with_bone_following(model, moves)))
    return moves[0], dict(zip(names, moves[1:] - moves[0], strict=True))
