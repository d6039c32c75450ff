"""`gatewright graph`."""

import argparse

from gatewright.engine import plan
from gatewright.engine.display import say
from gatewright.engine.project import find_root, open_manifest
from gatewright.manifest.graph import in_order
from gatewright.report.graph_text import FORMATS


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("tasks", nargs="*", metavar="TASK", help="default: all")
    parser.add_argument("--format", choices=FORMATS, default="tree", help="default: tree")


def run(options: argparse.Namespace) -> int:
    tasks = open_manifest(find_root()).tasks
    # A group that a name only implies is left out unless something waits for it.
    written = [name for name, task in tasks.items() if task.line or task.in_dodo or name == "ci"]
    names = plan.resolve(tasks, options.tasks) if options.tasks else written
    tasks = {name: tasks[name] for name in in_order(tasks, names)}
    say("\n".join(FORMATS[options.format](tasks)))
    return 0
