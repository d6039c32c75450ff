"""`gatewright verify`: merge the records of shards into one report and one verdict."""

import argparse
import json
import os
import shutil
from contextlib import suppress

from gatewright.cli.report import load_record
from gatewright.engine import github, shards
from gatewright.engine.display import Display, say
from gatewright.engine.merging import merge
from gatewright.engine.outputs import log_path
from gatewright.engine.plan import Plan
from gatewright.engine.project import find_root
from gatewright.engine.publish import publish
from gatewright.engine.record import Record
from gatewright.engine.run import exclusive
from gatewright.manifest import load
from gatewright.model.canonical import sha256
from gatewright.model.findings import Finding, Location, Refusal
from gatewright.model.task import STATE, Task, out_folder
from gatewright.report import outline, terminal
from gatewright.workspace import files, git, globs
from gatewright.workspace.places import within


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "records",
        nargs="+",
        metavar="FOLDER_OR_RECORD",
        help=f"each shard's {STATE} folder, or its run.json",
    )
    parser.add_argument(
        "--timings",
        action="store_true",
        help=f"also write the tasks' times to {shards.TIMINGS}, which balances later splits",
    )


def run(options: argparse.Namespace) -> int:
    root = find_root()
    with exclusive(root):
        records, faults = _read(options.records)
        merged, origins = merge(records, _checkout(root), faults)
        for name, path in origins.items():
            _collect(root, os.path.dirname(path), name, merged["tasks"][name])
        with github.shield():
            _show(root, merged)
        publish(root, merged, "")
    if options.timings:
        _save_timings(root, merged)
    return int(merged["exit"])


def _read(paths: list[str]) -> tuple[dict[str, Record], list[Finding]]:
    records, faults = {}, []
    for given in paths:
        choices = given, os.path.join(given, "run.json"), os.path.join(given, STATE, "run.json")
        if not (path := next(filter(os.path.isfile, choices), "")):
            faults.append(Finding("shard/no-record", "there is no run record", Location(given)))
            continue
        try:
            records[path] = load_record(path)
        except Refusal as refusal:
            faults += refusal.findings
    return records, faults


def _checkout(root: str) -> dict[str, str]:
    """Records that agree with each other may still all be left over from another commit."""
    with suppress(Refusal):
        manifest = sha256(load.read(root).encode())
        return {"manifest": manifest} | ({"commit": head} if (head := git.commit(root)) else {})
    return {}


def _collect(root: str, folder: str, name: str, task: Record) -> None:
    """Bring in a task's log and a gate's files. A download cannot lead to a file outside itself."""
    folder, log = os.path.realpath(folder), log_path(Task(name))
    logged = task.pop("log", None)
    made = out_folder(name).removeprefix(f"{STATE}/")
    inner = globs.expand(folder, [made], globs.only_git) if task.get("kind") else []
    inner = [path for path in inner if os.path.normpath(path) == path]
    paths = [log] * bool(logged) + [f"{STATE}/{path}" for path in inner]
    for path in paths if task["status"] != "unselected" else ():
        source = os.path.realpath(folder + path.removeprefix(STATE))
        if within(source, folder) and os.path.isfile(source):
            with open(source, "rb") as old, files.replacing(f"{root}/{path}") as new:
                shutil.copyfileobj(old, new)
            task |= {"log": log} if path == log else {}


def _show(root: str, merged: Record) -> None:
    ran = {n: task for n, task in outline.work(merged).items() if task["status"] != "unselected"}
    display = Display(root, {n: Task(n) for n in ran}, Plan([], list(ran), set(), set(), set()), 1)
    for finding in merged.get("findings", ()):
        say(terminal.safe(str(Finding.from_json(finding))))
    display.summarise(merged)


def _save_timings(root: str, merged: Record) -> None:
    seconds = {name: time for name, time in shards.timings(root).items() if name in merged["tasks"]}
    for name, task in outline.work(merged).items():
        # A task that failed may have stopped early.
        if task["status"] in ("passed", "reused") and ("saved" in task or "seconds" in task):
            seconds[name] = round(task.get("saved", task.get("seconds")), 1)
    text = json.dumps({"version": 1, "seconds": dict(sorted(seconds.items()))}, indent=2)
    files.rewrite(f"{root}/{shards.TIMINGS}", text + "\n")
    say(f"wrote {shards.TIMINGS}; commit it")
