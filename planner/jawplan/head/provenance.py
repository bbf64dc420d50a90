"""Where a landmark, tooth or canal came from."""

from enum import StrEnum


class Provenance(StrEnum):
    MEASURED = "measured"
    """Borne out by the data."""
    ESTIMATED = "estimated"
    ABSENT = "absent"
    """The data shows that the patient has none."""
    PLACED = "placed"
    """By the surgeon."""

    @property
    def is_sure(self) -> bool:
        return self in (Provenance.MEASURED, Provenance.PLACED)
