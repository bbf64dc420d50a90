"""The paper's two classical rivals. Both need shapes in correspondence, here flattened to one row for each person."""

import numpy as np

PCA_RIDGES = np.geomspace(1e-3, 10, 13)
SPARSITY = 0.05


def pca_regression(sources: np.ndarray, targets: np.ndarray, queries: np.ndarray) -> np.ndarray:
    """Targets regressed on the sources' principal scores (Shui et al. 2017), the ridge chosen by leaving one out."""
    source_mean, target_mean = sources.mean(axis=0), targets.mean(axis=0)
    left, spreads, modes = np.linalg.svd(sources - source_mean, full_matrices=False)
    centred = targets - target_mean
    gram = centred @ centred.T

    def left_out_error(ridge: float) -> float:
        hat = (left * (spreads**2 / (spreads**2 + ridge))) @ left.T + 1 / len(sources)
        residual = (np.eye(len(sources)) - hat) / (1 - np.diag(hat))[:, None]
        return float(np.trace(residual @ gram @ residual.T))

    ridge = min(PCA_RIDGES * np.mean(spreads**2), key=left_out_error)
    scores = (queries - source_mean) @ modes.T
    return target_mean + (scores * (spreads / (spreads**2 + ridge))) @ left.T @ centred


def sparse_representation(sources: np.ndarray, targets: np.ndarray, queries: np.ndarray) -> np.ndarray:
    """Each query as a sparse mix of the sources, and the same mix of the targets (Xiao et al. 2019)."""
    source_mean, target_mean = sources.mean(axis=0), targets.mean(axis=0)
    atoms = sources - source_mean
    gram, pulls = atoms @ atoms.T, (queries - source_mean) @ atoms.T
    penalty, step = SPARSITY * np.abs(pulls).max(axis=1, keepdims=True), 1 / np.linalg.eigvalsh(gram)[-1]
    mix = np.zeros_like(pulls)
    for _ in range(3000):
        mix += step * (pulls - mix @ gram)
        mix = np.sign(mix) * np.maximum(np.abs(mix) - step * penalty, 0)
    return target_mean + mix @ (targets - target_mean)
