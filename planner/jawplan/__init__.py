"""Plan jaw surgery and predict the face. Millimetres, in the scan's own LPS frame."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from jawplan.case import Case as Case
    from jawplan.demo import demo_case as demo_case
    from jawplan.errors import JawplanError as JawplanError
    from jawplan.importing import import_meshes as import_meshes
    from jawplan.importing import import_scan as import_scan
    from jawplan.importing import read_scan as read_scan
    from jawplan.movement import Movement as Movement
    from jawplan.plan import Plan as Plan
    from jawplan.prediction.predictor import Predictor as Predictor
    from jawplan_models.cpd import fit_template as fit_template

# Each name is imported on first use: torch alone takes longer to load than the window does to appear.
_HOMES = {
    "Case": "jawplan.case:Case",
    "JawplanError": "jawplan.errors:JawplanError",
    "Movement": "jawplan.movement:Movement",
    "Plan": "jawplan.plan:Plan",
    "Predictor": "jawplan.prediction.predictor:Predictor",
    "complete": "jawplan.completion.method:complete",
    "demo_case": "jawplan.demo:demo_case",
    "estimate": "jawplan.estimation.estimate:estimate",
    "export": "jawplan.files.export:export",
    "fit_template": "jawplan_models.cpd:fit_template",
    "import_meshes": "jawplan.importing:import_meshes",
    "import_scan": "jawplan.importing:import_scan",
    "load": "jawplan.files.case_file:load_case",
    "make_splint": "jawplan.dental.splints:make_splint",
    "propose_plan": "jawplan.proposing:propose_plan",
    "read_scan": "jawplan.importing:read_scan",
    "with_arch": "jawplan.dental.arches:with_arch",
    "with_audit": "jawplan.audit:with_audit",
    "with_photo": "jawplan.photo:with_photo",
    "write_animation": "jawplan.reports.animation:write_animation",
    "write_report": "jawplan.reports.document:write_report",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'jawplan' has no attribute '{name}'")
    module, _, attribute = _HOMES[name].partition(":")
    return getattr(import_module(module), attribute)


def __dir__() -> list[str]:
    return __all__
