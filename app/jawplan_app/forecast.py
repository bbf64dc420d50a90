"""Keeping the sawn pieces and the predicted face in step with the plan. A face made for other cuts is never shown."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING

import numpy as np

from jawplan.progress import Progress
from jawplan_app.jobs import Jobs
from jawplan_app.loading import load_torch
from jawplan_app.pending import Pending
from jawplan_resources import RESPONSE_WEIGHTS, TRANSLATOR_WEIGHTS

if TYPE_CHECKING:
    from jawplan.plan import Plan
    from jawplan.prediction.face import PredictedFace
    from jawplan.prediction.predictor import LiveFace, Predictor
    from jawplan.prediction.uncertainty import TissueSpread
    from jawplan_app.viewport.drawings import PieceDrawing


def _same_bone(first: Plan | None, second: Plan) -> bool:
    return (
        first is not None
        and first.cuts == second.cuts
        and (first.anatomy.cranium, first.anatomy.mandible) == (second.anatomy.cranium, second.anatomy.mandible)
    )


def _slowly(live: LiveFace, plan: Plan, progress: Progress) -> PredictedFace:
    progress(0.3, "Estimating the face from the planned skull")
    return live.predict(plan)


class Forecast:
    def __init__(self, jobs: Jobs, changed: Callable[[], None], failed: Callable[[str, bool], None]) -> None:
        self._jobs, self._changed, self._failed = jobs, changed, failed
        self.engine: str | None = None
        self.weights = {"weights": RESPONSE_WEIGHTS, "estimator": TRANSLATOR_WEIGHTS}
        self._slow_face: Pending[PredictedFace] = Pending(jobs, "paper", changed, background=False)
        self.reset()

    def reset(self) -> None:
        self._jobs.cancel("cut", "predict", "check", "spread")
        self._slow_face.forget()
        self.pieces: dict[str, PieceDrawing] = {}
        self.face: PredictedFace | None = None
        self.live: LiveFace | None = None
        self._other: LiveFace | None = None
        self._spread: TissueSpread | None = None
        self.predictor: Predictor | None = None
        self._requested: Plan | None = None
        self._requested_engine: str | None = None
        self._sawn: Plan | None = None
        self._followed: Plan | None = None

    def request(self, plan: Plan) -> None:
        """Starts whatever slow work the plan needs."""
        idle = self.live is None and not self._jobs.active.keys() & {"cut", "predict"}
        if idle or not self._answers(plan) or self.engine != self._requested_engine:
            self._jobs.cancel("cut", "predict", "check", "spread")
            self._requested, self._requested_engine = plan, self.engine
            self.live = self._other = self._spread = None
            if _same_bone(self._sawn, plan):
                self._predict(plan)
            else:
                self._cut(plan)
        self.follow(plan)

    def follow(self, plan: Plan) -> None:
        """The quick part, for every move of a drag."""
        if self.live is None or not (self._answers(plan) and self.is_sawn(plan)):
            self.face = None
        elif self.live.engine == "paper":
            live = self.live
            self.face = self._slow_face.get((live, plan), lambda progress: _slowly(live, plan, progress))
        elif self.face is None or plan is not self._followed:
            self.face = self.live.predict(plan)
        self._followed = plan

    def engine_difference(self) -> np.ndarray | None:
        """Millimetres between the two engines' faces, once the other has been worked out."""
        if self._other is None or self.face is None or self._followed is None:
            return None
        return np.linalg.norm(self._other.predict(self._followed).vertices - self.face.vertices, axis=1)

    def uncertainty(self) -> np.ndarray | None:
        """In millimetres. The first call for a set of cuts starts the work, and gives nothing."""
        if self.face is None or self._followed is None or self.predictor is None:
            return None
        if self._spread is None and "spread" not in self._jobs.active:
            predictor, plan = self.predictor, self._followed
            self._jobs.start(
                "spread",
                lambda progress: predictor.tissue_spread(plan, progress),
                self._keep_spread,
                lambda _: None,
                True,
            )
        return None if self._spread is None else self._spread.around(self.face, self._followed)

    def _answers(self, plan: Plan) -> bool:
        asked = self._requested
        return asked is not None and asked.cuts == plan.cuts and asked.anatomy.same_tissue(plan.anatomy)

    def _cut(self, plan: Plan) -> None:
        known = {drawing.surface: drawing for drawing in self.pieces.values()}

        def saw(progress: Progress) -> None:
            progress(0.1, "Cutting the bone")
            _ = plan.landmark_segments

        def draw(progress: Progress) -> dict[str, PieceDrawing]:
            from jawplan_app.viewport.drawings import PieceDrawing

            drawings = {}
            for name, piece in plan.pieces.items():
                progress(0.6, "Cutting the bone")
                drawings[name] = known.get(piece) or PieceDrawing(plan.anatomy, name, piece)
            return drawings

        def sawn(_: None) -> None:
            # The first prediction loads torch, which would hold up the first sight of the bone.
            early = self.predictor is not None
            self._jobs.start("cut", draw, lambda pieces: drawn(pieces, early), failed)
            if early:
                self._predict(plan)

        def drawn(pieces: dict[str, PieceDrawing], predicting: bool) -> None:
            self.pieces, self._sawn = pieces, plan
            if not predicting:
                self._predict(plan)
            self._changed()

        def failed(problem: str) -> None:
            self._failed(problem, True)

        self._jobs.start("cut", saw, sawn, failed)

    def is_sawn(self, plan: Plan) -> bool:
        return _same_bone(self._sawn, plan)

    def _predict(self, plan: Plan) -> None:
        engine, weights = self.engine, dict(self.weights)

        def work(progress: Progress) -> tuple[Predictor, LiveFace]:
            progress(0.0, "Preparing the soft tissue")
            load_torch()
            from jawplan.prediction.predictor import Predictor

            predictor = self.predictor
            if predictor is None or not predictor.anatomy.same_tissue(plan.anatomy):
                predictor = Predictor(plan.anatomy, None, **weights)
                # Kept at once, so that a change of cuts meanwhile does not prepare the tissue again.
                self.predictor = predictor if weights == self.weights else None
            return predictor, predictor.prepare(plan, engine, progress)

        def done(result: tuple[Predictor, LiveFace]) -> None:
            predictor, self.live = result
            self.predictor = predictor
            if plan.cuts:
                other = "network" if self.live.engine == "mechanics" else "mechanics"
                self._jobs.start(
                    "check",
                    lambda progress: predictor.prepare(plan, other, progress),
                    self._keep_other,
                    lambda _: None,
                    True,
                )
            self._changed()

        self._jobs.start("predict", work, done, lambda problem: self._failed(problem, False))

    def _keep_other(self, other: LiveFace) -> None:
        self._other = other
        self._changed()

    def _keep_spread(self, spread: TissueSpread) -> None:
        self._spread = spread
        self._changed()
