"""Slips that a parser refuses in words that do not name them. Mostly they come from pasting."""

import re

from gatewright.model.findings import Location

_ANYWHERE = {
    r"\s*```": "remove the Markdown fence on line {}",
    r" *\xa0|.*[:-]\xa0": "line {} has a no-break space: type a plain one",
}
_IN_JSON = {
    r"\s*(//|/\*)": "JSON has no comments: remove the one on line {}",
}
_REACH = 3  # a parser notices a slip on its line, or a few lines on


def hint(text: str, where: Location) -> str:
    """What to mend at or just above a syntax error, or nothing if no slip is there."""
    is_json = where.path.lower().endswith((".json", ".jsonl", ".ndjson"))
    patterns = _ANYWHERE | _IN_JSON if is_json else _ANYWHERE
    lines = text.split("\n", where.line)[: where.line]
    for number in range(len(lines), max(0, len(lines) - _REACH - 1), -1):
        for pattern, mend in patterns.items():
            if re.match(pattern, lines[number - 1][:1000]):
                return mend.format(number)
    # Python points at the bracket, or from 3.13 at the comma.
    near = text.split("\n", where.line + 1)[max(0, where.line - 2) : where.line + 1]
    comma = is_json and re.search(r",\s*[]}]", "\n".join(line[-1000:] for line in near))
    return "JSON allows no comma before a closing bracket" if comma else ""
