"""The built-in patient, which ships ready so that it opens at once. `jawplan model demo` draws it again."""

from jawplan.case import Case
from jawplan.files.case_file import load_case
from jawplan_resources import DEMO_CASE


def demo_case() -> Case:
    """A synthetic Class III patient, with dental scans and a two-jaw plan with a genioplasty."""
    return load_case(DEMO_CASE)
