"""`gatewright report`: print or write one view of a run's record."""

import argparse
import difflib
import json
import os
import sys
from typing import Any

from gatewright.engine import publish
from gatewright.engine.project import find_root, open_manifest
from gatewright.model.contracts import contract, violations
from gatewright.model.document import Document
from gatewright.model.findings import Finding, Location, Refusal
from gatewright.model.task import MANIFEST, STATE
from gatewright.model.text import read_bytes, read_text
from gatewright.report import junit, page, readme, summary
from gatewright.report.outline import Record
from gatewright.workspace import files, git

MAX_FAULTS = 10

_VIEWS = {
    "markdown": summary.render,
    "html": lambda record, logs: page.render(record, publish.serialise(record), logs),
    "junit": junit.render,
}


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "view",
        nargs="?",
        default="markdown",
        choices=[*_VIEWS, "readme"],
        help="`readme` rewrites the README's block; the others print (default: markdown)",
    )
    parser.add_argument(
        "--record", metavar="FILE", help=f"a run.json, or its folder (default: {STATE})"
    )
    parser.add_argument("--output", metavar="FILE", help="write the view to this file")
    parser.add_argument(
        "--check", action="store_true", help="with `readme`: only fail if the block is out of date"
    )


def run(options: argparse.Namespace) -> int:
    if options.output if options.view == "readme" else options.check:
        message = "--check goes with `readme` only, and --output with the other views"
        raise Refusal(Finding("report/usage", message))
    root = find_root()
    path = options.record or os.path.relpath(f"{root}/{STATE}")
    path = path if path.endswith(".json") or os.path.isfile(path) else f"{path}/run.json"
    record = load_record(path)
    if options.view == "readme":
        return _readme(root, record, options.check)
    data = _VIEWS[options.view](record, _logs(os.path.dirname(path), record))
    if options.output:
        files.write(options.output, data)
    else:
        sys.stdout.buffer.write(data)
        sys.stdout.flush()
    return 0


def load_record(path: str) -> Any:
    """A run record that is valid against its contract. Raises Refusal."""
    if not os.path.exists(path):
        hint = "run `doit ci` first"
        raise Refusal(Finding("report/no-record", "there is no run record", Location(path), hint))
    try:
        record = json.loads(read_text(path, path), parse_constant=str)
    except (ValueError, RecursionError) as error:
        where = Location(path, getattr(error, "lineno", 0))
        raise Refusal(Finding("report/bad-record", f"this is not JSON: {error}", where)) from None
    if faults := violations(contract("records/run"), Document(path, "", record))[:MAX_FAULTS]:
        raise Refusal(*(Finding("report/bad-record", f.message, Location(path)) for f in faults))
    return record


def _logs(folder: str, record: Record) -> dict[str, str]:
    """The logs beside the record. It may be a download, so it cannot name files elsewhere."""
    folder = os.path.realpath(folder)
    tasks = {}
    for name, task in record["tasks"].items():
        inside = task.get("log", "").removeprefix(f"{STATE}/")
        if inside.isprintable() and os.path.realpath(f"{folder}/{inside}").startswith(f"{folder}/"):
            tasks[name] = task | {"log": inside}
    return publish.read_logs(folder, {"tasks": tasks}, publish.IN_PAGE)


def _readme(root: str, record: Record, check: bool) -> int:
    manifest = open_manifest(root)
    name = manifest.readme
    if not name:
        message, hint = "the manifest names no README", "add `readme: README.md` at its top level"
        raise Refusal(Finding("readme/not-set", message, Location(MANIFEST), hint))
    partial = record.get("selected") != ["ci"] or "args" in record or "shard" in record
    if partial or record["status"] == "unfinished":
        message = "the table shows a whole `doit ci`, and this record is not of one"
        raise Refusal(Finding("readme/partial-run", message, hint="run `doit ci` first"))
    if not check:
        changed = publish.update_readme(root, record, name)
        print(f"rewrote {name}" if changed else f"{name} is up to date")
        return 0
    # `doit ci` has just mended the file itself, so it is git's copy that can be out of date.
    versions = {"run `gatewright report readme`": read_bytes(f"{root}/{name}", name)}
    target = os.path.relpath(os.path.realpath(f"{root}/{name}"), os.path.realpath(root))
    staged = git.call(root, "cat-file", "blob", f":./{target}")
    if not staged.returncode:
        versions[f"run `doit ci`, then commit {name}"] = staged.stdout
    for hint, old in versions.items():
        if (new := readme.with_block(old, record, name)) != old:
            sides = (data.decode(errors="replace").splitlines() for data in (old, new))
            diff = "\n".join(list(difflib.unified_diff(next(sides), next(sides), n=0))[3:])
            message = "the results table is not that of this run"
            print(Finding("readme/stale", message, Location(name), hint, diff))
            return 1
    print(f"{name} is up to date")
    return 0
