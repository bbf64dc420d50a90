"""What every engine is."""

from collections.abc import Mapping
from typing import Protocol

import numpy as np
import torch

from jawplan.osteotomy.plan import Plan
from jawplan.prediction.patient_model import PatientModel
from jawplan.progress import Progress
from jawplan_models.device import Outcome


class SkinResponse(Protocol):
    """How the skin answers any movement of one set of cuts' segments."""

    @property
    def segments(self) -> tuple[str, ...]: ...

    def displacement(self, motions: Mapping[str, np.ndarray]) -> Outcome[np.ndarray]:
        """(movable vertices, 3) in the tissue's frame, from each segment's 3 x 4 transform minus the identity."""


class Engine(Protocol):
    @property
    def name(self) -> str: ...

    def response(self, patient: PatientModel, plan: Plan, device: torch.device, progress: Progress) -> SkinResponse:
        """All of it on `device`, so that the caller can try again on the CPU."""
