"""Findings about what the saw meets, and what it leaves to heal."""

from collections import defaultdict
from collections.abc import Iterator

import numpy as np
from scipy.spatial import cKDTree

from jawplan.cache import digest
from jawplan.checks.finding import Finding, Level
from jawplan.geometry.queries import queries_of
from jawplan.geometry.surface import Surface
from jawplan.geometry.transforms import rounded, transform_points
from jawplan.head.anatomy import Anatomy
from jawplan.head.dentition import present, surface_of
from jawplan.head.teeth import BONES, arch_line
from jawplan.osteotomy.cuts import PALATAL_KINDS, Osteotomy, title_of
from jawplan.osteotomy.joints import joints_of, saw_faces
from jawplan.osteotomy.plan import Plan

CROWN_MM = 12.0
"""From the biting surface, where the teeth are not known one by one."""
GRAZE_MM = 0.1
"""Crowded roots touch in any scan, so a cut between them grazes both."""
CONTACT_MM = 2.5
"""A wider gap all round is not contact, and needs a graft."""
CONTACT_SAMPLES = 1000


def saw_injuries(plan: Plan) -> Iterator[Finding]:
    """What was only estimated may lie elsewhere, and a wisdom tooth can be taken out, so those are no stops."""
    anatomy = plan.anatomy
    kept, wisdom = ([t for t in present(anatomy.dentition) if (t.number % 10 == 8) == last] for last in (False, True))
    roots = surface_of(tooth for tooth in kept if tooth.root_measured) if anatomy.dentition else anatomy.roots
    harms: list[tuple[str, Level, str, Surface]] = [
        ("root", "stop", "a tooth's root", roots),
        ("nerve", "stop", "the nerve canal", anatomy.canal),
        ("estimated_root", "caution", "where a root probably lies", surface_of(t for t in kept if not t.root_measured)),
        ("estimated_nerve", "caution", "where the nerve probably runs", anatomy.guessed_canals),
        ("wisdom_tooth", "caution", "a wisdom tooth", surface_of(wisdom)),
    ]
    for cut in plan.cuts:
        for name, level, what, part in harms:
            if crossings := _crossings(plan, cut, part, is_nerve=name.endswith("nerve")):
                blades = f" ({', '.join(crossings)})" if all(crossings) else ""
                yield Finding(
                    f"{name}_cut_{cut.segment}",
                    level,
                    f"{title_of(cut.segment)}: the cut{blades} runs through {what}.",
                    "Move the blade clear of it." if level == "stop" else "Look along the cut in the slices.",
                    next(iter(crossings.values())),
                    digest(cut.identity, part.identity),
                )


def _crossings(plan: Plan, cut: Osteotomy, part: Surface, is_nerve: bool) -> dict[str, np.ndarray]:
    """For each blade that enters the part, where, as planned."""
    if len(part.faces) == 0 or (is_nerve and plan.bone_of(cut.segment) != "mandible"):
        return {}
    crossings = {}
    for interface in (each for each in saw_faces(plan) if each.cut == cut):
        points = interface.samples.points
        points = points[queries_of(part).depths(points, interface.samples.normals[0]) > 0]
        points = points if is_nerve or len(points) == 0 else points[_beyond_crowns(plan.anatomy, points)]
        if (inside := _deepest_in(part, points, 0 if is_nerve else GRAZE_MM)) is not None:
            crossings[interface.blade] = transform_points(plan.matrices[interface.other], inside)
    return crossings


def _beyond_crowns(anatomy: Anatomy, points: np.ndarray) -> np.ndarray:
    """A cut between two teeth passes where their crowns touch."""
    if teeth := present(anatomy.dentition):
        roots = cKDTree(np.concatenate([tooth.root_points for tooth in teeth]))
        crowns = cKDTree(np.concatenate([tooth.surface.vertices for tooth in teeth]))
        return roots.query(points)[0] <= crowns.query(points)[0]
    return cKDTree(np.concatenate([arch_line(anatomy.landmarks, jaw) for jaw in BONES])).query(points)[0] > CROWN_MM


def _deepest_in(part: Surface, points: np.ndarray, least: float) -> np.ndarray | None:
    if len(part.faces) == 0 or len(points) == 0:
        return None
    heights = queries_of(part).height(points)
    return points[heights.argmin()] if heights.min() <= -least else None


def lost_contact(plan: Plan) -> Iterator[Finding]:
    """Between the pieces of a widened maxilla a gap is the very aim, and a grafted one has been seen to."""
    faces = defaultdict(list)
    for interface in joints_of(plan):
        if not (interface.cut.kind in PALATAL_KINDS or plan.grafts & {interface.segment, interface.cut.segment}):
            faces[interface.cut, interface.segment].append(interface)
    for (cut, segment), interfaces in faces.items():
        gaps, placings = [], []
        for interface in interfaces:
            relative = np.linalg.inv(plan.matrices[interface.other]) @ plan.matrices[segment]
            moved = transform_points(relative, interface.facing_points[:CONTACT_SAMPLES])
            other = queries_of(plan.pieces[interface.other])
            overlaps = other.depths(moved, interface.samples.normals[0]).any()
            gaps.append(0.0 if overlaps else float(other.distance(moved).min()))
            placings.append(relative)
        if min(gaps) > CONTACT_MM:
            yield Finding(
                f"no_bone_contact_{segment}",
                "stop",
                f"{title_of(segment)}: no bone is left in contact; the cut opens by {min(gaps):.1f} mm or more.",
                "Move it less, or graft the gap.",
                transform_points(plan.matrices[segment], interfaces[0].samples.points.mean(axis=0)),
                digest(cut.identity, rounded(placings)),
            )


def unseen_harm(plan: Plan) -> Iterator[Finding]:
    anatomy, in_mandible = plan.anatomy, any(plan.bone_of(cut.segment) == "mandible" for cut in plan.cuts)
    unseen = (
        ["the nerve canal"]
        if in_mandible and (anatomy.guessed_canals.faces.size or not anatomy.canal.faces.size)
        else []
    )
    if plan.cuts and len(anatomy.roots.faces) == 0:
        unseen.append("the roots")
    if unseen:
        how = "checked only against an estimate of" if anatomy.canals else "not checked against"
        yield Finding(
            "nerve_and_roots_not_checked",
            "caution",
            f"The cuts are {how} {' and '.join(unseen)}.",
            "Look along each cut in the slices.",
            plan.cuts[0].centre,
        )
