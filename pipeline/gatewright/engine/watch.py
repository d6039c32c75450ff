"""Runs again after each edit."""

import os
import signal
import subprocess
import sys
from typing import Any

import watchfiles

from gatewright.engine.display import say
from gatewright.engine.project import open_manifest
from gatewright.model.findings import Refusal
from gatewright.workspace import byproducts, globs
from gatewright.workspace.byproducts import Area, Areas


def watch(root: str, started_in: str) -> int:
    """Each run is a new process, so that it loads dodo.py afresh."""
    command = [word for word in sys.orig_argv if word != "--watch"]
    running: list[subprocess.Popen[bytes]] = []

    received: list[int] = []

    def stop(number: int, frame: object) -> None:
        received.append(number)
        for process in running:
            process.send_signal(number)

    signal.signal(signal.SIGTERM, stop)
    signal.signal(signal.SIGINT, stop)
    # The first, empty batch shows that watching has begun, so no edit during a run is missed.
    batches = watchfiles.watch(
        root,
        watch_filter=None,
        rust_timeout=200,
        yield_on_timeout=True,
        ignore_permission_denied=True,
    )
    for number, changes in enumerate(batches):
        if not received and (number == 0 or (changes and _matter(root, changes))):
            running.append(subprocess.Popen(command, cwd=started_in))
            running[0].wait()
            running.clear()
            say("\nwatching for edits; Ctrl-C stops") if not received else None
        if received:
            break
    return 128 + received[0]


def _matter(root: str, changes: set[tuple[Any, str]]) -> bool:
    """What runs write must not start another run."""
    from gatewright.engine.checkout import Checkout

    areas = Areas(root)
    paths = {
        path[len(root) + 1 :]
        for _, path in changes
        if "/.git/" not in f"{path[len(root) :]}/"
        and "/.gatewright" not in path[len(root) :]
        and areas[os.path.dirname(path)] is Area.PLAIN
        and not (byproducts.is_note(os.path.basename(path)) or os.path.isdir(path))
    }
    try:
        checkout = Checkout(root, open_manifest(root)) if paths else None
    except Refusal:
        return True
    if not checkout:
        return False
    outputs = [globs.matcher(task.outputs) for task in checkout.tasks.values() if task.outputs]
    made = {path for products in checkout.products.values() for path in products}
    paths = {path for path in paths - made if not any(match(path) for match in outputs)}
    # A file that came and went, and that git does not know, was a tool's own.
    return any(os.path.lexists(f"{root}/{path}") or path in checkout.tracked for path in paths)
