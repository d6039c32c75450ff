"""How a task ended."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from gatewright.model.findings import Finding

GOOD = ("passed", "reused")
ACCEPTED = (*GOOD, "pending")


class Outcome(NamedTuple):
    status: str  # as in contracts/records/run.json
    reason: str = ""
    # The task's other fields in the run record: times, log, findings and so on.
    details: Mapping[str, Any] = {}
    # What dependants are keyed on: all that this task, and those before it, left behind.
    lineage: str = ""
    # A tracked file that changed while it ran, so that its reports prove nothing.
    outdated_by: str = ""

    def failing(self, *findings: Finding) -> "Outcome":
        return self._replace(status="failed").adding("findings", [f.to_json() for f in findings])

    def adding(self, field: str, values: list[Any]) -> "Outcome":
        joined = [*self.details.get(field, ()), *values]
        return self._replace(details={**self.details, field: joined}) if values else self
