"""Looking inside, through real mouse events."""

from dataclasses import replace

import numpy as np
import pytest
from PIL import Image
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QAbstractButton, QDialogButtonBox, QLabel, QScrollArea

from jawplan.geometry.solids import to_solid
from jawplan.geometry.transforms import transform_points
from jawplan.head.colours import SEGMENTS
from jawplan.head.portrait import portrait
from jawplan.importing.photographs import CLICKS
from jawplan_app.state.display import Layout, Skin, Step
from jawplan_app.window.dialogs.manual import Manual
from jawplan_app.window.dialogs.photographs import PhotographsDialog
from jawplan_app.window.flat.slices import CUT
from jawplan_app.window.panels.controls import Table
from jawplan_app.window.recent import RecentCases
from tests.app.surgeon import CONTROL, pixels_of
from tests.shapes import with_airway


def in_head(case, point):
    return transform_points(np.linalg.inv(case.anatomy.head_frame), point)


def count_of(widget, colour, within=12):
    return int(np.sum(np.abs(pixels_of(widget.grab().toImage()) - colour).max(axis=2) < within))


def test_parts_are_hidden_isolated_faded_and_cut_open(on_demo, demo):
    surgeon, bench = on_demo, on_demo.window.workbench
    surgeon.workspace.show(segment=None)
    surgeon.look_from("Right")
    surgeon.click(bench.layout_bar.scene)
    rows, vault = bench.scene_list.rows, np.rint(surgeon.pixel_of(demo.anatomy.landmarks["S"] + (0, 0, 30))).astype(int)

    def brightness():
        return pixels_of(surgeon.view.grab().toImage())[vault[1], vault[0]].sum()

    surgeon.click(rows["cranium"][2])
    solid = brightness()
    rows["cranium"][1].setValue(15)
    faded = brightness()
    surgeon.click(rows["cranium"][0], (8, 8))
    assert solid > faded + 100 > brightness() + 140

    surgeon.click(rows["chin"][2])
    surgeon.choose(bench.scene_list.side, "The right")
    plan = surgeon.workspace.plan
    chin = to_solid(plan.planned_pieces()["chin"].transformed(np.linalg.inv(demo.anatomy.head_frame)))
    filled = count_of(surgeon.view, SEGMENTS["chin"], 4) * surgeon.view.camera.mm_per_pixel**2
    assert filled == pytest.approx(chin.rotate((0, 90, 0)).slice(0).area(), rel=0.2)


def test_one_click_shows_the_inner_side_of_a_split_and_the_nerve_shows_while_a_blade_moves(on_demo):
    surgeon, workspace = on_demo, on_demo.workspace
    surgeon.go_to(Step.CUT)
    blades = surgeon.panel.blades
    blades.scrollToItem(item := blades.findItems("Left ramus: inner", Qt.MatchFlag.MatchStartsWith)[0])
    surgeon.click(blades.viewport(), blades.visualItemRect(item).center().toTuple())
    assert surgeon.view.camera.eye[0] < -0.9 and workspace.display.clip.way == -1
    middle = np.array([surgeon.view.width(), surgeon.view.height()]) / 2
    assert surgeon.view.pointer._bone_at(middle - (0, 12))[0] == "ramus_left"

    workspace.set_opacity("nerves", 0)
    shown = []
    surgeon.drag_handle("slide", 1, lambda: shown.append({key[0] for key in surgeon.view.layers.over.actors}))
    assert "nerves" in shown[-1] and not surgeon.view.layers.over.actors


def test_slices_are_linked_stepped_zoomed_and_windowed_and_a_landmark_is_placed_in_one(surgeon, from_scan):
    workspace = surgeon.workspace
    workspace.open(from_scan.with_plan(from_scan.plan.cut("chin").move("chin", forward=8)))
    surgeon.wait()
    surgeon.show(Layout.SLICES)
    slices = surgeon.window.workbench.slices
    coronal, sagittal = slices.panes["Coronal"], slices.panes["Sagittal"]
    surgeon.click(coronal, coronal.pixel_of(np.array([-2.0, 50])))
    surgeon.scroll(sagittal, 2)
    assert slices.point[[0, 2]] == pytest.approx((1, -50), abs=0.5) and sagittal.title.endswith("mm left")

    surgeon.choose(surgeon.window.workbench.layout_bar.plane, "Sagittal")
    surgeon.settle()
    picture = pixels_of(sagittal.grab().toImage())
    cut, chin = (np.argwhere(np.abs(picture - colour).max(axis=2) < 25) for colour in (CUT, SEGMENTS["chin"]))
    assert not coronal.isVisible() and sagittal.height() > 500 and picture.std() > 30
    assert 6 < (chin[:, 1].max() - np.percentile(cut[:, 1], 99)) / sagittal.scale < 13

    under, scale = sagittal.place_of(np.array([90.0, 70])), sagittal.scale
    surgeon.scroll(sagittal, 3, CONTROL, (90, 70))
    assert sagittal.scale == pytest.approx(scale * 1.15**3) and sagittal.pixel_of(under) == pytest.approx((90, 70))
    surgeon.drag_in(sagittal, (90, 70), (130, 70), Qt.MouseButton.MiddleButton)
    assert sagittal.pixel_of(under) == pytest.approx((130, 70))
    surgeon.drag_in(sagittal, (200, 200), (200, 100), Qt.MouseButton.RightButton)
    assert pixels_of(sagittal.grab().toImage()).mean() > picture.mean() and slices.window.level < 100

    surgeon.go_to(Step.ORIENT)
    surgeon.click(surgeon.panel.check)
    surgeon.settle()
    sella = in_head(from_scan, from_scan.anatomy.landmarks["S"])
    assert workspace.display.placing == "S" and slices.point == pytest.approx(sella)
    surgeon.click(sagittal, sagittal.pixel_of(sagittal.plane.axes @ sella + (3, 0)))
    assert in_head(from_scan, workspace.case.anatomy.landmarks["S"]) - sella == pytest.approx((0, -3, 0), abs=0.3)
    surgeon.click(surgeon.panel.confirm)
    assert workspace.display.placing in from_scan.anatomy.estimated and "S" in workspace.case.anatomy.placed


def test_the_canal_is_corrected_on_a_section_and_cephalograms_and_airway_are_shown(surgeon, from_scan):
    workspace, case = surgeon.workspace, with_airway(from_scan)
    workspace.open(case.with_plan(case.plan.cut("chin").move("chin", forward=8)))
    surgeon.wait()
    surgeon.show(Layout.PANORAMA)
    stage = surgeon.window.workbench.stage
    page, old = stage.panorama, case.anatomy.canals["left"].path[24]
    along, down, outwards = page.panorama.places_of(old[None])[0]
    assert along > page.panorama.size[0] / 2, "the patient's left is on the right"
    surgeon.click(page.whole, page.whole.pixel_of(np.array([along, down])))
    surgeon.click(page.correct)
    section = page.sections[2]
    surgeon.click(section, section.pixel_of(np.array([outwards, down - page.place[1] - 3])))
    moved = workspace.case.anatomy.canals["left"]
    assert page.panorama.places_of(moved.path[list(moved.placed)])[0] == pytest.approx(
        (along, down - 3, outwards), abs=0.6
    )

    surgeon.show(Layout.CEPHALOGRAMS)
    before, planned = stage.cephalograms.films
    surgeon.wait_until(lambda: planned.image is not None)
    assert planned.lines[4][0][1] - before.lines[4][0][1] == pytest.approx((8, 0), abs=0.01), "menton"
    surgeon.click(stage.cephalograms.views["Frontal"])
    assert len(planned.lines) == 4

    surgeon.show(Layout.AIRWAY)
    assert (
        stage.airway.chart.airway.narrowest[0] == pytest.approx(78.5, rel=0.08) and "mm²" in stage.airway.reading.text()
    )
    assert stage.airway.chart.airway in surgeon.view.layers.over.actors


def test_a_photograph_is_clicked_on_and_the_patient_sees_only_their_face(on_demo, answers, demo, tmp_path):
    surgeon, workspace = on_demo, on_demo.workspace
    picture = np.full((600, 500, 3), (200, 60, 60), np.uint8)
    picture[:, :250] = (60, 60, 200)
    Image.fromarray(picture).save(tmp_path / "front.png")
    answers.path = [tmp_path / "front.png"]
    surgeon.go_to(Step.PATIENT)
    surgeon.window.workbench._stack.currentWidget().ensureWidgetVisible(surgeon.panel.estimates.photographs)
    surgeon.click(surgeon.panel.estimates.photographs)
    surgeon.wait_until(lambda: surgeon.window.findChild(PhotographsDialog))
    dialog = surgeon.window.findChild(PhotographsDialog)
    (view,) = dialog.views.values()
    for name in CLICKS["front"]:
        surgeon.click(view, view.pixel_of(2 * in_head(demo, demo.anatomy.landmarks[name])[::2] * (1, -1) + (250, 280)))
    surgeon.click(dialog.buttons.button(QDialogButtonBox.StandardButton.Ok))
    surgeon.wait_until(lambda: workspace.case.anatomy.photo)
    surface, colours = portrait(workspace.case.anatomy, workspace.derived.face)
    left, right = (
        np.linalg.norm(surface.vertices - demo.anatomy.landmarks[n], axis=1).argmin() for n in ("Ex_L", "Ex_R")
    )
    np.testing.assert_allclose(colours[[left, right]].astype(int), [(200, 60, 60), (60, 60, 200)], atol=3)

    rebuilt = np.ones(len(demo.anatomy.skin.vertices), bool)
    workspace.edit(lambda case: case.with_anatomy(replace(case.anatomy, photo=None, rebuilt_skin=rebuilt)))
    surgeon.click(surgeon.window.workbench.layout_bar.present)
    surgeon.settle()
    red, _, blue = pixels_of(surgeon.view.grab().toImage())[
        tuple(surgeon.pixel_of(demo.anatomy.landmarks["G"]).astype(int)[::-1])
    ]
    assert red > 1.3 * blue and "simulation" in surgeon.view.overlay.notes.footnote
    assert surgeon.view.width() == surgeon.window.width() and workspace.display.skin is Skin.SIDE_BY_SIDE


def test_every_step_fits_a_small_screen_with_no_word_clipped(on_demo):
    surgeon, steps = on_demo, on_demo.window.sidebar.steps
    places = [button.y() for button in steps.values()]
    surgeon.workspace.edit_plan(lambda plan: plan.move("chin", left=-0.04))
    for step in Step:
        surgeon.go_to(step)
        surgeon.settle()
        tabs = getattr(surgeon.panel, "tabs", None)
        for index in range(tabs.count() if tabs else 1):
            tabs and tabs.setCurrentIndex(index)
            surgeon.screenshot()
            assert surgeon.window.width() <= 1280 and surgeon.window.height() <= 680
            assert not any(area.horizontalScrollBar().isVisible() for area in surgeon.window.findChildren(QScrollArea))
            assert [button.y() for button in steps.values()] == places
            for widget in filter(lambda widget: widget.isVisible(), surgeon.window.findChildren(QAbstractButton)):
                assert widget.width() >= widget.fontMetrics().horizontalAdvance(widget.text()) + 6, widget.text()
            for table in filter(lambda table: table.isVisible(), surgeon.window.findChildren(Table)):
                for column, texts in enumerate(zip(table.headings, *table.rows, strict=True)):
                    assert max(
                        map(table.fontMetrics().horizontalAdvance, " ".join(texts).split()), default=0
                    ) < table.columnWidth(column)
                    assert not {"-0.0", "−0.0"} & set(" ".join(texts).replace("°", "").split())
            assert not [label.text() for label in surgeon.window.findChildren(QLabel) if "-0.0" in label.text()]
        if step is Step.BITE:
            assert surgeon.panel.readings.text().startswith("Overjet 2.")


def test_a_plan_is_reset_the_manual_opens_and_cases_are_remembered_only_on_request(surgeon, demo, demo_file):
    workspace = surgeon.workspace
    workspace.open(demo, demo_file)
    surgeon.menu("Reset the movements")
    assert not workspace.plan.movements and workspace.plan.cuts == demo.plan.cuts
    assert surgeon.window.recent.paths == [demo_file] and RecentCases(workspace).paths == []
    surgeon.window.recent.remember(True)
    assert RecentCases(workspace).paths == [demo_file]
    surgeon.menu("Mouse and keys")
    assert "Ctrl+Z" in surgeon.window.findChild(Manual).page.toPlainText()


def test_a_norm_set_is_chosen_and_the_asymmetry_is_mapped(on_demo):
    surgeon, workspace = on_demo, on_demo.workspace
    surgeon.go_to(Step.ORIENT)
    surgeon.choose(surgeon.panel.norms, "Steiner")
    assert next(row for row in surgeon.panel.table.rows if row[0] == "Interincisal angle")[-1] == "131"
    surgeon.go_to(Step.FACE)
    workspace.show(skin=Skin.ASYMMETRY)
    surgeon.settle()
    assert surgeon.view.overlay.notes.legend.ends == ("flatter", "fuller")
