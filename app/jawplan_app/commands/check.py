"""Print every finding about a case's data and plan. The exit status is 1 if a stop stands."""

from argparse import ArgumentParser, Namespace

import jawplan
from jawplan_app.commands import words


def add_arguments(parser: ArgumentParser) -> None:
    words.add_case(parser)


def run(options: Namespace) -> int:
    from jawplan.checks.finding import counted

    findings = jawplan.check(words.chosen_case(options))
    print(*findings, counted(findings), sep="\n")
    return int(any(finding.stands for finding in findings))
