import time
from threading import Event

import pytest

from jawplan_app.state.jobs import Jobs


def test_background_work_pauses_during_a_drag_and_other_work_goes_on():
    jobs, results, begun, grabbed = Jobs(pytest.fail, lambda: None), [], Event(), Event()

    def check(progress):
        begun.set()
        grabbed.wait(30)
        progress(0.5, "")
        return "check"

    jobs.start("check", check, results.append, pytest.fail, background=True)
    assert begun.wait(30)
    jobs.dragging = True
    grabbed.set()
    try:
        jobs.start("face", lambda _: "face", results.append, pytest.fail)
        jobs.drain("face")
        time.sleep(0.2)
        jobs.deliver()
        assert results == ["face"]
    finally:
        jobs.dragging = False
    jobs.drain("check")
    assert results == ["face", "check"]
    jobs.close()
