"""Implants for the chin, the angles and the cheeks: shaped on the bone, or seated on it from a mesh."""

from dataclasses import replace
from itertools import count

import numpy as np
from scipy import ndimage

from jawplan.errors import PlanError
from jawplan.geometry.queries import SurfaceQueries
from jawplan.geometry.relief import Relief, facing_frame, surface_of_field
from jawplan.geometry.samples import scatter
from jawplan.geometry.solids import to_solid, to_surface
from jawplan.geometry.surface import Surface
from jawplan.geometry.transforms import affine, dome, smoothstep, transform_points, unit
from jawplan.osteotomy.implants import Implant
from jawplan.osteotomy.plan import Plan

SITES = {
    # The landmark, the offset from it and the way that the bone faces (on the left), and half the width and height.
    "chin": ("Pog", (0, 0, 0), (0, -1, -0.1), (22.0, 9.0)),
    "angle": ("Go", (0, -11, 9), (1, -0.2, 0), (21.0, 19.0)),
    "cheek": ("Or", (14, 2, -13), (0.65, -0.75, 0), (19.0, 11.0)),
}
SITE_NAMES = ("chin", "angle_left", "angle_right", "cheek_left", "cheek_right")
STEP_MM, THINNEST_MM, THICKEST_MM = 0.4, 0.4, 15.0
NEAR_MM, LONGEST_MM, LEAST_KEPT = 8.0, 140.0, 0.3


def _site(plan: Plan, name: str) -> tuple[Relief, str, str]:
    """As planned; with its bone, and the implant's title."""
    if name not in SITE_NAMES:
        raise PlanError(f'There is no site called "{name}"; choose from {", ".join(SITE_NAMES)}.')
    stem, _, side = name.partition("_")
    landmark, offset, facing, size = SITES[stem]
    axes = plan.anatomy.head_frame[:3, :3] * (-1 if side == "right" else 1, 1, 1)
    centre = plan.planned_landmarks()[landmark + {"left": "_L", "right": "_R", "": ""}[side]] + axes @ offset
    relief = Relief(facing_frame(centre, axes @ facing, axes[:, 2]), (size[0] + 2, size[1] + 2), STEP_MM)
    return relief, "cranium" if stem == "cheek" else "mandible", f"{side} {stem} implant".strip().capitalize()


def _planned_bone(plan: Plan, bone: str) -> Surface:
    return Surface.joined(piece for name, piece in plan.planned_pieces().items() if plan.bone_of(name) == bone)


def with_shaped_implant(plan: Plan, site: str, thickness: float | None = None) -> Plan:
    """A pad so many mm thick; or, with no thickness, what that side lacks against the mirror image of the other."""
    relief, bone, title = _site(plan, site)
    solid, lowest = _planned_bone(plan, bone), -22.0
    heights = relief.heights(solid, lowest)
    radius = np.linalg.norm(relief.places / np.subtract(relief.half_size, 2), axis=-1)
    bottom = ndimage.maximum_filter(ndimage.grey_closing(heights, 7), 2)
    on_bone = bottom > lowest + 4
    if thickness is None:
        frame = plan.anatomy.head_frame
        wanted = relief.heights(solid.transformed(frame @ np.diag([-1.0, 1, 1, 1]) @ np.linalg.inv(frame)), lowest)
        wanted = ndimage.grey_closing(wanted, 7)
        # Where the good side reaches lower, the implant goes on beyond the border.
        nearest = tuple(ndimage.distance_transform_edt(~on_bone, return_distances=False, return_indices=True))
        bottom = np.where(on_bone, bottom, np.minimum(bottom[nearest], wanted - 3))
        on_bone = wanted > lowest + 4
        pad = np.clip(wanted - bottom, 0, THICKEST_MM) * smoothstep(radius, 1, 0.7)
    elif 1 <= thickness <= THICKEST_MM:
        pad = thickness * dome(radius, 1) ** 0.4 * smoothstep(relief.depth_in(on_bone), 0, 2)
    else:
        raise PlanError(f"An implant can't be {thickness:g} mm thick; give 1 to {THICKEST_MM:g}.")
    pad = ndimage.gaussian_filter(pad * on_bone, 0.6 / STEP_MM)
    if pad.max() < 1:
        raise PlanError("This side lacks under 1 mm against the other; mirror onto that one, or give a thickness.")
    field = relief.between(bottom, bottom + pad, relief.depth_in(on_bone & (pad > THINNEST_MM)))
    return _with_seated(plan, title, bone, surface_of_field(field), solid)


def with_implant_mesh(plan: Plan, mesh: Surface, site: str | None = None) -> Plan:
    """A closed mesh that lies at the planned bone already, or one in any pose that is brought to a `site`."""
    if np.ptp(mesh.vertices, axis=0).max() > LONGEST_MM or mesh.volume < 20:
        raise PlanError("This mesh is too large or too small for an implant; check that it is in millimetres.")
    points = scatter(mesh, 1.0, 3000).points
    if site is None:
        gaps = {bone: SurfaceQueries(_planned_bone(plan, bone)).distance(points) for bone in ("cranium", "mandible")}
        bone = min(gaps, key=lambda name: gaps[name].mean())
        if gaps[bone].min() > NEAR_MM:
            raise PlanError(f"This implant does not lie at the bone; name its site, one of {', '.join(SITE_NAMES)}.")
        centres = {name: _site(plan, name) for name in SITE_NAMES}
        title = min(centres.values(), key=lambda each: np.linalg.norm(each[0].frame[:3, 3] - points.mean(axis=0)))[2]
    else:
        relief, bone, title = _site(plan, site)
        mesh = mesh.transformed(relief.frame @ affine(np.eye(3), (0, 0, 25)) @ np.linalg.inv(_own_frame(points)))
    solid = _planned_bone(plan, bone)
    queries, samples = SurfaceQueries(solid), scatter(mesh, 1.0, 3000).points
    inwards = -relief.frame[:3, 2] if site else unit(np.mean(unit(queries.nearest(samples) - samples), axis=0))
    if site or queries.distance(samples).min() > 0.3:
        # It is pressed in a little, since the bone is then taken out of it for an exact seat.
        lengths = queries.ray_lengths(samples, inwards)
        if np.isfinite(lengths).mean() < 0.2:
            raise PlanError("This implant finds no bone to sit on there; choose another site.")
        mesh = mesh.transformed(affine(np.eye(3), inwards * np.percentile(lengths[np.isfinite(lengths)], 20)))
    return _with_seated(plan, title, bone, mesh, solid)


def _own_frame(points: np.ndarray) -> np.ndarray:
    """Its length across, and its hollow side towards the bone."""
    centre = points.mean(axis=0)
    length, *others = np.linalg.svd(points - centre, full_matrices=False)[2]
    along = (points - centre) @ length
    bows = [np.polyfit(along, (points - centre) @ axis, 2)[0] for axis in others]
    is_bowed = max(map(abs, bows)) > 0.004
    outward = -unit(np.dot(bows, others)) if is_bowed else others[1] * np.sign(-bows[1] or 1)
    return affine(np.stack([length, np.cross(outward, length), outward], axis=1), centre)


def _with_seated(plan: Plan, title: str, bone: str, mesh: Surface, solid: Surface) -> Plan:
    seated = to_surface((to_solid(mesh) - to_solid(solid)).simplify(0.02))
    if len(seated.faces) == 0 or (seated := seated.without_crumbs()).volume < LEAST_KEPT * mesh.volume:
        raise PlanError("This implant lies mostly inside the bone; place it on the surface, or name its site.")
    taken = {implant.name for implant in plan.implants}
    name = next(each for n in count(1) if (each := f"{title} {n}" if n > 1 else title) not in taken)
    points = scatter(seated, 1.0, 3000).points
    under = SurfaceQueries(solid).nearest(points)
    pieces = {own: piece for own, piece in plan.planned_pieces().items() if plan.bone_of(own) == bone}
    seats = {own: under[SurfaceQueries(piece).distance(under) < 0.01] for own, piece in pieces.items()}
    carrier = max(seats, key=lambda own: len(seats[own]))
    before = np.linalg.inv(plan.matrices[carrier])
    seat = transform_points(before, seats[carrier])
    seat = seat[plan.layout.owners(bone, seat) == carrier]
    anchor = seat[np.linalg.norm(seat - seat.mean(axis=0), axis=1).argmin()]
    implant = Implant(name, bone, seated.transformed(before), tuple(anchor.tolist()))
    return replace(plan, implants=(*plan.implants, implant))
