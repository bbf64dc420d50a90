"""The real window in a fresh process, from its start through cutting and dragging, with a watch on its thread."""

import json
import subprocess
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

from jawplan_app.benchmark.timing import REPEATS, Rows, milliseconds, seconds

CHILD = "--in-window"


def through_window(case: Path | None) -> Rows:
    """With no case, the built-in patient."""
    from jawplan_app.benchmark.in_commands import jawplan_command

    command = jawplan_command("bench", CHILD, time.time(), *([] if case is None else [case]))
    yield from json.loads(subprocess.run(command, capture_output=True, check=True).stdout.splitlines()[-1]).items()


def run_in_this_process(started: float, case: Path | None) -> None:
    from PySide6.QtWidgets import QApplication

    from jawplan_app.state.display import Skin, Step
    from jawplan_app.window.launch import shown_window

    window, rows, stalls = shown_window(), {}, [0.0]
    workspace = window.workspace

    def turn() -> None:
        start = time.perf_counter()
        QApplication.processEvents()
        time.sleep(0.002)
        stalls.append(time.perf_counter() - start - 0.002)

    def wait_for(condition: Callable[[], object], since: float) -> str:
        while not condition():
            turn()
        return f"{time.time() - since:.1f} s"

    def act(action: Callable[[], object]) -> None:
        stalls.append(seconds(action))
        turn()

    rows["Start to window on screen"] = wait_for(lambda: window.windowHandle().isExposed(), started)
    act(window.opening.open_demo if case is None else partial(window.opening.open_paths, [case]))
    rows["Start to bone that can be dragged"] = wait_for(lambda: workspace.derived.pieces, started)
    assert window.workbench is not None
    view = window.workbench.view
    # Without a graphics card the drawing would take the cores that are being timed.
    view.canvas.setUpdatesEnabled(False)
    rows["Start to first face"] = wait_for(lambda: workspace.derived.face, started)
    rows["Longest stall while starting"] = f"{1000 * max(stalls):.0f} ms"
    stalls.clear()
    had_cuts = bool(workspace.plan.cuts)
    act(partial(workspace.go_to, Step.CUT))
    act(lambda: workspace.edit_plan(lambda plan: plan.cut()))
    wait_for(lambda: not workspace.jobs.active, started)
    asked = time.time()
    for box in window.workbench.panels[Step.CUT].operations.values():  # type: ignore[attr-defined]
        act(box.click)
    took = wait_for(lambda: workspace.derived.face, asked)
    # A case that opened with these cuts still has their response.
    rows["Three cuts to first face"] = "" if had_cuts else took
    for step in Step:
        act(partial(workspace.go_to, step))
        wait_for(lambda: not workspace.jobs.active, started)
    rows["Longest stall while cutting, checking and changing step"] = f"{1000 * max(stalls):.0f} ms"
    from jawplan_app.viewport.gizmo import outline
    from jawplan_app.viewport.handles import handles_for

    workspace.go_to(Step.MOVE)
    workspace.show(segment="jaws", skin=Skin.DEVIATION)
    grip = outline(handles_for(workspace.case, workspace.display)[0], view.camera)[-1]
    drag = view.pointer.press(grip)
    assert drag is not None
    times = [seconds(partial(drag.move, grip + (step % 20 + 1, 0))) for step in range(REPEATS)]
    rows["Mouse move to updated scene, colours and table"] = milliseconds(times)
    drag.end(False)
    workspace.saved = workspace.case
    window.close()
    print(json.dumps(rows))
