"""How far skin follows bone in single movements, against the range of published study means."""

from dataclasses import dataclass

import numpy as np

from jawplan.head.movement import AXES
from jawplan.osteotomy.plan import Plan
from jawplan.prediction.predictor import Predictor

STEP_MM = 5.0
SURGERY = {"mandible": "bsso", "maxilla": "lefort1", "chin": "chin"}


@dataclass(frozen=True)
class Band:
    segment: str
    word: str
    sign: int
    skin: str
    """A landmark, or "alar width", whose band is in millimetres."""
    low: float
    high: float

    def holds(self, value: float) -> bool:
        return self.low <= value <= self.high


BANDS = (
    Band("mandible", "forward", 1, "Pog'", 0.85, 1.10),
    Band("mandible", "forward", 1, "B'", 0.80, 1.15),
    Band("mandible", "forward", 1, "Li", 0.35, 0.85),
    Band("mandible", "forward", 1, "Ls", -0.15, 0.15),
    Band("mandible", "forward", -1, "Pog'", 0.80, 1.05),
    Band("mandible", "forward", -1, "B'", 0.85, 1.10),
    Band("mandible", "forward", -1, "Li", 0.60, 1.05),
    Band("maxilla", "forward", 1, "Ls", 0.50, 0.90),
    Band("maxilla", "forward", 1, "Sn", 0.30, 0.70),
    Band("maxilla", "forward", 1, "Prn", 0.15, 0.40),
    Band("maxilla", "forward", 1, "alar width", 0.0, np.inf),
    Band("maxilla", "up", 1, "Ls", 0.10, 0.50),
    Band("chin", "forward", 1, "Pog'", 0.70, 1.05),
    Band("chin", "up", -1, "Me'", 0.70, 1.15),
)


def skin_ratios(predictor: Predictor, all_cuts: bool = False) -> dict[Band, float]:
    """Each movement is made with its own cut alone, or with all three cuts made. No other segment moves."""
    anatomy, ratios = predictor.anatomy, {}
    for band in BANDS:
        plan = Plan(anatomy).cut(*(SURGERY.values() if all_cuts else [SURGERY[band.segment]]))
        plan = plan.with_rami_following(False)
        after = predictor.predict(plan.move(band.segment, **{band.word: band.sign * STEP_MM})).landmarks
        moved = {name: (point - anatomy.landmarks[name]) @ anatomy.head_frame[:3, :3] for name, point in after.items()}
        if band.skin == "alar width":
            ratios[band] = float(moved["Al_L"][0] - moved["Al_R"][0])
        else:
            ratios[band] = float(moved[band.skin] @ AXES[band.word]) / (band.sign * STEP_MM)
    return ratios
