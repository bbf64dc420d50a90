"""The `jawplan` command."""

import argparse
import sys
from collections.abc import Sequence
from importlib.metadata import version
from pathlib import Path
from typing import Any

from jawplan.errors import OUT_OF_MEMORY, FileError, JawplanError, is_out_of_memory
from jawplan_app.commands import (
    audit,
    bench,
    check,
    complete,
    demo,
    estimate,
    evaluate,
    guides,
    importing,
    model,
    plan,
    predict,
    propose,
    report,
    splint,
    train,
)
from jawplan_app.commands.screen import open_window

COMMANDS = {
    "demo": demo,
    "import": importing,
    "plan": plan,
    "propose": propose,
    "check": check,
    "predict": predict,
    "report": report,
    "splint": splint,
    "guides": guides,
    "audit": audit,
    "estimate": estimate,
    "complete": complete,
    "model": model,
    "train": train,
    "evaluate": evaluate,
    "bench": bench,
}


class Once(argparse.Action):
    """By itself argparse drops all but the last of a repeated option."""

    def __call__(
        self, parser: argparse.ArgumentParser, options: argparse.Namespace, value: Any, option_string: Any = None
    ) -> None:
        given = vars(options).setdefault("given", {})
        if given.setdefault(self.dest, value) != value:
            raise JawplanError(f"{self.option_strings[-1]} is given twice, and takes one value; leave one out.")
        setattr(options, self.dest, value)


class Parser(argparse.ArgumentParser):
    def __init__(self, *arguments: Any, **keywords: Any) -> None:
        super().__init__(*arguments, **keywords)
        self.register("action", None, Once)


def build_parser() -> argparse.ArgumentParser:
    parser = Parser(
        "jawplan",
        usage="jawplan [CASE | SCAN]\n       jawplan COMMAND ...",
        description="Plan jaw surgery and see the predicted face. With no command, the window opens.",
    )
    parser.add_argument("--version", action="version", version=f"jawplan {version('jawplan')}")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", prog="jawplan", required=True)
    for name, module in COMMANDS.items():
        command = commands.add_parser(name, help=module.__doc__, description=module.__doc__)
        module.add_arguments(command)
        command.set_defaults(run=module.run, command=name)
    return parser


def main(arguments: Sequence[str] | None = None) -> int:
    arguments = list(sys.argv[1:] if arguments is None else arguments)
    try:
        if not arguments:
            return open_window()
        if len(arguments) == 1 and arguments[0] not in COMMANDS and not arguments[0].startswith("-"):
            return open_window(Path(arguments[0]))
        options = build_parser().parse_args(arguments)
        return options.run(options) or 0
    except JawplanError as error:
        print(error, file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130
    except Exception as error:
        if is_out_of_memory(error):
            print(OUT_OF_MEMORY, file=sys.stderr)
        elif isinstance(error, OSError) and error.filename:
            print(FileError(error.filename, f"can't be used ({error.strerror})", "choose another"), file=sys.stderr)
        else:
            raise
        return 1


if __name__ == "__main__":
    sys.exit(main())
