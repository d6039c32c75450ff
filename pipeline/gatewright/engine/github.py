"""What a run reads from GitHub Actions, and what it says to it."""

import json
import os
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

from gatewright.workspace import git

if TYPE_CHECKING:
    from gatewright.report.outline import Record


def active() -> bool:
    return os.environ.get("GITHUB_ACTIONS") == "true"


@contextmanager
def shield() -> Iterator[None]:
    """Nothing printed to standard output inside this block is taken as a workflow command."""
    if not active():
        yield
        return
    from gatewright.report import commands

    token = _token()
    _say(commands.stop(token))
    try:
        yield
    finally:
        _say(commands.resume(token))


def base(root: str) -> str | None:
    """What the change under test will be merged into; None if no change is under test.

    In a shallow clone the commit may be absent. It is named all the same, so that whatever needs
    it fails with the way to fetch it, where None would quietly compare with something else.
    """
    name, event = os.environ.get("GITHUB_EVENT_NAME", ""), _event()
    if name == "merge_group":
        # `base_sha` leaves out the changes ahead in the queue, and they may land on this verdict.
        target = _field(event, "merge_group", "base_ref") or ""
        return _fetched(root, target) or _field(event, "merge_group", "base_sha")
    if not name.startswith("pull_request"):
        return None
    head, tip = git.commit(root), _field(event, "pull_request", "head", "sha")
    as_triggered = head == os.environ.get("GITHUB_SHA") and head != tip
    if as_triggered and name == "pull_request_target":
        return None  # this is the base branch itself
    # The commit's own text lists its parents even where a shallow clone hides them.
    header = (git.ask(root, "cat-file", "commit", "HEAD") or "").partition("\n\n")[0]
    parents = [line[7:] for line in header.split("\n") if line.startswith("parent ")]
    # A branch's own tip may be a merge too, and its first parent is then no base at all.
    if len(parents) == 2 and (as_triggered or parents[1] == tip):
        return parents[0]
    # The event's `base.sha` can lag behind the branch, so it is the last resort.
    branch = os.environ.get("GITHUB_BASE_REF") or _field(event, "pull_request", "base", "ref")
    recorded = _field(event, "pull_request", "base", "sha")
    return _fetched(root, branch or "") or recorded or (branch and f"origin/{branch}")


def _fetched(root: str, branch: str) -> str | None:
    remote = f"origin/{branch.removeprefix('refs/heads/')}"
    return remote if git.commit(root, remote) else None


def announce(root: str, record: "Record", logs: Mapping[str, str]) -> None:
    """Print the folded logs and the annotations, and add to the step's summary."""
    from gatewright.report import commands, diagnostics, summary

    for group in commands.folded_logs(record, logs, _token()):
        _say(group)
    green = record["status"] == "passed"
    prefix = "" if green else git.ask(root, "rev-parse", "--show-prefix") or ""
    locate = diagnostics.locator(root, () if green else git.tracked(root))
    _say("".join(commands.annotations(record, logs, prefix, locate)))
    if path := os.environ.get("GITHUB_STEP_SUMMARY"):
        try:
            with open(path, "ab") as file:
                # The limit is on the whole step, which may have written some already.
                file.write(b"\n" + summary.render(record, logs, summary.LIMIT - file.tell() - 1))
        except OSError as error:
            _say(commands.command("warning", f"the step summary was not written: {error}"))


def _token() -> str:
    return os.urandom(16).hex()


def _say(text: str) -> None:
    """As UTF-8, which the runner reads whatever the locale is, and after all that came before."""
    sys.stderr.flush()
    sys.stdout.flush()
    sys.stdout.buffer.write(text.encode(errors="replace"))
    sys.stdout.buffer.flush()


def _event() -> Any:
    try:
        with open(os.environ.get("GITHUB_EVENT_PATH", ""), "rb") as file:
            return json.load(file)
    except (OSError, ValueError):
        return None  # a container may not have the file; the variables and git still tell


def _field(event: Any, *keys: str) -> str | None:
    for key in keys:
        event = event.get(key) if isinstance(event, dict) else None
    return event if isinstance(event, str) else None
