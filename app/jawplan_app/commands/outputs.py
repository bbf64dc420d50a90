"""What commands write and say. None replaces a file but its own earlier output for that patient, unless forced."""

from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import TYPE_CHECKING

import jawplan
from jawplan.errors import FileError
from jawplan.files.atomic import refuse_overwriting

if TYPE_CHECKING:
    from jawplan.case.case import Case

REMEDY = "give the output another name, or --force to replace it"


def add_output(parser: ArgumentParser, kind: str, meaning: str | None = None, required: bool = True) -> None:
    parser.add_argument("-o", "--output", type=Path, required=required, metavar=kind, help=meaning)
    parser.add_argument("--force", action="store_true", help="replace whatever is there, unless it is an input")


def check_new_file(options: Namespace, path: Path | None = None) -> None:
    """For an output that names no patient, and so can't be known again."""
    path = path or options.output
    if path.exists() and not options.force:
        raise FileError(path, "is already there", REMEDY)


def check_new_case(options: Namespace, *inputs: Path | None) -> str | None:
    """Refuses before the work begins. Gives the code of the patient whose case would be replaced."""
    from jawplan.case.case_file import is_case, origin_of

    output = options.output
    refuse_overwriting(output, *filter(None, inputs))
    if options.force or not output.exists():
        return None
    if not is_case(output):
        raise FileError(output, "is already there and is not a case", REMEDY)
    command, patient = origin_of(output)
    if command != options.command:
        raise FileError(output, f"is a case that jawplan {options.command} did not write", REMEDY)
    return patient


def save_case(case: Case, options: Namespace) -> None:
    from jawplan.case import case_file

    if check_new_case(options) not in (None, case.anatomy.patient_code):
        raise FileError(options.output, "is another patient's case", REMEDY)
    case_file.save_case(case, options.output, options.command)


def check_new_report(case: Case, path: Path, options: Namespace) -> None:
    from jawplan.reports.folder import is_report_of

    refuse_overwriting(path, options.case)
    if path.exists() and not options.force and not (path.is_file() and is_report_of(path, case.plan)):
        raise FileError(path, "is already there and is not this patient's report", REMEDY)


def tell_findings(case: Case) -> None:
    for finding in jawplan.check(case):
        print(finding)


def save_and_tell(case: Case, options: Namespace) -> None:
    from jawplan.reports.operation import movement_lines, operation_in_words

    # Checking saws the bone, so a cut that can't be made is never saved.
    findings = jawplan.check(case)
    save_case(case, options)
    summary = [operation_in_words(case.plan), *movement_lines(case.plan)] if case.plan.cuts else []
    print(*summary, *case.plan.notes, *findings, f"Wrote {options.output}", sep="\n")
