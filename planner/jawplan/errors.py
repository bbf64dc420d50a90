"""Errors written for the surgeon: each says what was found, what was needed and what to do."""

from pathlib import Path

OUT_OF_MEMORY = "There is not enough free memory for this; close other programs and try again."
_NO_MEMORY_SIGNS = ("failed to allocate", "allocate memory", "bad_alloc", "failed to map segment", "start new thread")
"""How ITK, torch, C++, the system's loader and Python's threads each say it."""


class JawplanError(Exception):
    """A problem whose message can be shown as it stands: the cause, then the remedy.

    Example:
        >>> try:
        ...     jawplan.load("absent.jawplan")
        ... except jawplan.JawplanError as error:
        ...     print(error)
        absent.jawplan does not exist; check its name and that its drive is connected.
    """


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


class CutError(PlanError):
    """The cut that frees `segment` can't be made in this bone."""

    def __init__(self, message: str, segment: str) -> None:
        super().__init__(message)
        self.segment = segment


class OutOfDateError(PlanError):
    """A result was used with another plan than the one that it was made from."""

    def __init__(self, result: str, remedy: str) -> None:
        super().__init__(f"{result} was made for another plan, or before this one changed; {remedy}.")


def is_out_of_memory(error: BaseException) -> bool:
    return isinstance(error, MemoryError) or any(sign in str(error).lower() for sign in _NO_MEMORY_SIGNS)
