"""Photographs the built-in patient's case for the docs. It needs pdftoppm, and a display; xvfb-run will do."""

import subprocess
import tempfile
import time
from pathlib import Path

from PySide6.QtWidgets import QApplication

import jawplan
from jawplan.proposing import pin_at
from jawplan_app.state import result_views
from jawplan_app.state.display import Layout, Skin, Step
from jawplan_app.window.launch import shown_window

FOLDER = Path(__file__).parent / "pictures"

window = shown_window()
window.resize(1366, 740)
workspace = window.workspace


def settle():
    QApplication.processEvents()
    while workspace.jobs.active:
        QApplication.processEvents()
        time.sleep(0.02)


def photograph(name, step, side, tab=None, **look):
    workspace.go_to(step)
    workspace.show(**{"lines": False, "gaps": False, "layout": Layout.HEAD} | look)
    if tab is not None:
        window.workbench.panels[step].tabs.setCurrentIndex(tab)
    window.workbench.view.look_from(side)
    settle()
    window.grab().save(str(FOLDER / f"{name}.png"))


workspace.open(jawplan.demo_case())
settle()
photograph("orient", Step.ORIENT, "Right", lines=True)
photograph("cut", Step.CUT, "Three-quarter", blade=("ramus_right", "outer vertical"))
photograph("bite", Step.BITE, "Three-quarter")
photograph("move", Step.MOVE, "Three-quarter", segment="maxilla")
photograph("gaps", Step.MOVE, "Right", tab=2, segment=None, skin=Skin.HIDDEN, gaps=True)
photograph("slices", Step.MOVE, "Three-quarter", layout=Layout.SLICES)
photograph("panoramic", Step.CUT, "Front", layout=Layout.PANORAMA)
photograph("face", Step.FACE, "Right")
photograph("export", Step.EXPORT, "Three-quarter")
with tempfile.TemporaryDirectory() as work:
    jawplan.write_report(workspace.case, report := Path(work) / "plan.pdf", workspace.derived.predictor)
    subprocess.run(["pdftoppm", "-png", "-singlefile", "-r", "80", report, FOLDER / "wall"], check=True)
photograph(
    "splint",
    Step.EXPORT,
    "Three-quarter",
    result_view=result_views.of_splint(jawplan.make_splint(workspace.plan, "maxilla_first")),
)
guide = jawplan.make_guides(workspace.plan)[0]
photograph("guide", Step.EXPORT, "Three-quarter", result_view=result_views.of_guide(guide))
photograph(
    "estimate",
    Step.PATIENT,
    "Three-quarter",
    result_view=result_views.of_estimate(jawplan.estimate(workspace.case, "bone"), workspace.case.anatomy),
)
pins = (pin_at(workspace.plan, "Pog'", workspace.derived.face.landmarks["Pog'"] + (0, -4, 0)),)
proposal = jawplan.propose_plan(workspace.plan, workspace.derived.live, pins)
workspace.edit(lambda case: case.with_new_plan(proposal, "Proposal"))
photograph("wish", Step.FACE, "Right", tab=0, pins=pins, skin=Skin.COMPARE)
workspace.saved = workspace.case
window.close()
