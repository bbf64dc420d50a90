"""The paper's steps: correspondences, Procrustes alignment, the posterior, and the Laplace-Beltrami refinement."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import numpy as np

from jawplan.completion.skin_model import SkinModel
from jawplan.errors import JawplanError
from jawplan.geometry.patching import patched
from jawplan.geometry.queries import SurfaceQueries, queries_of
from jawplan.geometry.subdivision import subdivided, without_ripple
from jawplan.geometry.surface import Surface
from jawplan.geometry.transforms import transform_points
from jawplan.head_model.fit import fit_face
from jawplan.head_model.model import Head
from jawplan.head_model.projection import project
from jawplan.preparation.flat_cuts import flat_faces
from jawplan.preparation.skin import outer_skin
from jawplan_models.laplace_beltrami import Refinement
from jawplan_models.procrustes import procrustes


@dataclass(frozen=True, eq=False)
class Completion:
    """All in the scan's frame. The first three surfaces have the model's vertices."""

    posterior_mean: Surface
    pasted: Surface
    """The observation laid straight on the posterior mean, which the paper compares against."""
    refined: Surface
    observed: np.ndarray
    """True at the model's vertices that the scan shows."""
    spread: np.ndarray
    """The posterior's standard deviation at each of the model's vertices, in mm."""
    scan: Surface

    def whole(self) -> tuple[Surface, np.ndarray, np.ndarray]:
        """The scan's own mesh with the missing parts sewn on; which vertices those are; and their spread."""
        whole = patched(self.scan, subdivided(without_ripple(self.refined)))
        rebuilt = np.arange(len(whole.vertices)) >= len(self.scan.vertices)
        spread = np.zeros(len(rebuilt), np.float32)
        if rebuilt.any():
            spread[rebuilt] = SurfaceQueries(self.refined).closest(whole.vertices[rebuilt]).of(self.spread)
        return whole, rebuilt, spread


def complete(scan: Surface, model: SkinModel | None = None, sigma: float = 1.0, stiffness: float = 1.0) -> Completion:
    """A whole head for a partial scan of its skin. `whole()` of the result keeps the scan's own mesh.

    Args:
        scan: in mm, in any pose.
        model: the shape model; by default the built-in one.
        sigma: the paper's σ, the scan's noise in mm.
        stiffness: the paper's λ; higher keeps the result nearer the model.

    Example:
        >>> head = jawplan.demo_case().anatomy.envelope
        >>> whole, rebuilt, spread_mm = jawplan.complete(head.only(head.face_centres[:, 2] < 70)).whole()
        >>> bool(whole.vertices[rebuilt, 2].max() > 100)
        True
    """
    if not (0 < sigma < np.inf and 0 < stiffness < np.inf):
        raise JawplanError(f"Sigma and lambda must be above zero, but are {sigma:g} and {stiffness:g}.")
    with ThreadPoolExecutor(1) as beside:
        # `outer_skin` will ask for these, and find them ready.
        beside.submit(flat_faces, scan, 1.0)
        head = fit_face(scan)
    start = head.skin if model is None else _laid_on(model.mean, head)
    model = model or SkinModel.built_in()
    scan = outer_skin(scan, head.skin)
    queries = queries_of(scan)
    projected, observed = project(start, queries)
    positions = queries.nearest(projected.vertices)

    to_model = procrustes(positions[observed], model.shape.mean[observed])  # Eq. 1
    aligned = transform_points(to_model, positions)
    posterior = model.shape.posterior(np.flatnonzero(observed), aligned[observed], sigma)  # Eq. 5
    refined = Refinement(posterior.mean, model.faces, observed, stiffness).towards(aligned)  # Eq. 6

    back = np.linalg.inv(to_model)
    shapes = (posterior.mean, np.where(observed[:, None], aligned, posterior.mean), refined)
    mean, pasted, result = (Surface(transform_points(back, shape), model.faces) for shape in shapes)
    return Completion(mean, pasted, result, observed, np.sqrt(posterior.variance) * np.cbrt(np.linalg.det(back)), scan)


def _laid_on(mean: Surface, head: Head) -> Surface:
    """Another model's mean, moved as the built-in model has to move to go from it to the patient."""
    on_mean = fit_face(mean).skin
    pose = procrustes(on_mean.vertices, head.skin.vertices)
    rest = head.skin.vertices - transform_points(pose, on_mean.vertices)
    return mean.with_vertices(
        transform_points(pose, mean.vertices) + SurfaceQueries(on_mean).closest(mean.vertices).of(rest)
    )
