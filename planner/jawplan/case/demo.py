"""The built-in patient, which ships ready so that it opens at once. `jawplan model demo` draws it again."""

from jawplan.case.case import Case
from jawplan.case.case_file import load
from jawplan_resources import DEMO_CASE


def demo_case() -> Case:
    """A synthetic Class III patient, with dental scans and a two-jaw plan with a genioplasty. Lengths are in mm.

    Example:
        >>> jawplan.demo_case().plan.operations
        ('lefort1', 'bsso', 'chin')
    """
    return load(DEMO_CASE)
