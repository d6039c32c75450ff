"""`gatewright schema`."""

import argparse
import json

from gatewright import kinds
from gatewright.manifest.schemas import editor_schema
from gatewright.model import contracts


def configure(parser: argparse.ArgumentParser) -> None:
    paths = [path.relative_to(contracts.FOLDER) for path in contracts.FOLDER.glob("*/*.json")]
    names = sorted(str(path.with_suffix("")) for path in paths)
    about = f"default: manifest; or {', '.join(names)}"
    choices = ["manifest", *names]
    parser.add_argument(
        "name", nargs="?", default="manifest", choices=choices, metavar="NAME", help=about
    )


def run(options: argparse.Namespace) -> int:
    whole = options.name == "manifest"
    print(json.dumps(editor_schema(kinds) if whole else contracts.contract(options.name), indent=2))
    return 0
