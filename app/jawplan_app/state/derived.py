"""What follows from the open case, and what each value depends on. Each is None until it is ready."""

from collections.abc import Callable
from contextlib import suppress
from typing import TYPE_CHECKING

import numpy as np

from jawplan.errors import PlanError
from jawplan.prediction import EngineName
from jawplan.progress import Progress
from jawplan_app.state.cache import KeyedCache
from jawplan_app.state.loading import load_torch
from jawplan_resources import RESPONSE_WEIGHTS, TRANSLATOR_WEIGHTS

if TYPE_CHECKING:
    from jawplan.case.case import Case
    from jawplan.checks.finding import Finding
    from jawplan.dental.contact_map import ContactMap
    from jawplan.geometry.queries import SurfaceQueries
    from jawplan.geometry.surface import Surface
    from jawplan.measuring.airway import Airway
    from jawplan.osteotomy.joints import OsteotomyInterface
    from jawplan.osteotomy.plan import Plan
    from jawplan.prediction.face import PredictedFace
    from jawplan.prediction.live_face import LiveFace
    from jawplan.prediction.predictor import Predictor
    from jawplan_app.state.meshes import PieceMesh

FACE_LANES = ("cut", "pieces", "predictor", "predict", "face")
"""The work that stands between a plan and its face."""


class Derived:
    def __init__(self, cache: KeyedCache, plan: Callable[[], Plan], rescue: Callable[[Plan, Exception], bool]) -> None:
        """`rescue` is offered each plan whose cuts fail."""
        self.cache = cache
        self.engine: EngineName | None = None
        self.weights = {"weights": RESPONSE_WEIGHTS, "estimator": TRANSLATOR_WEIGHTS}
        self._plan = plan
        self._rescue = rescue

    def update(self) -> None:
        """Starts the next step from the plan to its face, and the other engine's check of that."""
        plan, engine, weights, known = self._plan(), self.engine, dict(self.weights), self.pieces
        key = self._bone_key
        self.cache.abandon("predict", self._live_key)
        if self.live is None:
            self.cache.forget("check", "spread", "compared", "face")
        if not self.cache.get("cut", key, lambda p: _saw(plan, p), False, lambda error: self._rescue(plan, error)):
            return
        drawn = self.cache.get("pieces", key, lambda progress: _meshes(plan, known, progress), False)
        # The first prediction loads torch, which would hold up the first sight of the bone.
        if not drawn and self.cache.last("predictor") is None:
            return
        predictor = self.cache.get("predictor", self._tissue_key, lambda p: _predictor(plan, weights, p), False)
        if predictor is None:
            return
        live = self.cache.get("predict", self._live_key, lambda p: predictor.prepare(plan, engine, p), False)
        if live is None:
            return
        if live.engine == "paper":
            self.cache.get("face", (live, plan), lambda progress: _slow_face(live, plan, progress), False)
        if plan.cuts:
            self._check_by_other_engine(predictor, plan, live)

    def _check_by_other_engine(self, predictor: Predictor, plan: Plan, live: LiveFace) -> None:
        other: EngineName = "network" if live.engine == "mechanics" else "mechanics"
        self.cache.get("check", (live,), lambda progress: predictor.prepare(plan, other, progress))

    @property
    def pieces(self) -> dict[str, PieceMesh]:
        """While the bone is being cut again, those from before."""
        return self.cache.last("pieces") or {}

    @property
    def is_sawn(self) -> bool:
        return self.cache.peek("pieces", self._bone_key) is not None

    @property
    def predictor(self) -> Predictor | None:
        return self.cache.peek("predictor", self._tissue_key)

    @property
    def live(self) -> LiveFace | None:
        return self.cache.peek("predict", self._live_key)

    @property
    def face(self) -> PredictedFace | None:
        plan, live = self._plan(), self.live
        if live is None or not self.is_sawn:
            return None
        face = self.cache.peek("face", (live, plan))
        if face is None and live.engine != "paper":
            return self.cache.put("face", (live, plan), live.predict(plan))
        return face

    def face_partly(self, share: float) -> PredictedFace | None:
        face = self.face
        if face is None or share == 1:
            return face
        return self.cache.peek("partly", (face, share)) or self.cache.put("partly", (face, share), face.partly(share))

    def engine_difference(self) -> np.ndarray | None:
        """Millimetres between the two engines' faces."""
        face, other = self.face, self.cache.peek("check", (self.live,))
        if face is None or other is None:
            return None
        return np.linalg.norm(other.predict(face.plan).vertices - face.vertices, axis=1)

    def uncertainty(self) -> np.ndarray | None:
        """In millimetres."""
        face, predictor = self.face, self.predictor
        if face is None or predictor is None:
            return None
        plan = face.plan
        spread = self.cache.get(
            "spread", (predictor, plan.cuts, plan.implants), lambda p: predictor.tissue_spread(plan, p)
        )
        return spread.around(face, plan) if spread else None

    def face_of(self, plan: Plan | None) -> PredictedFace | None:
        """For another of the case's plans."""
        predictor, engine = self.predictor, self.engine
        if plan is None or predictor is None or self.live is None:
            return None
        key = plan, predictor, engine
        return self.cache.get("compared", key, lambda progress: predictor.prepare(plan, engine, progress).predict(plan))

    def trimmed_pieces(self) -> dict[str, PieceMesh]:
        """Less their overlap, for a plan that trims it."""
        plan, known = self._plan(), self.pieces
        if not (plan.trims_overlap and self.is_sawn):
            return known
        return self.cache.get("trimmed", (plan,), lambda progress: _meshes(plan, known, progress, True)) or known

    def grafts(self) -> dict[str, Surface]:
        from jawplan.osteotomy.grafts import grafts_of

        plan = self._plan()
        return (
            self.cache.get("grafts", (plan,), lambda _: grafts_of(plan)) if plan.grafts and self.is_sawn else None
        ) or {}

    def volumes(self) -> str:
        """What is taken out and put in."""
        from jawplan.reports.operation import volume_table

        plan = self._plan()
        table = self.cache.get("volumes", (plan,), lambda _: volume_table(plan)) if self.is_sawn else None
        return "\n".join(": ".join(row) for row in table.rows) if table else ""

    def interfaces(self) -> tuple[OsteotomyInterface, ...] | None:
        from jawplan.osteotomy.joints import joints_of

        plan = self._plan()
        key = *self._bone_key, *plan.anatomy.canals.values()
        return self.cache.get("interfaces", key, lambda _: joints_of(plan)) if self.is_sawn else None

    def contact_map(self) -> ContactMap | None:
        from jawplan.dental.contact_map import contact_map

        plan = self._plan()
        return self.cache.get("contacts", (plan,), lambda _: contact_map(plan)) if self.is_sawn else None

    def findings(self, case: Case) -> list[Finding] | None:
        from jawplan.checks.check import check

        # The first face comes first.
        if not self.is_sawn or (self.cache.last("findings") is None and self.cache.is_working("predictor", "predict")):
            return None
        return self.cache.get("findings", (case.plan, case.notes), lambda _: check(case))

    def asymmetry(self, face: Surface) -> np.ndarray | None:
        from jawplan.measuring.asymmetry import asymmetry

        anatomy = self._plan().anatomy
        return self.cache.get("asymmetry", (anatomy, face), lambda _: asymmetry(anatomy, face))

    def airway(self, case: Case) -> tuple[Airway | None] | None:
        """Wrapped, since there may be none."""
        from jawplan.measuring.airway import airway_of

        return self.cache.get("airway", (case.scan, case.anatomy), lambda _: (airway_of(case),))

    def queries(self, surface: Surface) -> SurfaceQueries | None:
        from jawplan.geometry.queries import SurfaceQueries

        return self.cache.get("queries", (surface,), lambda _: SurfaceQueries(surface))

    def photo_is_ready(self) -> bool:
        from jawplan.head.portrait import portrait

        anatomy = self._plan().anatomy
        if anatomy.photo is None:
            return False
        key = anatomy.photo, anatomy.identity
        return self.cache.get("photo", key, lambda _: portrait(anatomy, anatomy.face)) is not None

    def place_default_cuts(self) -> None:
        """It takes a moment, so it is done before any is asked for."""
        from jawplan.osteotomy.operations import PLACERS, default_cut

        anatomy = self._plan().anatomy

        def work(_: Progress) -> bool:
            for step in PLACERS:
                # The surgeon hears why when they ask for that cut.
                with suppress(PlanError):
                    default_cut(anatomy, step)
            return True

        self.cache.get("placing", (anatomy.identity,), work)

    @property
    def _bone_key(self) -> tuple:
        plan = self._plan()
        return plan.anatomy.cranium, plan.anatomy.mandible, plan.cuts

    @property
    def _tissue_key(self) -> tuple:
        return self._plan().anatomy.identity, *self.weights.values()

    @property
    def _live_key(self) -> tuple:
        return self._tissue_key, self._plan().cuts, self._plan().implants, self.engine


def _saw(plan: Plan, progress: Progress) -> bool:
    progress(0.1, "Cutting the bone")
    return bool(plan.landmark_segments)


def _meshes(
    plan: Plan, earlier: dict[str, PieceMesh], progress: Progress, trimmed: bool = False
) -> dict[str, PieceMesh]:
    from jawplan_app.state.meshes import PieceMesh

    known = {mesh.surface: mesh for mesh in earlier.values()}
    meshes = {}
    for name, piece in (plan.kept_pieces if trimmed else plan.pieces).items():
        progress(0.6, "Cutting the bone")
        meshes[name] = known.get(piece) or PieceMesh(plan.anatomy, name, piece)
    return meshes


def _predictor(plan: Plan, weights: dict, progress: Progress) -> Predictor:
    progress(0.0, "Preparing the soft tissue")
    load_torch()
    from jawplan.prediction.predictor import Predictor

    return Predictor(plan.anatomy, None, **weights)


def _slow_face(live: LiveFace, plan: Plan, progress: Progress) -> PredictedFace:
    progress(0.3, "Estimating the face from the planned skull")
    return live.predict(plan)
