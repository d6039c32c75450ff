"""What a kind yields. A Finding is a failed check; these are the rest."""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from gatewright.model.findings import Finding


class Passed(NamedTuple):
    """Checks that held. A gate that yields none of these and no finding checked nothing."""

    checks: int = 1


class Note(NamedTuple):
    """One line for people, shown whether or not the gate passes."""

    text: str


class Table(NamedTuple):
    """The gate's own view of its result, for the reports. Cells are text or numbers."""

    title: str
    columns: Sequence[str]
    rows: Sequence[Sequence[str | int | float]]


class Fact(NamedTuple):
    """A JSON value for programs, kept in the run record under `name`."""

    name: str
    value: Any


Check = Passed | Finding | Note | Table | Fact


class Verdict(NamedTuple):
    """Everything that one gate yielded."""

    passed: int = 0
    findings: tuple[Finding, ...] = ()
    notes: tuple[str, ...] = ()
    tables: tuple[Table, ...] = ()
    facts: tuple[Fact, ...] = ()

    @staticmethod
    def of(checks: Iterable[Check]) -> "Verdict":
        found = list(checks)
        for check in found:
            if not isinstance(check, Check):  # it may be a failure, and must not be dropped
                raise TypeError(f"a kind yielded {check!r}, which is not a check")
        return Verdict(
            sum(check.checks for check in found if isinstance(check, Passed)),
            tuple(check for check in found if isinstance(check, Finding)),
            tuple(check.text for check in found if isinstance(check, Note)),
            tuple(check for check in found if isinstance(check, Table)),
            tuple(check for check in found if isinstance(check, Fact)),
        )

    def to_json(self) -> dict[str, Any]:
        fields = {
            "checks": self.passed,
            "findings": [finding.to_json() for finding in self.findings],
            "notes": list(self.notes),
            "tables": [table._asdict() for table in self.tables],
            "facts": dict(self.facts),
        }
        return {name: value for name, value in fields.items() if value}

    @staticmethod
    def from_json(data: dict[str, Any]) -> "Verdict":
        return Verdict(
            data.get("checks", 0),
            tuple(map(Finding.from_json, data.get("findings", ()))),
            tuple(data.get("notes", ())),
            tuple(Table(**table) for table in data.get("tables", ())),
            tuple(Fact(*item) for item in data.get("facts", {}).items()),
        )
