"""`gatewright digest`: the digests that identify a measurement's inputs."""

import argparse
import os
import re
import sys
from collections.abc import Iterator
from pathlib import Path

from gatewright.engine.project import find_root, open_manifest
from gatewright.kinds.measure import caches, cohort, recording
from gatewright.model import contracts, text
from gatewright.model.canonical import canonical, digest
from gatewright.model.findings import Finding, Location, Refusal, did_you_mean
from gatewright.model.task import MANIFEST
from gatewright.workspace import git, globs


def configure(parser: argparse.ArgumentParser) -> None:
    modes = parser.add_subparsers(required=True, dest="mode")
    add = _mode(modes, "cohort", "print a cohort's canonical digest").add_argument
    add("source", nargs="?", default="measure", help="a task or a cohort file (default: measure)")
    add("--lockfile", metavar="PATH", help="from the repository's root")
    add("--expect", metavar="SHA256", help="fail unless this is the digest")
    add("--records", action="store_true", help="print the JSON that is digested instead")
    add = _mode(modes, "harness", "check a file's SHA-256 at each commit of a table").add_argument
    add("table", help="text, CSV or Markdown with a commit and a SHA-256 on each row")
    add("--file", default=MANIFEST, metavar="PATH", help="from the root (default: the manifest)")
    add = _mode(modes, "caches", "in a workflow, record the caches for `import`").add_argument
    for flag in ("--compilation", "--test-results"):
        add(flag, metavar="PATH", action="append", default=[], help="may be repeated")


def _mode(
    modes: "argparse._SubParsersAction[argparse.ArgumentParser]", name: str, purpose: str
) -> argparse.ArgumentParser:
    return modes.add_parser(name, help=purpose, description=purpose)


def run(options: argparse.Namespace) -> int:
    root = Path(find_root())
    if not (root / MANIFEST).exists():
        root = Path(git.ask(root, "rev-parse", "--show-toplevel") or root)
    if options.mode == "caches":
        declared = {kind: [_unrooted(p) for p in getattr(options, kind)] for kind in caches.KINDS}
        print(recording.notice(caches.Caches(declared, Path.cwd(), ".", os.environ)))
        return 0
    faults = list((_cohort if options.mode == "cohort" else _harness)(options, root))
    for fault in faults:
        print(fault, file=sys.stderr)
    return 1 if faults else 0


def _unrooted(path: str) -> str:
    """On a command line, a leading slash means the file system's root."""
    return os.path.relpath(path) if os.path.isabs(path) else path


def _cohort(options: argparse.Namespace, root: Path) -> Iterator[Finding]:
    path, folder, lockfile = Path(options.source), ".", options.lockfile
    shown = options.source
    if not path.is_file() and path.suffix not in (".json", ".yaml", ".yml"):
        tasks = {n: t for n, t in open_manifest(str(root)).tasks.items() if "cohort" in t.settings}
        if not (task := tasks.get(options.source)):
            message = f"'{options.source}' is neither a file nor a task with a cohort"
            raise Refusal(Finding("digest/no-cohort", message, hint=did_you_mean(shown, tasks)))
        shown = globs.rooted(task.settings["cohort"], task.dir)
        path, folder = root / shown, task.dir
        lockfile = f"/{lockfile}" if lockfile else task.settings.get("lockfile")
    document = contracts.load(text.read_text(path, shown), shown, cohort.CONTRACT)
    records = cohort.records(cohort.read(document, root, folder, lockfile))
    print(canonical(records).decode() if options.records else digest(records))
    if options.expect is not None and options.expect.lower() != digest(records):
        hint = "the order, the lanes and the lock file all count; --records shows them"
        message = f"the digest is {digest(records)}, not {options.expect}"
        yield Finding("digest/mismatch", message, Location(shown), hint)


def _harness(options: argparse.Namespace, root: Path) -> Iterator[Finding]:
    rows = 0
    for number, line in enumerate(text.read_text(options.table, options.table).split("\n"), 1):
        where = Location(options.table, number)
        # Words that look like ids. A row with a damaged one must fail, not pass as a heading.
        ids = list(dict.fromkeys(re.findall(r"\b[0-9a-f]{7,}\b", line.lower())))
        if line.lstrip().startswith("#") or not re.search(r"[0-9a-f]{20}", line.lower()):
            continue
        rows += 1
        ids.sort(key=len)
        if len(ids) < 2 or len(ids[-1]) != 64:
            yield Finding("digest/bad-row", "a row needs a commit and a SHA-256", where)
        elif not (commit := git.commit(root, ids[-2])):
            hint = git.UNSHALLOW if git.is_shallow(root) else cohort.FETCH.format(ids[-2])
            yield Finding(
                "digest/unknown-commit", f"this clone has no commit {ids[-2]}", where, hint
            )
        elif not (actual := cohort.file_sha256(root, commit, options.file)):
            yield Finding(
                "digest/no-file", f"{commit[:12]} has no {options.file}", where, "set --file"
            )
        elif actual != ids[-1]:
            message = f"{options.file} at {commit[:12]} has the SHA-256 {actual}"
            yield Finding("digest/mismatch", message, where, "mend the row, or set --file")
        else:
            print(f"ok {commit} {actual}")
    if not rows:
        message = "no row has a commit and a SHA-256"
        yield Finding("digest/empty", message, Location(options.table))
