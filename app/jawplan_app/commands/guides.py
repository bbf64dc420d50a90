"""Make the cutting and positioning guides of a case, and a model of its planned jaws."""

from argparse import ArgumentParser, Namespace

import jawplan
from jawplan_app.commands import outputs, words


def add_arguments(parser: ArgumentParser) -> None:
    words.add_case(parser)
    outputs.add_output(parser, "DIR")


def run(options: Namespace) -> None:
    from jawplan.guides.guide import NEVER_PRINTED
    from jawplan.reports.export import export_guides

    case = words.chosen_case(options)
    outputs.tell_findings(case)
    guides = jawplan.make_guides(case.plan)
    export_guides(case, guides, options.output, options.force)
    for guide in guides:
        print(f"{guide.title}, marked {guide.label}" + f": {len(guide.holes)} holes" * bool(guide.holes))
    print(f"Wrote {options.output}, in millimetres. {NEVER_PRINTED}")
