"""Meshes of bone and skin to anatomy. A closed mesh of one jaw is used exactly as it came."""

from collections.abc import Mapping, Sequence

import numpy as np

from jawplan.errors import AnatomyError
from jawplan.geometry.queries import SurfaceQueries
from jawplan.geometry.samples import scatter
from jawplan.geometry.solids import REBUILD_VOXEL_MM, closed, solid_mask
from jawplan.geometry.surface import NO_SURFACE, Surface
from jawplan.geometry.volume import Volume
from jawplan.head.mouth import with_mouth
from jawplan.head_model.fit import Fit, fit_head
from jawplan.head_model.model import Head, Part, load_head_model
from jawplan.preparation.assembly import Prepared, assemble
from jawplan.preparation.field_of_view import FieldOfView
from jawplan.preparation.flat_cuts import flat_faces
from jawplan.preparation.inner_anatomy import Evidence
from jawplan.preparation.jaws import JawFinder
from jawplan.preparation.labels import are_teeth, is_canal
from jawplan.preparation.observing import observe
from jawplan.preparation.skin import outer_skin
from jawplan.progress import Progress, silent

LEAST_SHARE = 0.45
LOWEST_FACE_SHARE = 0.6
"""Of the usual height from the nasal spine to menton. Even toothless jaws keep more."""
MOST_BONE_OUTSIDE = 0.06
SAME_FRAME = "export all the meshes from the same scan without moving any"


class MeshMismatch(AnatomyError):
    """The mesh given as `role` is the one at fault."""

    def __init__(self, role: str, cause: str, remedy: str) -> None:
        super().__init__(cause, remedy)
        self.role = role


def prepare_meshes(
    meshes: Mapping[str, Surface],
    progress: Progress = silent,
    parts: Sequence[Surface] = (),
    canal: Surface = NO_SURFACE,
) -> Prepared:
    """`meshes` holds any of "skull" (with or without its mandible), "mandible" and "face".

    `parts` are meshes that the jaws include already, among which any teeth are looked for.
    """
    progress(0.0, "Finding the head")
    skull, mandible, face = (meshes.get(role) for role in ("skull", "mandible", "face"))
    skull_alone = skull is not None and (mandible is None or _holds(skull, mandible))
    channels = {"skull": "bone" if skull_alone else "cranium", "mandible": "mandible", "face": "skin"}
    seen = observe({channels[role]: mesh for role, mesh in meshes.items()})
    progress(0.2, "Fitting the head model")
    fit = fit_head(load_head_model(), seen)
    if skull_alone and mandible is None and _has_chin_in_maxilla(fit):
        skull_alone, channels["skull"] = False, "cranium"
        seen = {"cranium" if name == "bone" else name: samples for name, samples in seen.items()}
        fit = fit_head(load_head_model(), seen)
    for role in meshes:
        if not fit.shows(channels[role]):
            if not any(map(fit.shows, seen)):
                raise MeshMismatch(role, f"does not look like a {role}", "check which file is which, and its unit")
            raise MeshMismatch(role, f"is not a {role} that lines up with the other meshes", SAME_FRAME)

    progress(0.5, "Separating the jaws")
    if skull is not None and skull_alone and _shows_mandible(fit):
        skull, found = _separated(skull, fit.head)
        mandible = mandible or found
    skull, mandible = (None if bone is None else closed(bone) for bone in (skull, mandible))
    progress(0.7, "Placing landmarks")
    if len(canal.faces) and not is_canal(canal.vertices, fit.head):
        raise MeshMismatch("canal", "does not run through this mandible", SAME_FRAME)
    cut_off = Surface.joined(mesh.only(flat_faces(mesh)) for role, mesh in meshes.items() if role != "face")
    teeth = Surface.joined(closed(part) for part in parts if are_teeth(part.vertices, fit.head))
    evidence = Evidence(FieldOfView(cut_off), teeth=teeth, canal=canal)
    prepared = assemble(fit, skull, mandible, None if face is None else outer_skin(face, fit.head.skin), evidence)
    if face is not None and (bones := [bone for bone in (skull, mandible) if bone is not None]):
        _check_covered(fit.head, Surface.joined(bones), with_mouth(prepared.anatomy, closed=False).envelope)
    return prepared


def _holds(skull: Surface, mandible: Surface) -> bool:
    return bool(np.median(SurfaceQueries(skull).distance(scatter(mandible, 3).points)) < 1)


def _has_chin_in_maxilla(fit: Fit) -> bool:
    """With no mandible in the data, the model's can be drawn up onto the upper teeth."""
    found, usual = (
        np.linalg.norm(marks["ANS"] - marks["Me"]) for marks in (fit.head.landmarks, fit.head.model.landmarks)
    )
    return bool(found < LOWEST_FACE_SHARE * usual * fit.head.size)


def _shows_mandible(fit: Fit) -> bool:
    return fit.share_matched(fit.head.model.parts == Part.MANDIBLE) > LEAST_SHARE


def _separated(skull: Surface, head: Head) -> tuple[Surface, Surface]:
    centres, components, areas = skull.face_centres, skull.face_components, skull.face_areas
    some = np.random.default_rng(0).permutation(len(centres))[:40_000]
    upper, lower = (
        SurfaceQueries(Surface.joined([head.bones[bone], head.bones[teeth]])).distance(centres[some])
        for bone, teeth in (("cranium", "upper_teeth"), ("mandible", "lower_teeth"))
    )
    above, below = (
        np.bincount(components[some], areas[some] * ((near < 3) & (far > near + 3)), components.max() + 1)
        for near, far in ((upper, lower), (lower, upper))
    )
    if np.minimum(above, below).sum() < 0.05 * below.sum():
        is_mandible = (below > above)[components]
        return skull.only(~is_mandible), skull.only(is_mandible)
    lattice = Volume.around(head.points[head.model.channel("bone")], REBUILD_VOXEL_MM + 0.1, 15)
    # Bone is thinnest where the jaws touch, so a wide blur leaves a valley there for the flood to stop in.
    solid = lattice.holding(solid_mask(lattice, skull).astype(np.float32))
    sharp = solid.blurred(0.5).values - 0.5
    return JawFinder(head).separate(
        lattice.holding(2000 * sharp * np.where(sharp > 0, solid.blurred(1.2).values ** 2, 0.6))
    )


def _check_covered(head: Head, bone: Surface, envelope: Surface) -> None:
    points = scatter(bone, 3).points
    points = points[np.linalg.norm(points - head.landmarks["U1"], axis=1) < 80]
    if len(points) and np.mean(SurfaceQueries(envelope).height(points) > 1) > MOST_BONE_OUTSIDE:
        raise MeshMismatch("face", "has bone standing out through it, so it does not line up with the bone", SAME_FRAME)
