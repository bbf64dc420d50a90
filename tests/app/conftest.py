import threading

import pytest
from PySide6.QtWidgets import QFileDialog, QMessageBox

from jawplan.prediction.patient_model import PatientModel
from jawplan_app.state.derived import Derived
from jawplan_app.window import recovery
from jawplan_app.window.launch import style
from jawplan_app.window.main_window import Window
from tests.app.surgeon import Surgeon


class Answers:
    """What the surgeon will pick in the system's own file dialogs, and reply to questions."""

    def __init__(self, monkeypatch):
        self.path, self.reply, self.asked = "", QMessageBox.StandardButton.Discard, []
        for name in ("getOpenFileName", "getSaveFileName"):
            monkeypatch.setattr(QFileDialog, name, lambda *_: (str(self.path), ""))
        monkeypatch.setattr(QFileDialog, "getOpenFileNames", lambda *_: ([str(path) for path in self.path], ""))
        monkeypatch.setattr(QFileDialog, "getExistingDirectory", lambda *_: str(self.path))
        monkeypatch.setattr(QMessageBox, "question", lambda _, __, text, *___: self.asked.append(text) or self.reply)


@pytest.fixture
def answers(monkeypatch):
    return Answers(monkeypatch)


@pytest.fixture
def surgeon(qapp, qtbot, answers, monkeypatch, tmp_path_factory, caplog):
    """At a fresh window. The test fails if a slot raises, a job fails unexpectedly or a thread outlives the window."""
    (folder := tmp_path_factory.mktemp("user") / "recovery").mkdir()
    monkeypatch.setattr(recovery, "recovery_folder", lambda: folder)
    style(qapp)
    window = Window()
    with qtbot.waitExposed(window):
        window.show()
    yield Surgeon(window)
    answers.reply = QMessageBox.StandardButton.Discard
    window.close()
    window.deleteLater()
    qapp.processEvents()
    assert not [thread.name for thread in threading.enumerate() if thread.name.startswith("jawplan")]
    assert not [record for record in caplog.get_records("call") if record.name == "jawplan"]


@pytest.fixture(autouse=True)
def spare_repeated_work(request, demo, monkeypatch):
    """The built-in patient's tissue is prepared once, and the second engine runs only where it is the subject."""
    monkeypatch.setattr(
        "jawplan.prediction.predictor.PatientModel",
        lambda anatomy: shared_tissue(demo) if anatomy.same_tissue(demo.anatomy) else PatientModel(anatomy),
    )
    if not request.node.get_closest_marker("both_engines"):
        monkeypatch.setattr(Derived, "_check_by_other_engine", lambda *_: None)


def shared_tissue(demo):
    return demo.anatomy.cache.get("tests' tissue", (), lambda: PatientModel(demo.anatomy))


@pytest.fixture
def on_demo(surgeon, demo):
    surgeon.workspace.open(demo)
    surgeon.wait()
    return surgeon
