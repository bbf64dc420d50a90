"""Pictures for exports, by ray casting: they need no screen and no graphics driver."""

from pathlib import Path

import numpy as np
from matplotlib.cm import ScalarMappable
from matplotlib.collections import LineCollection
from matplotlib.colors import ListedColormap, Normalize
from matplotlib.figure import Figure

from jawplan.colours import bone_colours, deviation_colours, fitting_scale, marked_as_rebuilt, skin_colours
from jawplan.files.atomic import replacing
from jawplan.geometry.queries import Locator
from jawplan.geometry.surface import Surface
from jawplan.geometry.transforms import unit
from jawplan.orientation import VIEWS
from jawplan.outcome import Midline
from jawplan.plan import Plan
from jawplan.prediction import DISCLAIMER
from jawplan.prediction.face import PredictedFace

PIXELS = (400, 480)
DEVIATION_TITLE = "Change from the present face (mm)"


def shaded(scene: Locator, colours: np.ndarray, plan: Plan, view: str) -> np.ndarray:
    """(height, width, 3) in 0 to 1, in parallel projection."""
    marks, axes = plan.anatomy.landmarks, plan.anatomy.head_frame[:3, :3]
    towards_eye = axes @ unit(VIEWS[view])
    right = unit(np.cross(axes[:, 2], towards_eye))
    up = np.cross(towards_eye, right)
    centre = (marks["G"] + marks["Me'"]) / 2 + 42 * axes[:, 1]
    step = 1.65 * np.linalg.norm(marks["G"] - marks["Me'"]) / PIXELS[1]
    x, y = np.meshgrid(*((np.arange(count) - count / 2) * step for count in PIXELS))
    origins = (centre + 300 * towards_eye + x[..., None] * right - y[..., None] * up).reshape(-1, 3)
    hit, spots = scene.ray_spots(origins, -towards_eye)
    normals = unit(spots.of(scene.surface.normals))
    light = (
        0.3
        + 0.52 * (normals @ unit(towards_eye + 0.5 * up - 0.35 * right)).clip(0)
        + 0.22 * (normals @ towards_eye).clip(0)
    )
    image = np.ones((len(origins), 3))
    image[hit] = (spots.of(colours.astype(np.float32)) / 255 * light[:, None]).clip(0, 1)
    return image.reshape(PIXELS[1], PIXELS[0], 3)


def overview_figure(plan: Plan, face: PredictedFace) -> Figure:
    """Bone and face before and after, the deviation map and the profile."""
    anatomy, scale = plan.anatomy, fitting_scale(face.deviation)
    bone = np.concatenate([bone_colours(anatomy, name, piece) for name, piece in plan.pieces.items()])
    skin, before, after = skin_colours(anatomy), Locator(face.before), Locator(face)
    heat = marked_as_rebuilt(deviation_colours(face.deviation, scale), anatomy.rebuilt_face, 0.25)
    panels = (
        ("Bone before", Locator(Surface.joined(plan.pieces.values())), bone, "Three-quarter"),
        ("Face before", before, skin, "Front"),
        ("Face before, right profile", before, skin, "Right"),
        ("Change", after, heat, "Front"),
        ("Bone as planned", Locator(Surface.joined(plan.planned_pieces().values())), bone, "Three-quarter"),
        ("Face predicted", after, skin, "Front"),
        ("Face predicted, right profile", after, skin, "Right"),
    )
    figure = Figure(figsize=(16.4, 10.6), dpi=100)
    cells = figure.subplots(
        2, 4, gridspec_kw={"left": 0.01, "right": 0.97, "top": 0.96, "bottom": 0.08, "wspace": 0.04, "hspace": 0.08}
    ).ravel()
    for cell, (title, scene, colours, view) in zip(cells, panels, strict=False):
        cell.imshow(shaded(scene, colours, plan, view), interpolation="lanczos")
        cell.set_title(title)
        cell.set_axis_off()
    ramp = ListedColormap(deviation_colours(np.linspace(-1, 1, 255), 1) / 255)
    figure.colorbar(
        ScalarMappable(Normalize(-scale, scale), ramp),
        ax=cells[3],
        label=f"{DEVIATION_TITLE}; out is positive",
        shrink=0.8,
    )

    midline, profile = Midline(plan), cells[-1]
    profile.add_collection(LineCollection(list(midline.of(face.before)), colors="#8a94a0", label="Before"))
    profile.add_collection(LineCollection(list(midline.of(face)), colors="#d2552b", label="Predicted"))
    profile.set(title="Midline profile (mm)", aspect="equal")
    profile.autoscale()
    profile.grid(alpha=0.3)
    profile.legend(loc="upper left")
    tint = " Lilac-tinted skin was not measured: it is estimated." if anatomy.rebuilt_face.any() else ""
    figure.text(0.5, 0.025, f"Engine: {face.engine}. {DISCLAIMER}{tint}", ha="center", color="#444444")
    return figure


def write_overview(path: Path, plan: Plan, face: PredictedFace) -> None:
    with replacing(path) as temporary:
        overview_figure(plan, face).savefig(temporary)
