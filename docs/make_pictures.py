"""Photographs the built-in patient's case for the docs. It needs a display; xvfb-run will do."""

import time
from pathlib import Path

from PySide6.QtWidgets import QApplication

import jawplan
from jawplan_app.display import Step
from jawplan_app.launch import style
from jawplan_app.window import Window

FOLDER = Path(__file__).parent / "pictures"
SHOTS = (
    (Step.ORIENT, "Right", {}),
    (Step.CUT, "Three-quarter", {"blade": ("ramus_right", "outer vertical")}),
    (Step.MOVE, "Three-quarter", {"segment": "maxilla"}),
    (Step.FACE, "Right", {}),
    (Step.EXPORT, "Three-quarter", {}),
)

application = QApplication([])
style(application)
window = Window()
window.resize(1366, 740)
window.show()
window.workspace.open(jawplan.demo_case())
while window.workspace.jobs.active:
    application.processEvents()
    time.sleep(0.02)
FOLDER.mkdir(exist_ok=True)
for step, side, look in SHOTS:
    window.workspace.go_to(step)
    window.workspace.show(**look)
    window.workbench.view.look_from(side)
    application.processEvents()
    window.grab().save(str(FOLDER / f"{step.name.lower()}.png"))
window.close()
