"""Each command in a fresh process, start-up included."""

import subprocess
import sys
from functools import partial
from pathlib import Path

from jawplan.case.case import Case
from jawplan_app.benchmark.timing import Rows, seconds


def jawplan_command(*arguments: object) -> list[str]:
    start = [] if getattr(sys, "frozen", False) else ["-m", "jawplan_app.command_line"]
    return [sys.executable, *start, *map(str, arguments)]


def through_commands(case: Case, folder: Path) -> Rows:
    saved, planned = folder / "start.jawplan", folder / "planned.jawplan"
    case.save(saved)
    commands: dict[str, tuple] = {
        "plan, with a bite": ("plan", saved, "--cut", "lefort1,bsso,chin", "--bite", "propose", "-o", planned),
        "predict": ("predict", planned, "-o", folder / "predicted"),
        "propose": ("propose", planned, "--norms", "--most-jaw", 25, "--most-turn", 25, "-o", folder / "new.jawplan"),
        "report": ("report", planned, "-o", folder / "plan.pdf"),
        "splint, two of them": ("splint", planned, "-o", folder / "splints"),
        "estimate face": ("estimate", "face", saved, "-o", folder / "face"),
        "estimate bone": ("estimate", "bone", saved, "-o", folder / "bone"),
        "audit": ("audit", planned, saved, "-o", folder / "audited.jawplan"),
    }
    for name, arguments in commands.items():
        try:
            took = seconds(partial(subprocess.run, jawplan_command(*arguments), capture_output=True, check=True))
        except subprocess.CalledProcessError:
            yield name, "refused"
        else:
            yield name, f"{took:.1f} s"
