"""Bone that has to go because a moved piece would otherwise stand in its neighbour's place."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
from manifold3d import Manifold, OpType

from jawplan.geometry.solids import to_solid, to_surface
from jawplan.geometry.surface import Surface
from jawplan.osteotomy.cuts import Cut, Osteotomy
from jawplan.osteotomy.roles import Segments
from jawplan.osteotomy.sheets import freed_space

LEAST_OVERLAP_MM3 = 3.0


def trimmed(
    layout: Segments, cuts: tuple[Osteotomy, ...], pieces: Mapping[str, Surface], matrices: Mapping[str, np.ndarray]
) -> dict[str, tuple[Surface, Surface]]:
    """For each freed piece that overlaps: what is left of it and what is taken off, both as before surgery."""
    by_segment, found = {cut.segment: cut for cut in cuts}, {}
    for name, piece in pieces.items():
        whole = kept = None
        for cut in (by_segment[each] for each in _ancestry(layout, name) if each in by_segment):
            other = layout.host_of(cut.rest or cut.source)
            relative = np.linalg.inv(matrices[name]) @ matrices[other]
            if np.allclose(relative, np.eye(4), 0, 1e-6):
                continue
            whole = to_solid(piece) if whole is None else whole
            kept = whole if kept is None else kept
            if isinstance(cut, Cut) and not cut.is_free:
                # Thin walls would pass each other without meeting, but the strip that crosses the cut has to go.
                kept = kept ^ _room(cut, cuts).transform(relative[:3])
            elif other in pieces:
                kept = kept - to_solid(pieces[other]).transform(relative[:3])
        if whole is not None and kept is not None and whole.volume() - kept.volume() > LEAST_OVERLAP_MM3:
            found[name] = to_surface(kept), to_surface(whole - kept)
    return found


def _room(cut: Cut, cuts: tuple[Osteotomy, ...]) -> Manifold:
    """Its freed side, and that of any wedge which is taken out beside it."""
    wedges = [each for each in cuts if isinstance(each, Cut) and each.removes and each.kind == cut.kind]
    return Manifold.batch_boolean([freed_space(replace(each, limits=())) for each in (cut, *wedges)], OpType.Add)


def _ancestry(layout: Segments, name: str) -> list[str]:
    return [name, *_ancestry(layout, layout.origins[name])] if name in layout.origins else []
