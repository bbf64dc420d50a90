"""One thing that the check has found."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

Level = Literal["stop", "caution"]


@dataclass(frozen=True, eq=False)
class Finding:
    name: str
    """The same in every run, so that it can be accepted by name."""
    level: Level
    message: str
    remedy: str
    place: np.ndarray
    """In the scan's frame, on the bone as planned."""
    cause: str = ""
    """Of a stop: it changes whenever what was found does."""
    accepted: bool = False

    @property
    def stands(self) -> bool:
        """Whether it blocks splints."""
        return self.level == "stop" and not self.accepted

    @property
    def status(self) -> str:
        return "Accepted stop" if self.accepted else self.level.capitalize()

    @property
    def text(self) -> str:
        return self.message if self.accepted else f"{self.message} {self.remedy}"

    def __str__(self) -> str:
        return f"{self.status} ({self.name}): {self.text}"


def counted(findings: list[Finding]) -> str:
    """Such as "1 stop, 2 cautions"."""
    counts = {
        "stop": sum(finding.stands for finding in findings),
        "accepted stop": sum(finding.accepted for finding in findings),
        "caution": sum(finding.level == "caution" for finding in findings),
    }
    words = [f"{count} {kind}{'s' if count > 1 else ''}" for kind, count in counts.items() if count]
    return ", ".join(words) or "No findings"
