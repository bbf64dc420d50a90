"""What is drawn on top of bone and face when asked for: dental scans, canals, gaps, the mirror image, exhibits."""

from collections.abc import Callable, Hashable

import numpy as np
import pyvista as pv
from vtkmodules.vtkRenderingCore import vtkActor, vtkRenderer

from jawplan.dental.arches import teeth_by_segment
from jawplan.geometry.sections import cut_face
from jawplan.geometry.surface import Surface
from jawplan.geometry.transforms import affine, transform_points
from jawplan.head.colours import AIRWAY, ARCH, CANAL, ENAMEL, GRAFT, IMPLANT, deviation_colours, segment_colour
from jawplan.osteotomy.cutting import blade_named
from jawplan.osteotomy.plan import Plan
from jawplan.osteotomy.sparing import parts_near
from jawplan_app.state.display import Clip, Skin, Step
from jawplan_app.state.inner_parts import inner_meshes, riding_parts
from jawplan_app.state.meshes import shaded_mesh
from jawplan_app.state.workspace import Workspace
from jawplan_app.viewport.drawings import coloured_actor, place, plain_actor
from jawplan_app.viewport.scene import Scene

GAP_SCALE_MM = 5.0
MIRROR = np.diag([-1.0, 1, 1, 1])
REMOVED = (225, 70, 60)
MIRRORED = (0.3, 0.85, 0.85)
PROUD_MM = 0.04
"""A dental scan is drawn this much fatter, so that it does not flicker where it lies on the CT's teeth."""


class Layer:
    """Actors that stay only while each update asks for them."""

    def __init__(self, renderer: vtkRenderer) -> None:
        self._renderer = renderer
        self.actors: dict[Hashable, vtkActor] = {}
        self._wanted: set[Hashable] = set()

    def show(self, key: Hashable, matrix: np.ndarray, make: Callable[..., vtkActor], *given: object) -> vtkActor:
        if key not in self.actors:
            self.actors[key] = make(*given)
            self._renderer.AddActor(self.actors[key])
        self._wanted.add(key)
        place(self.actors[key], matrix)
        return self.actors[key]

    def sweep(self) -> None:
        for key in self.actors.keys() - self._wanted:
            self._renderer.RemoveActor(self.actors.pop(key))
        self._wanted = set()


class Layers:
    """`front` is drawn over everything, for what lies buried in bone."""

    def __init__(self, scene: Scene, main: vtkRenderer, front: vtkRenderer) -> None:
        self._scene, self.among, self.over = scene, Layer(main), Layer(front)

    def update(self, workspace: Workspace) -> None:
        display, anatomy = workspace.display, workspace.case.anatomy
        to_head = np.linalg.inv(anatomy.head_frame)
        if display.result_view is not None:
            for number, (mesh, opacity) in enumerate(display.result_view.parts):
                actor = self.among.show((display.result_view, number), to_head, coloured_actor, mesh, 0.1)
                actor.GetProperty().SetOpacity(opacity)
        else:
            if display.opacity_of("arches"):
                self._arches(workspace)
            self._inner_parts(workspace, to_head)
            self._added_and_removed(workspace, to_head)
            if display.clip is not None:
                self._cut_faces(workspace, display.clip)
            if display.gaps and display.step.shows_plan:
                self._gaps(workspace)
            if display.mirror:
                self._mirror(workspace, to_head)
        self.among.sweep()
        self.over.sweep()

    def _arches(self, workspace: Workspace) -> None:
        plan = workspace.plan
        if workspace.derived.is_sawn and plan.anatomy.arches:
            meshes = workspace.cache.get("arches", (plan.anatomy, plan.cuts), lambda _: _arch_meshes(plan))
            for segment, mesh in meshes or ():
                actor = self.among.show(id(mesh), self._scene.placements[segment], coloured_actor, mesh, 0.25)
                actor.GetProperty().SetOpacity(workspace.display.opacity_of("arches"))

    def _inner_parts(self, workspace: Workspace, to_head: np.ndarray) -> None:
        """Roots and canals show by themselves while a blade that is near them moves."""
        display, plan = workspace.display, workspace.plan
        near = set()
        if workspace.jobs.dragging and display.step is Step.CUT and display.blade:
            near = parts_near(plan.anatomy, blade_named(plan.cuts, *display.blade)[1])
        for part in ("roots", "nerves"):
            if opacity := 1.0 if part in near else display.opacity_of(part):
                for number, (segment, mesh, colour, solidity) in enumerate(inner_meshes(workspace, part)):
                    matrix = self._scene.placements.get(segment, to_head)
                    actor = self.over.show((part, number, id(mesh)), matrix, plain_actor, mesh, _shares(colour))
                    actor.GetProperty().SetOpacity(solidity * opacity)
        if (opacity := display.opacity_of("airway")) and (
            airway := (workspace.derived.airway(workspace.case) or [None])[0]
        ):
            actor = self.over.show(airway, to_head, _solid, airway.surface, AIRWAY)
            actor.GetProperty().SetOpacity(opacity)

    def _added_and_removed(self, workspace: Workspace, to_head: np.ndarray) -> None:
        plan, display, derived = workspace.plan, workspace.display, workspace.derived
        solids = [
            (each.surface, self._scene.placements.get(plan.carrier_of(each), to_head), IMPLANT)
            for each in plan.implants
        ]
        if display.step.shows_plan:
            solids += [(graft, to_head, GRAFT) for graft in derived.grafts().values() if display.share == 1]
        elif derived.is_sawn:
            solids += [(removed, to_head, REMOVED) for removed in plan.cut_away.values()]
        for solid, matrix, colour in solids if display.skin in (Skin.HIDDEN, Skin.SEE_THROUGH) else ():
            self.among.show(solid, matrix, _solid, solid, colour)

    def _cut_faces(self, workspace: Workspace, clip: Clip) -> None:
        """Canals and roots are laid a hair in front of the bone that they lie in."""
        normal, placements = clip.way * np.eye(3)[clip.axis], self._scene.placements
        solids = [
            (name, drawing.surface, segment_colour(name), 0) for name, drawing in workspace.derived.pieces.items()
        ]
        for part, colour in (("roots", ENAMEL), ("nerves", CANAL)):
            solids += [(segment, surface, colour, 1) for segment, surface in riding_parts(workspace, part)]
        for name, solid, colour, layer in solids:
            if name in placements and workspace.display.opacity_of(name):
                from_view = np.linalg.inv(placements[name])
                plane = transform_points(from_view, clip.level * np.abs(normal)), from_view[:3, :3] @ normal
                matrix = affine(np.eye(3), (0.03 * layer - 0.06) * normal) @ placements[name]
                self.among.show((solid, clip, matrix.tobytes()), matrix, _filled, solid, plane, colour)

    def _gaps(self, workspace: Workspace) -> None:
        for interface in workspace.derived.interfaces() or ():
            actor = self.over.show(interface, self._scene.placements[interface.other], _dots, interface.samples.points)
            colours = deviation_colours(-interface.widths(workspace.shown_plan), GAP_SCALE_MM)
            pv.wrap(actor.GetMapper().GetInput()).point_data["colour"] = colours

    def _mirror(self, workspace: Workspace, to_head: np.ndarray) -> None:
        if workspace.display.skin in (Skin.HIDDEN, Skin.SEE_THROUGH):
            for name, drawing in workspace.derived.pieces.items():
                matrix = MIRROR @ self._scene.placements[name]
                self.among.show(drawing, matrix, plain_actor, drawing.rough, MIRRORED, 0.4).GetProperty().SetAmbient(
                    0.8
                )
        else:
            face = self._scene.face
            self.among.show(face, MIRROR @ to_head, face.twin, MIRRORED, 0.45).GetProperty().SetAmbient(0.8)


def _solid(surface: Surface, colour: tuple[int, ...]) -> vtkActor:
    return coloured_actor(shaded_mesh(surface, colour), 0.2)


def _shares(colour: tuple[int, ...]) -> tuple[float, ...]:
    return tuple(channel / 255 for channel in colour)


def _filled(solid: Surface, plane: tuple[np.ndarray, np.ndarray], colour: tuple[int, ...]) -> vtkActor:
    face = cut_face(solid, *plane)
    return plain_actor(face.to_pyvista() if len(face.faces) else pv.PolyData(), _shares(colour), lit=False)


def _dots(points: np.ndarray) -> vtkActor:
    actor = coloured_actor(pv.PolyData(points), 0)
    actor.GetProperty().SetLighting(False)
    actor.GetProperty().SetPointSize(3)
    return actor


def _arch_meshes(plan: Plan) -> list[tuple[str, pv.PolyData]]:
    parts = [item for jaw in plan.anatomy.arches for item in teeth_by_segment(plan, jaw).items()]
    return [
        (name, shaded_mesh(part.with_vertices(part.vertices + PROUD_MM * part.normals), ARCH)) for name, part in parts
    ]
