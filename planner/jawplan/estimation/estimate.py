"""The paper's whole route, from one measured surface to a mesh of the other."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import torch

from jawplan.case.case import Case
from jawplan.errors import JawplanError
from jawplan.estimation.regression import corrected, new_bone_regression
from jawplan.estimation.sides import Side, measured_surface, model_surface
from jawplan.estimation.templates import fitted_template, templates_for
from jawplan.files.networks import loaded
from jawplan.geometry.queries import SurfaceQueries
from jawplan.geometry.subdivision import subdivided, without_ripple
from jawplan.geometry.surface import Surface
from jawplan.head.anatomy import Anatomy
from jawplan.head.colours import REBUILT, deviation_colours
from jawplan.head.landmarks import on_skin
from jawplan.head_model.cover import covered
from jawplan.head_model.model import Head, load_head_model
from jawplan.preparation.landmarking import settle_landmarks
from jawplan.preparation.other_face import read_other_face
from jawplan.progress import Progress, silent
from jawplan_models.device import run_with_fallback
from jawplan_models.translation import OTHER, Kind, Translator
from jawplan_resources import TRANSLATOR_WEIGHTS

MERGED_SUBSETS = 5
"""The paper's N1."""
FURTHEST_MM = 20.0


@dataclass(frozen=True, eq=False)
class Estimate(Surface):
    """A whole face or skull in the scan's frame. None of it was measured."""

    kind: Kind
    head: Head
    deviation: np.ndarray | None
    """How far the patient's own surface stands outside each vertex, in mm: NaN where it is not there to compare."""
    warnings: tuple[str, ...]

    def colours(self, scale_mm: float = 8.0) -> np.ndarray:
        """The deviation map, and the lilac of all estimated surface where there is nothing to compare."""
        colours = np.tile(np.array(REBUILT, np.uint8), (len(self.vertices), 1))
        if self.deviation is not None:
            known = np.isfinite(self.deviation)
            colours[known] = deviation_colours(self.deviation[known], scale_mm)
        return colours


def load_translator(path: Path, device: torch.device) -> Translator:
    return loaded(path, "a jawplan network for estimating face and bone", _described, device)


def _described(metadata: dict[str, str]) -> Translator:
    return new_translator(metadata["architecture"])


def new_translator(architecture: str) -> Translator:
    return Translator(architecture, new_bone_regression(load_head_model()))


def estimated_head(
    side: Side, translator: Translator, predicted: np.ndarray, templates: list[np.ndarray] | None = None
) -> Head:
    """From the network's clouds for `side`."""
    mean_cloud = translator.reading(OTHER[side.kind]).mean_points
    templates = templates or templates_for(side)
    return fitted_template(side, predicted.reshape(-1, 3), mean_cloud.cpu().numpy(), templates, mean_cloud.device)


def steadied_head(side: Side, translator: Translator, predicted: np.ndarray) -> Head:
    """Halfway between the network and a linear guess, since the two err differently; with no bone through a face."""
    side = corrected(side, translator.bone_regression) if side.kind == "face" else side
    head = Head(side.head.model, (estimated_head(side, translator, predicted).points + side.head.points) / 2)
    return covered(head) if side.kind == "bone" else head


def estimate(
    case: Case | Anatomy,
    kind: str,
    weights: Path | str = TRANSLATOR_WEIGHTS,
    face: Path | str | None = None,
    progress: Progress = silent,
) -> Estimate:
    """A face for the case's bone, or a reference skull for its face, from that surface alone. It is a mesh in mm.

    Args:
        case: the patient, or their anatomy.
        kind: what to estimate: "face" or "bone".
        weights: the estimating network's.
        face: for bone, another scan of this face in any pose, such as one from before an injury.
        progress: called with the fraction done and the activity.

    Example:
        >>> jawplan.estimate(jawplan.demo_case(), "face").kind
        'face'
    """
    if face is not None and kind != "bone":
        raise JawplanError("Another scan of the face helps only to estimate bone; leave it out.")
    if kind not in ("face", "bone"):
        raise JawplanError(f'"{kind}" can\'t be estimated; ask for face or bone.')
    anatomy = case if isinstance(case, Anatomy) else case.anatomy
    source: Kind = "bone" if kind == "face" else "face"
    progress(0.0, f"Aligning the {source}")
    surface = measured_surface(anatomy, source) if face is None else read_other_face(face, anatomy)
    side = Side.of(surface, source, load_head_model())
    progress(0.4, f"Estimating the {kind}")
    subsets = side.subsets(MERGED_SUBSETS)

    def work(device: torch.device) -> Head:
        translator = load_translator(Path(weights), device)
        return steadied_head(side, translator, translator.merged(source, subsets))

    outcome = run_with_fallback(work)
    progress(0.9, "Making the mesh")
    mesh = subdivided(without_ripple(outcome.value.skin)) if kind == "face" else model_surface(outcome.value, "bone")
    result = Estimate(mesh.vertices, mesh.faces, OTHER[source], outcome.value, None, outcome.warnings)
    return _compared_with(result, anatomy)


def with_estimated_face(case: Case, face: Estimate) -> Case:
    """A case that has no skin, to be planned on this face in the head model's place. It stays marked as estimated."""
    anatomy = case.anatomy
    if face.kind != "face" or "face" not in anatomy.estimated:
        raise JawplanError("Only a case with no measured face can be planned on an estimated one.")
    skin = Surface(face.vertices, face.faces)
    settled, _ = settle_landmarks(face.head, anatomy.cranium, anatomy.mandible, skin)
    marks = {name: settled[name] if on_skin(name) else point for name, point in anatomy.landmarks.items()}
    rebuilt, estimated = np.ones(len(skin.vertices), bool), anatomy.estimated | set(filter(on_skin, marks))
    return case.with_anatomy(
        replace(anatomy, skin=skin, rebuilt_skin=rebuilt, envelope=face.head.skin, landmarks=marks, estimated=estimated)
    )


def _compared_with(result: Estimate, anatomy: Anatomy) -> Estimate:
    if anatomy.estimated >= ({"face"} if result.kind == "face" else {"cranium", "mandible"}):
        return result
    own = SurfaceQueries(measured_surface(anatomy, result.kind))
    deviation = -own.height(result.vertices).astype(np.float32)
    deviation[np.abs(deviation) > FURTHEST_MM] = np.nan
    return replace(result, deviation=deviation)
