"""Errors written for the surgeon: each says what was found, what was needed and what to do."""

from pathlib import Path


class JawplanError(Exception):
    """A problem whose message can be shown as it stands."""


class FileError(JawplanError):
    """One sentence naming the file, the cause and the remedy."""

    def __init__(self, path: Path | str, cause: str, remedy: str) -> None:
        super().__init__(f"{Path(path).name or path} {cause}; {remedy}.")


class AnatomyError(JawplanError):
    """The data was read, but holds no head that can be planned on. The importer adds the file's name."""

    def __init__(self, cause: str, remedy: str) -> None:
        super().__init__(f"This head {cause}; {remedy}.")
        self.cause, self.remedy = cause, remedy


class PlanError(JawplanError):
    """A cut or movement that can't be made."""
