"""The patient's and the surgeon's names, for the report."""

from dataclasses import replace
from pathlib import Path

from jawplan.case.case import Case
from jawplan.case.records import DETAIL_TITLES
from jawplan.errors import FileError, JawplanError
from jawplan.files.dicom.identifiers import read_identifiers
from jawplan.files.volume_file import is_volume_file


def with_details(case: Case, scan: Path | str | None = None, **typed: str) -> Case:
    """The case with who it is of and by, for the report's first page. An import never takes these by itself.

    Args:
        case: the patient.
        scan: the DICOM scan that the case was made from, to copy the patient's details and the scan's date from.
        typed: any of name, number, birth_date, scan_date and surgeon, as text.

    Example:
        >>> jawplan.with_details(jawplan.demo_case(), name="Ada Example", surgeon="B. Example").title
        'Ada Example'
    """
    if unknown := sorted(typed.keys() - DETAIL_TITLES.keys()):
        raise JawplanError(f'"{unknown[0]}" is not one of a case\'s details; use {", ".join(DETAIL_TITLES)}.')
    if scan is not None and is_volume_file(Path(scan)):
        raise FileError(scan, "holds no patient's details", "choose the DICOM scan, or type them")
    copied = {} if scan is None else read_identifiers(Path(scan), case.series_key)
    given = {name: text for name, text in copied.items() if text} | typed
    details = replace(case.details, **{name: " ".join(text.split()) for name, text in given.items()})
    return case if details == case.details else replace(case, details=details)
