"""What the head model is fitted to: the outsides of a scan's or a mesh's bone and skin."""

from jawplan.errors import AnatomyError
from jawplan.geometry.samples import outer_samples
from jawplan.geometry.surface import Surface
from jawplan.geometry.volume import Volume
from jawplan.head_model.matching import Observation
from jawplan.preparation.flat_cuts import without_flat_cuts
from jawplan.preparation.grey_values import BONE_LEVEL, SKIN_LEVEL

FEWEST_SAMPLES = 300


def observe(surfaces: dict[str, Surface], voxel: float = 1.0, spacing: float = 1.4) -> Observation:
    """`surfaces` are named for the model's channels."""
    seen = {name: outer_samples(without_flat_cuts(s, voxel), spacing) for name, s in surfaces.items() if len(s.faces)}
    seen = {name: samples for name, samples in seen.items() if len(samples) >= FEWEST_SAMPLES}
    if not seen:
        raise AnatomyError("shows no bone or skin of a head's size", "open a scan or meshes of both jaws")
    return seen


def observe_scan(calibrated: Volume, voxel: float, spacing: float, skin: bool = True) -> Observation:
    """`voxel` is the scanner's own size, before any resampling."""
    levels = {"bone": BONE_LEVEL, "skin": SKIN_LEVEL} if skin else {"bone": BONE_LEVEL}
    return observe({name: calibrated.contour(level) for name, level in levels.items()}, voxel, spacing)
