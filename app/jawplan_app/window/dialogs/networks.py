"""Using a network from `jawplan train` until the window closes."""

from pathlib import Path

from PySide6.QtWidgets import QFileDialog, QWidget

from jawplan.progress import Progress
from jawplan_app.state.workspace import BLOCKING, Workspace

USES = {"weights": "predicting surgery", "estimator": "estimating face and bone"}


def load_trained_network(parent: QWidget, workspace: Workspace) -> None:
    chosen, _ = QFileDialog.getOpenFileName(parent, "Choose a trained network", "", "Networks (*.safetensors)")
    path = Path(chosen)

    def work(progress: Progress) -> str:
        from jawplan.estimation.estimate import load_translator
        from jawplan.files.refusals import reading
        from jawplan.prediction.engines.network import load_network
        from jawplan_models.device import CPU
        from jawplan_models.weights import read_metadata

        progress(0.3, "Reading the network")
        with reading(path, "a jawplan network"):
            use = "estimator" if "architecture" in read_metadata(path) else "weights"
        (load_translator if use == "estimator" else load_network)(path, CPU)
        return use

    def done(use: str) -> None:
        workspace.use_weights(use, path)
        workspace.notice.emit(f"{path.name} is now used for {USES[use]}.")

    if chosen:
        workspace.jobs.start(BLOCKING, work, done)
