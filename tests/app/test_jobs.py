from threading import Event

import pytest
from PySide6.QtCore import QObject

from jawplan_app.jobs import Jobs


def test_background_work_pauses_during_a_drag_and_other_work_goes_on(qtbot):
    jobs, results, begun, grabbed = Jobs(owner := QObject()), [], Event(), Event()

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
        qtbot.wait(200)
        assert results == ["face"]
    finally:
        jobs.dragging = False
    jobs.drain("check")
    assert results == ["face", "check"] and jobs.parent() is owner
    jobs.close()
