"""Each stage of the main job through Python, and a drag through the window."""

import tempfile
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import numpy as np

import jawplan
from jawplan.case import Case
from jawplan.learning.surgeries import random_movements

REPEATS = 200


def seconds(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def milliseconds(times: list[float]) -> str:
    return "{:.1f} / {:.1f} ms".format(*1000 * np.percentile(times, (50, 95)))


def through_python(case: Case) -> Iterator[tuple[str, str]]:
    predictor, rng = jawplan.Predictor(case, "network"), np.random.default_rng(0)
    yield "Face vertices", f"{len(case.anatomy.face.vertices):,}"
    yield "Bone triangles", f"{len(case.anatomy.cranium.faces) + len(case.anatomy.mandible.faces):,}"
    yield "Preparing the tissue, once for a case", f"{seconds(lambda: predictor.predict(case.plan.cut())):.1f} s"
    yield (
        "Three cuts to first face",
        f"{seconds(lambda: predictor.predict(case.plan.cut('lefort1', 'bsso', 'chin'))):.1f} s",
    )
    cuts = case.plan.cut("lefort1", "bsso", "chin")
    plans = [random_movements(cuts, rng) for _ in range(REPEATS)]
    yield (
        "New movement of five segments to new face, median / 95th percentile",
        milliseconds([seconds(partial(predictor.predict, p)) for p in plans]),
    )
    yield "Mechanical response, five segments", f"{seconds(lambda: predictor.prepare(cuts, 'mechanics')):.1f} s"
    planned = case.with_plan(plans[0])
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "case.jawplan"
        yield "Save / open", f"{seconds(lambda: planned.save(path)):.1f} / {seconds(lambda: jawplan.load(path)):.1f} s"
        yield "Export", f"{seconds(lambda: jawplan.export(planned, predictor.predict(plans[0]), folder)):.1f} s"


def through_window(case: Case) -> Iterator[tuple[str, str]]:
    from PySide6.QtWidgets import QApplication

    from jawplan_app.display import Skin
    from jawplan_app.viewport.gizmo import outline
    from jawplan_app.viewport.handles import handles_for
    from jawplan_app.window import Window

    application = QApplication.instance() or QApplication([])
    window = Window()
    window.show()
    workspace = window.workspace
    workspace.open(case.with_plan(case.plan.cut("lefort1", "bsso", "chin")))
    while workspace.jobs.active:
        application.processEvents()
        time.sleep(0.02)
    workspace.show(segment="jaws", skin=Skin.DEVIATION)
    assert window.workbench is not None
    view = window.workbench.view
    start = outline(handles_for(workspace.case, workspace.display)[0], view.camera)[-1]
    drag = view.pointer.press(start)
    assert drag is not None
    times = [seconds(partial(drag.move, start + (step % 20 + 1, 0))) for step in range(REPEATS)]
    drag.end(False)
    window.close()
    yield "Mouse move to updated scene, colours and table, drawing apart", milliseconds(times)
