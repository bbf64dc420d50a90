"""A head bent to the jaws of one orthodontic patient's cephalogram, with asymmetry added."""

import csv
from collections.abc import Callable
from pathlib import Path

import numpy as np
from scipy.optimize import least_squares
from scipy.spatial import cKDTree

from jawplan.geometry.queries import SurfaceQueries
from jawplan.geometry.samples import scatter
from jawplan.geometry.surface import Surface
from jawplan.geometry.transforms import about, rotation, smoothstep, transform_points
from jawplan.head.anatomy import Anatomy
from jawplan.head.dentition import present
from jawplan.head.landmarks import on_mandible, on_skin

LOWER = ("L1", "B", "Pog", "Me", "Go")
MOST_MAXILLA_MM, MOST_MANDIBLE_MM = 7.0, 14.0
Profile = dict[str, complex]
"""Forward is real and up is imaginary; sella is at 0 and nasion at 1."""


def read_profiles(data: Path) -> list[Profile]:
    with (data / "cephalograms" / "landmarks.csv").open(encoding="utf-8", newline="") as file:
        rows = list(csv.DictReader(file))
    names = ("N", "A", *LOWER)
    profiles = [{name: complex(float(r[f"{name}_forward"]), float(r[f"{name}_up"])) for name in names} for r in rows]
    return [{name: point / profile["N"] for name, point in profile.items()} for profile in profiles]


class Bend:
    """Maps between the source head and the bent one, both in the source's frame."""

    def __init__(self, anatomy: Anatomy, profiles: list[Profile], opening: float, rng: np.random.Generator) -> None:
        """The bent jaws are closed until the teeth touch, and then opened by `opening` degrees."""
        self._frame, self._to_head = anatomy.head_frame, np.linalg.inv(anatomy.head_frame)
        marks = {name: transform_points(self._to_head, point) for name, point in anatomy.landmarks.items()}
        self._marks = marks | {stem: (marks[stem + "_L"] + marks[stem + "_R"]) / 2 for stem in ("Go", "Co", "Or")}
        moves = self._moves(profiles, profiles[rng.integers(len(profiles))])
        self._maxilla = self._frame[:3, :3] @ (moves["A"] + (rng.normal(0, 1), 0, 0))
        arms, wanted = (np.array([self._marks[name] - self._marks["Co"] for name in LOWER]), [moves[n] for n in LOWER])
        growth = np.zeros((3, 3))
        growth[1:] = np.linalg.solve(arms[:, 1:].T @ arms[:, 1:] + 900 * np.eye(2), arms[:, 1:].T @ wanted)
        growth[1:, 0] = rng.normal(0, 3) * arms[2, 1:] / (arms[2, 1:] @ arms[2, 1:])
        grown = self._frame @ about(self._marks["Co"], np.eye(3) + growth.T) @ self._to_head
        self.mandible = self._hinge(self._contact(anatomy, grown) + opening) @ grown
        self._upper = cKDTree(self.cranium_forward(scatter(anatomy.cranium, 3).points))
        self._lower = cKDTree(transform_points(self.mandible, scatter(anatomy.mandible, 3).points))

    def _moves(self, profiles: list[Profile], patient: Profile) -> dict[str, np.ndarray]:
        """The patient's departure from the mean of all, and then forward until SNA and SNB are the patient's."""
        at = {name: complex(-point[1], point[2]) for name, point in self._marks.items()}
        base = at["N"] - at["S"]
        moves = {name: 0.7 * base * (patient[name] - np.mean([p[name] for p in profiles])) for name in patient}
        shifted: dict[str, np.ndarray] = {}
        for point, names, most in (("A", ("A",), MOST_MAXILLA_MM), ("B", LOWER, MOST_MANDIBLE_MM)):
            line, now = base * (patient[point] - 1), at[point] + moves[point] - at["N"]
            forward = line.real * now.imag / line.imag - now.real
            for name in names:
                move = moves[name] + forward * (0.3 if name == "Go" else 1)
                shifted[name] = np.array([0, -move.real, move.imag]).clip(
                    -(limit := most * np.array([0, 1, 0.6])), limit
                )
        return shifted

    def _hinge(self, degrees: float) -> np.ndarray:
        return self._frame @ about(self._marks["Co"], rotation((1, 0, 0), degrees)) @ self._to_head

    def _contact(self, anatomy: Anatomy, grown: np.ndarray) -> float:
        upper, lower = (Surface.joined(t.crown for t in present(anatomy.dentition, jaw)) for jaw in ("upper", "lower"))
        queries = SurfaceQueries(upper.with_vertices(self.cranium_forward(upper.vertices)))
        for degrees in np.arange(18, -18, -0.25):
            if queries.distance(transform_points(self._hinge(degrees) @ grown, lower.vertices[::2]), 1).min() < 0.25:
                return degrees
        return 0.0

    def cranium_back(self, points: np.ndarray) -> np.ndarray:
        """The maxilla shifts whole, and the midface less and less up to the orbits and back to the joints."""
        marks, (x, y, z) = self._marks, transform_points(self._to_head, points).T
        share = smoothstep(z, marks["Or"][2] + 22, marks["ANS"][2] + 3) * smoothstep(np.abs(x), 75, 38)
        return points - np.outer(share * smoothstep(y, marks["Co"][1] + 5, marks["PNS"][1] + 3), self._maxilla)

    def cranium_forward(self, points: np.ndarray) -> np.ndarray:
        bent = points
        for _ in range(25):
            bent = bent + points - self.cranium_back(bent)
        return bent

    def soft_back(self, points: np.ndarray) -> np.ndarray:
        """Soft tissue goes with the nearer jaw."""
        above, below = (tree.query(points, 6, eps=0.3)[0].mean(axis=1) for tree in (self._upper, self._lower))
        share = smoothstep((above - below) / (above + below + 10), -0.4, 0.4) * smoothstep(below, 90, 25)
        lower = transform_points(np.linalg.inv(self.mandible), points)
        return self.cranium_back(points) * (1 - share[:, None]) + lower * share[:, None]

    def landmark(self, name: str, point: np.ndarray, soft_back: Callable[[np.ndarray], np.ndarray]) -> np.ndarray:
        """`soft_back` is the map as it was really applied, on its lattice."""
        if not on_skin(name):
            return transform_points(self.mandible, point) if on_mandible(name) else self.cranium_forward(point[None])[0]
        starts = self.cranium_forward(point[None])[0], transform_points(self.mandible, point)
        tries = (least_squares(lambda at: soft_back(at[None])[0] - point, start, diff_step=1e-3) for start in starts)
        return min(tries, key=lambda found: found.cost).x
