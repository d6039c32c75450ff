"""The `gatewright` command. Each subcommand is a module with `configure` and `run`."""

import argparse
import os
import sys
from collections.abc import Sequence
from importlib import import_module

from gatewright import __version__
from gatewright.model.findings import Refusal

COMMANDS = {
    "init": "wire doit into this repository, and write a manifest if there is none",
    "run": "run tasks as doit does, from any folder of the repository",
    "inventory": "print the ids that a gate discovers",
    "accept": "update a gate's ledger",
    "graph": "print the graph as a tree, Mermaid or DOT",
    "cache": "show, prune or clear the cache",
    "schema": "print the manifest's JSON Schema, for editors",
    "report": "print or write a view of the last run",
    "workflow": "write a GitHub Actions workflow",
    "verify": "merge the records of shards, and pass only if all of them did",
    "compare": "compare the variants of a measurement",
    "digest": "recompute a cohort's digest, or check harness commits",
    "import": "bring in GitHub Actions runs as samples",
}

USAGE_ERROR = 3  # doit's convention


class _Parser(argparse.ArgumentParser):
    def exit(self, status: int = 0, message: str | None = None):  # type: ignore[no-untyped-def]
        hint = "Tasks run with doit: try `doit ci`.\n" if self.prog == "gatewright" else ""
        super().exit(status and USAGE_ERROR, message and message + hint)


def main(argv: Sequence[str] | None = None) -> int:
    argv = sys.argv[1:] if argv is None else argv
    parser = _Parser(prog="gatewright", epilog="`doit ci` runs the pipeline.")
    parser.add_argument("--version", action="version", version=__version__)
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    for name, purpose in COMMANDS.items():
        subparser = commands.add_parser(name, help=purpose, description=purpose)
        if name in argv[:1]:
            module = import_module(f"gatewright.cli.{name.replace('import', 'import_runs')}")
            module.configure(subparser)
            subparser.set_defaults(run=module.run)
    # argparse would read `run`'s flags as its own, and drop its `--`.
    verbatim = list(argv[1:]) if argv[:1] == ["run"] and argv[1:2] != ["--help"] else []
    options = parser.parse_args(argv[: len(argv) - len(verbatim)])
    options.words = verbatim
    try:
        return int(options.run(options))
    except Refusal as refusal:
        print(refusal, file=sys.stderr)
        return USAGE_ERROR
    except KeyboardInterrupt:
        return 130
    except BrokenPipeError:
        # The reader, such as `head`, has all that it wants.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 0
    except OSError as error:
        print(f"gatewright: {error}", file=sys.stderr)
        return 1
