"""Measured surfaces and the fitted model, put together as anatomy. What was not measured is rebuilt and marked."""

from dataclasses import dataclass, replace

import numpy as np

from jawplan.geometry.patching import patched
from jawplan.geometry.queries import SurfaceQueries, queries_of
from jawplan.geometry.solids import united
from jawplan.geometry.subdivision import subdivided, without_ripple
from jawplan.geometry.surface import Surface
from jawplan.geometry.transforms import lengths, smoothstep
from jawplan.geometry.volume import Volume
from jawplan.head.anatomy import Anatomy
from jawplan.head.canal import Canal
from jawplan.head.dentition import Dentition
from jawplan.head.landmarks import on_mandible, on_skin
from jawplan.head.mouth import closure_of, with_mouth
from jawplan.head.orientation import frankfort_frame
from jawplan.head.provenance import Provenance
from jawplan.head_model.fit import Fit
from jawplan.head_model.model import Head, Part
from jawplan.head_model.projection import project
from jawplan.preparation.evidence import out_of_order
from jawplan.preparation.grey_values import SOFT_TISSUE
from jawplan.preparation.inner_anatomy import (
    Evidence,
    canals_of,
    dentition_of,
    measured_roots,
    tooth_landmarks,
    white_parts,
)
from jawplan.preparation.landmarking import settle_landmarks
from jawplan.preparation.sella import find_sella

GOOD_FIT_SHARE = 0.6
UNMEASURED_BONE_MM = 9.0
AROUND_MM, MOST_REBUILT_SHARE = 8.0, 0.15
OVER_INCISORS = {"A": (11, 21), "B": (31, 41)}
"""A ridge that has lost one of these has lost its hollow too."""


@dataclass(frozen=True, eq=False)
class Prepared:
    anatomy: Anatomy
    notes: tuple[str, ...]
    dental_scan: Volume | None = None
    scan: Volume | None = None
    """The head's part of the scan in Hounsfield units, kept so that the bone level can be changed."""
    is_doubtful: bool = False
    """Whether the head model matches a jaw poorly."""


def model_bone(head: Head, jaw: str) -> Surface:
    return united(head.bones[jaw], head.bones["upper_teeth" if jaw == "cranium" else "lower_teeth"])


def assemble(
    fit: Fit,
    cranium: Surface | None,
    mandible: Surface | None,
    skin: Surface | None,
    evidence: Evidence,
    dentition: Dentition | None = None,
) -> Prepared:
    """With the mouth closed, if it was scanned open. The teeth are looked for, unless they are given."""
    head = fit.head
    estimated = {
        name for name, given in (("cranium", cranium), ("mandible", mandible), ("face", skin)) if given is None
    }
    notes = [
        f"The data has no {name}: the one shown is estimated from the head model, and is not this patient's own."
        for name in sorted(estimated)
    ]
    if skin is None:
        whole, measured = subdivided(without_ripple(head.skin)), 0
    else:
        head = head.with_skin(project(head.skin, SurfaceQueries(skin))[0].vertices)
        whole, measured = patched(skin, subdivided(head.skin)), len(skin.vertices)
    rebuilt = np.arange(len(whole.vertices)) >= measured
    given = {jaw: bone for jaw, bone in (("upper", cranium), ("lower", mandible)) if bone is not None}
    cranium = model_bone(head, "cranium") if cranium is None else cranium
    mandible = model_bone(head, "mandible") if mandible is None else mandible

    if dentition is None or len(given) < 2:
        dentition = dentition_of(head, given, evidence)
    canals, foramina = canals_of(head, mandible, evidence, "lower" in given)
    landmarks, unseen = settle_landmarks(head, cranium, mandible, whole, evidence.scan)
    on_teeth = tooth_landmarks(dentition)
    found = {**foramina, "S": _sella(head, cranium, evidence)}
    found |= {name: (point, provenance.is_sure) for name, (point, provenance) in on_teeth.items()}
    landmarks |= {name: point for name, (point, _) in found.items()}
    unseen |= {name for name, (_, is_seen) in found.items() if not is_seen}
    for name, bone in zip(OVER_INCISORS, (cranium, mandible), strict=True):
        if not all(dentition[number].is_present for number in OVER_INCISORS[name]):
            landmarks[name] = queries_of(bone).nearest(head.landmarks[name][None])[0]
            unseen.add(name)
    impossible = out_of_order(landmarks, frankfort_frame(landmarks)[:3, :3])
    # The model keeps their order. The skin's stay on the skin, which the lips and the prediction are tied to.
    landmarks |= {name: head.landmarks[name] for name in impossible if not on_skin(name)}
    in_view = evidence.view.holds(np.array(list(landmarks.values())))
    for (name, point), is_in_view in zip(landmarks.items(), in_view, strict=True):
        if on_skin(name):
            gaps = lengths(whole.vertices - point)
            guessed = rebuilt[gaps < gaps.min() + AROUND_MM].mean() > MOST_REBUILT_SHARE
        else:
            guessed = ("mandible" if on_mandible(name) else "cranium") in estimated
        if guessed or name in unseen or not is_in_view:
            estimated.add(name)

    skull = head.bones["cranium"]
    lacking = SurfaceQueries(cranium).distance(skull.vertices) > UNMEASURED_BONE_MM
    rebuilt_bone = skull.only(lacking[skull.faces].all(axis=1))
    if rebuilt_bone.face_areas.sum() < 0.05 * skull.face_areas.sum():
        rebuilt_bone = Surface.joined([])
    else:
        rebuilt_bone = rebuilt_bone.without_crumbs(0.2)
    if {"N", "S"} <= unseen:
        notes.append("The cranium above the jaws is missing: it is estimated, and so is the head's orientation.")
    if skin is not None and (on_rebuilt := [name for name in landmarks if on_skin(name) and name in estimated]):
        notes.append(
            f"The data lacks the skin at {', '.join(on_rebuilt)}: it is rebuilt from the head model and tinted lilac."
        )
    anatomy = Anatomy(
        cranium,
        mandible,
        whole,
        rebuilt,
        head.skin,
        rebuilt_bone,
        landmarks,
        frankfort_frame(landmarks),
        frozenset(estimated | impossible),
        teeth=white_parts(dentition),
        roots=measured_roots(dentition),
        canal=evidence.canal if len(evidence.canal.faces) else _measured(canals),
        absent=frozenset(name for name, (_, provenance) in on_teeth.items() if provenance is Provenance.ABSENT),
        dentition=dentition,
        canals=canals,
    )
    anatomy = with_mouth(replace(anatomy, closure=closure_of(anatomy)), closed=True)
    doubts = _doubts(fit, estimated)
    return Prepared(anatomy, (*notes, *doubts), is_doubtful=bool(doubts))


def _measured(canals: dict[str, Canal]) -> Surface:
    return Surface.joined(canal.surface for canal in canals.values() if canal.provenance.is_sure)


def _sella(head: Head, cranium: Surface, evidence: Evidence) -> tuple[np.ndarray, bool]:
    guess, axes, scan = head.landmarks["S"], head.pose(scale=False)[:3, :3], evidence.scan
    if not evidence.is_sharp:
        return guess, False
    if scan is not None:
        return find_sella(guess, axes, lambda points: smoothstep(np.abs(scan.at(points) - SOFT_TISSUE), 50, 250))
    lattice = Volume.around(guess[None], 0.6, 28)
    return find_sella(guess, axes, lattice.holding(lattice.inside(cranium).astype(np.float32)).at)


def _doubts(fit: Fit, estimated: set[str]) -> list[str]:
    model = fit.head.model
    near_nose = np.linalg.norm(model.shape.mean - model.landmarks["ANS"], axis=1) < 45
    regions = {"mandible": model.parts == Part.MANDIBLE, "cranium": (model.parts == Part.CRANIUM) & near_nose}
    return [
        f"The head model matches only {share:.0%} of the {'midface' if jaw == 'cranium' else jaw}: "
        "check the jaws, landmarks and cuts before you plan."
        for jaw, region in regions.items()
        if jaw not in estimated and (share := fit.share_matched(region)) < GOOD_FIT_SHARE
    ]
