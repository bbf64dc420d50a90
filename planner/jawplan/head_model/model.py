"""The head model as it ships, and one head drawn from it or fitted with it."""

import json
from dataclasses import dataclass, replace
from enum import IntEnum
from functools import cache, cached_property
from pathlib import Path

import numpy as np
from safetensors import safe_open
from safetensors.numpy import save_file

from jawplan.geometry.queries import SurfacePoints, SurfaceQueries
from jawplan.geometry.samples import Samples
from jawplan.geometry.surface import Surface
from jawplan.geometry.transforms import smoothstep, transform_points, unit
from jawplan.head.landmarks import on_mandible, on_skin
from jawplan.head.lips import Lips
from jawplan.head.usual_places import with_usual_places
from jawplan_models.procrustes import procrustes
from jawplan_models.shape_model import ShapeModel
from jawplan_resources import HEAD_MODEL

LOWER_BONES = ("mandible", "lower_teeth")
CARRY_WIDTH_MM = 16.0


class Part(IntEnum):
    SKIN = 0
    CRANIUM = 1
    UPPER_TEETH = 2
    MANDIBLE = 3
    LOWER_TEETH = 4


CHANNELS = {
    "skin": (Part.SKIN,),
    "bone": (Part.CRANIUM, Part.UPPER_TEETH, Part.MANDIBLE, Part.LOWER_TEETH),
    "cranium": (Part.CRANIUM, Part.UPPER_TEETH),
    "mandible": (Part.MANDIBLE, Part.LOWER_TEETH),
}


@dataclass(frozen=True, eq=False)
class HeadModel:
    """In its own frame: x left, y back, z up.

    `shape` holds the skin's vertices, then anchors on the outside of the bone; `parts` says which is which. The
    detailed `bones` and the `landmarks` belong to the mean, and are carried along with those points.
    """

    shape: ShapeModel
    parts: np.ndarray
    normals: np.ndarray
    skin_faces: np.ndarray
    bones: dict[str, Surface]
    landmarks: dict[str, np.ndarray]
    infant: np.ndarray
    """The coefficients of an infant's head, which is too unlike the mean to be found by it."""

    def younger(self, youth: float) -> HeadModel:
        """For finding and fitting only: the mean is moved this share of the way to the infant, but not its bones."""
        if not (youth and self.infant.any()):
            return self
        points = self.shape.instance(youth * self.infant)
        normals = Head(self, points).skin.normals
        return replace(
            self, shape=ShapeModel(points, self.shape.modes), normals=np.r_[normals, self.normals[len(normals) :]]
        )

    @cached_property
    def skin(self) -> Surface:
        return Surface(self.shape.mean[self.parts == Part.SKIN], self.skin_faces)

    @property
    def skin_shape(self) -> ShapeModel:
        return self.shape.marginal(slice(len(self.skin.vertices)))

    def channel(self, name: str) -> np.ndarray:
        """Indices of the points that an observed surface of this name shows."""
        return np.flatnonzero(np.isin(self.parts, CHANNELS[name]))

    def samples(self, indices: np.ndarray) -> Samples:
        return Samples(self.shape.mean[indices], self.normals[indices])

    @cached_property
    def skin_landmarks(self) -> tuple[list[str], SurfacePoints]:
        names = [name for name in self.landmarks if on_skin(name)]
        return names, SurfaceQueries(self.skin).closest(np.array([self.landmarks[name] for name in names]))

    @cached_property
    def jaw_share(self) -> np.ndarray:
        """How much of the mandible's motion each point takes when the mouth opens."""
        x, y, z = self.shape.mean.T
        lips, corner, condyle = (self.landmarks[name] for name in ("Sto", "Ch_L", "Co_L"))
        above_lips = Lips(self.landmarks).height(self.shape.mean)
        blur = 1.5 + 0.6 * np.maximum(np.abs(x) - 0.7 * corner[0], 0)
        skin = smoothstep(above_lips / blur, 1, -1) * smoothstep(y, condyle[1] + 15, lips[1] + 45)
        skin *= smoothstep(z, self.landmarks["Me'"][2] - 45, self.landmarks["Me'"][2] - 5)
        return np.where(self.parts == Part.SKIN, skin, self.parts >= Part.MANDIBLE)

    @cached_property
    def opening_modes(self) -> np.ndarray:
        """(2, p, 3): opening the mouth by an angle θ adds sin θ times the first and (1 - cos θ) times the second."""
        hinge = (self.landmarks["Co_L"] + self.landmarks["Co_R"]) / 2 - (0, 0, 6)
        swing = np.cross((1, 0, 0), self.shape.mean - hinge)
        return np.stack([swing, np.cross((1, 0, 0), swing)]) * self.jaw_share[:, None]

    def save(self, path: Path, credit: str) -> None:
        # Eight bits for each point of each mode keep the file small, and err by far less than the mesh's facets.
        steps = np.abs(self.shape.modes).max(axis=(1, 2), keepdims=True, initial=1e-9) / 127
        arrays = {
            "mean": self.shape.mean.astype(np.float32),
            "modes": np.rint(self.shape.modes / steps).astype(np.int8),
            "mode_steps": steps,
            "infant": self.infant,
            "parts": self.parts.astype(np.int8),
            "normals": self.normals.astype(np.float16),
            "skin_faces": self.skin_faces.astype(np.uint16),
        }
        for name, bone in self.bones.items():
            arrays[f"{name}.vertices"] = bone.vertices.astype(np.float32)
            arrays[f"{name}.faces"] = bone.faces.astype(np.min_scalar_type(len(bone.vertices)))
        landmarks = json.dumps({name: point.round(3).tolist() for name, point in self.landmarks.items()})
        path.parent.mkdir(parents=True, exist_ok=True)
        save_file(
            {k: np.ascontiguousarray(v) for k, v in arrays.items()}, path, {"landmarks": landmarks, "credit": credit}
        )


@cache
def load_head_model(path: Path = HEAD_MODEL) -> HeadModel:
    with safe_open(path, "numpy") as file:
        arrays = {name: file.get_tensor(name) for name in file.offset_keys()}
        landmarks = {name: np.array(point) for name, point in json.loads(file.metadata()["landmarks"]).items()}
    bones = sorted(name.removesuffix(".faces") for name in arrays if name.endswith(".faces"))
    return HeadModel(
        ShapeModel(arrays["mean"].astype(float), arrays["modes"] * arrays["mode_steps"]),
        arrays["parts"],
        arrays["normals"].astype(float),
        arrays["skin_faces"].astype(np.int32),
        {name: Surface(arrays[f"{name}.vertices"], arrays[f"{name}.faces"]) for name in bones},
        with_usual_places(landmarks),
        arrays["infant"],
    )


@dataclass(frozen=True, eq=False)
class Head:
    """The model's points in some other shape and place."""

    model: HeadModel
    points: np.ndarray

    @cached_property
    def skin(self) -> Surface:
        return self.model.skin.with_vertices(self.points[: len(self.model.skin.vertices)])

    def with_skin(self, vertices: np.ndarray) -> Head:
        return Head(self.model, np.r_[vertices, self.points[len(vertices) :]])

    def transformed(self, matrix: np.ndarray) -> Head:
        return Head(self.model, transform_points(matrix, self.points))

    def pose(self, channel: str = "cranium", scale: bool = True) -> np.ndarray:
        """The transform that best takes this part of the model's mean to this head's."""
        anchors = self.model.channel(channel)
        return procrustes(self.model.shape.mean[anchors], self.points[anchors], scale=scale)

    @cached_property
    def size(self) -> float:
        """Against the mean's."""
        return float(np.cbrt(np.linalg.det(self.pose()[:3, :3])))

    @cached_property
    def _warps(self) -> dict:
        from jawplan_models.cpd import CoherentField

        warps = {}
        for jaw, centres in (("cranium", 600), ("mandible", 150)):
            anchors, pose = self.model.channel(jaw), self.pose(jaw)
            mean = self.model.shape.mean[anchors]
            field = CoherentField(mean, CARRY_WIDTH_MM, 0.02, centres)
            warps[jaw] = pose, field.fit(self.points[anchors] - transform_points(pose, mean))
        return warps

    def interpolate(self, points: np.ndarray, jaw: str) -> np.ndarray:
        """Where points on or in the mean's "cranium" or "mandible" lie in this head."""
        pose, warp = self._warps[jaw]
        return transform_points(pose, points) + warp.displacement(points)

    @cached_property
    def bones(self) -> dict[str, Surface]:
        return {
            name: bone.with_vertices(self.interpolate(bone.vertices, "mandible" if name in LOWER_BONES else "cranium"))
            for name, bone in self.model.bones.items()
        }

    @cached_property
    def landmarks(self) -> dict[str, np.ndarray]:
        names, located = self.model.skin_landmarks
        skin = dict(zip(names, located.of(self.points), strict=True))
        return {
            name: skin[name]
            if name in skin
            else self.interpolate(point[None], "mandible" if on_mandible(name) else "cranium")[0]
            for name, point in self.model.landmarks.items()
        }

    def as_mean(self) -> HeadModel:
        """The model with this head as its mean."""
        normals = self.model.normals.copy()
        normals[: len(self.skin.vertices)] = self.skin.normals
        return replace(
            self.model,
            shape=ShapeModel(self.points, self.model.shape.modes),
            normals=unit(normals),
            bones=self.bones,
            landmarks=self.landmarks,
        )
