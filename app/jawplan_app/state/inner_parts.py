"""Roots and canals, shared out among the segments that carry them."""

from collections import defaultdict

import pyvista as pv

from jawplan.geometry.surface import Surface
from jawplan.head.colours import CANAL, ENAMEL, REBUILT
from jawplan.head.dentition import jaw_of, present
from jawplan.head.teeth import BONES
from jawplan.osteotomy.plan import Plan
from jawplan_app.state.workspace import Workspace

Look = tuple[tuple[int, int, int], float]
"""A colour and its opacity."""
SEEN_ROOT, SEEN_CANAL, GUESSED, MARGIN = (ENAMEL, 0.75), (CANAL, 0.85), (REBUILT, 0.6), (REBUILT, 0.18)


def _shared_out(plan: Plan, part: str) -> dict[tuple[str, Look], Surface]:
    anatomy = plan.anatomy
    if part == "roots":
        teeth = present(anatomy.dentition)
        items = [(BONES[jaw_of(t.number)], t.surface, SEEN_ROOT if t.root_measured else GUESSED) for t in teeth]
        items = items or [("", anatomy.roots, SEEN_ROOT)]
    else:
        items = [("mandible", anatomy.canal, SEEN_CANAL), ("mandible", anatomy.guessed_canals, GUESSED)]
        items += [
            ("mandible", canal.with_margin, MARGIN) for canal in anatomy.canals.values() if canal.margins.max() > 0.5
        ]
    groups = defaultdict(list)
    for bone, surface, look in items:
        if len(surface.faces):
            owners = plan.layout.owners(bone, surface.vertices[::40]).tolist() if bone else ["cranium"]
            groups[max(set(owners), key=owners.count), look].append(surface)
    return {key: Surface.joined(surfaces) for key, surfaces in groups.items()}


def _prepared(workspace: Workspace, part: str) -> list[tuple[str, Look, Surface, pv.PolyData]]:
    """While a blade is dragged they stay as they were."""
    plan = workspace.plan if workspace.history is None else workspace.history.present.plan
    key = plan.anatomy, plan.cuts
    if (known := workspace.cache.peek(part, key)) is None:
        shared = _shared_out(plan, part).items()
        made = [
            (*where, surface, surface.to_pyvista().compute_normals(cell_normals=False)) for where, surface in shared
        ]
        known = workspace.cache.put(part, key, made)
    return known


def inner_meshes(workspace: Workspace, part: str) -> list[tuple[str, pv.PolyData, tuple[int, int, int], float]]:
    """For "roots" or "nerves": each segment's, with a colour and an opacity."""
    return [(segment, mesh, *look) for segment, look, _, mesh in _prepared(workspace, part)]


def riding_parts(workspace: Workspace, part: str) -> list[tuple[str, Surface]]:
    """Only what was measured."""
    return [(segment, surface) for segment, look, surface, _ in _prepared(workspace, part) if look[0] != REBUILT]
