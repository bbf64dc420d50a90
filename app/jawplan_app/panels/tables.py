"""The two tables that a surgeon plans by."""

from jawplan.cephalometry import MEASURES, NORM_SET, measure
from jawplan.movement import SHIFTS, amount_in_words
from jawplan.outcome import landmark_movements, landmarks_after
from jawplan_app.panels.controls import Table
from jawplan_app.workspace import Workspace

TRACKED = (
    *("ANS", "A", "PNS", "U1", "U3_R", "U3_L", "U6_R", "U6_L", "L1", "L6_R", "L6_L", "B", "Pog", "Me"),
    *("Go_R", "Go_L", "Co_R", "Co_L", "Prn", "Sn", "Ls", "Li", "B'", "Pog'", "Me'"),
)


class LandmarkTable(Table):
    def __init__(self) -> None:
        super().__init__("Point", "Forward (mm)", "Up (mm)", "Side (mm)")
        self.setColumnWidth(0, 50)

    def refresh(self, workspace: Workspace) -> None:
        sawn = workspace.forecast.is_sawn(workspace.plan)
        moves = landmark_movements(workspace.plan, workspace.forecast.face) if sawn else {}
        self.show_rows(
            [
                [name, *(amount_in_words(word, moves[name][word]).replace(" mm", "") for word in SHIFTS)]
                for name in TRACKED
                if name in moves
            ]
        )


class MeasurementTable(Table):
    def __init__(self, planned: bool) -> None:
        super().__init__("Measure", "Before", *["Planned"] * planned, "Norm")
        self._planned = planned
        self.setColumnWidth(0, 116 if planned else 156)
        self.setToolTip(f"Norms: {NORM_SET}")

    def refresh(self, workspace: Workspace) -> None:
        anatomy, face = workspace.case.anatomy, workspace.forecast.face
        columns = [measure(anatomy.landmarks, anatomy.head_frame)]
        if self._planned:
            columns.append({} if face is None else measure(landmarks_after(workspace.plan, face), anatomy.head_frame))
        self.show_rows(
            [
                [name, *(kind.in_words(values[name]) if values else "…" for values in columns), kind.norm]
                for name, kind in MEASURES.items()
            ]
        )
