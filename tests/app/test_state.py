"""The window's state, with no window."""

import subprocess
import sys

import pytest

from jawplan.errors import PlanError
from jawplan_app.state.workspace import Workspace


@pytest.fixture
def workspace(demo, predictor, monkeypatch):
    monkeypatch.setattr("jawplan_app.state.derived._predictor", lambda *_: predictor)
    workspace = Workspace()
    workspace.problems = []
    workspace.problem.connect(lambda text: workspace.problems.append(text))
    workspace.open(demo)
    yield workspace
    workspace.jobs.close()


def finish(workspace, *lanes):
    while busy := [lane for lane in lanes if lane in workspace.jobs.active]:
        workspace.jobs.drain(busy[0])


def test_the_state_needs_no_qt():
    code = "import sys, jawplan_app.state.workspace; sys.exit('PySide6' in sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)


@pytest.mark.parametrize(
    "impossible",
    [
        lambda plan: plan.with_plane("chin", (0, 0, 200), (0, 0, 1)),
        lambda plan: plan.with_blade_moved("chin", "level", slide=60),
    ],
)
def test_a_failed_cut_takes_back_that_cut_alone(workspace, demo, impossible):
    workspace.edit_plan(impossible)
    workspace.edit_plan(lambda plan: plan.move("maxilla", forward=7))
    workspace.edit(lambda case: case.with_plan_named("Later"))
    workspace.edit_plan(lambda plan: plan.move("maxilla", forward=8))
    workspace.undo()
    finish(workspace, "cut")
    assert len(workspace.problems) == 1 and "misses the bone" in workspace.problems[0]
    assert workspace.plan == demo.with_plan_named("Later").plan.move("maxilla", forward=7)
    workspace.redo()
    assert workspace.plan.movement("maxilla").forward == 8 and workspace.plan.cuts == demo.plan.cuts
    for _ in range(3):
        workspace.undo()
    assert workspace.plan == demo.plan and not workspace.history.can_undo


def test_a_failed_background_job_says_so_once(workspace):
    def fails(_):
        raise PlanError("It went wrong; try again.")

    for forward in (1, 2, 3):
        workspace.edit_plan(lambda plan, forward=forward: plan.move("chin", forward=forward))
        assert workspace.cache.get("study", (), fails) is None
        finish(workspace, "study")
    assert workspace.problems == ["It went wrong; try again."]


def test_a_value_is_never_given_for_another_key(workspace):
    cache = workspace.cache
    assert cache.get("study", (1,), lambda _: "one") is None
    finish(workspace, "study")
    assert cache.get("study", (1,), pytest.fail) == "one"
    assert cache.get("study", (2,), lambda _: "two") is None and cache.last("study") == "one"
    assert cache.get("study", (3,), lambda _: "three") is None
    finish(workspace, "study")
    assert (cache.peek("study", (2,)), cache.peek("study", (3,))) == (None, "three")


def test_choosing_the_same_again_is_no_step_and_an_unlocking_is_told(workspace):
    workspace.edit_plan(lambda plan: plan.with_operation("lefort1"))
    assert not workspace.history.can_undo and not workspace.is_unsaved
    for locked in (True, False, True):
        workspace.edit_plan(lambda plan, locked=locked: plan.with_bite_locked(locked))
    assert workspace.problems == []
    workspace.edit_plan(lambda plan: plan.without_operation("lefort1"))
    assert "no longer locked" in workspace.problems[0]
