"""Correspondences by Laplace-Beltrami projection, iterated with nearest points (Dai et al. 2017)."""

import numpy as np

from jawplan.geometry.queries import SurfaceQueries
from jawplan.geometry.surface import Surface
from jawplan_models.laplace_beltrami import Refinement

ROUNDS = ((40.0, 14.0), (6.0, 7.0), (1.0, 3.5))
"""Stiffness, and how far to look in mm: the template is eased onto the scan."""


def partners(template: Surface, scan: SurfaceQueries, reach: float) -> tuple[np.ndarray, np.ndarray]:
    """Each vertex's nearest point on the scan, and whether the scan really shows that vertex."""
    located = scan.closest(template.vertices)
    nearest, normals = located.of(scan.surface.vertices), located.of(scan.surface.normals)
    offsets = nearest - template.vertices
    distance = np.linalg.norm(offsets, axis=1)
    # Over a hole the nearest point is on its rim, off to one side.
    sideways = np.linalg.norm(np.cross(offsets, normals), axis=1)
    alike = np.sum(normals * template.normals, axis=1) > 0.5
    return nearest, alike & (distance < reach) & (sideways < 0.3 + 0.25 * distance)


def project(
    template: Surface, scan: SurfaceQueries, rounds: tuple[tuple[float, float], ...] = ROUNDS
) -> tuple[Surface, np.ndarray]:
    """The template bent onto the scan, and the mask of its vertices that the scan shows."""
    for stiffness, reach in rounds:
        nearest, observed = partners(template, scan, reach)
        refinement = Refinement(template.vertices, template.faces, observed, stiffness)
        for _ in range(3):
            bent = template.with_vertices(refinement.towards(nearest))
            nearest, observed = partners(bent, scan, reach)
            nearest = np.where(observed[:, None], nearest, bent.vertices)
        template = bent
    return template, observed
