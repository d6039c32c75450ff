"""A gate outside a run, for `gatewright accept` and `gatewright inventory`."""

import argparse
import json
import os
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from gatewright import kinds
from gatewright.cache.store import LocalStore
from gatewright.engine import flags, plan
from gatewright.engine.project import find_root, open_manifest
from gatewright.kinds import host
from gatewright.kinds.context import Context
from gatewright.manifest import graph
from gatewright.model.task import STATE
from gatewright.workspace import environment


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("task", metavar="TASK", help="a gate, or a group of gates")
    parser.add_argument("args", nargs=argparse.REMAINDER, metavar="ARG", help="for the gate")


def each(options: argparse.Namespace, action: str) -> Iterator[tuple[Callable[..., Any], Context]]:
    """That function of each gate that the name selects, with the context to call it in."""
    root = find_root()
    tasks = open_manifest(root).tasks
    named = [tasks[name] for name in graph.leaves(tasks, plan.resolve(tasks, [options.task]))]
    able = [task for task in named if task.kind and hasattr(kinds.module(task.kind), action)]
    if not able:
        gates = [name for name, task in tasks.items() if task.kind]
        gates = [name for name in gates if hasattr(kinds.module(tasks[name].kind), action)]
        hint = f"these have: {', '.join(gates)}" if gates else "no task here has one"
        raise flags.wrong(f"'{options.task}' has no `{action}`", hint)
    statuses: dict[str, Any] = {}
    with suppress(OSError, ValueError, KeyError), open(f"{root}/{STATE}/run.json") as record:
        statuses = {name: task["status"] for name, task in json.load(record)["tasks"].items()}
    for task in able:
        asked = environment.named_by(task), task.pass_env, task.secrets
        sources = (
            host.source(Path(root), tasks[name], statuses.get(name) not in ("failed", "pending"))
            for name in task.sources
        )
        context = Context(
            task,
            Path(root),
            Path(LocalStore().folder, "kinds", task.kind),
            environment.build(os.environ, *asked).passed | dict(task.env),
            tuple(sources),
            tuple(options.args),
            jobs=flags.cores(),
        )
        yield getattr(kinds.module(task.kind), action), context
