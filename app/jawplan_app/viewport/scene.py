"""Bone, face and blades, brought up to date with the workspace. Only what changed is rebuilt."""

import numpy as np
import pyvista as pv
from vtkmodules.vtkRenderingCore import vtkActor, vtkRenderer

from jawplan.geometry.surface import Surface
from jawplan.geometry.transforms import affine
from jawplan.head.anatomy import Anatomy
from jawplan.head.colours import REBUILT, deviation_colours, marked_as_rebuilt, skin_colours
from jawplan.head.portrait import portrait
from jawplan.osteotomy.cuts import Blade, Cut
from jawplan_app.state.display import Skin, Step
from jawplan_app.state.meshes import PieceMesh
from jawplan_app.state.workspace import Workspace
from jawplan_app.viewport.drawings import FaceDrawing, coloured_actor, place, plain_actor

PRESENT_FACE = (120, 200, 200)
BLADE, CHOSEN_BLADE = (0.85, 0.9, 0.95), (1.0, 0.8, 0.25)


class Scene:
    """`main` shows the head; `beside` shows it before surgery, or in another plan, when the view is split."""

    def __init__(self, main: vtkRenderer, beside: vtkRenderer) -> None:
        self._main, self._beside = main, beside
        self._pieces: dict[PieceMesh, tuple[vtkActor, vtkActor]] = {}
        self._blades: dict[tuple[str, str], vtkActor] = {}
        self._built_for: tuple = ()
        self._actors: list[vtkActor] = []
        self.placements: dict[str, np.ndarray] = {}
        """From each piece's own coordinates to the view's."""
        self.values: np.ndarray | None = None
        """The millimetres that the face's colours stand for."""

    def update(self, workspace: Workspace, moving: bool) -> None:
        anatomy = workspace.case.anatomy
        to_head = np.linalg.inv(anatomy.head_frame)
        if (anatomy.face, anatomy.photo, anatomy.rebuilt_bone) != self._built_for:
            self._rebuild(anatomy)
        for actor in self._actors:
            place(actor, to_head)
        self._rebuilt_bone.SetVisibility(
            workspace.display.skin in (Skin.HIDDEN, Skin.SEE_THROUGH)
            and workspace.display.result_view is None
            and workspace.display.opacity_of("cranium") > 0
        )
        self._update_pieces(workspace, to_head, moving)
        self._update_face(workspace)
        self._update_blades(workspace, to_head)

    def _rebuild(self, anatomy: Anatomy) -> None:
        for actor in self._actors:
            self._main.RemoveActor(actor)
            self._beside.RemoveActor(actor)
        self._built_for, self._skin = (anatomy.face, anatomy.photo, anatomy.rebuilt_bone), skin_colours(anatomy)
        self._untinted = skin_colours(anatomy, tinted=False)
        # Where nothing moves the two faces would coincide and flicker, so the overlaid present one lies a hair deeper.
        self._sunken = anatomy.face.vertices - 0.15 * anatomy.face.normals
        self._ghost_colours = np.tile(np.array(PRESENT_FACE, np.uint8), (len(self._skin), 1))
        self.face, self._ghost, self.other = (FaceDrawing(anatomy.face, self._skin) for _ in range(3))
        missing = anatomy.rebuilt_bone.to_pyvista() if len(anatomy.rebuilt_bone.faces) else pv.PolyData()
        self._rebuilt_bone = plain_actor(missing, tuple(np.array(REBUILT) / 255), 0.18)
        photo = anatomy.photo
        self.photos = [] if photo is None else [FaceDrawing(photo.surface, photo.colours) for _ in range(2)]
        self._photographed: list[Surface | None] = [None, None]
        main = [self._rebuilt_bone, *(drawing.actor for drawing in (self.face, self._ghost, *self.photos[:1]))]
        beside = [drawing.actor for drawing in (self.other, *self.photos[1:])]
        for renderer, actors in ((self._main, main), (self._beside, beside)):
            for actor in actors:
                renderer.AddActor(actor)
        self._actors = main + beside

    def _update_pieces(self, workspace: Workspace, to_head: np.ndarray, moving: bool) -> None:
        plan, display, derived = workspace.shown_plan, workspace.display, workspace.derived
        pieces = derived.trimmed_pieces() if display.step.shows_plan and display.share == 1 else derived.pieces
        for drawing in self._pieces.keys() - pieces.values():
            for actor in self._pieces.pop(drawing):
                self._main.RemoveActor(actor)
        # Under solid skin only the teeth can show. Until the face is ready, moved bone would come through it.
        covered = (
            display.skin not in (Skin.HIDDEN, Skin.SEE_THROUGH) and display.opacity_of("skin") == 1 and not display.clip
        )
        planned = display.step.shows_plan and not (covered and workspace.derived.face is None)
        self.placements = {
            name: to_head @ plan.matrices.get(name, np.eye(4)) if planned else to_head for name in pieces
        }
        for name, drawing in pieces.items():
            if drawing not in self._pieces:
                self._pieces[drawing] = coloured_actor(drawing.fine, 0.12), coloured_actor(drawing.rough, 0.12)
                for actor in self._pieces[drawing]:
                    self._main.AddActor(actor)
            chosen = (
                display.step is Step.MOVE and display.segment in (name, plan.parents.get(name)) and name != "cranium"
            )
            rough = (moving or covered) and drawing.rough is not drawing.fine
            for actor, visible in zip(self._pieces[drawing], (not rough, rough), strict=True):
                place(actor, self.placements[name])
                # The sagittal split lies inside the ramus.
                opacity = display.opacity_of(name) * (
                    0.6 if display.step is Step.CUT and display.blade == (name, "sagittal") else 1
                )
                actor.SetVisibility(visible and display.result_view is None and opacity > 0)
                actor.GetProperty().SetAmbient(0.32 if chosen else 0.17)
                actor.GetProperty().SetOpacity(opacity)
                actor.GetProperty().SetBackfaceCulling(opacity < 1)

    def _update_face(self, workspace: Workspace) -> None:
        display, derived, anatomy = workspace.display, workspace.derived, workspace.case.anatomy
        predicted = derived.face if display.step.shows_plan else None
        self.values = None
        if display.skin is Skin.ASYMMETRY:
            self.values = derived.asymmetry(workspace.shown_face)
        elif predicted is not None and display.skin.is_map:
            sources = {
                Skin.DEVIATION: lambda: display.share * predicted.deviation,
                Skin.ENGINES: derived.engine_difference,
                Skin.UNCERTAINTY: derived.uncertainty,
            }
            self.values = sources[display.skin]()
        colours = own = self._untinted if display.presenting else self._skin
        if self.values is not None:
            colours = marked_as_rebuilt(deviation_colours(self.values, display.scale_mm), anatomy.rebuilt_face, 0.25)
        opacity = {Skin.HIDDEN: 0.0, Skin.SEE_THROUGH: display.opacity, Skin.OVERLAY: display.opacity}.get(
            display.skin, 1.0
        )
        opacity *= display.opacity_of("skin") * (display.result_view is None)
        other = workspace.compared_face if display.skin is Skin.COMPARE else anatomy.face
        faces, opacities = (workspace.shown_face, other or anatomy.face), (opacity, float(other is not None))
        as_photo = (display.skin is Skin.SOLID or display.skin.is_split) and workspace.derived.photo_is_ready()
        self.face.show(faces[0].vertices, colours, opacities[0] * (not as_photo))
        self.other.show(faces[1].vertices, own, opacities[1] * (not as_photo))
        self._ghost.show(self._sunken, self._ghost_colours, float(display.skin is Skin.OVERLAY and opacity > 0))
        for index, drawing in enumerate(self.photos):
            if as_photo and self._photographed[index] is not faces[index]:
                self._photographed[index], (surface, texture) = faces[index], portrait(anatomy, faces[index])
                drawing.show(surface.vertices, texture, 1)
            drawing.actor.SetVisibility(as_photo and opacities[index] > 0)

    def _update_blades(self, workspace: Workspace, to_head: np.ndarray) -> None:
        display = workspace.display
        cuts = [cut for cut in workspace.plan.cuts if isinstance(cut, Cut)] if display.step is Step.CUT else []
        self.blades: dict[tuple[str, str], Blade] = {
            (cut.segment, blade.name): blade.transformed(to_head)
            for cut in cuts
            if display.blade is not None and display.blade[0] == cut.segment
            for blade in cut.blades
        }
        for key in self._blades.keys() - self.blades.keys():
            self._main.RemoveActor(self._blades.pop(key))
        for key, blade in self.blades.items():
            if key not in self._blades:
                self._blades[key] = plain_actor(
                    pv.Plane(i_size=2, j_size=2, i_resolution=1, j_resolution=1), BLADE, lit=False
                )
                self._main.AddActor(self._blades[key])
            look = self._blades[key].GetProperty()
            look.SetColor(*(CHOSEN_BLADE if key == display.blade else BLADE))
            look.SetOpacity(0.5 if key == display.blade else 0.25)
            margin = 16 if blade.fold[0] else 0
            place(self._blades[key], affine(blade.axes * (blade.size[0] + margin, blade.size[1], 1), blade.origin))
