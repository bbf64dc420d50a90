"""Where the bone's own surface changes: out over an implant, and in where bone is removed."""

import numpy as np

from jawplan.geometry.queries import SurfaceQueries, queries_of
from jawplan.geometry.samples import Samples
from jawplan.geometry.surface import Surface
from jawplan.geometry.transforms import smoothstep
from jawplan.osteotomy.plan import Plan

THICKEST_MM, UNDER_IMPLANT_MM, ON_BONE_MM = 20.0, 2.0, 0.3
POCKET_MM, CREST_SHARE = (5.0, 8.0), (0.6, 0.8)


def is_reshaped(plan: Plan) -> bool:
    return bool(plan.implants) or any(cut.removes for cut in plan.cuts)


def on_what_is_left(plan: Plan, on_bone: np.ndarray) -> np.ndarray:
    """Tissue that lay on removed bone heals onto the nearest that stays."""
    points = on_bone.copy()
    for name, removed in plan.cut_away.items():
        if (bare := queries_of(removed).distance(on_bone, 1) < ON_BONE_MM).any():
            left = Surface.joined(
                piece for own, piece in plan.pieces.items() if plan.bone_of(own) == plan.bone_of(name)
            )
            points[bare] = SurfaceQueries(left).nearest(on_bone[bare])
    return points


def over_implants(plan: Plan, surface: Samples) -> np.ndarray:
    """How far each point of the bone is carried out."""
    thickness = np.zeros(len(surface))
    for implant in plan.implants:
        queries = queries_of(implant.surface)
        under = np.flatnonzero(queries.distance(surface.points, 5) < UNDER_IMPLANT_MM)
        lengths = queries.ray_lengths(
            surface.points[under] + THICKEST_MM * surface.normals[under], -surface.normals[under]
        )
        thickness[under] = np.maximum(thickness[under], THICKEST_MM - lengths)
    return thickness[:, None] * surface.normals


def held_round_implants(plan: Plan, surface: Samples) -> np.ndarray:
    """From 0 to 1. Tissue is lifted to make a pocket, so it rests on the crest and tents over the rim."""
    held = np.ones(len(surface))
    if plan.implants:
        thickness = np.linalg.norm(over_implants(plan, surface), axis=1)
        for implant in plan.implants:
            gaps = queries_of(implant.surface).distance(surface.points, POCKET_MM[1])
            crest = thickness[gaps < UNDER_IMPLANT_MM].max(initial=0.1)
            held *= np.maximum(smoothstep(gaps, *POCKET_MM), smoothstep(thickness / crest, *CREST_SHARE))
    return held
