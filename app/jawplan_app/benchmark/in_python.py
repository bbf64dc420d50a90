"""Each feature as a script calls it."""

from functools import partial
from pathlib import Path

import numpy as np

import jawplan
from jawplan.case.case import Case
from jawplan.dental.bite import proposed_bite
from jawplan.research.evaluation.completion import hide_band
from jawplan.research.training.surgeries import random_movements
from jawplan_app.benchmark.timing import REPEATS, Rows, milliseconds, seconds, timed

CUTS = ("lefort1", "bsso", "chin")


def through_python(case: Case, folder: Path) -> Rows:
    anatomy, predictor, rng = case.anatomy, jawplan.Predictor(case, "network"), np.random.default_rng(0)
    yield "Face vertices", f"{len(anatomy.face.vertices):,}"
    yield "Bone triangles", f"{len(anatomy.cranium.faces) + len(anatomy.mandible.faces):,}"
    yield "Preparing the tissue, once for a case", timed(lambda: predictor.predict(case.plan.cut()))
    yield "Three cuts to first face", timed(lambda: predictor.predict(case.plan.cut(*CUTS)))
    cuts = case.plan.cut(*CUTS)
    plans, live = [random_movements(cuts, rng) for _ in range(REPEATS)], predictor.prepare(cuts)
    yield "New movement of five segments to new face", milliseconds([seconds(partial(live.predict, p)) for p in plans])
    yield "Mechanical response, five segments", timed(lambda: predictor.prepare(cuts, "mechanics"))
    start, wished = cuts, (live.predict(plan) for plan in plans[:20])
    proposals = [seconds(partial(jawplan.propose_plan, start, live, face=face, keep_bite=False)) for face in wished]
    yield "A plan from a wished face", milliseconds(proposals)
    yield "Proposing a bite", timed(lambda: proposed_bite(cuts))
    if len(anatomy.arches) == 2:
        yield "One splint", timed(lambda: jawplan.make_splint(case.plan))
    for kind in ("face", "bone"):
        if not anatomy.estimated >= ({"cranium", "mandible"} if kind == "face" else {"face"}):
            yield f"Estimating the {kind}", timed(partial(jawplan.estimate, case, kind))
    if "face" not in anatomy.estimated:
        partial_head = hide_band(anatomy.measured_skin, anatomy.head_frame[:3, 2], 110)[0]
        yield "Completing the skin", timed(lambda: jawplan.complete(partial_head).whole())
    planned, path, face = case.with_plan(plans[0]), folder / "case.jawplan", live.predict(plans[0])
    yield "Save / open", f"{seconds(lambda: planned.save(path)):.1f} / {timed(lambda: jawplan.load(path))}"
    yield "Export", timed(lambda: jawplan.export(planned, face, folder / "export"))
    yield "Report", timed(lambda: jawplan.write_report(planned, folder / "report.pdf", predictor))
    yield "Animation", timed(lambda: jawplan.write_animation(plans[0], face, folder / "animation.gif"))
    if not anatomy.estimated & {"cranium", "mandible"}:
        yield "Audit, from a prepared later case", timed(lambda: jawplan.with_audit(planned, case))
