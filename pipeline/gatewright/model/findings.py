"""What is wrong, where, and how to mend it.

Values on the path of a run with nothing to do are named tuples: a frozen dataclass costs five
times as much to define, and start-up is most of that run.
"""

from collections.abc import Iterable
from typing import Any, NamedTuple


class Location(NamedTuple):
    path: str  # relative to the repository's root where it lies inside it
    line: int = 0  # counted from 1; 0 means the whole file
    column: int = 0

    def __str__(self) -> str:
        return ":".join([self.path, *(str(n) for n in (self.line, self.column) if n)])


class Finding(NamedTuple):
    code: str  # stable, such as "surface/unclassified"
    message: str  # one line
    location: Location | None = None
    hint: str = ""  # the way to mend it
    detail: str = ""  # shown as it is: an excerpt, a diff, YAML to paste

    def __str__(self) -> str:
        place = f"{self.location}: " if self.location else ""
        lines = [f"{place}{self.message} [{self.code}]"]
        lines += [f"  {line}" for line in self.detail.splitlines()]
        lines += [f"  hint: {self.hint}"] if self.hint else []
        return "\n".join(lines)

    def to_json(self) -> dict[str, Any]:
        fields = self._asdict() | {"location": self.location and self.location._asdict()}
        return {name: value for name, value in fields.items() if value}

    @staticmethod
    def from_json(data: dict[str, Any]) -> "Finding":
        location = Location(**data["location"]) if "location" in data else None
        extras = data.get("hint", ""), data.get("detail", "")
        return Finding(data["code"], data.get("message", ""), location, *extras)


class Refusal(Exception):
    """Input that cannot be used. Whoever catches it shows the findings, never a traceback."""

    def __init__(self, *findings: Finding) -> None:
        super().__init__(*findings)
        self.findings = findings

    def __str__(self) -> str:
        return "\n".join(map(str, self.findings))


def did_you_mean(word: str, known: Iterable[str]) -> str:
    """A hint that names the closest known word, or nothing if none is close."""
    import difflib

    closest = difflib.get_close_matches(word, list(known), n=1)
    return f"did you mean '{closest[0]}'?" if closest else ""
