"""coverage.py's `coverage.json` and Istanbul's `coverage-final.json`."""

from typing import Any

from gatewright.model.findings import Finding, Location, Refusal
from gatewright.readers import jsonfile
from gatewright.readers.coverage.counts import Counts, Function, Measured, Report, hits


def parse(text: str, shown: str) -> Report:
    data = jsonfile.parse(text, shown)
    python = isinstance(data, dict) and "meta" in data and "files" in data
    name, read = ("coverage.py", _coverage_py) if python else ("istanbul", _istanbul)
    files, about = [], "it"
    try:
        for path, entry in (data["files"] if python else data).items():
            about = f"the entry for '{path}'"
            files.append((path, Measured.of(read(path, entry))))
    except (KeyError, TypeError, ValueError, AttributeError, OverflowError) as error:
        cause = f"lacks {error}" if isinstance(error, KeyError) else "has the wrong shape"
        message = f"this is not a coverage report that can be read: {about} {cause}"
        hint = "use `coverage json`, Istanbul's `json` reporter (not `json-summary`), or LCOV"
        raise Refusal(Finding("input/malformed", message, Location(shown), hint)) from None
    return Report(name, files)


def _coverage_py(path: str, entry: Any) -> Counts:
    lines = dict.fromkeys(map(int, entry["executed_lines"]), 1)
    # A line that is excluded may have run all the same.
    for line in entry.get("excluded_lines", ()):
        lines.pop(line, None)
    lines |= dict.fromkeys(map(int, entry["missing_lines"]), 0)
    counts = Counts(dict(sorted(lines.items())))
    counts.statements = {(line,): count for line, count in lines.items()}
    for key, taken in (("executed_branches", 1), ("missing_branches", 0)):
        for line, target in entry.get(key, ()):
            counts.branches.setdefault(int(line), {})[f"to {target}"] = taken
    functions = (
        Function(int(min(body)), name, int(bool(region["executed_lines"])))
        for name, region in entry.get("functions", {}).items()
        if name and (body := region["executed_lines"] + region["missing_lines"])
    )
    counts.define(path, functions)
    return counts


def _istanbul(path: str, entry: Any) -> Counts:
    entry = entry.get("data", entry)
    counts = Counts()
    for key, span in entry["statementMap"].items():
        start, end, count = span["start"], span["end"], hits(entry["s"][key])
        line = int(start["line"])
        place = (line, *(int(n or 0) for n in (start["column"], end["line"], end["column"])))
        counts.statements[place] = counts.statements.get(place, 0) + count
        counts.lines[line] = max(count, counts.lines.get(line, 0))
    for key, branch in entry["branchMap"].items():
        arms = counts.branches.setdefault(_line(branch), {})
        arms |= {f"{key},{arm}": hits(taken or 0) for arm, taken in enumerate(entry["b"][key])}
    functions = (
        Function(_line(function), str(function["name"]), hits(entry["f"][key]))
        for key, function in entry["fnMap"].items()
    )
    counts.define(path, functions)
    return counts


def _line(item: Any) -> int:
    return int((item.get("decl") or item["loc"])["start"].get("line") or item["line"])
