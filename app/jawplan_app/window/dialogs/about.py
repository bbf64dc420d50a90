"""What jawplan is, and is not."""

from importlib.metadata import version

from PySide6.QtWidgets import QMessageBox, QWidget

from jawplan.prediction import DISCLAIMER


def show_about(parent: QWidget) -> None:
    QMessageBox.about(
        parent,
        "About jawplan",
        f"jawplan {version('jawplan')}: planning for jaw surgery.\n\n{DISCLAIMER}\n\n"
        "The program is under the Apache License 2.0. Its head model is under CC BY-SA 2.1 Japan, and was learned from "
        "BodyParts3D (© The Database Center for Life Science), ICT-FaceKit, MakeHuman, OpenKBP, DeepMind and UCLH's "
        "contours, DentalSegmentator's sample and VTK's sample head.",
    )
