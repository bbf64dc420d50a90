"""Build a skin model from your own meshes, or rebuild the head model from the public data."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from jawplan_app.commands import outputs
from jawplan_app.commands.screen import ProgressLines


def add_arguments(parser: ArgumentParser) -> None:
    kinds = parser.add_subparsers(dest="kind", required=True)
    skin = kinds.add_parser("skin", help="a Statismo model for jawplan complete --model")
    skin.add_argument("meshes", type=Path, nargs="+", metavar="MESH", help="meshes, or folders of them")
    outputs.add_output(skin, "H5")
    head = kinds.add_parser("head", help="the joint model that ships with jawplan")
    head.add_argument("data", type=Path, metavar="DATA", help="the folder of public data")
    head.add_argument(
        "--work", type=Path, default=Path("build/head-model"), metavar="DIR", help="where finished steps are kept"
    )
    outputs.add_output(head, "FILE")
    demo = kinds.add_parser("demo", help="the built-in patient, drawn from that model")
    outputs.add_output(demo, "CASE")


def run(options: Namespace) -> None:
    outputs.check_new_file(options)
    if options.kind == "head":
        from jawplan.research.head_model.build import build_head_model

        build_head_model(options.data, options.work, options.output, ProgressLines())
    elif options.kind == "demo":
        from jawplan.research.head_model.demo import drawn_demo

        drawn_demo().save(options.output)
    else:
        from jawplan.completion.files import build_skin_model
        from jawplan.files.mesh import is_mesh

        groups = (sorted(filter(is_mesh, path.glob("[!.]*"))) if path.is_dir() else [path] for path in options.meshes)
        build_skin_model([path for group in groups for path in group], options.output)
    print(f"Wrote {options.output}")
