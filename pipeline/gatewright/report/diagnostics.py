"""The errors that a compiler or linter printed, for a task that has no findings but its exit."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Callable, Iterable

from gatewright.model.findings import Finding, Location
from gatewright.report.markup import plain

Locate = Callable[[str], str | None]  # from a path as printed to one from the root

_PATH = r"(?P<path>[^\s:(][^\n:(]{0,300})"
_LINE, _COLUMN = r"(?P<line>\d{1,9})", r"(?P<column>\d{1,9})"
_MESSAGE = r"(?P<message>\S.{0,500})"
_FORMS = (
    rf"^{_PATH}:{_LINE}(?::{_COLUMN})?: {_MESSAGE}",  # mypy, flake8, gcc, go
    rf"^{_PATH}\({_LINE},{_COLUMN}\): {_MESSAGE}",  # tsc
    rf"^{_MESSAGE}\n {{1,9}}--> {_PATH}:{_LINE}:{_COLUMN}$",  # rustc, clippy, ruff
)
# Advice is not why the task failed, and `in` starts a frame of pytest's tracebacks.
_NOT_ERRORS = re.compile(r"\w*[Ww]arning\b|note\b|help\b|in ")


def locator(root: str, tracked: Iterable[str]) -> Locate:
    """Finds the file that a tool means. It may have run in any folder, so only one may fit."""
    by_name = defaultdict(list)
    for path in tracked:
        by_name[posixpath.basename(path)].append(path)

    def locate(printed: str) -> str | None:
        ending = posixpath.normpath(printed if printed[0] == "/" else f"/{printed}")
        known = by_name.get(posixpath.basename(ending), ())
        fits = [path for path in known if f"{root}/{path}".endswith(ending)]
        return fits[0] if len(fits) == 1 else None

    return locate


def errors(log: str, locate: Locate) -> list[Finding]:
    text = plain(log)
    matches = [match for form in _FORMS for match in re.finditer(form, text, re.MULTILINE)]
    paths = {printed: locate(printed) for printed in {match["path"] for match in matches}}
    found = (
        Finding("log/error", m["message"], Location(path, int(m["line"]), int(m["column"] or 0)))
        for m in sorted(matches, key=lambda match: match.start())
        if (path := paths[m["path"]]) and not _NOT_ERRORS.match(m["message"])
    )
    return list(dict.fromkeys(found))
