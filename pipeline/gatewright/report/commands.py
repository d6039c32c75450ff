"""A run as GitHub Actions workflow commands: folded logs, and findings as annotations."""

import posixpath
from collections.abc import Iterator, Mapping
from itertools import zip_longest

from gatewright.model.findings import Finding
from gatewright.model.units import plural, show_seconds
from gatewright.report import diagnostics, outline
from gatewright.report.markup import plain

MAX_ANNOTATIONS = 10  # of one type in one step; GitHub drops the rest without a word
MAX_MESSAGE = 4000  # the runner cuts a message at 4,096 characters

_DATA = str.maketrans({"%": "%25", "\r": "%0D", "\n": "%0A"})
_PROPERTY = _DATA | str.maketrans({":": "%3A", ",": "%2C"})


def command(name: str, data: str = "", **properties: str | int) -> str:
    given = ",".join(
        f"{k}={plain(str(v)).translate(_PROPERTY)}" for k, v in properties.items() if v
    )
    return f"::{name}{' ' if given else ''}{given}::{plain(data).translate(_DATA)}\n"


def stop(token: str) -> str:
    """Until `resume`, the runner takes every line as text. The token must not be guessable."""
    return command("stop-commands", token)


def resume(token: str) -> str:
    return "\n" + command(token)


def folded_logs(record: outline.Record, logs: Mapping[str, str], token: str) -> Iterator[str]:
    """Failures come last, next to the annotations, where GitHub opens a failed step."""
    for name, task in reversed(outline.worst_first(record)):
        if log := logs.get(name, "").rstrip():
            took = f" in {show_seconds(task['seconds'])}" if "seconds" in task else ""
            title = command("group", f"{name}: {task['status']}{took}")
            yield title + stop(token) + log + resume(token) + command("endgroup")


def annotations(
    record: outline.Record, logs: Mapping[str, str], prefix: str, locate: diagnostics.Locate
) -> Iterator[str]:
    """`prefix` leads from the git repository's top to the pipeline's root."""
    queues = []
    for name, found in outline.problems(record):
        if [finding.code for finding in found] == ["task/exit"]:
            found = diagnostics.errors(logs.get(name, ""), locate) or found
        queues.append([(name, finding) for finding in _new_places_first(found)])
    # Tasks take turns, so that one with a hundred findings does not hide the others.
    turns = [entry for turn in zip_longest(*queues) for entry in turn if entry]
    for name, finding in turns[:MAX_ANNOTATIONS]:
        yield _error(name, finding, logs.get(name, ""), prefix)
    if len(turns) > MAX_ANNOTATIONS:
        more = plural(len(turns) - MAX_ANNOTATIONS, "more error")
        yield command("notice", f"The report has {more}.", title="gatewright")
    if not turns and record["status"] != "passed":
        said = f"{outline.VERDICTS[record['status']]}: {outline.tally(record)}"
        yield command("error", said, title="gatewright")
    for warning in record.get("warnings", ())[:MAX_ANNOTATIONS]:
        yield command("warning", warning[:MAX_MESSAGE], title="gatewright")


def _new_places_first(found: list[Finding]) -> list[Finding]:
    first = {finding.location: finding for finding in reversed(found)}
    return sorted(found, key=lambda f: (f.location is None, first[f.location] is not f))


def _error(task: str, finding: Finding, log: str, prefix: str) -> str:
    detail = finding.detail
    if not detail and finding.code.startswith("task/"):
        detail = "\n".join(plain(log[-2000:]).rstrip().split("\n")[-15:])
    hint = finding.hint and f"Fix: {finding.hint}"
    text = "\n".join(filter(None, [finding.message, hint, detail]))
    place: dict[str, str | int] = {}
    if where := finding.location:
        path = posixpath.normpath(posixpath.join(prefix, where.path))
        if path.startswith(("/", "../")):
            text = f"{where}: {text}"
        else:
            place = {"file": path, "line": where.line, "col": where.line and where.column}
    title = f"{task}: {finding.code}" if task else finding.code
    return command("error", text[:MAX_MESSAGE], **place, title=title)
