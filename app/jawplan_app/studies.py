"""What the panels and the view ask of the current plan besides its face. Each is None until it is ready."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from jawplan_app.pending import Pending

if TYPE_CHECKING:
    from jawplan.dental.contact_map import ContactMap
    from jawplan.geometry.queries import Locator
    from jawplan.geometry.surface import Surface
    from jawplan.osteotomy.joints import Joint
    from jawplan.plan import Plan
    from jawplan.prediction.face import PredictedFace
    from jawplan_app.workspace import Workspace


class Studies:
    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._pending: dict[str, Pending[Any]] = {}

    def forget(self) -> None:
        for pending in self._pending.values():
            pending.forget()

    def pending(self, name: str) -> Pending[Any]:
        if name not in self._pending:
            self._pending[name] = Pending(self._workspace.jobs, name, self._workspace.changed.emit)
        return self._pending[name]

    def joints(self) -> tuple[Joint, ...] | None:
        from jawplan.osteotomy.joints import joints_of

        plan = self._workspace.plan
        if not self._workspace.forecast.is_sawn(plan):
            return None
        return self.pending("joints").get((plan.anatomy, plan.cuts), lambda _: joints_of(plan))

    def contact_map(self) -> ContactMap | None:
        from jawplan.dental.contact_map import contact_map

        plan = self._workspace.plan
        if not self._workspace.forecast.is_sawn(plan):
            return None
        return self.pending("contacts").get((plan,), lambda _: contact_map(plan))

    def locator(self, surface: Surface) -> Locator | None:
        from jawplan.geometry.queries import Locator

        return self.pending("locator").get((surface,), lambda _: Locator(surface))

    def compared_plan(self) -> Plan | None:
        """The one that the surgeon chose, or else the one before the current plan."""
        case = self._workspace.case
        others = [plan for plan in case.plans if plan is not case.plan]
        usual = others[max(case.current - 1, 0)] if others else None
        return next((plan for plan in others if plan.name == self._workspace.display.compared), usual)

    def compared_face(self) -> PredictedFace | None:
        plan, forecast = self.compared_plan(), self._workspace.forecast
        predictor, engine = forecast.predictor, forecast.engine
        if plan is None or predictor is None or forecast.live is None:
            return None
        return self.pending("compared").get(
            (plan, predictor, engine), lambda progress: predictor.prepare(plan, engine, progress).predict(plan)
        )

    def photo_is_ready(self) -> bool:
        from jawplan.photo import portrait

        anatomy = self._workspace.case.anatomy
        if anatomy.photo is None:
            return False
        return self.pending("photo").get((anatomy,), lambda _: portrait(anatomy, anatomy.face)) is not None
