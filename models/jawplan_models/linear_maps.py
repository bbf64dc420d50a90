"""The paper's two classical rivals. Both need shapes in correspondence, here flattened to one row for each person."""

import numpy as np
import torch
from torch import Tensor, nn

PCA_RIDGES = np.geomspace(1e-3, 10, 13)
SPARSITY = 0.05
RANK = 24


def pca_regression(sources: np.ndarray, targets: np.ndarray, queries: np.ndarray) -> np.ndarray:
    """Targets regressed on the sources' principal scores (Shui et al. 2017), the ridge chosen by leaving one out."""
    reading, writing = _ridge_factors(sources, targets)
    return targets.mean(axis=0) + (queries - sources.mean(axis=0)) @ reading @ writing


def _ridge_factors(sources: np.ndarray, targets: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    left, spreads, modes = np.linalg.svd(sources - sources.mean(axis=0), full_matrices=False)
    centred = targets - targets.mean(axis=0)
    gram = centred @ centred.T

    def left_out_error(ridge: float) -> float:
        hat = (left * (spreads**2 / (spreads**2 + ridge))) @ left.T + 1 / len(sources)
        residual = (np.eye(len(sources)) - hat) / (1 - np.diag(hat))[:, None]
        return float(np.trace(residual @ gram @ residual.T))

    ridge = min(PCA_RIDGES * np.mean(spreads**2), key=left_out_error)
    return modes.T * (spreads / (spreads**2 + ridge)), left.T @ centred


class LowRankRegression(nn.Module):
    """`pca_regression` cut down to the `RANK` directions in which its answers vary most, to be kept with weights."""

    people: Tensor
    reading: Tensor
    writing: Tensor
    offset: Tensor

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        self.register_buffer("people", torch.tensor(0))
        for name, shape in (("reading", (inputs, RANK)), ("writing", (RANK, outputs)), ("offset", (outputs,))):
            self.register_buffer(name, torch.zeros(shape))

    def fit(self, sources: np.ndarray, targets: np.ndarray) -> None:
        reading, writing = _ridge_factors(sources, targets)
        answers = (sources - sources.mean(axis=0)) @ reading @ writing
        kept = np.linalg.svd(answers, full_matrices=False)[2][:RANK] * np.sqrt(targets.shape[1])
        kept = np.pad(kept, ((0, RANK - len(kept)), (0, 0)))
        reading = reading @ (writing @ kept.T) / targets.shape[1]
        offset = targets.mean(axis=0) - sources.mean(axis=0) @ reading @ kept
        state = {"people": len(sources), "reading": reading, "writing": kept, "offset": offset}
        self.load_state_dict({name: torch.as_tensor(value) for name, value in state.items()})

    def predict(self, queries: np.ndarray) -> np.ndarray:
        return (self.offset + torch.from_numpy(queries).to(self.reading) @ self.reading @ self.writing).cpu().numpy()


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
