"""A CT, a CBCT or a label map to anatomy."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace

import numpy as np

from jawplan.errors import AnatomyError
from jawplan.geometry.surface import NO_SURFACE, Surface
from jawplan.geometry.volume import Volume
from jawplan.head.dentition import ROWS, Dentition
from jawplan.head.mouth import with_mouth
from jawplan.head.orientation import frankfort_frame
from jawplan.head_model.fit import Fit, fit_head
from jawplan.head_model.locate import locate
from jawplan.head_model.model import Head, Part, load_head_model
from jawplan.preparation.assembly import Prepared, assemble
from jawplan.preparation.field_of_view import FieldOfView
from jawplan.preparation.grey_values import AIR, BONE_LEVEL, SOFT_TISSUE, Calibration, is_label_map, resized
from jawplan.preparation.inner_anatomy import Evidence, dentition_of
from jawplan.preparation.jaws import JawFinder
from jawplan.preparation.labels import check_labels, not_bone, roots_and_canal, soft_tissue
from jawplan.preparation.observing import cut_off_by_edge, observe_scan, outlines, outsides
from jawplan.preparation.skin import skin_of_scan
from jawplan.progress import Progress, silent

FINEST_MM, COARSEST_MM = 0.62, 1.5
FINEST_DENTAL_MM, ROUND_JAWS_MM = 0.25, 9.0
BRIGHTEST_METAL_HU = 8000.0
SMALLEST_HEAD_MM = 50.0
LEAST_JAW_SHARE = 0.4


@dataclass(frozen=True, eq=False)
class FoundHead:
    fit: Fit
    scan: Volume
    """The part round the head, in HU and at the working voxel size."""
    voxel: float
    """In mm, before any resampling."""
    cut_off: Surface
    """Where the field of view ends in the head."""
    labels: Volume | None
    has_skin: bool


def find_head(raw: Volume, progress: Progress = silent) -> FoundHead:
    if min(raw.spacing * raw.values.shape) < SMALLEST_HEAD_MM:
        sizes = " x ".join(f"{size:.3g}" for size in (raw.spacing * raw.values.shape)[::-1])
        raise AnatomyError(
            f"covers only {sizes} mm, too little for both jaws", "open the whole scan, or check its voxel size"
        )
    progress(0.0, "Finding the head")
    voxel = float(np.sort(raw.spacing)[1])
    labels = raw if is_label_map(raw) else None
    source, has_skin = (raw, True) if labels is None else _painted(labels)
    calibrated = Calibration(raw).applied if labels is None else lambda volume: volume

    def working(volume: Volume, finest: float, coarsest: float) -> Volume:
        """Shrunk first, so that a large scan is never held as floats."""
        return resized(calibrated(resized(volume, finest, np.inf)), finest, coarsest)

    model = load_head_model()
    place = locate(model, observe_scan(working(source, 1.8, 2.6), 2.4, has_skin))
    progress(0.2, "Fitting the head model")
    scan = source.cropped(source.box_around(model.skin.transformed(place[0]).vertices, 25))
    if scan.values.size == 0:
        raise _no_head()
    scan = working(scan, FINEST_MM, COARSEST_MM)
    surfaces = outlines(scan, has_skin)
    cut_off = cut_off_by_edge(surfaces["skin" if has_skin else "bone"], voxel, model.skin.transformed(place[0]))
    fit = fit_head(model, outsides(surfaces, 1.6, cut_off), place)
    _check_jaws(fit, scan)
    return FoundHead(fit, scan, voxel, cut_off, labels, has_skin)


def head_axes(raw: Volume) -> np.ndarray | None:
    """Columns: the head's left, back and up. None if the scan shows no jaws."""
    try:
        return frankfort_frame(find_head(raw).fit.head.landmarks)[:3, :3]
    except AnatomyError:
        return None


def prepare_scan(raw: Volume, progress: Progress = silent, labels: Volume | None = None) -> Prepared:
    """`raw` may itself be a label map. Otherwise its `labels` help to part the jaws, and show roots and canals."""
    found, notes = find_head(raw, progress), []
    if found.labels is not None and (others := not_bone(found.labels, found.fit.head)):
        found = find_head(raw.holding(np.where(np.isin(raw.values, others), 0, raw.values)))
        notes.append(f"These labels lie where no skull or jaw does, and are left out: {', '.join(map(str, others))}.")
    fit, scan, voxel, is_grey = found.fit, found.scan, found.voxel, found.labels is None
    labels = labels or found.labels
    progress(0.45, "Finding the teeth")
    with ThreadPoolExecutor(1, "jawplan-skin") as beside:
        finding_skin = beside.submit(
            lambda: skin_of_scan(scan, fit.head, voxel, found.cut_off) if found.has_skin else None
        )
        roots, canal = (NO_SURFACE, NO_SURFACE) if labels is None else roots_and_canal(labels, fit.head)
        jaws = _round_the_jaws(raw, fit.head) if is_grey else None
        evidence = Evidence(FieldOfView(found.cut_off, raw), scan if is_grey else None, voxel, roots, canal, jaws)
        teeth = dentition_of(fit.head, dict.fromkeys(ROWS, NO_SURFACE), evidence) if is_grey else None
        progress(0.6, "Separating the jaws")
        finder = JawFinder(fit.head, teeth if evidence.is_sharp else None)
        field = (
            finder.bone_field(scan, BONE_LEVEL, voxel)
            if is_grey
            else scan.holding(scan.values - np.float32(BONE_LEVEL))
        )
        cranium, mandible = finder.separate(field, None if labels is None else _names_of_bone(field, labels))
        skin = finding_skin.result()
    if labels is not None and is_grey:
        check_labels(roots, canal, mandible, scan)
    progress(0.8, "Finding nerves and landmarks")
    prepared = assemble(fit, _if_any(cranium), _if_any(mandible), _if_any(skin), evidence, teeth)
    anatomy, notes = replace(prepared.anatomy, voxel_mm=float(raw.spacing.max())), [*notes, *prepared.notes]
    if not is_grey:
        return Prepared(anatomy, tuple(notes))
    scanned = with_mouth(anatomy, closed=False)
    kept = scan.cropped(scan.box_around(scanned.envelope.vertices, 5))
    return Prepared(anatomy, tuple(notes), jaws, _whole_numbers(kept))


def _names_of_bone(field: Volume, labels: Volume) -> np.ndarray:
    bone = field.values > 0
    nearest = np.clip(np.rint(labels.indices_of(field.points_of(bone))), 0, np.array(labels.values.shape) - 1)
    names = np.zeros(bone.shape, np.int32)
    names[bone] = labels.values[tuple(nearest.astype(int).T)]
    return names


def _round_the_jaws(raw: Volume, head: Head) -> Volume | None:
    jaws = np.r_[head.bones["mandible"].vertices, [head.landmarks[name] for name in ("ANS", "U1", "U1A")]]
    part = raw.cropped(raw.box_around(jaws, ROUND_JAWS_MM))
    if min(part.values.shape) < 2:
        return None
    return _whole_numbers(Calibration(raw).applied(resized(part, FINEST_DENTAL_MM, np.inf), BRIGHTEST_METAL_HU))


def _whole_numbers(volume: Volume) -> Volume:
    return volume.holding(np.rint(volume.values).astype(np.int16))


def bones_at_level(
    scan: Volume, level: float, teeth: Dentition, progress: Progress = silent
) -> tuple[Surface, Surface]:
    """Cranium and mandible again, from a case's own scan with another threshold."""
    progress(0.0, "Fitting the head model")
    scan, voxel = scan.holding(scan.values.astype(np.float32)), float(scan.spacing.max())
    finder = JawFinder(fit_head(load_head_model(), observe_scan(scan, 1.6)).head, teeth)
    progress(0.6, "Separating the jaws")
    cranium, mandible = finder.separate(finder.bone_field(scan, level, voxel))
    if not (len(cranium.faces) and len(mandible.faces)):
        raise AnatomyError(f"has no jaws above {level:g} HU", "choose a lower threshold")
    return cranium, mandible


def _if_any(surface: Surface | None) -> Surface | None:
    return surface if surface is not None and len(surface.faces) > 100 else None


def _painted(labels: Volume) -> tuple[Volume, bool]:
    """The scan that a label map stands for, and whether one label is the soft tissue."""
    soft = soft_tissue(labels)
    # Bone is as far above its level as its surroundings are below, so that the surface stays on the label's edge.
    around = SOFT_TISSUE if len(soft) else AIR
    values = np.where(labels.values > 0, np.int16(2 * BONE_LEVEL - around), np.int16(AIR))
    values[np.isin(labels.values, soft)] = SOFT_TISSUE
    scan = resized(labels.holding(values), FINEST_MM, np.inf)
    return scan.holding(scan.values.astype(np.float32)).blurred(0.5 * scan.spacing.min()), len(soft) > 0


def _no_head() -> AnatomyError:
    return AnatomyError("shows no jaws that can be recognised", "open a CT or CBCT that includes both jaws")


def _check_jaws(fit: Fit, scan: Volume) -> None:
    def beyond(name: str) -> float:
        index = scan.indices_of(fit.head.landmarks[name])
        return float(np.max(np.maximum(-index, index - np.array(scan.values.shape) + 1) * scan.spacing))

    if (
        max(beyond("L1"), beyond("U6_L"), beyond("U6_R")) > 5
        and fit.share_matched(fit.head.model.parts == Part.CRANIUM) > 0.3
    ):
        raise AnatomyError(f"ends about {beyond('Me'):.0f} mm short of the chin", "planning needs a scan of both jaws")
    if fit.share_matched(fit.head.model.parts == Part.MANDIBLE) < LEAST_JAW_SHARE:
        raise _no_head()
