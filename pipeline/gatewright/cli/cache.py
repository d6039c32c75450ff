"""`gatewright cache`."""

import argparse
import shutil

from gatewright.cache import pruning
from gatewright.cache.store import LocalStore
from gatewright.model.units import plural, show_size
from gatewright.workspace.places import cache_folder


def configure(parser: argparse.ArgumentParser) -> None:
    about = "`prune` deletes down to the cap, least recently used first; `clear` deletes all"
    actions = ["show", "prune", "clear"]
    parser.add_argument("action", nargs="?", default="show", choices=actions, help=about)


def run(options: argparse.Namespace) -> int:
    folder, cap = LocalStore().folder, pruning.cap()
    if options.action != "show":
        pruning.prune(folder, cap if options.action == "prune" else -1)
    if options.action == "clear":  # a cluster worker's copies of work trees
        shutil.rmtree(f"{cache_folder()}/copies", ignore_errors=True)
    items = pruning.contents(folder)
    size = show_size(sum(item.size for item in items))
    print(f"{folder}\n{size} in {plural(len(items), 'file')}; the cap is {show_size(cap)}")
    return 0
