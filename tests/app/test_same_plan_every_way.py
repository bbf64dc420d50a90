"""The window, the commands and Python give the same plan for the same words."""

import gc
import weakref
from dataclasses import replace

import numpy as np
import pytest
from PySide6.QtCore import QEvent, Qt
from PySide6.QtWidgets import QApplication, QLabel, QLineEdit

import jawplan
from jawplan.dental import bite
from jawplan.dental.contact_map import contact_map
from jawplan.osteotomy.cuts import title_of
from jawplan_app.command_line import main
from jawplan_app.state.display import Layout, Step
from jawplan_app.viewport.handles import handles_for
from jawplan_app.window.panels.operations import LE_FORT


class Session:
    """Each method does one thing through the widgets, and returns the case that Python gives for it."""

    def __init__(self, surgeon, rng):
        self.surgeon, self.rng = surgeon, rng

    def pick(self, options):
        return list(options)[self.rng.integers(len(options))]

    def amount(self):
        return round(self.rng.uniform(-3, 3), 1)

    def panel(self, step):
        self.surgeon.go_to(step)
        return self.surgeon.panel

    def tick_operation(self, case):
        operation = self.pick(["lefort1", "bsso", "chin"])
        self.surgeon.click(self.panel(Step.CUT).operations[operation], (8, 8))
        present = any(name.startswith(operation) for name in case.plan.operations)
        return case.with_plan((case.plan.without_operation if present else case.plan.with_operation)(operation))

    def choose_pieces(self, case):
        operation = self.pick(LE_FORT)
        self.surgeon.choose(self.panel(Step.CUT).named.pieces, LE_FORT[operation])
        return case.with_plan(case.plan.with_operation(operation))

    def nudge_blade(self, case):
        if not case.plan.cuts:
            return case
        cut, surgeon = self.pick(case.plan.cuts), self.surgeon
        blade, blades = self.pick(cut.blades), self.panel(Step.CUT).blades
        surgeon.workspace.show(blade=(cut.segment, blade.name))
        assert blades.currentItem().text().endswith(blade.name)
        (slide,) = (handle for handle in handles_for(case, surgeon.workspace.display) if not handle.is_ring)
        surgeon.view.setFocus()
        surgeon.key(Qt.Key.Key_Right)
        way = np.sign(slide.axis @ surgeon.view.camera.screen_axes[0])
        return case.with_plan(case.plan.with_blade_moved(cut.segment, blade.name, slide=0.1 * way))

    def chosen_segment(self, plan, segments):
        segment = self.pick([name for name in segments if not plan.is_locked(name)] or [None])
        if segment is not None:
            self.surgeon.choose(self.panel(Step.MOVE).segment, title_of(segment))
        return segment

    def type_movement(self, case):
        plan = case.plan
        if (segment := self.chosen_segment(plan, plan.parents)) is None:
            return case
        word, value = self.pick(plan.free_words(segment)), self.amount()
        field = self.surgeon.panel.movement.fields[word]
        if field.value() == value:
            return case
        self.surgeon.type_into(field, str(value))
        return case.with_plan(plan.move(segment, replace(plan.movement(segment), **{word: value})))

    def choose_pivot(self, case):
        plan, pivot = case.plan, self.pick(["U1", "ANS", "Pog", "L1"])
        if (
            segment := self.chosen_segment(plan, [name for name in plan.parents if name not in plan.layout.rami])
        ) is None:
            return case
        self.surgeon.choose(self.surgeon.panel.pivot, f"about {pivot}")
        return case.with_plan(plan.with_pivot(segment, pivot))

    def tick_following(self, case):
        if not case.plan.layout.rami:
            return case
        self.surgeon.click(self.panel(Step.MOVE).follow, (8, 8))
        return case.with_plan(case.plan.with_rami_following(not case.plan.rami_follow))

    def tick_lock(self, case):
        self.surgeon.click(self.panel(Step.BITE).lock, (8, 8))
        return case.with_plan(case.plan.with_bite_locked(not case.plan.bite_locked))

    def autorotate(self, case):
        if case.plan.bite_locked and "jaws" not in case.plan.parents:
            return case
        panel, degrees = self.panel(Step.BITE), self.amount()
        self.surgeon.type_into(panel.degrees, str(degrees))
        self.surgeon.click(panel.turn)
        return case.with_plan(bite.autorotate(case.plan, degrees))

    def turn_head(self, case):
        word, value = self.pick(["roll", "pitch", "yaw"]), self.amount()
        self.surgeon.type_into(self.panel(Step.ORIENT).turn.fields[word], str(value))
        return case.with_head_turn(replace(case.anatomy.head_turn, **{word: value}))

    def drag_landmark(self, case):
        name, surgeon = self.pick(["Pog", "Go_R", "Co_R"]), self.surgeon
        self.panel(Step.ORIENT)
        surgeon.look_from("Right")
        camera, start = surgeon.view.camera, np.rint(surgeon.pixel_of(case.anatomy.landmarks[name]))
        name, pixels = surgeon.view.pointer.landmark_at(start), self.rng.integers(2, 6, 2)
        offset = case.anatomy.head_frame[:3, :3] @ (pixels @ camera.screen_axes) * camera.mm_per_pixel
        surgeon.drag([start, start + pixels])
        return case.with_landmarks({name: case.anatomy.landmarks[name] + offset}, snap=True)


ACTIONS = [
    *[Session.type_movement] * 4,
    *[Session.tick_operation] * 2,
    Session.choose_pieces,
    Session.nudge_blade,
    Session.choose_pivot,
    Session.tick_following,
    Session.tick_lock,
    Session.autorotate,
    Session.turn_head,
    Session.drag_landmark,
]


@pytest.mark.parametrize("seed", range(2))
def test_random_sequences_in_the_window_and_in_python_give_equal_plans(surgeon, demo, monkeypatch, seed):
    # The plans are what is compared, so the faces and pictures that follow them would only cost time.
    monkeypatch.setattr(surgeon.workspace.derived, "update", lambda: None)
    surgeon.workspace.problem.disconnect()
    surgeon.workspace.open(demo)
    session, case, steps = Session(surgeon, np.random.default_rng(seed)), demo, 0
    for index in session.rng.permutation(3 * len(ACTIONS)):
        before, case = case, ACTIONS[index % len(ACTIONS)](session, case)
        shown = surgeon.workspace.case
        assert replace(shown.plan, anatomy=case.anatomy) == case.plan, ACTIONS[index % len(ACTIONS)].__name__
        assert shown.plan.identity == case.plan.identity
        np.testing.assert_array_equal(shown.anatomy.head_frame, case.anatomy.head_frame)
        steps += case is not before
    assert len(surgeon.workspace.history.so_far) - 1 == steps > 25


def planned(demo_file, tmp_path, *words):
    assert main(["plan", str(demo_file), *words, "-o", str(tmp_path / "out.jawplan")]) == 0
    return jawplan.load(tmp_path / "out.jawplan").plan


@pytest.mark.parametrize("follow", [True, False])
def test_the_command_gives_pythons_plan(demo, demo_file, tmp_path, follow):
    words = ["--cut", "bsso", "--move", "mandible forward=6 yaw=4 left=3", *([] if follow else ["--no-swing"])]
    expected = demo.plan.cut("bsso").with_rami_following(follow).move("mandible", forward=6, yaw=4, left=3)
    assert replace(planned(demo_file, tmp_path, *words), anatomy=demo.anatomy) == expected


def test_a_bite_that_is_locked_and_autorotated_in_one_command_holds(demo_file, tmp_path, capsys):
    plan = planned(demo_file, tmp_path, "--cut", "lefort1", "--bite", "propose", "--lock", "--autorotate", "3")
    assert abs(contact_map(plan).rise) < 0.05 and plan.movement("jaws").pitch == pytest.approx(3, abs=0.05)
    assert main(["plan", str(tmp_path / "out.jawplan"), "--cut", "chin", "-o", str(tmp_path / "next.jawplan")]) == 0
    assert "no longer locked" in capsys.readouterr().out


def test_opening_another_patient_leaves_no_trace_of_the_last(surgeon, answers, demo, demo_file, tmp_path):
    workspace = surgeon.workspace
    workspace.open(replace(jawplan.load(demo_file), label="Quillfeather"))
    workspace.show(layout=Layout.SLICES, mirror=True, gaps=True)
    for step in (Step.PATIENT, Step.BITE, Step.FACE, Step.EXPORT):
        surgeon.go_to(step)
        surgeon.settle()
    answers.path = tmp_path / "Quillfeather"
    surgeon.click(surgeon.panel.export)
    parts = (workspace.case.anatomy.skin, workspace.plan.pieces["chin"], workspace.derived.face)
    traces = [weakref.ref(part.vertices) for part in parts]
    del parts
    workspace.open(demo)
    surgeon.settle()
    QApplication.sendPostedEvents(None, QEvent.Type.DeferredDelete)
    gc.collect()
    texts = [widget.text() for kind in (QLabel, QLineEdit) for widget in surgeon.window.findChildren(kind)]
    assert "Quill" not in " ".join([*texts, surgeon.window.windowTitle()])
    assert (answers.path / "overview.png").exists(), "an export under way is finished first"
    assert [trace() is None for trace in traces] == [True] * 3
