"""From a plan to a face."""

from dataclasses import replace
from functools import partial
from pathlib import Path
from threading import Lock

from jawplan.cache import Cache
from jawplan.case.case import Case
from jawplan.errors import PlanError
from jawplan.head.anatomy import Anatomy
from jawplan.osteotomy.plan import Plan
from jawplan.prediction import EngineName
from jawplan.prediction.engines.engine import Engine
from jawplan.prediction.engines.mechanics import MechanicalEngine, reshaped_skin
from jawplan.prediction.engines.network import NetworkEngine, unfamiliar
from jawplan.prediction.engines.paper import PaperEngine
from jawplan.prediction.face import PredictedFace
from jawplan.prediction.live_face import LiveFace
from jawplan.prediction.patient_model import PatientModel
from jawplan.prediction.tissue.reshaping import is_reshaped
from jawplan.prediction.uncertainty import KINDS, TissueSpread
from jawplan.progress import Progress, portion, silent
from jawplan_models.device import run_with_fallback
from jawplan_resources import RESPONSE_WEIGHTS, TRANSLATOR_WEIGHTS

KEPT_RESPONSES = 5


class Predictor:
    """Predicts faces for one case, and keeps each response while the cuts stay the same.

    Args:
        case: the patient, or their anatomy.
        engine: "network", "mechanics" or "paper". With none, the network is used unless the anatomy or the cuts
            are unlike those that it was trained on.
        weights: the surgical network's.
        estimator: the weights behind the "paper" engine.

    Example:
        >>> case = jawplan.demo_case()
        >>> face = jawplan.Predictor(case).predict(case.plan)
        >>> face.engine, bool(face.deviation.max() > 1)  # millimetres outwards
        ('network', True)
    """

    def __init__(
        self,
        case: Case | Anatomy,
        engine: EngineName | None = None,
        weights: Path | str = RESPONSE_WEIGHTS,
        estimator: Path | str = TRANSLATOR_WEIGHTS,
    ) -> None:
        self._engines: dict[str, Engine] = {
            "network": NetworkEngine(Path(weights)),
            "mechanics": MechanicalEngine(),
            "paper": PaperEngine(Path(estimator)),
        }
        self._check_engine(engine)
        self.anatomy = case if isinstance(case, Anatomy) else case.anatomy
        self.engine = engine
        self._cache = Cache()
        self._patient: PatientModel | None = None
        self._lock = Lock()

    def predict(self, plan: Plan) -> PredictedFace:
        """The face after the plan, with the vertices of `plan.anatomy.face`."""
        return self.prepare(plan).predict(plan)

    def prepare(self, plan: Plan, engine: EngineName | None = None, progress: Progress = silent) -> LiveFace:
        """The slow part of a prediction, done once for each set of cuts. `engine` overrules the predictor's own."""
        self._check_engine(engine)
        if not plan.anatomy.same_tissue(self.anatomy):
            raise PlanError("This plan was made on other anatomy; make a new Predictor from the plan's own case.")
        chosen = engine or self.engine

        def made() -> LiveFace:
            progress(0.0, "Preparing the soft tissue")
            if chosen is not None:
                return self.prepare_with(plan, self._engines[chosen], portion(progress, 0.3, 1))
            automatic, reasons = self.engine_for(plan)
            live = self.prepare(plan, automatic, progress)
            return replace(live, warnings=reasons + live.warnings)

        return self._cache.get("responses", (plan.cuts, plan.implants, chosen), made, KEPT_RESPONSES)

    def prepare_with(self, plan: Plan, engine: Engine, progress: Progress = silent) -> LiveFace:
        """As `prepare`, for any engine, and not kept."""
        patient = self.patient
        outcome = run_with_fallback(lambda device: engine.response(patient, plan, device, progress))
        warnings = outcome.warnings or patient.warnings
        reshaped = None
        if is_reshaped(plan):
            solving = partial(run_with_fallback, lambda device: reshaped_skin(patient, plan, device, progress))
            reshaped = self._cache.get("reshaped", (plan.cuts, plan.implants), solving, keep=2).value
        bone = patient.cut_bone(plan)
        return LiveFace(patient, plan.cuts, outcome.value, bone, engine.name, warnings, plan.implants, reshaped)

    def engine_for(self, plan: Plan) -> tuple[EngineName, tuple[str, ...]]:
        """The automatic choice, with a sentence for the surgeon if it is not the network."""
        reason = unfamiliar(self.patient, plan)
        return ("mechanics", (f"The mechanical engine is used, because {reason}.",)) if reason else ("network", ())

    def tissue_spread(self, plan: Plan, progress: Progress = silent) -> TissueSpread:
        """The uncertainty map for the plan's cuts. It takes one mechanical solution for each kind of tissue."""
        kinds = []
        for done, material in enumerate(KINDS):
            part = portion(progress, done / len(KINDS), (done + 1) / len(KINDS))
            kinds.append(self.prepare_with(plan, MechanicalEngine(material), part))
        return TissueSpread(tuple(kinds))

    @property
    def patient(self) -> PatientModel:
        with self._lock:
            self._patient = self._patient or PatientModel(self.anatomy)
            return self._patient

    def _check_engine(self, engine: str | None) -> None:
        if engine is not None and engine not in self._engines:
            raise PlanError(f'There is no engine called "{engine}"; choose from {", ".join(self._engines)}.')
