"""Who a scan is of. This is read only when the surgeon asks."""

from pathlib import Path

import pydicom

from jawplan.files.dicom import sources
from jawplan.files.dicom.headers import quiet_pydicom
from jawplan.files.dicom.series import survey
from jawplan.files.refusals import Unusable, reading
from jawplan.progress import silent


def read_identifiers(path: Path, series_key: str) -> dict[str, str]:
    """The name, number, birth date and scan date of that series. With no key, the source must hold one patient."""
    with reading(path, "a DICOM scan"), quiet_pydicom(), sources.opened(path) as source:
        found = survey(source, silent)
        volumes = [volume for volume in found.volumes if series_key in ("", volume.key)]
        if not volumes or (not series_key and len(found.patients) > 1):
            raise Unusable("is not the scan that this case was made from", "choose that scan, or type the details")
        with source.files[volumes[0].slices[0].file]() as file:
            header = pydicom.dcmread(file, stop_before_pixels=True, force=True)
        name = pydicom.valuerep.PersonName(header.get("PatientName") or "")
        given = " ".join(filter(None, (name.given_name, name.middle_name)))
        return {
            "name": ", ".join(filter(None, (name.family_name, given))) or name.ideographic.replace("^", " "),
            "number": str(header.get("PatientID") or ""),
            "birth_date": _iso(header.get("PatientBirthDate")),
            "scan_date": _iso(header.get("SeriesDate") or header.get("StudyDate")),
        }


def _iso(date: object) -> str:
    text = str(date or "")
    return f"{text[:4]}-{text[4:6]}-{text[6:]}" if len(text) == 8 else text
