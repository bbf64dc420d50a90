"""Pictures for exports, by ray casting: they need no screen and no graphics driver."""

from functools import cached_property, partial
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.cm import ScalarMappable
from matplotlib.collections import LineCollection
from matplotlib.colors import ListedColormap, Normalize
from matplotlib.figure import Figure

from jawplan.files.atomic import replacing
from jawplan.geometry.queries import SurfaceQueries
from jawplan.geometry.surface import Surface
from jawplan.geometry.transforms import unit
from jawplan.head.colours import GRAFT, IMPLANT, bone_colours, deviation_colours, fitting_scale, marked_as_rebuilt
from jawplan.head.orientation import VIEWS
from jawplan.head.portrait import portrait
from jawplan.measuring.changes import Midline
from jawplan.osteotomy.grafts import grafts_of
from jawplan.osteotomy.plan import Plan
from jawplan.prediction import DISCLAIMER
from jawplan.prediction.face import PredictedFace

PIXELS = (400, 480)
DEVIATION_TITLE = "Change from the present face (mm)"


def seen_from(
    scene: SurfaceQueries,
    colours: np.ndarray,
    centre: np.ndarray,
    eye: np.ndarray,
    upright: np.ndarray,
    height_mm: float,
    pixels: tuple[int, int] = PIXELS,
    background: float = 1.0,
) -> np.ndarray:
    """(height, width, 3) in 0 to 1, in parallel projection. `eye` is the unit vector towards the viewer."""
    right = unit(np.cross(upright, eye))
    up = np.cross(eye, right)
    x, y = np.meshgrid(*((np.arange(count) - count / 2) * height_mm / pixels[1] for count in pixels))
    origins = (centre + 300 * eye + x[..., None] * right - y[..., None] * up).reshape(-1, 3)
    hit, located = scene.ray_hits(origins, -eye)
    normals = unit(located.of(scene.surface.normals))
    light = 0.3 + 0.52 * (normals @ unit(eye + 0.5 * up - 0.35 * right)).clip(0) + 0.22 * (normals @ eye).clip(0)
    image = np.full((len(origins), 3), background)
    image[hit] = (located.of(colours.astype(np.float32)) / 255 * light[:, None]).clip(0, 1)
    return image.reshape(pixels[1], pixels[0], 3)


def shaded(scene: SurfaceQueries, colours: np.ndarray, plan: Plan, view: str) -> np.ndarray:
    marks, axes = plan.anatomy.landmarks, plan.anatomy.head_frame[:3, :3]
    centre = (marks["G"] + marks["Me'"]) / 2 + 42 * axes[:, 1]
    height = 1.65 * float(np.linalg.norm(marks["G"] - marks["Me'"]))
    return seen_from(scene, colours, centre, axes @ unit(VIEWS[view]), axes[:, 2], height)


class PlanPictures:
    """One plan's bone and face, each made ready once and then seen from any side."""

    def __init__(self, plan: Plan, face: PredictedFace) -> None:
        self._plan, self._face = plan, face

    @cached_property
    def _bone_before(self) -> tuple[SurfaceQueries, np.ndarray]:
        return self._coloured(self._plan.pieces | self._plan.cut_away, {}, [])

    @cached_property
    def planned_bone(self) -> tuple[SurfaceQueries, np.ndarray]:
        plan = self._plan
        added = [(solid, IMPLANT) for solid in plan.planned_implants().values()]
        return self._coloured(
            plan.kept_pieces, plan.matrices, added + [(each, GRAFT) for each in grafts_of(plan).values()]
        )

    def _coloured(
        self, pieces: dict[str, Surface], matrices: dict[str, np.ndarray], added: list[tuple[Surface, tuple]]
    ) -> tuple[SurfaceQueries, np.ndarray]:
        anatomy = self._plan.anatomy
        solids = [piece.transformed(matrices.get(name, np.eye(4))) for name, piece in pieces.items()]
        colours = [
            piece.cache.get("colours", name, partial(bone_colours, anatomy, name, piece))
            for name, piece in pieces.items()
        ]
        colours += [np.tile(colour, (len(solid.vertices), 1)) for solid, colour in added]
        return SurfaceQueries(Surface.joined([*solids, *(solid for solid, _ in added)])), np.concatenate(colours)

    @cached_property
    def _portraits(self) -> list[tuple[SurfaceQueries, np.ndarray]]:
        shown = (portrait(self._plan.anatomy, face) for face in (self._face.before, self._face))
        return [(SurfaceQueries(surface), colours) for surface, colours in shown]

    def bone(self, view: str, planned: bool) -> np.ndarray:
        return shaded(*(self.planned_bone if planned else self._bone_before), self._plan, view)

    def bone_as_in(self, position: Plan) -> tuple[SurfaceQueries, np.ndarray]:
        """For another placing of the same pieces."""
        return self._coloured(position.kept_pieces, position.matrices, [])

    def portrait(self, view: str, predicted: bool) -> np.ndarray:
        return shaded(*self._portraits[predicted], self._plan, view)

    def draw_change(self, cell: Axes) -> None:
        face, anatomy, scale = self._face, self._plan.anatomy, fitting_scale(self._face.deviation)
        heat = marked_as_rebuilt(deviation_colours(face.deviation, scale), anatomy.rebuilt_face, 0.25)
        scene = self._portraits[1][0] if anatomy.photo is None else SurfaceQueries(face)
        _show(cell, "Change", shaded(scene, heat, self._plan, "Front"))
        ramp = ScalarMappable(
            Normalize(-scale, scale), ListedColormap(deviation_colours(np.linspace(-1, 1, 255), 1) / 255)
        )
        cell.figure.colorbar(ramp, ax=cell, label=f"{DEVIATION_TITLE}; out is positive", shrink=0.85)

    def draw_profile(self, cell: Axes) -> None:
        midline = Midline(self._plan)
        for face, colour, name in ((self._face.before, "#8a94a0", "Before"), (self._face, "#d2552b", "Predicted")):
            cell.add_collection(LineCollection(list(midline.of(face)), colors=colour, label=name))
        cell.set(title="Midline profile (mm)", aspect="equal", adjustable="datalim")
        cell.autoscale()
        cell.grid(alpha=0.3)
        cell.legend(loc="upper left")

    def charts(self) -> list[np.ndarray]:
        """The deviation map with its scale, and the profile."""
        images = []
        for draw in (self.draw_change, self.draw_profile):
            canvas = FigureCanvasAgg(Figure(figsize=(5.6, 5.0), dpi=130, layout="tight"))
            draw(canvas.figure.subplots())
            canvas.draw()
            images.append(np.asarray(canvas.buffer_rgba())[..., :3] / 255)
        return images


def _show(cell: Axes, title: str, image: np.ndarray) -> None:
    cell.imshow(image, interpolation="bilinear")
    cell.set_title(title)
    cell.set_axis_off()


def write_overview(path: Path, plan: Plan, face: PredictedFace) -> None:
    """Bone and face before and after, the deviation map and the profile."""
    drawn, figure = PlanPictures(plan, face), Figure(figsize=(16.4, 10.6), dpi=100)
    spacing = {"left": 0.01, "right": 0.97, "top": 0.96, "bottom": 0.08, "wspace": 0.04, "hspace": 0.08}
    rows = figure.subplots(2, 4, gridspec_kw=spacing)
    for cells, after, bone, name in zip(
        rows, (False, True), ("Bone before", "Bone as planned"), ("Face before", "Face predicted"), strict=True
    ):
        _show(cells[0], bone, drawn.bone("Three-quarter", after))
        _show(cells[1], name, drawn.portrait("Front", after))
        _show(cells[2], f"{name}, right profile", drawn.portrait("Right", after))
    drawn.draw_change(rows[0, 3])
    drawn.draw_profile(rows[1, 3])
    tint = " Lilac-tinted skin was not measured: it is estimated." if plan.anatomy.rebuilt_face.any() else ""
    figure.text(0.5, 0.025, f"Engine: {face.engine}. {DISCLAIMER}{tint}", ha="center", color="#444444")
    with replacing(path) as temporary:
        figure.savefig(temporary, pil_kwargs={"compress_level": 2})
