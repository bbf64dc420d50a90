"""Synthetic patients: a draw from the head model, with a jaw deformity grown into it.

The growth fields are smooth functions of position and owe nothing to the tissue mechanics.
"""

from dataclasses import dataclass, replace

import numpy as np

from jawplan.geometry.subdivision import subdivided
from jawplan.geometry.surface import NO_SURFACE
from jawplan.geometry.transforms import smoothstep, unit
from jawplan.head.anatomy import Anatomy
from jawplan.head.lips import Lips
from jawplan.head.orientation import frankfort_frame
from jawplan.head.provenance import Provenance
from jawplan.head_model.cover import covered
from jawplan.head_model.model import Head, HeadModel, Part
from jawplan.head_model.teeth import model_teeth
from jawplan.preparation.assembly import model_bone
from jawplan.preparation.inner_anatomy import Evidence, canals_of, tooth_landmarks
from jawplan.preparation.landmarking import settle_landmarks


@dataclass(frozen=True)
class Deformity:
    """Millimetres of growth beyond the usual: forward for the first three."""

    maxilla: float = 0.0
    mandible: float = 0.0
    chin: float = 0.0
    long_face: float = 0.0
    chin_left: float = 0.0
    wide_maxilla: float = 0.0
    """On each side, at the teeth."""
    open_bite: float = 0.0
    """At the first molars. The skin of the chin goes down with the jaw."""

    @staticmethod
    def random(rng: np.random.Generator) -> Deformity:
        """Class I, II and III in equal shares."""
        discrepancy = rng.choice([0, -1, 1]) * rng.uniform(3, 10)
        share = rng.uniform(0, 0.5)
        return Deformity(-share * discrepancy, (1 - share) * discrepancy, *rng.normal(0, (1.8, 2.0, 2.5)))


def draw_head(model: HeadModel, rng: np.random.Generator, deformity: Deformity, spread: float = 0.7) -> Head:
    """`spread` scales the draw: the model's full range takes in old and toothless heads."""
    points = model.shape.instance(spread * rng.standard_normal(len(model.shape.modes)).clip(-2.2, 2.2))
    head = Head(model, (points + _growth(model, deformity)) * (1 + spread * rng.normal(0, 0.05)))
    return covered(_biting(head, deformity.open_bite))


def _growth(model: HeadModel, deformity: Deformity) -> np.ndarray:
    x, y, z = model.shape.mean.T
    marks, is_skin = model.landmarks, model.parts == Part.SKIN
    # The lips of a grown face still meet, so the skin passes from one jaw's growth to the other's gradually.
    gradual = smoothstep((Lips(marks).height(model.shape.mean) + 2) / (19 + np.maximum(np.abs(x) - 15, 0) / 2), 1, -1)
    lower = np.where(is_skin, gradual * smoothstep(z, marks["Me'"][2] - 45, marks["Me'"][2]), model.jaw_share)
    upper = np.where(is_skin, 1 - gradual, 1 - model.jaw_share)
    from_joint = smoothstep(y, marks["Co_L"][1] + 15, marks["L6_L"][1] - 10)
    midface = smoothstep(z, marks["Or_L"][2] + 14, marks["ANS"][2] - 6) * smoothstep(np.abs(x), 66, 22) * from_joint
    midface *= 1 - 0.55 * smoothstep(y, marks["Sn"][1], marks["Prn"][1]) * smoothstep(
        z, marks["Sn"][2] - 6, marks["Sn"][2] + 4
    )
    chin = smoothstep(z, marks["B"][2] + 6, marks["Pog"][2]) * smoothstep(y, marks["L6_L"][1] + 20, marks["Pog"][1] + 5)
    forward = deformity.maxilla * upper * midface + lower * (deformity.mandible * from_joint + deformity.chin * chin)
    low_down = smoothstep(z, marks["Co_L"][2], marks["Me"][2])
    widened = ~is_skin * upper * smoothstep(z, marks["Or_L"][2], marks["A"][2] - 8) * from_joint
    widened *= np.sign(x) * smoothstep(np.abs(x), 5, 22)
    left = deformity.chin_left * lower * from_joint * low_down + deformity.wide_maxilla * widened
    hinged = np.cross((1, 0, 0), model.shape.mean - marks["Co_L"]) / (marks["Co_L"][1] - marks["L6_L"][1])
    return (
        np.c_[left, -forward, -deformity.long_face * lower * chin]
        + deformity.open_bite * (lower * is_skin)[:, None] * hinged
    )


def fattened(head: Head, cheeks_mm: float, lips_mm: float) -> Head:
    """Thicker soft tissue over the cheeks and under the jaw, and over lips and chin."""
    marks, (x, y, z) = head.model.landmarks, head.model.skin.vertices.T
    lower_face = smoothstep(z, marks["Or_L"][2] + 10, marks["Sn"][2] - 10) * smoothstep(y, 45, -15)
    aside = np.maximum(smoothstep(np.abs(x), 20, 58), smoothstep(y, marks["Me'"][1] + 5, marks["Me'"][1] + 35))
    # Outwards from the middle of the jaws, since along the normals the lips would swell into each other.
    outward = unit((head.model.skin.vertices - (0, -35, -35)) * (1, 1, 0.5))
    depth = lower_face * (aside * cheeks_mm + (1 - aside) * lips_mm)
    return head.with_skin(head.skin.vertices + depth[:, None] * outward)


def _biting(head: Head, room: float) -> Head:
    """The mouth opened or closed until the molars' landmarks are `room` mm further apart than usual."""
    marks = head.landmarks
    gap = np.mean([marks[f"U6{side}"][2] - marks[f"L6{side}"][2] for side in ("_L", "_R")])
    usual = head.model.landmarks["U6_L"][2] - head.model.landmarks["L6_L"][2]
    angle = (usual + room - gap) / (marks["Co_L"][1] - marks["L6_L"][1])
    bone_only = (head.model.parts != Part.SKIN)[:, None]
    return Head(head.model, head.points + angle * head.model.opening_modes[0] * bone_only)


def anatomy_of(head: Head, fine: bool = True) -> Anatomy:
    cranium, mandible = model_bone(head, "cranium"), model_bone(head, "mandible")
    skin = subdivided(head.skin) if fine else head.skin
    landmarks, _ = settle_landmarks(head, cranium, mandible, skin)
    teeth = {
        number: replace(tooth, provenance=Provenance.ABSENT if number % 10 == 8 else Provenance.MEASURED)
        for number, tooth in model_teeth(head).items()
    }
    canals, foramina = canals_of(head, mandible, Evidence(), is_measured=False)
    landmarks |= {name: point for name, (point, _) in (tooth_landmarks(teeth) | foramina).items()}
    rebuilt, frame = np.zeros(len(skin.vertices), bool), frankfort_frame(landmarks)
    return Anatomy(
        cranium, mandible, skin, rebuilt, head.skin, NO_SURFACE, landmarks, frame, dentition=teeth, canals=canals
    )
